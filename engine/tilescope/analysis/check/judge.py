"""Decides suspicions with z3, under the caller's promise, and finds the smallest sizes that show a fault.

Sizes that bound a loop vary freely. A suspicion is a fault only if, at some of those, it holds in some iteration
whatever the other sizes and the values read from tensors are.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from enum import Enum, auto
from functools import cache, cached_property
from itertools import islice
from typing import Any, NamedTuple

import z3

from tilescope.analysis.check.budget import Budget, Cost
from tilescope.analysis.check.conditions import at_least, equal, less
from tilescope.analysis.check.covers import Cover
from tilescope.analysis.check.findings import Suspicion
from tilescope.analysis.check.shortcuts import is_contradictory
from tilescope.analysis.kernel.site import Site
from tilescope.analysis.kernel.whole import Kernel, is_size
from tilescope.symbolic import Evaluator, Expr, all_of, integer, name_of, variables
from tilescope.symbolic.solve import Translation, UndecidedError
from tilescope.symbolic.terms import subterms

_AMPLE = 2**40
_MAX_GUESSES = 16


class Outcome(Enum):
    FINE = auto()
    FAULT = auto()
    PROMISED = auto()
    """The caller can avoid it."""
    NO_RANGES = auto()
    TIMED_OUT = auto()


class Decision(NamedTuple):
    outcome: Outcome
    values: dict[str, int] = {}  # noqa: RUF012  (never changed)


class Judge:
    def __init__(self, kernel: Kernel, budget: Budget | None = None) -> None:
        self.kernel, self.budget = (
            kernel,
            budget or Budget.for_graph(sum(len(site.operations) for site in kernel.sites)),
        )
        self._indices = kernel.indices
        self._signed = frozenset().union(*(site.result.scope.assumptions.signed for site in kernel.sites))
        self._z3 = Translation(self._signed)
        self._is_contradictory = cache(is_contradictory)
        self._decisions: dict[Hashable, Decision] = {}
        self._possible: dict[tuple[Expr, ...], bool | None] = {}

    def is_promised(self, term: Expr) -> bool:
        return term not in self.kernel.free_sizes and term not in self._indices and not term.name.startswith("@")

    def can_hold(self, site: Site | None, *conditions: Expr) -> bool | None:
        """Whether some sizes, values and iteration meet the conditions. None after a timeout."""
        claim = site.result.simplify(all_of(*conditions)) if site else all_of(*conditions)
        scope = site.result.scope.assumptions.conditions if site else ()
        if self._is_contradictory(claim):
            return False
        if (question := (claim, *scope)) not in self._possible:
            try:
                self._pay_for(question)
                self._possible[question] = self._solve(self._formula(question)) is not None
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
        question = (suspicion if suspicion.covers else (claim, scope, loops, suspicion.room)), with_witness
        if question not in self._decisions:
            try:
                self._pay_for([claim, *(case.condition for cover in suspicion.covers.values() for case in cover.cases)])
                self._decisions[question] = self._decide(claim, scope, site, suspicion, with_witness)
            except UndecidedError:
                self._decisions[question] = Decision(Outcome.TIMED_OUT)
        return self._decisions[question]

    def _pay_for(self, terms: Iterable[Expr]) -> None:
        if self.budget.is_spent:
            raise UndecidedError
        affordable = self.budget.next_query // Cost.TERM
        count = sum(1 for _ in islice(subterms(terms), affordable + 1))
        self.budget.spend(count * Cost.TERM, in_vain=count > affordable)
        if count > affordable:
            raise UndecidedError

    def _decide(self, claim: Expr, scope: Sequence[Expr], site: Site, suspicion: Suspicion, least: bool) -> Decision:
        terms = variables([claim, *scope, *self.kernel.facts])
        if self._needs_room(suspicion, claim, scope, terms):
            return Decision(Outcome.PROMISED)
        covers = {name: cover for name, cover in suspicion.covers.items() if name in terms}
        for cover in covers.values():
            inner = variables(case.condition for case in cover.cases)
            terms += [term for term in inner if term in cover.shared | self.kernel.free_sizes and term not in terms]
        plain = self._formula([claim, *scope], terms)
        body, relaxed = self._with_covers(plain, covers) if covers else (plain, None)
        if (relaxed is not None and self._solve(relaxed) is None) or self._solve(body) is None:
            return Decision(Outcome.FINE)
        terms = [term for term in terms if term not in covers]
        free = [term for term in terms if term in self.kernel.free_sizes]
        promised = [term for term in terms if self.is_promised(term)]
        moving = [term for term in terms if term not in free and term not in promised]
        always = body
        if self._depends_on_promise(claim, site):
            if self._has_plain_escape(suspicion, body, free, promised):
                return Decision(Outcome.PROMISED)
            always = z3.And(body, self._whatever_is_promised(body, promised, moving))
            if self._solve(always) is None:
                return Decision(Outcome.PROMISED)
        if not least:
            return Decision(Outcome.FAULT)
        values = self._least(always, free)
        indices = [term for term in moving if term in self._indices]
        for group in (indices, promised, [term for term in moving if term not in indices]):
            values |= self._least(z3.And(body, *(self._z3.number(term) == n for term, n in values.items())), group)
        return Decision(Outcome.FAULT, {name_of(term): value for term, value in values.items()})

    def _needs_room(self, suspicion: Suspicion, claim: Expr, scope: Sequence[Expr], terms: Sequence[Expr]) -> bool:
        """Whether it overruns a tensor whose size the caller chooses. One evaluation shows most of those."""
        if self.kernel.facts or not _is_cured_by_room(suspicion, list(filter(self.is_promised, variables([claim])))):
            return False
        free = self.kernel.free_sizes
        sample = {name_of(term): _AMPLE if term in free else int(term not in self._indices) for term in terms}
        return bool(Evaluator(sample).attempt(all_of(claim, *scope)))

    def _with_covers(self, plain: Any, covers: Mapping[Expr, Cover]) -> tuple[Any, Any]:
        """The formula with its covers spelled out, and a weaker one that the guesses alone can rule out."""
        parts = [(self._z3.number(name), *self._cover(cover)) for name, cover in covers.items()]
        body = z3.substitute(plain, *((name, z3.If(z3.Or(exact, guessed), 1, 0)) for name, exact, guessed in parts))
        ties = [z3.And(z3.Implies(guessed, name == 1), z3.Implies(name != 0, exact)) for name, exact, guessed in parts]
        return body, z3.And(plain, *ties)

    def _whatever_is_promised(self, body: Any, promised: list[Expr], moving: list[Expr]) -> Any:
        in_some_iteration = z3.Exists(self._numbers(moving), body) if moving else body
        facts = [fact for fact in self.kernel.facts if not self._indices.intersection(variables([fact]))]
        lengths = [self._z3.number(term) >= 1 for term in promised if term in self._lengths]
        allowed = z3.And(self._formula(facts, promised, only_given=True), *lengths)
        return z3.ForAll(self._numbers(promised), z3.Implies(allowed, in_some_iteration))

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
        choices = [all_of(*(equal(term, size) for term in promised)) for size in [*free, integer(_AMPLE)]]
        if not all(map(is_size, promised)):
            choices.insert(0, all_of(*(equal(term, _AMPLE if is_size(term) else 1) for term in promised)))
        bounded = [less(term, _AMPLE >> 10) for term in free]
        return any(self._solve(z3.And(body, self._z3.truth(all_of(choice, *bounded)))) is None for choice in choices)

    @cached_property
    def _lengths(self) -> frozenset[Expr]:
        """Values that count elements or iterations. A caller who passes 0 avoids every fault, and gets nothing."""
        sites = self.kernel.sites
        moves = [move for site in sites for move in (*site.windows.values(), *site.placements)]
        counts = [n for move in moves for n in move.size] + [loop.end for s in sites for loop in s.result.scope.loops]
        return frozenset(variables(counts)) - frozenset(variables(at for move in moves for at in move.offset))

    def _numbers(self, terms: Iterable[Expr]) -> list[Any]:
        return [self._z3.number(term) for term in terms]

    def _formula(
        self, conditions: Sequence[Expr], terms: Sequence[Expr] | None = None, *, only_given: bool = False
    ) -> Any:
        """The conditions, with the user's facts, and with every size at least 1."""
        conditions = conditions if only_given else [*conditions, *self.kernel.facts]
        signs = [
            at_least(term, 0 if term in self._indices or term.name.startswith("@") else 1)
            for term in (variables(conditions) if terms is None else terms)
            if is_size(term) and term not in self._signed
        ]
        return self._z3.truth(all_of(*conditions, *signs))

    def _cover(self, cover: Cover) -> tuple[Any, Any]:
        """The claim, and the same at its guesses only."""
        exact, guessed = [], []
        for case, guesses in cover.cases:
            unknowns = set(variables([case])) - self.kernel.free_sizes
            facts = [fact for fact in self.kernel.facts if unknowns.intersection(variables([fact]))]
            terms = variables([case, *facts])
            own = [term for term in terms if term not in cover.shared and term not in self.kernel.free_sizes]
            formula = self._formula([case, *facts], own, only_given=True)
            exact.append(z3.Exists(self._numbers(own), formula) if own else formula)
            guessed += self._instances(formula, own, guesses)
        return z3.Or(*exact, self._z3.context), z3.Or(*guessed, self._z3.context)

    def _instances(self, formula: Any, own: list[Expr], guesses: Sequence[tuple[Expr, Sequence[Expr]]]) -> list[Any]:
        """The formula at the guesses. Whatever is then left of its own variables is ample, or else 1."""
        ample = sum((size * 2**10 for size in sorted(self.kernel.free_sizes, key=name_of)), integer(_AMPLE))
        leftovers = [(term, [ample] + [integer(1)] * (not is_size(term))) for term in own]
        instances = [formula]
        for term, values in [*guesses, *leftovers]:
            choices = [(self._z3.number(term), value) for value in self._numbers(values)] if term in own else []
            varied = {(new := z3.substitute(old, choice)).get_id(): new for old in instances for choice in choices}
            instances = list(varied.values())[:_MAX_GUESSES] or instances
        return instances

    def _solve(self, formula: Any) -> Any:
        """A model, or None where there is none."""
        if self.budget.is_spent:
            raise UndecidedError
        before, allowed = self._z3.steps, self.budget.next_query
        try:
            model = self._z3.solve(formula, allowed)
        except UndecidedError:
            self.budget.spend(allowed, in_vain=True)
            raise
        self.budget.spend(Cost.QUERY + self._z3.steps - before)
        return model

    def _least(self, formula: Any, terms: list[Expr]) -> dict[Expr, int]:
        """Values of the terms with the least sum of magnitudes, found by doubling and then halving a bound."""
        if not terms:
            return {}
        total = z3.Sum([z3.Abs(number) for number in self._numbers(terms)])
        if (best := self._solve(formula)) is None:
            raise UndecidedError
        low, high = 0, best.eval(total, True).as_long()
        while low < high:
            bound = min(2 * low + len(terms), (low + high) // 2)
            if (model := self._solve(z3.And(formula, total <= bound))) is None:
                low = bound + 1
            else:
                best, high = model, model.eval(total, True).as_long()
        return {term: best.eval(self._z3.number(term), True).as_long() for term in terms}


def _is_cured_by_room(suspicion: Suspicion, promised: Sequence[Expr]) -> bool:
    room = suspicion.room
    return room is not None and room[0] in promised and room[0] not in variables(room[1:])
