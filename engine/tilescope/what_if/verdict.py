"""Checks an edited graph in its place in the kernel, among the run's loops and other functions."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from tilescope.checks.checker import check_kernel
from tilescope.checks.findings import Finding
from tilescope.inference.result import Result
from tilescope.kernel.site import Site
from tilescope.kernel.whole import Kernel
from tilescope.symbolic import symbol
from tilescope.what_if.draft import Draft
from tilescope.what_if.dropped import Drop, dropped_data


class FindingChanges(NamedTuple):
    new: list[Finding]
    gone: list[Finding]
    staying: list[Finding]


def check_draft(kernel: Kernel, draft: Draft, chip: str) -> list[Finding]:
    """`kernel` is read at the draft's pass. A graph that is none of its bodies, such as a leaf, is checked alone."""
    return check_kernel(_with_graph(kernel, draft.result), chip)


def dropped_by(kernel: Kernel, draft: Draft) -> list[Drop]:
    """The valid data that the edits drop. With any, the findings that are gone are only hidden."""
    first = draft.history[0].result
    unedited = _with_graph(kernel, first)
    return list(dropped_data(unedited, next(site for site in unedited.sites if site.result is first), draft.result))


def _with_graph(kernel: Kernel, result: Result) -> Kernel:
    def is_edited(site: Site) -> bool:
        function, scope = site.result.function, site.result.scope
        is_same = (function.name, function.magic) == (result.function.name, result.function.magic)
        return is_same and (scope.loops, scope.conditions) == (result.scope.loops, result.scope.conditions)

    if any(map(is_edited, kernel.sites)):
        sites = [Site(result, s.stage, s.indices, s.has_ranges) if is_edited(s) else s for s in kernel.sites]
        return replace(kernel, sites=sites)
    indices = frozenset(symbol(loop.index) for loop in result.scope.loops)
    alone = Site(result, kernel.run.stage.name, indices, result.scope.has_ranges)
    return replace(kernel, sites=[alone], has_all_sites=False)


def finding_changes(before: Sequence[Finding], after: Sequence[Finding]) -> FindingChanges:
    """A finding with the same code at the same line stays, even if its numbers or its tile have changed."""
    new = _without(after, before)
    return FindingChanges(new, _without(before, after), [f for f in after if not any(f is other for other in new)])


def _without(findings: Sequence[Finding], others: Sequence[Finding]) -> list[Finding]:
    def cause(finding: Finding) -> object:
        return finding.code, finding.source or (finding.place.function, finding.place.operation)

    left, found = Counter(map(cause, others)), []
    for finding in findings:
        left[cause(finding)] -= 1
        if left[cause(finding)] < 0:
            found.append(finding)
    return found
