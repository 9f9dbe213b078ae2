"""The verdict in which a check ends, and the account of what it did and did not look at."""

from collections.abc import Collection, Iterable, Mapping
from copy import copy
from enum import StrEnum
from typing import NamedTuple

from tilescope.checks.findings import Code, Finding
from tilescope.diagnostics import Message, Plural, Severity
from tilescope.graph.model import SourceLine
from tilescope.language import N_
from tilescope.symbolic import Expr


class Verdict(StrEnum):
    PASSED = N_("passed")
    FAILED = N_("failed")
    UNDECIDED = N_("undecided")


class LeftOut(NamedTuple):
    kind: str
    """A stable name, such as `unknown-size`."""
    number: int
    text: Message
    """What was left out, and why."""


class Compared(NamedTuple):
    """The last graphs were run beside the tensor graphs, on the same inputs."""

    stage: str
    bounds: tuple[Mapping[str, int], ...]
    """The sizes of each trial, as `--bind` takes them."""
    facts: tuple[Expr, ...] = ()

    @property
    def sizes(self) -> int:
        return len(self.bounds)


class Checked(NamedTuple):
    run: str
    pass_name: str
    """Empty for a single file."""
    functions: int
    operations: int
    left_out: tuple[LeftOut, ...] = ()
    compared: Compared | None = None


class Stated(NamedTuple):
    """A precondition that a comment or an assumption states, and how many recorded calls meet it."""

    text: str
    source: SourceLine | None
    """The comment's line. None for an assumption."""
    calls_met: int = 0
    calls_broken: int = 0
    calls_unchecked: int = 0
    """It speaks of elements that these calls did not record, or of too many."""


class Findings(list[Finding]):
    """A check's findings, errors first, with its `verdict` and what was `checked`."""

    def __init__(
        self,
        findings: Iterable[Finding],
        checked: Checked,
        lines: Iterable[SourceLine] = (),
        stated: Iterable[Stated] = (),
    ) -> None:
        super().__init__(findings)
        self.checked = checked
        self.stated = tuple(stated)
        """The preconditions under which it was checked. The inferred ones are the findings with the code `needs`."""
        self.lines = frozenset(lines)
        """The source lines of the kernel that was checked."""
        self.needed_ignores = frozenset[tuple[SourceLine | None, Message]]()
        """The comments that hid a finding, each as the place and the message of the warning that it does not get."""

    @property
    def verdict(self) -> Verdict:
        """Failed on an error or a warning. Otherwise it is passed only if nothing is undecided."""
        if any(found.severity is not Severity.NOTE and not found.code.check.leaves_undecided for found in self):
            return Verdict.FAILED
        return Verdict.UNDECIDED if any(found.code.check.leaves_undecided for found in self) else Verdict.PASSED

    def only(self, codes: Collection[Code]) -> "Findings":
        """Those with these codes. A finding that says that something was not checked always stays."""
        hidden = [found for found in self if found.code not in codes]
        text = Plural("{n:,} finding that the options hide", "{n:,} findings that the options hide", len(hidden))
        return self.without(hidden, "hidden-findings", text)

    def without(self, hidden: Iterable[Finding], kind: str, text: Plural) -> "Findings":
        """Every way to hide a finding goes through here, so each is counted, and none hides what was not checked.

        `text` is given the number of those that were really hidden.
        """
        gone = {id(found) for found in hidden if not found.code.check.leaves_undecided}
        if not gone:
            return self
        text = copy(text)
        text.count, text.arguments = len(gone), {**text.arguments, "n": len(gone)}
        rest = self.with_findings(found for found in self if id(found) not in gone)
        rest.checked = self.checked._replace(left_out=(*self.checked.left_out, LeftOut(kind, len(gone), text)))
        return rest

    def with_findings(self, findings: Iterable[Finding]) -> "Findings":
        """The same check, with these findings instead."""
        other = copy(self)
        other[:] = findings
        return other
