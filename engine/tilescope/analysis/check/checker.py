"""Runs every check, and makes one finding of each cause."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from tilescope.analysis.check import bounds, coverage, needs, padding, sizes, structure
from tilescope.analysis.check.conditions import negated
from tilescope.analysis.check.confirm import confirm
from tilescope.analysis.check.findings import Code, Finding, Suspicion, finding_at
from tilescope.analysis.check.judge import TIMEOUT_MS, Judge, Outcome
from tilescope.analysis.kernel.site import Site
from tilescope.analysis.kernel.whole import Kernel, read_kernel
from tilescope.analysis.listing import NONE
from tilescope.diagnostics import InputError, Message, Place, Severity
from tilescope.graph.chips import CAPACITY, DEFAULT_CHIP
from tilescope.graph.model import Operation, Version
from tilescope.graph.run import Run
from tilescope.symbolic import Evaluator, Expr, ExpressionError, parse, variables

# One wrong size, used on several lines, gives the same message on each.
_SAME_ON_ANY_LINE = {
    Code.NEEDS, Code.NO_RULE, Code.TILE_TOO_LARGE, Code.EXCEEDS_TILE, Code.NEGATIVE_SIZE, Code.WRITE_OUTSIDE,
}  # fmt: skip
_TRIES_PER_CAUSE = 6
_NEEDS_RANGES = Message("Check the whole run, whose program.json has the loops, or give the ranges with --assume.")
_NARROW_IT = Message("Fix some of the sizes with --assume, and check again.")


def check_run(run: Run, assume: Sequence[str], chip: str, version: Version | None) -> list[Finding]:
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
    return [found for found in check_kernel(kernel, chip) if chosen is None or found.place.function in (chosen, "")]


def _fact(text: str, place: Place) -> Expr:
    try:
        return parse(text)
    except ExpressionError as error:
        raise InputError(place, Message("{cause}", cause=error)) from None


def check_kernel(kernel: Kernel, chip: str = DEFAULT_CHIP, timeout_ms: int = TIMEOUT_MS) -> list[Finding]:
    found = [*structure.incomplete_run(kernel), *(f for site in kernel.sites for f in structure.findings(site, chip))]
    judge = Judge(kernel, timeout_ms)
    inquiry = _Inquiry(judge)
    for suspicion in _suspicions(judge):
        inquiry.examine(suspicion)
    found += [*inquiry.findings(), *needs.notes(judge, inquiry.promised)]
    distinct: dict[object, Finding] = {}
    for finding in found:
        is_general = finding.code in _SAME_ON_ANY_LINE
        distinct.setdefault(
            (finding.code, str(finding.message), is_general or finding.source or finding.place), finding
        )
    return sorted(distinct.values(), key=lambda f: (list(Severity).index(f.severity), f.source or ("", 0)))


def _suspicions(judge: Judge) -> Iterator[Suspicion]:
    """Causes come before their consequences."""
    sites = judge.kernel.sites
    for site in sites:
        yield from sizes.out_of_range(site)
        yield from (found for found in bounds.suspicions(site) if found.code is Code.READ_OUTSIDE)
        yield from sizes.disagreements(site)
    yield from padding.suspicions(judge)
    for site in sites:
        yield from (found for found in bounds.suspicions(site) if found.code is Code.WRITE_OUTSIDE)
        yield from coverage.collisions(site)
        yield from sizes.stale_declarations(site.tiled or site)
    if judge.kernel.is_complete:
        yield from coverage.suspicions(judge)


class _Inquiry:
    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self.promised: list[Suspicion] = []
        self._faults: dict[object, tuple[Suspicion, Finding]] = {}
        self._undecided: dict[object, Finding] = {}
        self._tries: Counter[object] = Counter()
        self._lacks_ranges: dict[Site, dict[Code, None]] = {}

    def examine(self, suspicion: Suspicion) -> None:
        site = suspicion.within or suspicion.site
        if not suspicion.is_global and site.result.simplify(suspicion.condition).constant == 0:
            return
        # Tiles, branches and unrolled bodies repeat a line of the kernel.
        line, is_own = suspicion.site.line(suspicion.operation)
        place = line or (suspicion.site.result.function.name, suspicion.operation.id)
        cause = (suspicion.code, place, not is_own and str(suspicion.site.name(suspicion.tensor)))
        if self._tries[cause] >= _TRIES_PER_CAUSE or self._is_consequence(suspicion):
            return
        outcome, values = self._judge.decide(suspicion)
        if outcome is Outcome.NO_RANGES:
            self._lacks_ranges.setdefault(site, {})[suspicion.code] = None
        elif outcome is Outcome.PROMISED:
            self.promised.append(suspicion)
        elif outcome is Outcome.TIMED_OUT:
            self._leave_open(cause, suspicion, Message("the solver ran out of time"))
        elif outcome is Outcome.FAULT:
            self._tries[cause] += 1
            self._report(cause, suspicion, values)

    def _report(self, cause: object, suspicion: Suspicion, values: dict[str, int]) -> None:
        confirmation = confirm(self._judge.kernel, suspicion, values)
        if confirmation.doubt:
            self._leave_open(cause, suspicion, confirmation.doubt)
            return
        site = suspicion.within or suspicion.site
        hidden = {loop.index for loop in site.result.scope.loops if loop.runs_once}
        witness = {name: n for name, n in values.items() if not name.startswith("@") and name not in hidden}
        message = suspicion.describe(Evaluator(confirmation.values))
        finding = finding_at(
            suspicion.site, suspicion.operation, suspicion.tensor, suspicion.code, message, suspicion.fix
        )
        known = self._faults.get(cause)
        if not known or sum(witness.values()) < sum(known[1].witness.values()):
            self._faults[cause] = suspicion, replace(finding, witness=witness, picture=confirmation.picture)

    def _leave_open(self, cause: object, suspicion: Suspicion, why: Message) -> None:
        message = Message("{code} is undecided here: {why}", code=suspicion.code, why=why)
        self._tries[cause] += _TRIES_PER_CAUSE // 2
        note = finding_at(suspicion.site, suspicion.operation, suspicion.tensor, Code.UNDECIDED, message, _NARROW_IT)
        self._undecided.setdefault(cause, note)

    def _is_consequence(self, suspicion: Suspicion) -> bool:
        """Whether it lies downstream of a known fault, and cannot happen without that one."""
        site = suspicion.site
        for earlier, _ in self._faults.values():
            cause = earlier.cause or earlier.condition
            if (
                earlier.site is not site
                or suspicion.is_global
                or not _feeds(site, earlier.operation, suspicion.operation)
            ):
                continue
            if earlier.covers or any(term in earlier.points for term in variables([cause])):
                if suspicion.code in (Code.WRITE_OUTSIDE, Code.DECLARED_DIFFERS):
                    return True
            elif self._judge.can_hold(site, suspicion.cause or suspicion.condition, negated(cause)) is False:
                return True
        return False

    def findings(self) -> Iterator[Finding]:
        by_line: dict[object, Finding] = {}
        for cause, (_, finding) in self._faults.items():
            # Two faults of one line at the same sizes are two sides of one mistake.
            is_shared = finding.source and finding.witness and finding.is_own_line
            by_line.setdefault((finding.source, *sorted(finding.witness.items())) if is_shared else cause, finding)
        faults = list(by_line.values())
        # A loop that stops short leaves both a gap and an unread end.
        gaps = [finding.witness.keys() for finding in faults if finding.code is Code.OUTPUT_GAP]
        yield from (found for found in faults if found.code is not Code.UNREAD_TAIL or found.witness.keys() not in gaps)
        yield from (note for cause, note in self._undecided.items() if cause not in self._faults)
        kernel = self._judge.kernel
        for site in kernel.sites:
            codes = [
                *self._lacks_ranges.get(site, ()),
                *([] if kernel.is_complete else [Code.OUTPUT_GAP, Code.UNREAD_TAIL]),
            ]
            if codes and site.operations:
                message = Message(
                    "undecided without the kernel's loops and their ranges: {codes}", codes=", ".join(codes)
                )
                yield finding_at(site, None, None, Code.UNDECIDED, message, _NEEDS_RANGES)


def _feeds(site: Site, first: Operation, second: Operation) -> bool:
    reached: Sequence[Operation] = [first]
    seen, last = {first.id}, site.position.get(second.id, -1)
    while reached and second.id not in seen:
        later = {op.id: op for done in reached for tensor in done.outputs for op in site.readers(tensor)}
        reached = [op for op in later.values() if op.id not in seen and site.position[op.id] <= last]
        seen.update(later)
    return second.id in seen
