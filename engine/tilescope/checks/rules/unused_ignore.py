"""An ignore comment hides nothing. `checks/ignores.py` finds these, after all other checks."""

from tilescope.checks.findings import Code
from tilescope.checks.record import Check
from tilescope.diagnostics import Message, Severity

_EXAMPLE = """\
 rows = pypto.view(x, [32, 64], [32 * i, 0])
-y.assemble(pypto.exp(rows), [32 * i, 0])  # tilescope: ignore[unused-result]
+y.assemble(pypto.exp(rows), [32 * i, 0])
"""

CHECK = Check(
    Code.UNUSED_IGNORE,
    Severity.WARNING,
    Message(
        "A `# tilescope: ignore[CODE]` comment hides nothing: its line has no such finding, or it names no code that "
        "can be ignored. If it stays, it can hide a later fault. If only some kernels or chips need the comment, add "
        "unused-ignore to its codes."
    ),
    _EXAMPLE,
)
