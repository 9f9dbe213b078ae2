"""The finding `miscompiled`, with the evidence that the text, the app and a bug report show."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from tilescope.checks.findings import Finding
from tilescope.diagnostics import Message
from tilescope.symbolic import Expr

if TYPE_CHECKING:
    from tilescope.miscompiles.blame import Blame
    from tilescope.miscompiles.differences import WrongElement
    from tilescope.miscompiles.divergence import Divergence
    from tilescope.miscompiles.known_bugs import KnownBug


@dataclass(frozen=True, kw_only=True)
class Miscompiled(Finding):
    """Its place is the first operation whose values differ."""

    stages: tuple[str, str]
    """The last graphs that are right, and the first from which the result stays wrong."""
    is_kernel_right: bool
    """False where the kernel has a fault too, which is not what this finding shows."""
    is_one_pass: bool
    """False where the run lacks the passes between the two."""
    bound: Mapping[str, int]
    """The sizes from which the inputs were seeded."""
    facts: Sequence[Expr]
    """What was assumed of them."""
    effects: Sequence[Message]
    """What the last graphs do wrong."""
    element: "WrongElement | None"
    """In the last graphs."""
    divergence: "Divergence | None" = field(repr=False)
    blame: "Blame | None" = field(repr=False)
    known: "KnownBug | None" = field(default=None, repr=False)
    """The known bug that it is. `fix` is then that bug's workaround."""
    executions: int = 0
    """How many it took to name the pass."""


def lacks_its_pass(findings: Iterable[Finding]) -> bool:
    """Whether dumping every pass would say more."""
    return any(isinstance(finding, Miscompiled) and not finding.is_one_pass for finding in findings)
