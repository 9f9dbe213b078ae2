"""The verdict in which a check ends, and the account of what it did and did not look at."""

from collections.abc import Collection, Iterable
from enum import StrEnum
from typing import NamedTuple

from tilescope.checks.findings import Code, Finding
from tilescope.diagnostics import Message, Plural, Severity
from tilescope.language import N_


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


class Checked(NamedTuple):
    run: str
    pass_name: str
    """Empty for a single file."""
    functions: int
    operations: int
    left_out: tuple[LeftOut, ...] = ()


class Findings(list[Finding]):
    """A check's findings, errors first, with its `verdict` and what was `checked`."""

    def __init__(self, findings: Iterable[Finding], checked: Checked) -> None:
        super().__init__(findings)
        self.checked = checked

    @property
    def verdict(self) -> Verdict:
        """Failed on an error or a warning. Otherwise it is passed only if nothing is undecided."""
        if any(found.severity is not Severity.NOTE and not found.code.check.leaves_undecided for found in self):
            return Verdict.FAILED
        return Verdict.UNDECIDED if any(found.code.check.leaves_undecided for found in self) else Verdict.PASSED

    def only(self, codes: Collection[Code]) -> "Findings":
        """Those with these codes. A finding that says that something was not checked always stays."""
        kept = [found for found in self if found.code in codes or found.code.check.leaves_undecided]
        if not (hidden := len(self) - len(kept)):
            return self
        text = Plural("{n:,} finding that the options hide", "{n:,} findings that the options hide", hidden)
        left_out = (*self.checked.left_out, LeftOut("hidden-findings", hidden, text))
        return Findings(kept, self.checked._replace(left_out=left_out))
