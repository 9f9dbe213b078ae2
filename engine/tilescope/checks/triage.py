"""Takes suspicions to the judge and the replay, and keeps one finding of each cause."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import filterfalse

from tilescope.checks.findings import Code, Finding
from tilescope.checks.solving.budget import Cost
from tilescope.checks.solving.conditions import negated
from tilescope.checks.solving.decide import Decision, Judge, Outcome
from tilescope.checks.suspicions import MAX_CAUSES, Suspicion, finding_at, too_many
from tilescope.diagnostics import Message, Place
from tilescope.graph.reach import consumers
from tilescope.kernel.preconditions.comments import as_comment
from tilescope.kernel.preconditions.stated import writer_of
from tilescope.kernel.site import Site
from tilescope.symbolic import Evaluator, Expr, all_of, is_auxiliary, name_of, variables

_TRIES_PER_CAUSE = 6
_WHOLE = "whole blocks"
_NEEDS_RANGES = Message("Check the whole run, whose program.json has the loops, or give the ranges with --assume.")
_NARROW_IT = Message("Fix some of the sizes with --assume, and check again.")


def _cause_of(suspicion: Suspicion) -> tuple[object, ...]:
    """Tiles, branches and unrolled bodies repeat a line of the kernel. Another parameter or axis is another cause."""
    site, tensor = suspicion.site, suspicion.tensor
    line, is_own = site.line(suspicion.operation)
    place = line or (site.result.function.name, suspicion.operation.id)
    return suspicion.code, place, site.variable(tensor) if is_own else str(site.name(tensor)), suspicion.aspect


class Triage:
    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self.faults: list[Suspicion] = []
        self._unstated: list[Finding] = []
        self._faults: dict[object, tuple[Suspicion, Finding]] = {}
        self._undecided: dict[object, Finding] = {}
        self._tries: Counter[object] = Counter()
        self._lacks_ranges: dict[Site, dict[Code, None]] = {}
        self._causes: dict[Code, set[object]] = {}
        self._downstream: dict[Suspicion, set[int]] = {}
        self._unfinished: dict[Code, None] = {}
        self._overflowing: dict[Code, None] = {}

    def pursue(self, code: Code, suspicions: Iterable[Suspicion]) -> None:
        """As far as the budget goes."""
        budget, new = self._judge.budget, filterfalse(self.is_known, suspicions)
        for suspicion in () if budget.is_spent else self._judge.not_ruled_out_together(new):
            budget.spend(Cost.SUSPICION)
            self._examine(suspicion)
            if budget.is_spent or code in self._overflowing:
                break
        if budget.is_spent:
            self._unfinished[code] = None

    def is_known(self, suspicion: Suspicion) -> bool:
        """Whether its cause needs no further look. A smaller counterexample is not sought in an unrolled body."""
        if not self._tries:
            return False
        cause = _cause_of(suspicion)
        if known := self._faults.get(cause):
            first, this = ((each.within or each.site).result.scope.stride for each in (known[0], suspicion))
            if first < this or suspicion.covers:
                return True
        return self._tries[cause] >= _TRIES_PER_CAUSE

    def _examine(self, suspicion: Suspicion) -> None:
        site = suspicion.within or suspicion.site
        if not suspicion.is_global and site.result.simplify(suspicion.condition).constant == 0:
            return
        if self.is_known(suspicion) or self.is_consequence(suspicion):
            return
        cause = _cause_of(suspicion)
        decision = self._judge.decide(suspicion)
        outcome, values = decision.outcome, decision.values
        if outcome is Outcome.NO_RANGES:
            self._lacks_ranges.setdefault(site, {})[suspicion.code] = None
        elif outcome is Outcome.UNSTATED:
            self._ask_for(decision, cause, suspicion)
        elif outcome is not Outcome.FINE:
            causes = self._causes.setdefault(suspicion.code, set())
            causes.add(cause)
            if len(causes) > MAX_CAUSES:
                self._overflowing[suspicion.code] = None
            elif outcome is Outcome.TIMED_OUT:
                self._execute(decision, cause, suspicion)
            elif suspicion.doubt:
                self._leave_open(cause, suspicion, suspicion.doubt)
            else:
                self._tries[cause] += 1
                self._report(cause, suspicion, values)
                if suspicion.is_global and suspicion.aspect != _WHOLE:
                    self._look_behind_the_tail(suspicion, values)

    def _look_behind_the_tail(self, suspicion: Suspicion, values: Mapping[Expr, int]) -> None:
        """A count that is rounded down gives the smallest counterexample, and would hide a fault in whole blocks."""
        whole = all_of(*self._judge.expectations.whole_blocks)
        if Evaluator({name_of(term): n for term, n in values.items()}).attempt(whole) == 0:
            self._examine(replace(suspicion, condition=all_of(suspicion.condition, whole), aspect=_WHOLE, loop=None))

    def _ask_for(self, decision: Decision, cause: object, suspicion: Suspicion) -> None:
        """Later suspicions are judged under the precondition, so that its fault hides no other."""
        relied_on = self._judge.expectations.relied_on
        for expectation, values in decision.unstated.items():
            if expectation not in relied_on and (fault := self._confirmed(cause, suspicion, values)):
                relied_on[expectation] = []
                claim = expectation.demands[0].premise.claim
                text = writer_of(self._judge.kernel)(claim)
                message = Message("unless {claim}, {fault}", claim=text, fault=fault.message)
                fix = Message("If every caller keeps to it, add this line: {comment}", comment=as_comment(text))
                code = Code.UNSTATED_PRECONDITION
                self._unstated.append(replace(fault, code=code, message=message, fix=fix, claim=claim))

    def _execute(self, decision: Decision, cause: object, suspicion: Suspicion) -> None:
        """The last resort where the solver gives up."""
        from tilescope.checks.confirm import executed

        tried = list(decision.tried)
        for sizes in decision.untried:
            found = executed(self._judge.kernel, suspicion, sizes, self._judge.budget.replays)
            if found and not suspicion.doubt:
                self._tries[cause] += 1
                self._report(cause, suspicion, found)
                return
            tried += [sizes] * (found == {})
        why = Message("the solver ran out of time")
        if tried:
            shown = (", ".join(f"{name_of(term)} = {n}" for term, n in sizes.items()) for sizes in tried)
            why = Message("the solver ran out of time. These sizes have no fault: {sizes}", sizes="; ".join(shown))
        self._leave_open(cause, suspicion, why)

    def _report(self, cause: object, suspicion: Suspicion, values: Mapping[Expr, int]) -> None:
        if finding := self._confirmed(cause, suspicion, values):
            self.faults.append(suspicion)
            known = self._faults.get(cause)
            if not known or sum(finding.witness.values()) < sum(known[1].witness.values()):
                self._faults[cause] = suspicion, finding

    def _confirmed(self, cause: object, suspicion: Suspicion, values: Mapping[Expr, int]) -> Finding | None:
        from tilescope.checks.confirm import confirm  # It imports numpy, which a correct kernel never needs.

        confirmation = confirm(self._judge.kernel, suspicion, values, self._judge.budget.replays)
        if confirmation.doubt:
            self._leave_open(cause, suspicion, confirmation.doubt)
            return None
        site = suspicion.within or suspicion.site
        hidden = {loop.index for loop in site.result.scope.loops if loop.runs_once}
        witness = {name_of(term): n for term, n in values.items() if not is_auxiliary(term) and term.name not in hidden}
        message = suspicion.describe(Evaluator(confirmation.values))
        finding = finding_at(
            suspicion.site, suspicion.operation, suspicion.tensor, suspicion.code, message, suspicion.fix
        )
        record = self._judge.kernel.run.record
        if record and suspicion.loop and (line := record.line_of_loop(suspicion.loop, finding.source)):
            finding = replace(finding, source=line, is_own_line=True)
        return replace(finding, witness=witness, picture=confirmation.picture)

    def _leave_open(self, cause: object, suspicion: Suspicion, why: Message) -> None:
        message = Message("{code} is undecided here: {why}", code=suspicion.code, why=why)
        self._tries[cause] += _TRIES_PER_CAUSE // 2
        note = finding_at(suspicion.site, suspicion.operation, suspicion.tensor, Code.UNDECIDED, message, _NARROW_IT)
        self._undecided.setdefault(cause, note)

    def is_consequence(self, suspicion: Suspicion) -> bool:
        """Whether it lies downstream of a known fault, and cannot happen without that one."""
        site = suspicion.site
        for earlier, _ in self._faults.values():
            cause = earlier.cause or earlier.condition
            if earlier.site is not site or suspicion.is_global or not self._feeds(earlier, suspicion):
                continue
            if earlier.covers or any(term in earlier.points for term in variables([cause])):
                if suspicion.code in (Code.WRITE_OUTSIDE, Code.DECLARED_DIFFERS):
                    return True
            elif self._judge.rules_out(site, suspicion.cause or suspicion.condition, negated(cause)):
                return True
        return False

    def findings(self) -> Iterator[Finding]:
        faults = list(self._faults.values())
        for number, (suspicion, finding) in enumerate(faults):
            if not any(self._are_one(*earlier, suspicion, finding) for earlier in faults[:number]):
                yield finding
        yield from self._unstated
        yield from (note for cause, note in self._undecided.items() if cause not in self._faults)
        yield from self._left_undone()

    def _are_one(self, earlier: Suspicion, first: Finding, later: Suspicion, second: Finding) -> bool:
        """Whether two faults are two sides of one mistake."""
        if (first.code, second.code) == (Code.OUTPUT_GAP, Code.UNREAD_TAIL):
            # A loop that stops short leaves both a gap and an unread end.
            is_inside = any(loop.index == later.loop for loop in earlier.site.result.scope.loops)
            return (is_inside and first.witness.keys() <= second.witness.keys()) or first.witness == second.witness
        if not (first.source and first.witness and first.is_own_line and second.is_own_line):
            return False
        if (first.source, first.witness) != (second.source, second.witness):
            return False
        is_same_flow = earlier.site is not later.site or self._feeds(earlier, later) or self._feeds(later, earlier)
        return is_same_flow and (first.code, earlier.operation) != (second.code, later.operation)

    def _feeds(self, earlier: Suspicion, later: Suspicion) -> bool:
        if earlier not in self._downstream:
            self._downstream[earlier] = set(consumers(earlier.site.result.specialised, earlier.operation))
        return later.operation.id in self._downstream[earlier]

    def _left_undone(self) -> Iterator[Finding]:
        kernel = self._judge.kernel
        if self._unfinished:
            cause = "the check reached its limit of work, so these are undecided: {codes}"
            message = Message(cause, codes=", ".join(self._unfinished))
            yield Finding(Code.UNDECIDED, message, _NARROW_IT, Place(kernel.run.name))
        yield from (too_many(kernel, code) for code in self._overflowing)
        if kernel.has_all_sites and not kernel.is_complete:
            cause = "some operations were left out, so these are undecided: {codes}"
            message = Message(cause, codes=", ".join((Code.OUTPUT_GAP, Code.UNREAD_TAIL)))
            yield Finding(Code.UNDECIDED, message, Message("Deal with those, and check again."), Place(kernel.run.name))
        for site in kernel.sites:
            codes = [
                *self._lacks_ranges.get(site, ()),
                *([] if kernel.has_all_sites else [Code.OUTPUT_GAP, Code.UNREAD_TAIL]),
            ]
            if codes and site.operations:
                message = Message(
                    "undecided without the kernel's loops and their ranges: {codes}", codes=", ".join(codes)
                )
                yield finding_at(site, None, None, Code.UNDECIDED, message, _NEEDS_RANGES)
