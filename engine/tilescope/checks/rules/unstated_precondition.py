"""The kernel is right only under a precondition that no caller would expect. The triage reports these."""

from tilescope.checks.findings import Code
from tilescope.checks.record import Check
from tilescope.diagnostics import Message, Severity

_EXAMPLE = """\
 {"tilescope": 1,
-  "loops": [{"index": "i", "end": "n / 16"}],
+  "loops": [{"index": "i", "end": "n"}],
   "tensors": {"x": {"shape": ["n"]},
-    "v": {"shape": [16]}},
+    "v": {"shape": [1]}},
   "operations": [
-    {"op": "VIEW", "in": ["x"], "out": ["v"], "attrs": {"offset": ["16*i"], "valid_shape": [16]}}]}
+    {"op": "VIEW", "in": ["x"], "out": ["v"], "attrs": {"offset": ["i"], "valid_shape": [1]}}]}
"""

CHECK = Check(
    Code.UNSTATED_PRECONDITION,
    Severity.WARNING,
    Message(
        "The kernel goes wrong unless a size is a multiple of a block, or is large enough. It handles no tail of that "
        "size anywhere, so this may be meant. If so, state it with the comment that the finding gives. In the "
        "example, that is: # tilescope: requires n % 16 == 0"
    ),
    _EXAMPLE,
)
