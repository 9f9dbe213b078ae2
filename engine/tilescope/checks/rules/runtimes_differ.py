"""The ONNX specification and onnxruntime give an operation different shapes."""

from functools import partial

from tilescope.checks.diagnosed import diagnosed
from tilescope.checks.findings import Code
from tilescope.checks.record import Check, in_each_site
from tilescope.diagnostics import Message, Severity

_FIX = Message("Change the operation so that both agree, or use the model only with the runtime that you tested.")
_EXAMPLE = """\
 {"tilescope": 1,
   "tensors": {"x": {"shape": [1, 1, 2]}},
   "operations": [
-    {"op": "onnx::MaxPool", "in": ["x"], "out": ["y"], "attrs": {"kernel_shape": [3], "strides": [2]}}]}
+    {"op": "onnx::MaxPool", "in": ["x"], "out": ["y"], "attrs": {"kernel_shape": [2], "strides": [2]}}]}
"""

CHECK = Check(
    Code.RUNTIMES_DIFFER,
    Severity.WARNING,
    Message(
        "The ONNX specification and onnxruntime give this operation different shapes, so the model's results depend "
        "on the runtime. The message gives both sizes."
    ),
    _EXAMPLE,
    find=in_each_site(partial(diagnosed, Code.RUNTIMES_DIFFER, _FIX)),
)
