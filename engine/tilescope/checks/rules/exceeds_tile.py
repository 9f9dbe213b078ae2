"""A valid size is larger than its tile."""

from functools import partial

from tilescope.checks.findings import Code
from tilescope.checks.record import Check, in_each_site
from tilescope.checks.tile_sizes import out_of_range
from tilescope.diagnostics import Message, Severity

_EXAMPLE = """\
 {"tilescope": 1, "loops": [{"index": "i", "end": "(n + 15) / 16"}],
   "tensors": {"x": {"shape": ["n"]}, "v": {"shape": [16]}},
   "operations": [
-    {"op": "VIEW", "in": ["x"], "out": ["v"], "attrs": {"offset": ["16*i"], "valid_shape": ["n - 16*i"]}}]}
+    {"op": "VIEW", "in": ["x"], "out": ["v"], "attrs": {"offset": ["16*i"], "valid_shape": ["min(n - 16*i, 16)"]}}]}
"""

CHECK = Check(
    Code.EXCEEDS_TILE,
    Severity.ERROR,
    Message(
        "A valid size can be larger than its tile. Tiling limits each tile that it cuts, so in a compiler run this "
        "is reported only if the tile graph still has the fault."
    ),
    _EXAMPLE,
    suspect=in_each_site(partial(out_of_range, Code.EXCEEDS_TILE)),
    is_same_on_any_line=True,
)
