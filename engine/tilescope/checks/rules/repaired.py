"""The tensor graph has a fault, and the last graph does not. `tilescope.miscompiles` finds it."""

from tilescope.checks.findings import Code
from tilescope.checks.record import Check
from tilescope.diagnostics import Message, Severity

_EXAMPLE = """\
 block = pypto.view(a, [2, 32, 64], [0, 32 * i, 0], valid_shape=[2, rows, 64])
 product = pypto.matmul(block, b, pypto.DT_FP32)
+product = pypto.view(product, [2, 32, 32], [0, 0, 0], valid_shape=[2, rows, 32])
 y.assemble(product, [0, 32 * i, 0])
"""

CHECK = Check(
    Code.REPAIRED,
    Severity.WARNING,
    Message(
        "The tensor graph takes padding for data or leaves a tensor, but a later pass repairs that. The last graph is "
        "the one that runs, and it was right at the counterexample and at each other size that was run. Another "
        "version of the compiler may keep the fault."
    ),
    _EXAMPLE,
)
