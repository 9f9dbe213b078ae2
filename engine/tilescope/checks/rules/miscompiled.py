"""A pass of the compiler changed what a correct kernel computes. `tilescope.miscompiles` finds it."""

from tilescope.checks.findings import Code
from tilescope.checks.record import Check
from tilescope.diagnostics import Message, Severity

_EXAMPLE = """\
-masked[0:12, :] = pypto.view(x, [12, 32], [0, 0])
+masked[0:12, :] = pypto.view(x, [12, 32], [0, 0]) * 1.0
 masked[12:16, :] = pypto.full([4, 32], 0.0, pypto.DT_FP32)
 y.assemble(masked + 1.0, [0, 0])
"""

CHECK = Check(
    Code.MISCOMPILED,
    Severity.ERROR,
    Message(
        "The kernel is right, and the compiler is wrong. On the same inputs, the last graph gives other numbers than "
        "the tensor graph, by more than rounding, or it reads or writes outside a tensor. The finding names the pass "
        "from which the result stays wrong. This is a test at some sizes, and not a proof."
    ),
    _EXAMPLE,
)
