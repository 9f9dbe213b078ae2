"""The record that each check fills in."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from tilescope.checks.findings import Code, Finding
from tilescope.checks.solving.decide import Judge
from tilescope.checks.suspicions import Suspicion
from tilescope.diagnostics import Message, Severity
from tilescope.execute.replay.events import Happening
from tilescope.kernel.site import Site
from tilescope.kernel.whole import Kernel

T = TypeVar("T")


class Subject(NamedTuple):
    """What a check is given."""

    kernel: Kernel
    chip: str
    judge: Judge
    faults: Sequence[Suspicion]
    """What earlier checks have found."""
    is_known: Callable[[Suspicion], bool] = lambda _suspicion: False
    """Whether a suspicion only repeats one of those."""
    is_consequence: Callable[[Suspicion], bool] = lambda _suspicion: False
    """Whether it cannot happen without one of those."""


@dataclass(frozen=True)
class Check:
    code: Code
    severity: Severity
    explanation: Message
    example: str
    """A diff. The text has the finding with its `-` lines, and does not have it with its `+` lines."""
    find: Callable[[Subject], Iterable[Finding]] | None = None
    """Gives the findings that need no solver."""
    suspect: Callable[[Subject], Iterable[Suspicion]] | None = None
    """Gives conditions under which the fault happens. The judge decides each."""
    shows_as: Happening | None = None
    """What a replay must see at the witness. With none, the condition is evaluated there."""
    is_same_on_any_line: bool = False
    """Whether equal messages on several lines are one finding, as when one wrong size is used on each."""
    leaves_undecided: bool = False
    """Whether it says that something was not checked. Such a finding cannot be ignored."""


def in_each_site(function: Callable[[Site], Iterable[T]]) -> Callable[[Subject], Iterator[T]]:
    return lambda subject: (found for site in subject.kernel.plainest_first for found in function(site))
