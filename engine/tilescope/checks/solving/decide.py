"""Decides suspicions under the caller's promise, and finds the smallest sizes that show a fault.

Sizes that bound a loop vary freely. A suspicion is a fault only if, at some of those, it holds in some iteration
whatever the other sizes and the values read from tensors are.
"""

from collections.abc import Hashable, Mapping, Sequence
from enum import Enum, auto
from functools import cache
from typing import Any, NamedTuple

import z3

from tilescope.checks.solving.budget import Budget
from tilescope.checks.solving.conditions import at_least, equal, less
from tilescope.checks.solving.shortcuts import is_contradictory
from tilescope.checks.solving.solver import AMPLE, Solver
from tilescope.checks.suspicions import Suspicion
from tilescope.kernel.site import Site
from tilescope.kernel.whole import Kernel, is_size
from tilescope.symbolic import Evaluator, Expr, all_of, integer, is_auxiliary, name_of, variables
from tilescope.symbolic.solve import UndecidedError

_TILES = [2**power for power in range(3, 13)]


class Outcome(Enum):
    FINE = auto()
    FAULT = auto()
    PROMISED = auto()
    """The caller can avoid it."""
    NO_RANGES = auto()
    TIMED_OUT = auto()


class Decision(NamedTuple):
    outcome: Outcome
    values: Mapping[Expr, int] = {}


class _Question(NamedTuple):
    """A suspicion as a formula, with its variables sorted by who chooses them."""

    formula: Any
    relaxed: Any
    """A weaker formula that is quicker to refute, or None."""
    free: list[Expr]
    promised: list[Expr]
    moving: list[Expr]
    """Loop indices and positions."""


