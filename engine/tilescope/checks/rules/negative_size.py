"""A valid size is below zero."""

from functools import partial

from tilescope.checks.findings import Code
from tilescope.checks.record import Check, in_each_site
from tilescope.checks.tile_sizes import out_of_range
from tilescope.diagnostics import Message, Severity

_EXAMPLE = """\
 {"tilescope": 1, "loops": [{"index": "i", "end": "(n + 15) / 16"}],
   "tensors": {"v": {"shape": [16]}},
   "operations": [
-    {"op": "VEC_DUP", "in": [], "out": ["v"], "attrs": {"valid_shape": ["min(n - 16*i - 8, 8)"]}}]}
+    {"op": "VEC_DUP", "in": [], "out": ["v"], "attrs": {"valid_shape": ["clamp(n - 16*i - 8, 0, 8)"]}}]}
"""

CHECK = Check(
    Code.NEGATIVE_SIZE,
    Severity.ERROR,
    Message("A valid size can be negative inside the loop's range, and no later view limits it."),
    _EXAMPLE,
    suspect=in_each_site(partial(out_of_range, Code.NEGATIVE_SIZE)),
    is_same_on_any_line=True,
)
