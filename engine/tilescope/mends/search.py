"""Tries the proposed edits of each finding, and keeps the first with which the check finds less and nothing new."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeAlias

from tilescope.checks.findings import Change, Code, Finding, Mend
from tilescope.checks.verdict import Findings, Verdict
from tilescope.diagnostics import InputError, Severity
from tilescope.graph.model import GraphKind, SourceLine
from tilescope.graph.run import Run
from tilescope.kernel.whole import read_kernel
from tilescope.mends.edits import Edit
from tilescope.mends.linking import Links
from tilescope.mends.patching import UnsureError, mended_run
from tilescope.mends.proposals import MENDABLE, proposals

Check: TypeAlias = Callable[[Run], Findings]

_CHECKED_OPERATIONS = 1_000
_CHECKS = range(2, 17)
"""Of mended runs, for all findings of a kernel: as many as hold that many operations."""
_CHECKS_PER_FINDING = 6
_TRIES_PER_CHECK = 3
"""An edit that is given up before its check has cost something too."""
_MAX_EDITS = 4
"""A count that is rounded up can bring a tail that needs valid shapes."""


class _Mended(NamedTuple):
    edits: tuple[Edit, ...]
    run: Run
    findings: Findings


class Outcome(NamedTuple):
    mends: dict[int, Mend]
    """By the finding's identity."""
    cut_short: int
    """For so many findings, the search ended before every proposal was tried."""


def find_mends(wanted: Iterable[Finding], before: Findings, run: Run, check: Check) -> Outcome:
    """`before` is what `check` gives for the run."""
    search, made, cut_short = _Search(before, check), list[_Mended](), list[Finding]()
    mendable = [finding for finding in wanted if finding.code in MENDABLE]
    links = Links(read_kernel(run)) if mendable else None
    if links is None or not all(site.result.function.kind is GraphKind.TENSOR for site in links.kernel.sites):
        return Outcome({}, 0)

    def removing(finding: Finding) -> _Mended | None:
        return next((each for each in made if search.removes(finding, each.findings)), None)

    for finding in mendable:
        if not removing(finding):
            made += filter(None, [search.mend(finding, links)])
            cut_short += [finding] * search.was_cut_short
    # One mend can remove several findings, and also one for which the search had failed.
    mends = {
        id(finding): Mend(tuple(_changes(run, found)), found.findings.verdict is Verdict.PASSED)
        for finding in mendable
        if (found := removing(finding))
    }
    return Outcome(mends, sum(id(finding) not in mends for finding in cut_short))


class _Search:
    def __init__(self, before: Findings, check: Check) -> None:
        self._before, self._check, self._checks = _faults(before), check, 0
        self._limit = min(max(_CHECKED_OPERATIONS // max(before.checked.operations, 1), _CHECKS[0]), _CHECKS[-1])
        self.was_cut_short = False
        self._tried: dict[tuple[Edit, ...], _Mended | None] = {}

    def removes(self, finding: Finding, after: Findings) -> bool:
        return _faults(after)[_identity(finding)] < self._before[_identity(finding)]

    def mend(self, finding: Finding, links: Links) -> _Mended | None:
        self.was_cut_short = False
        return self._extend(finding, links, (), min(self._checks + _CHECKS_PER_FINDING, self._limit), finding)

    def _extend(self, goal: Finding, links: Links, edits: tuple[Edit, ...], limit: int, at: Finding) -> _Mended | None:
        """`at` is the goal, or a finding that the edits so far have uncovered."""
        for edit in _distinct(proposals(links, at)):
            if (*edits, edit) not in self._tried:
                if self._checks >= limit or len(self._tried) >= _TRIES_PER_CHECK * self._limit:
                    self.was_cut_short = True
                    return None
                self._tried[*edits, edit] = self._try(links, edits, edit)
            found = self._tried[*edits, edit]
            if found is None or not self.removes(goal, found.findings):
                continue
            added = _faults(found.findings) - self._before
            new = [each for each in found.findings if _identity(each) in added]
            if not new:
                return found
            goes_on = len(found.edits) < _MAX_EDITS and new[0].code in MENDABLE and _identity(at) not in added
            if goes_on and (further := self._extend(goal, Links(read_kernel(found.run)), found.edits, limit, new[0])):
                return further
        return None

    def _try(self, links: Links, edits: tuple[Edit, ...], edit: Edit) -> _Mended | None:
        try:
            run = mended_run(links, edit)
            self._checks += 1
            return _Mended((*edits, edit), run, self._check(run))
        except (UnsureError, InputError):
            return None


def _distinct(edits: Iterable[Edit | None]) -> Iterator[Edit]:
    seen: set[Edit] = set()
    for edit in edits:
        if edit and edit not in seen:
            seen.add(edit)
            yield edit


def _identity(finding: Finding) -> tuple[Code, object]:
    return finding.code, finding.seen_at or finding.source


def _faults(findings: Findings) -> Counter[tuple[Code, object]]:
    """With what was not checked, since that can hide a fault."""
    return Counter(_identity(f) for f in findings if f.severity is not Severity.NOTE or f.code.check.leaves_undecided)


def _changes(run: Run, mended: _Mended) -> Iterator[Change]:
    for at in sorted({SourceLine(edit.file, edit.line) for edit in mended.edits}):
        before, after = ((each.source_lines(at.file) or ())[at.line - 1] for each in (run, mended.run))
        yield Change(at, before, after)