class Judge:
    def __init__(self, kernel: Kernel, budget: Budget | None = None) -> None:
        self.kernel = kernel
        self.budget = budget or Budget.for_graph(sum(len(site.operations) for site in kernel.sites))
        self._indices = kernel.indices
        self._solver = Solver(kernel, self.budget)
        self._is_contradictory = cache(is_contradictory)
        self._decisions: dict[Hashable, Decision] = {}
        self._possible: dict[tuple[Expr, ...], bool | None] = {}

    def is_promised(self, term: Expr) -> bool:
        return term not in self.kernel.free_sizes and term not in self._indices and not is_auxiliary(term)

    def can_hold(self, site: Site | None, *conditions: Expr) -> bool | None:
        """Whether some sizes, values and iteration meet the conditions. None where that is undecided."""
        claim = site.result.simplify(all_of(*conditions)) if site else all_of(*conditions)
        scope = site.result.scope.assumptions.conditions if site else ()
        if self._is_contradictory(claim):
            return False
        if (question := (claim, *scope)) not in self._possible:
            try:
                self._solver.pay_for(question)
                self._possible[question] = self._solver.solve(self._solver.formula(question)) is not None
            except UndecidedError:
                self._possible[question] = None
        return self._possible[question]

    def decide(self, suspicion: Suspicion, *, with_witness: bool = True) -> Decision:
        site = suspicion.within or suspicion.site
        claim = suspicion.condition if suspicion.is_global else site.result.simplify(suspicion.condition)
        if self._is_contradictory(claim):
            return Decision(Outcome.FINE)
        if not site.has_ranges and not (suspicion.points and suspicion.points.issuperset(variables([claim]))):
            return Decision(Outcome.NO_RANGES)
        scope = () if suspicion.is_global else site.result.scope.assumptions.conditions
        # Tiles and unrolled bodies ask the same again and again. What a cover means is not in the claim.
        loops = site.result.scope.loops
        question = (
            (suspicion if suspicion.covers else (suspicion.code, claim, scope, loops, suspicion.room)),
            with_witness,
        )
        if question not in self._decisions:
            try:
                self._solver.pay_for(
                    [claim, *(case.condition for cover in suspicion.covers.values() for case in cover.cases)]
                )
                self._decisions[question] = self._decide(claim, scope, site, suspicion, with_witness)
            except UndecidedError:
                self._decisions[question] = Decision(Outcome.TIMED_OUT)
        return self._decisions[question]

    def _decide(self, claim: Expr, scope: Sequence[Expr], site: Site, suspicion: Suspicion, least: bool) -> Decision:
        terms = variables([claim, *scope, *self.kernel.facts])
        if self._needs_room(suspicion, claim, scope, terms):
            return Decision(Outcome.PROMISED)
        question = self._translate(suspicion, [claim, *scope], terms)
        if not self._can_happen(question):
            return Decision(Outcome.FINE)
        unavoidable = (
            self._unavoidable(question, suspicion) if self._depends_on_promise(claim, site) else question.formula
        )
        if unavoidable is None and suspicion.code.check.is_about_tails:
            question, unavoidable = self._at_a_short_length(question, suspicion)
        if unavoidable is None:
            return Decision(Outcome.PROMISED)
        return Decision(Outcome.FAULT, self._smallest_witness(question, unavoidable) if least else {})

    def _translate(self, suspicion: Suspicion, conditions: Sequence[Expr], terms: list[Expr]) -> _Question:
        covers = {name: cover for name, cover in suspicion.covers.items() if name in terms}
        for cover in covers.values():
            inner = variables(case.condition for case in cover.cases)
            terms = terms + [t for t in inner if t in cover.shared | self.kernel.free_sizes and t not in terms]
        plain = self._solver.formula(conditions, terms)
        formula, relaxed = self._solver.with_covers(plain, covers) if covers else (plain, None)
        terms = [term for term in terms if term not in covers]
        free = [term for term in terms if term in self.kernel.free_sizes]
        promised = [term for term in terms if self.is_promised(term)]
        return _Question(formula, relaxed, free, promised, [t for t in terms if t not in free and t not in promised])

    def _can_happen(self, question: _Question) -> bool:
        if question.relaxed is not None and self._solver.solve(question.relaxed) is None:
            return False
        return self._solver.solve(question.formula) is not None

    def _unavoidable(self, question: _Question, suspicion: Suspicion) -> Any:
        """The formula, at the free sizes at which no promise avoids it. None where there are no such sizes."""
        formula, _, free, promised, moving = question
        if self._has_plain_escape(suspicion, formula, free, promised):
            return None
        if self._is_plainly_unavoidable(formula, free, promised, moving):
            return formula
        in_some_iteration = z3.Exists(self._solver.numbers(moving), formula) if moving else formula
        kept = z3.Implies(self._allowed(promised), in_some_iteration)
        always = z3.And(formula, z3.ForAll(self._solver.numbers(promised), kept))
        return None if self._solver.solve(always) is None else always

    def _at_a_short_length(self, question: _Question, suspicion: Suspicion) -> tuple[_Question, Any]:
        """The same, with one length that varies freely. It counts if a longer length of whole tiles has no fault.

        Otherwise the length only has to be small enough, or equal to another, and any caller expects that.
        """
        for length in (term for term in question.promised if term in self.kernel.lengths):
            freed = question._replace(
                formula=z3.And(question.formula, self._solver.truth(at_least(length, 1))),
                free=[*question.free, length],
                promised=[term for term in question.promised if term is not length],
            )
            if self._can_happen(freed) and (unavoidable := self._unavoidable(freed, suspicion)) is not None:
                least = self._solver.least(unavoidable, [length])[length]
                for longer in sorted({(least // tile + 1) * tile for tile in _TILES}):
                    if self._solver.solve(z3.And(unavoidable, self._solver.pinned({length: longer}))) is None:
                        return freed, unavoidable
        return question, None

    def _smallest_witness(self, question: _Question, unavoidable: Any) -> dict[Expr, int]:
        """The least sizes, and at those the first iteration, the least promised values and the first position."""
        values = self._solver.least(unavoidable, question.free)
        indices = [term for term in question.moving if term in self._indices]
        for group in (indices, question.promised, [term for term in question.moving if term not in indices]):
            values |= self._solver.least(z3.And(question.formula, self._solver.pinned(values)), group)
        return values

    def _needs_room(self, suspicion: Suspicion, claim: Expr, scope: Sequence[Expr], terms: Sequence[Expr]) -> bool:
        """Whether it overruns a tensor whose size the caller chooses. One evaluation shows most of those."""
        if self.kernel.facts or not _is_cured_by_room(suspicion, list(filter(self.is_promised, variables([claim])))):
            return False
        free = self.kernel.free_sizes
        sample = {name_of(term): AMPLE if term in free else int(term not in self._indices) for term in terms}
        return bool(Evaluator(sample).attempt(all_of(claim, *scope)))

    def _is_plainly_unavoidable(self, body: Any, free: list[Expr], promised: list[Expr], moving: list[Expr]) -> bool:
        """Whether its first occurrence, at the least sizes, is there whatever is promised. That needs no quantifier."""
        sizes = self._solver.pinned(self._solver.least(body, free))
        place = self._solver.pinned(self._solver.least(z3.And(body, sizes), moving))
        return self._solver.solve(z3.And(sizes, place, self._allowed(promised), z3.Not(body))) is None

    def _allowed(self, promised: list[Expr]) -> Any:
        """What the caller may pass."""
        facts = [fact for fact in self.kernel.facts if not self._indices.intersection(variables([fact]))]
        # A caller who passes a length of 0 avoids every fault, and gets nothing.
        lengths = [at_least(term, 1) for term in promised if term in self.kernel.counts]
        return self._solver.formula([*facts, *lengths], promised, only_given=True)

    def _depends_on_promise(self, claim: Expr, site: Site) -> bool:
        """Whether the caller can do more about it than keep its code from running."""
        swayed: set[str] = set()
        for loop in site.result.scope.loops:
            if any(self.is_promised(term) or term.name in swayed for term in variables(loop.limits)):
                swayed.add(loop.index)
        return any(self.is_promised(term) or term.name in swayed for term in variables([claim]))

    def _has_plain_escape(self, suspicion: Suspicion, body: Any, free: list[Expr], promised: list[Expr]) -> bool:
        """Most promises are kept by a tensor that is large enough, or as large as another. That needs no quantifier."""
        if set(promised).intersection(variables(self.kernel.facts)):
            return False
        if _is_cured_by_room(suspicion, promised):
            return True
        choices = [all_of(*(equal(term, size) for term in promised)) for size in [*free, integer(AMPLE)]]
        if not all(map(is_size, promised)):
            choices.insert(0, all_of(*(equal(term, AMPLE if is_size(term) else 1) for term in promised)))
        bounded = [less(term, AMPLE >> 10) for term in free]
        return any(self._solver.solve(z3.And(body, self._solver.truth(each, *bounded))) is None for each in choices)


def _is_cured_by_room(suspicion: Suspicion, promised: Sequence[Expr]) -> bool:
    room = suspicion.room
    return room is not None and room[0] in promised and room[0] not in variables(room[1:])
