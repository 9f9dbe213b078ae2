"""Decides suspicions, and finds the smallest sizes that show a fault.

Sizes and lengths vary freely. A suspicion is a fault if it can hold although the caller meets every precondition: those
that the author states, and those that any caller expects.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from enum import Enum, auto
from functools import cache
from itertools import filterfalse, groupby, islice
from typing import NamedTuple

from tilescope.checks.expectations.calls import first_breach
from tilescope.checks.expectations.inferring import Expectations
from tilescope.checks.expectations.model import Expectation, Expects
from tilescope.checks.solving.budget import Budget
from tilescope.checks.solving.questions import Question
from tilescope.checks.solving.rolling import Rolling
from tilescope.checks.solving.samples import boundary_sizes
from tilescope.checks.solving.shortcuts import is_contradictory
from tilescope.checks.solving.solver import Solver
from tilescope.checks.suspicions import Suspicion, any_suspicion
from tilescope.graph.scope import Loop, conditions_of
from tilescope.kernel.elements import is_element, outside_elements
from tilescope.kernel.site import Site
from tilescope.kernel.whole import Kernel
from tilescope.symbolic import Evaluator, Expr, all_of, is_auxiliary, name_of, symbol, variables
from tilescope.symbolic.solve import UndecidedError


class Outcome(Enum):
    FINE = auto()
    FAULT = auto()
    UNSTATED = auto()
    """Only preconditions that the author must state rule it out."""
    NO_RANGES = auto()
    TIMED_OUT = auto()


class Decision(NamedTuple):
    outcome: Outcome
    values: Mapping[Expr, int] = {}
    unstated: Mapping[Expectation, Mapping[Expr, int]] = {}
    """Each with the counterexample that it alone rules out."""
    tried: Sequence[Mapping[Expr, int]] = ()
    """Where the solver gave up, the sizes at which it still showed that there is no fault."""
    untried: Sequence[Mapping[Expr, int]] = ()
    """Sizes at which it gave up again, and which can only be executed."""


_LEAST_BATCH, _BATCH = 4, 32
_FINE = Decision(Outcome.FINE)
_Bearing = Mapping[Expectation, Sequence[Expr]]


class Judge:
    def __init__(self, kernel: Kernel, budget: Budget | None = None) -> None:
        self.kernel = kernel
        self.budget = budget or Budget.for_graph(sum(len(site.operations) for site in kernel.sites))
        self._solver = Solver(kernel, self.budget)
        self.rolling = Rolling(kernel, self._solver)
        self.expectations = Expectations(kernel, self._solver, self.rolling)
        self._is_contradictory = cache(is_contradictory)
        self._decisions: dict[Hashable, Decision] = {}
        self._was_refuted = True

    def can_hold(self, site: Site | None, *conditions: Expr) -> bool | None:
        """Whether some sizes, values and iteration meet the conditions and the stated facts. None if undecided."""
        try:
            layers = self._layers(site, conditions)
            return layers is not None and self._solver.solvable(*layers) is not None
        except UndecidedError:
            return None

    def rules_out(self, site: Site | None, *conditions: Expr) -> bool:
        """Whether `can_hold` gives False. Where that is all that matters, no example need be found."""
        try:
            return (layers := self._layers(site, conditions)) is None or not self._solver.may_hold(*layers)
        except UndecidedError:
            return False

    def _layers(self, site: Site | None, conditions: Sequence[Expr]) -> list[Sequence[Expr]] | None:
        """None for conditions that are plainly false."""
        claim = site.result.simplify(all_of(*conditions)) if site else all_of(*conditions)
        if self._is_contradictory(claim):
            return None
        context = site.result.scope.assumptions.conditions if site else ()
        self._solver.pay_for([claim, *context])
        return [context, self.expectations.stated_for(variables([claim, *context])), [claim]]

    def screen(self, suspicion: Suspicion) -> Outcome:
        """A quick look, before a costly one. Only FINE is sure."""
        if self._is_false_in_any_loop(suspicion):
            return Outcome.FINE
        if isinstance(question := self._question(suspicion), Decision):
            return question.outcome
        with suppress(UndecidedError):
            bearing = self._bearing(suspicion, question)
            expected = {each: given for each, given in bearing.items() if each.kind is not Expects.UNSTATED}
            if self._refute(suspicion, question, expected) is not None:
                return Outcome.FINE
        return Outcome.FAULT

    def not_ruled_out_together(self, suspicions: Iterable[Suspicion]) -> Iterator[Suspicion]:
        """An unrolled body has the same suspicion many times over, and one question is quicker than many."""

        def batch(each: Suspicion) -> Site | None:
            return None if each.covers or each.points or each.is_global else each.within or each.site

        for site, group in groupby(suspicions, batch):
            if site is None or not site.has_ranges:
                yield from group
                continue
            left = filterfalse(self._is_plainly_false, group)
            while some := list(islice(left, _BATCH)):
                if len(some) < _LEAST_BATCH or self.screen(any_suspicion(some)) is not Outcome.FINE:
                    yield from some

    def decide(self, suspicion: Suspicion) -> Decision:
        if self.expectations.deny(suspicion) or self._is_false_in_any_loop(suspicion):
            return _FINE
        scope = (suspicion.within or suspicion.site).result.scope
        # Tiles and unrolled bodies ask the same again and again. What a cover means is not in the claim.
        key = suspicion if suspicion.covers else (suspicion.code, self._claim(suspicion), scope.loops, scope.conditions)
        if key not in self._decisions:
            question = self._question(suspicion)
            try:
                decision = question if isinstance(question, Decision) else self._decide(suspicion, question)
            except UndecidedError:
                decision = self._at_fixed_sizes(suspicion, question) if isinstance(question, Question) else question
            self._decisions[key] = decision
        return self._decisions[key]

    def at_call(self, suspicion: Suspicion, value: Evaluator) -> Mapping[Expr, int] | None:
        """Where it holds at a call's sizes and elements, whatever the preconditions say."""
        if isinstance(question := self._question(suspicion), Decision):
            return None
        known = {term: value.attempt(term) for term in question.variables if not is_auxiliary(term)}
        fixed = {term: n for term, n in known.items() if n is not None}
        if any(term not in self.kernel.indices for term in known.keys() - fixed.keys()):
            return None
        with suppress(UndecidedError):
            return question.at(fixed).example([])
        return None

    def _is_plainly_false(self, suspicion: Suspicion) -> bool:
        """To look among the preconditions is quicker, once they have been inferred."""
        if self.expectations.relied_on:
            return self.expectations.deny(suspicion) or self._is_contradictory(self._claim(suspicion))
        return self._is_contradictory(self._claim(suspicion)) or self.expectations.deny(suspicion)

    def _claim(self, suspicion: Suspicion) -> Expr:
        site = suspicion.within or suspicion.site
        return suspicion.condition if suspicion.is_global else site.result.simplify(suspicion.condition)

    def _is_false_in_any_loop(self, suspicion: Suspicion) -> bool:
        """Without its branch and its inner loops a question is smaller, and branches and unrolled bodies share it."""
        simplify = (suspicion.within or suspicion.site).result.simplify
        if suspicion.only_if and all(self._is_false(suspicion, simplify(each)) for each in suspicion.only_if):
            return True
        return self._is_false(suspicion, self._claim(suspicion))

    def _is_false(self, suspicion: Suspicion, claim: Expr) -> bool:
        site = suspicion.within or suspicion.site
        if self._is_contradictory(claim):
            return True
        if suspicion.covers or suspicion.is_global or not site.has_ranges:
            return False
        loops, terms = site.result.scope.loops, variables([claim])
        depth = max((depth for depth, loop in enumerate(loops, 1) if symbol(loop.index) in terms), default=0)
        if depth == len(loops) and not self.kernel.positions.isdisjoint(terms):
            depth = 0
        if depth < len(loops) and self._is_false_in(loops[:depth], suspicion, claim, premise_loops=0):
            return True
        # The premises about the innermost loop differ from branch to branch.
        is_branch = bool(loops and site.result.scope.conditions) and not suspicion.points
        return is_branch and self._is_false_in(loops, suspicion, claim, premise_loops=len(loops) - 1)

    def _is_false_in(self, loops: Sequence[Loop], suspicion: Suspicion, claim: Expr, *, premise_loops: int) -> bool:
        site = suspicion.within or suspicion.site
        question = Question(self.kernel, self._solver, claim, conditions_of(loops))
        instances = self.expectations.instances
        bearing = {each: instances(each, question, site, premise_loops) for each in self.expectations.relied_on}
        with suppress(UndecidedError):
            if not question.may_hold(self._given(question, bearing, bearing)):
                for each in filter(bearing.get, bearing):
                    self.expectations.relied_on[each].append(suspicion)
                return True
        return False

    def _question(self, suspicion: Suspicion) -> Question | Decision:
        site, claim = suspicion.within or suspicion.site, self._claim(suspicion)
        if self._is_contradictory(claim):
            return _FINE
        if not site.has_ranges and not (suspicion.points and suspicion.points.issuperset(variables([claim]))):
            return Decision(Outcome.NO_RANGES)
        try:
            self._solver.pay_for([claim, *(c.condition for cover in suspicion.covers.values() for c in cover.cases)])
        except UndecidedError:
            return Decision(Outcome.TIMED_OUT)
        scope = () if suspicion.is_global else site.result.scope.assumptions.conditions
        return Question(self.kernel, self._solver, claim, scope, suspicion.covers)

    def _bearing(self, suspicion: Suspicion, question: Question) -> _Bearing:
        return self.expectations.bearing_on(
            question, None if suspicion.is_global else suspicion.within or suspicion.site
        )

    def _given(self, question: Question, bearing: _Bearing, chosen: Iterable[Expectation]) -> list[Expr]:
        inferred = [instance for each in chosen for instance in bearing[each]]
        return [*self.expectations.stated_for(question.variables), *inferred]

    def _decide(self, suspicion: Suspicion, question: Question) -> Decision:
        bearing = self._bearing(suspicion, question)
        needed = self._refute(suspicion, question, bearing)
        if needed is None:
            values = question.example(self._given(question, bearing, bearing))
            if values is not None:
                return _FINE if self._is_excused(suspicion, question, bearing) else Decision(Outcome.FAULT, values)
            needed = self._rely(suspicion, bearing, lambda chosen: self._is_ruled_out(question, bearing, chosen))
        unstated = {}
        for each in (each for each in needed if each.kind is Expects.UNSTATED):
            others = [other for other in bearing if other.kind is not Expects.UNSTATED or other in needed]
            if (
                values := question.example(
                    self._given(question, bearing, (other for other in others if other is not each))
                )
            ) is not None:
                unstated[each] = values
        return Decision(Outcome.UNSTATED, unstated=unstated) if unstated else _FINE

    def _refute(self, suspicion: Suspicion, question: Question, bearing: _Bearing) -> list[Expectation] | None:
        """The preconditions that it newly takes to rule the suspicion out. None if all of them may not be enough."""

        def suffice(chosen: Iterable[Expectation]) -> bool:
            return not question.may_hold(self._given(question, bearing, chosen))

        known = [each for each in bearing if each in self.expectations.relied_on]
        # If the known ones suffice, so do all. That smaller query is tried only while suspicions are being refuted.
        self._was_refuted = (self._was_refuted and suffice(known)) or suffice(bearing)
        return self._rely(suspicion, bearing, suffice) if self._was_refuted else None

    def _rely(
        self, suspicion: Suspicion, bearing: _Bearing, suffice: Callable[[Iterable[Expectation]], bool]
    ) -> list[Expectation]:
        """Adds as few as suffice to those that are relied on, and gives the new ones."""
        relied_on, kept = self.expectations.relied_on, list(bearing)
        new = [each for each in bearing if each not in relied_on]
        if suffice(known := [each for each in bearing if each in relied_on]):
            kept, new = known, []
        for each in sorted(new, key=lambda each: -each.kind):
            with suppress(UndecidedError):
                if suffice(rest := [other for other in kept if other is not each]):
                    kept = rest
        for each in (each for each in kept if each.kind is not Expects.UNSTATED or each in relied_on):
            relied_on.setdefault(each, []).append(suspicion)
        return [each for each in new if each in kept]

    def _is_ruled_out(self, question: Question, bearing: _Bearing, chosen: Iterable[Expectation]) -> bool:
        return question.example(self._given(question, bearing, chosen), least=False) is None

    def _is_excused(self, suspicion: Suspicion, question: Question, bearing: _Bearing) -> bool:
        """Whether one more precondition that a caller would expect rules it out."""
        expectations, site = self.expectations, suspicion.within or suspicion.site
        expected = {each: given for each, given in bearing.items() if each.kind is not Expects.UNSTATED}
        for excuse in expectations.excuses(suspicion, question):
            wider = expected | {excuse: expectations.instances(excuse, question, site)}
            with suppress(UndecidedError):
                if question.may_hold(self._given(question, wider, wider)) or first_breach(self.kernel, excuse):
                    continue
                if expectations.vetting.admits(excuse):
                    expectations.candidates.append(excuse)
                    return self._refute(suspicion, question, wider) is not None
        return False

    def _at_fixed_sizes(self, suspicion: Suspicion, question: Question) -> Decision:
        """Products of sizes become linear once the sizes are numbers."""
        bearing = self._bearing(suspicion, question)
        given, tried, untried = self._given(question, bearing, bearing), [], []
        sizes = [term for term in question.variables if term in self.kernel.free_sizes]
        for values in boundary_sizes(self.kernel, sizes, given):
            named = {name_of(term): n for term, n in values.items()}
            try:
                found = question.at(values).example([outside_elements(each, named) for each in given])
            except UndecidedError:
                untried.append(values)
                continue
            if found is not None:
                return Decision(Outcome.FAULT, found)
            tried.append(values)
        if untried or not sizes:
            lengths = [term for term in question.variables if is_element(term) and term not in self.kernel.positions]
            untried = boundary_sizes(self.kernel, [*sizes, *lengths], given)
        return Decision(Outcome.TIMED_OUT, tried=tried, untried=untried)
