"""An operation cannot be inferred."""

from functools import partial

from tilescope.checks.diagnosed import diagnosed
from tilescope.checks.findings import Code
from tilescope.checks.record import Check, in_each_site
from tilescope.diagnostics import Message, Severity

_FIX = Message("Correct the file. The other findings leave this operation out.")
_EXAMPLE = """\
 {"tilescope": 1,
   "tensors": {"t": {"shape": [16, 16]}},
   "operations": [
-    {"op": "ROWSUM_SINGLE", "in": ["t"], "out": ["sums"], "attrs": {"axis": 2}}]}
+    {"op": "ROWSUM_SINGLE", "in": ["t"], "out": ["sums"], "attrs": {"axis": 1}}]}
"""

CHECK = Check(
    Code.BAD_INPUT,
    Severity.ERROR,
    Message(
        "An operation cannot be inferred: a tensor is missing, ranks do not match, or an attribute is wrong. The "
        "other checks leave it out. The exit status is 2."
    ),
    _EXAMPLE,
    find=in_each_site(partial(diagnosed, Code.BAD_INPUT, _FIX)),
    leaves_undecided=True,
)
