"""An operation depends on its own result."""

from functools import partial

from tilescope.checks.diagnosed import diagnosed
from tilescope.checks.findings import Code
from tilescope.checks.record import Check, in_each_site
from tilescope.diagnostics import Message, Severity

_FIX = Message("Let one of these operations write a tensor of its own.")
_EXAMPLE = """\
 {"tilescope": 1,
   "tensors": {"x": {"shape": [16]}, "a": {"shape": [16]}},
   "operations": [
-    {"op": "ADD", "in": ["x", "b"], "out": ["a"]},
+    {"op": "ADD", "in": ["x", "x"], "out": ["a"]},
     {"op": "EXP", "in": ["a"], "out": ["b"]}]}
"""

CHECK = Check(
    Code.CYCLE,
    Severity.ERROR,
    Message("An operation depends on its own result. The message shows the cycle."),
    _EXAMPLE,
    find=in_each_site(partial(diagnosed, Code.CYCLE, _FIX)),
)
