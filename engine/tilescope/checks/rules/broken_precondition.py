"""A recorded call does not meet one of the kernel's preconditions."""

from tilescope.checks.findings import Code
from tilescope.checks.record import Check
from tilescope.diagnostics import Message, Severity

_EXAMPLE = """\
 x = torch.randn(70, 64)
-y = torch.zeros(64, 64)
+y = torch.zeros(70, 64)
 double(x, y)
"""

CHECK = Check(
    Code.BROKEN_PRECONDITION,
    Severity.ERROR,
    Message(
        "A call that was recorded from the kernel's own file does not meet a precondition. Either the call is wrong, "
        "or the kernel reaches further than you meant it to."
    ),
    _EXAMPLE,
)
