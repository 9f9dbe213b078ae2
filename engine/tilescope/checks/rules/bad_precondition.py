"""A `requires` comment cannot be used. `checks/stating.py` finds these, before all other checks."""

from tilescope.checks.findings import Code
from tilescope.checks.record import Check
from tilescope.diagnostics import Message, Severity

_EXAMPLE = """\
 rows = x.shape[0]
-# tilescope: requires row % 128 == 0
+# tilescope: requires rows % 128 == 0
"""

CHECK = Check(
    Code.BAD_PRECONDITION,
    Severity.ERROR,
    Message(
        "A `# tilescope: requires` comment cannot be read, uses a name that the kernel does not have, or contradicts "
        "the kernel's static sizes or another comment. The kernel is checked without it."
    ),
    _EXAMPLE,
)
