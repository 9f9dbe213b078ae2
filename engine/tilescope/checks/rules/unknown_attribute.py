"""An operation has an attribute that its opcode does not have."""

from functools import partial

from tilescope.checks.diagnosed import diagnosed
from tilescope.checks.findings import Code
from tilescope.checks.record import Check, in_each_site
from tilescope.diagnostics import Message, Severity

_FIX = Message("Remove it.")
_EXAMPLE = """\
 {"tilescope": 1,
   "tensors": {"x": {"shape": [32]}, "v": {"shape": [16]}},
   "operations": [
-    {"op": "VIEW", "in": ["x"], "out": ["v"], "attrs": {"ofset": [16]}}]}
+    {"op": "VIEW", "in": ["x"], "out": ["v"], "attrs": {"offset": [16]}}]}
"""

CHECK = Check(
    Code.UNKNOWN_ATTRIBUTE,
    Severity.WARNING,
    Message(
        "An operation has an attribute that its opcode does not have. The attribute has no effect, so the graph "
        "probably does not mean what its author wanted. The message gives the nearest name."
    ),
    _EXAMPLE,
    find=in_each_site(partial(diagnosed, Code.UNKNOWN_ATTRIBUTE, _FIX)),
)
