"""An operation's operands do not fit each other."""

from collections.abc import Iterator
from functools import partial

from tilescope.checks import models
from tilescope.checks.diagnosed import diagnosed
from tilescope.checks.findings import Code, Finding
from tilescope.checks.record import Check, Subject, in_each_site
from tilescope.diagnostics import Message, Severity

_FIX = Message("Correct the static shapes.")
_EXAMPLE = """\
 {"tilescope": 1,
   "tensors": {"a": {"shape": [16, 32]},
-    "b": {"shape": [16, 16]}},
+    "b": {"shape": [32, 16]}},
   "operations": [
     {"op": "A_MUL_B", "in": ["a", "b"], "out": ["c"]}]}
"""


def _findings(subject: Subject) -> Iterator[Finding]:
    yield from in_each_site(partial(diagnosed, Code.SHAPE_MISMATCH, _FIX))(subject)
    yield from models.never_met(subject)


CHECK = Check(
    Code.SHAPE_MISMATCH,
    Severity.ERROR,
    Message(
        "The static shapes of an operation do not fit: the two K of a matmul, the operands of an elementwise "
        "operation, or the number of elements before and after a reshape. The compiler refuses such a kernel, so "
        "only a graph that was typed or edited can have this fault."
    ),
    _EXAMPLE,
    find=_findings,
)
