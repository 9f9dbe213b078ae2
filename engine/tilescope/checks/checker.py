"""Runs every check, and makes one finding of each cause."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

from tilescope.checks.findings import Code, Finding, Suspicion
from tilescope.checks.rules import bounds, coverage, needs, padding, sizes, structure
from tilescope.checks.solving.budget import Budget
from tilescope.checks.solving.decide import Judge
from tilescope.checks.triage import Inquiry
from tilescope.diagnostics import InputError, Message, Place, Severity
from tilescope.graph.chips import CAPACITY, DEFAULT_CHIP
from tilescope.graph.model import Version
from tilescope.graph.run import Run
from tilescope.kernel.whole import Kernel, read_kernel
from tilescope.name_lists import NONE
from tilescope.symbolic import Expr, ExpressionError, parse, variables

# One wrong size, used on several lines, gives the same message on each.
_SAME_ON_ANY_LINE = {
    Code.NEEDS, Code.NO_RULE, Code.TILE_TOO_LARGE, Code.EXCEEDS_TILE, Code.NEGATIVE_SIZE, Code.WRITE_OUTSIDE,
}  # fmt: skip
Progress: TypeAlias = Callable[[int, int], object]
"""Is told how many steps are done, and of how many."""


def check_run(
    run: Run, assume: Sequence[str], chip: str, version: Version | None, progress: Progress | None = None
) -> list[Finding]:
    """With a function chosen, the whole kernel is still read, and the findings in other functions are left out."""
    if chip not in CAPACITY:
        raise InputError(
            Place(run.name),
            Message("chip {chip} is unknown; choose from {known}", chip=chip, known=", ".join(CAPACITY)),
        )
    places = [Place(run.name, within=Message("assumption {text}", text=text)) for text in assume]
    kernel = read_kernel(run, list(map(_fact, assume, places)), version)
    known = kernel.indices.union(kernel.variables)
    for fact, place in zip(kernel.facts, places, strict=True):
        for term in (term for term in variables([fact]) if term not in known):
            hint = Message("It has: {names}", names=", ".join(sorted(map(str, known))) or NONE)
            raise InputError(place, Message("the kernel has no size or index {name}", name=term), hint)
    if kernel.facts and Judge(kernel).can_hold(None) is False:
        raise InputError(Place(run.name), Message("the assumptions cannot all hold, with every size at least 1"))
    chosen = run.function.name if run.chosen_function else None
    return [
        found
        for found in check_kernel(kernel, chip, progress=progress)
        if chosen is None or found.place.function in (chosen, "")
    ]


def _fact(text: str, place: Place) -> Expr:
    try:
        return parse(text)
    except ExpressionError as error:
        raise InputError(place, Message("{cause}", cause=error)) from None


def check_kernel(
    kernel: Kernel, chip: str = DEFAULT_CHIP, budget: Budget | None = None, progress: Progress | None = None
) -> list[Finding]:
    found = [*structure.incomplete_run(kernel), *(f for site in kernel.sites for f in structure.findings(site, chip))]
    judge = Judge(kernel, budget)
    inquiry, checks = Inquiry(judge), list(_checks(judge))
    for done, (codes, suspicions) in enumerate(checks):
        if progress:
            progress(done, len(checks))
        inquiry.pursue(codes, suspicions)
    found += [*inquiry.findings(), *needs.notes(judge, inquiry.promised)]
    distinct: dict[object, Finding] = {}
    for finding in found:
        is_general = finding.code in _SAME_ON_ANY_LINE
        distinct.setdefault(
            (finding.code, str(finding.message), is_general or finding.source or finding.place), finding
        )
    return sorted(distinct.values(), key=lambda f: (list(Severity).index(f.severity), f.source or ("", 0)))


def _checks(judge: Judge) -> Iterator[tuple[Sequence[Code], Iterator[Suspicion]]]:
    """Causes come before their consequences."""
    sites = judge.kernel.sites
    for site in sites:
        yield [Code.EXCEEDS_TILE, Code.NEGATIVE_SIZE], sizes.out_of_range(site)
        yield [Code.READ_OUTSIDE], bounds.reads(site)
        yield [Code.OPERANDS_DISAGREE], sizes.disagreements(site)
    yield [Code.PADDING_LEAK], padding.suspicions(judge)
    for site in sites:
        yield [Code.WRITE_OUTSIDE], bounds.writes(site)
        yield [Code.WRITE_COLLISION], coverage.collisions(site)
        yield [Code.DECLARED_DIFFERS], sizes.stale_declarations(site.tiled or site)
    if judge.kernel.is_complete:
        yield [Code.OUTPUT_GAP, Code.UNREAD_TAIL], coverage.suspicions(judge)
