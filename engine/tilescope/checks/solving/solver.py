"""A kernel's conditions as z3 formulas, solved within a budget. Whatever exceeds it raises UndecidedError."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

import z3

from tilescope.checks.solving.budget import Budget, Cost
from tilescope.checks.solving.conditions import equal
from tilescope.checks.solving.quantifiers import Cover
from tilescope.kernel.whole import Kernel, is_size
from tilescope.symbolic import Expr, all_of, integer, is_auxiliary, name_of, variables
from tilescope.symbolic.solve import Translation, UndecidedError
from tilescope.symbolic.terms import subterms

AMPLE = 2**40
_MAX_GUESSES = 16


class _Claims(NamedTuple):
    """Three forms of one cover."""

    exact: Any
    guessed: Any
    """At its guesses only."""
    witnessed: Any
    """With new constants in place of its quantifiers. It serves where the cover must hold, and is much quicker."""


class Solver:
    def __init__(self, kernel: Kernel, budget: Budget) -> None:
        self._kernel, self._budget = kernel, budget
        self._z3 = Translation(
            frozenset().union(*(site.result.scope.assumptions.signed for site in kernel.sites)),
            least_size=1,
            counts_from_zero=lambda term: term in kernel.indices or is_auxiliary(term),
        )

    def truth(self, *conditions: Expr) -> Any:
        return self._z3.truth(all_of(*conditions))

    def formula(
        self, conditions: Sequence[Expr], terms: Sequence[Expr] | None = None, *, only_given: bool = False
    ) -> Any:
        """The conditions, with the user's facts, and with every size at least 1."""
        return self._z3.formula(conditions if only_given else [*conditions, *self._kernel.facts], terms)

    def pinned(self, values: Mapping[Expr, int]) -> Any:
        return self.truth(*(equal(term, n) for term, n in values.items()))

    def numbers(self, terms: Iterable[Expr]) -> list[Any]:
        return [self._z3.number(term) for term in terms]

    def with_covers(self, plain: Any, covers: Mapping[Expr, Cover]) -> tuple[Any, Any]:
        """The formula with its covers spelled out, and a weaker one that the guesses alone can rule out."""
        parts = [(self._z3.number(name), self._cover(cover)) for name, cover in covers.items()]
        body = z3.substitute(plain, *((name, z3.If(z3.Or(c.exact, c.guessed), 1, 0)) for name, c in parts))
        ties = [z3.And(z3.Implies(c.guessed, name == 1), z3.Implies(name != 0, c.witnessed)) for name, c in parts]
        return body, z3.And(plain, *ties)

    def pay_for(self, terms: Iterable[Expr]) -> None:
        """Call it before working on them. It refuses more than one query could take."""
        if self._budget.is_spent:
            raise UndecidedError
        affordable = self._budget.next_query // Cost.TERM
        count = sum(1 for _ in islice(subterms(terms), affordable + 1))
        self._budget.spend(count * Cost.TERM, in_vain=count > affordable)
        if count > affordable:
            raise UndecidedError

    def solve(self, formula: Any) -> Any:
        """A model, or None where there is none."""
        if self._budget.is_spent:
            raise UndecidedError
        before, allowed = self._z3.steps, self._budget.next_query
        try:
            model = self._z3.solve(formula, allowed)
        except UndecidedError:
            self._budget.spend(allowed, in_vain=True)
            raise
        self._budget.spend(Cost.QUERY + self._z3.steps - before)
        return model

    def least(self, formula: Any, terms: list[Expr]) -> dict[Expr, int]:
        """Values of the terms with the least sum of magnitudes, found by doubling and then halving a bound."""
        if not terms:
            return {}
        total = z3.Sum([z3.Abs(number) for number in self.numbers(terms)])
        if (best := self.solve(formula)) is None:
            raise UndecidedError
        low, high = 0, best.eval(total, True).as_long()
        while low < high:
            bound = min(2 * low + len(terms), (low + high) // 2)
            if (model := self.solve(z3.And(formula, total <= bound))) is None:
                low = bound + 1
            else:
                best, high = model, model.eval(total, True).as_long()
        return self._z3.values(best, terms)

    def _cover(self, cover: Cover) -> _Claims:
        exact, guessed, witnessed = [], [], []
        for case, guesses in cover.cases:
            unknowns = set(variables([case])) - self._kernel.free_sizes
            facts = [fact for fact in self._kernel.facts if unknowns.intersection(variables([fact]))]
            terms = variables([case, *facts])
            own = [term for term in terms if term not in cover.shared and term not in self._kernel.free_sizes]
            formula = self.formula([case, *facts], own, only_given=True)
            exact.append(z3.Exists(self.numbers(own), formula) if own else formula)
            guessed += self._instances(formula, own, guesses)
            fresh = [(number, z3.FreshInt(ctx=self._z3.context)) for number in self.numbers(own)]
            witnessed.append(z3.substitute(formula, *fresh))
        return _Claims(*(z3.Or(*cases, self._z3.context) for cases in (exact, guessed, witnessed)))

    def _instances(self, formula: Any, own: list[Expr], guesses: Sequence[tuple[Expr, Sequence[Expr]]]) -> list[Any]:
        """The formula at the guesses. Whatever is then left of its own variables is ample, or else 1."""
        ample = sum((size * 2**10 for size in sorted(self._kernel.free_sizes, key=name_of)), integer(AMPLE))
        leftovers = [(term, [ample] + [integer(1)] * (not is_size(term))) for term in own]
        instances = [formula]
        for term, values in [*guesses, *leftovers]:
            choices = [(self._z3.number(term), value) for value in self.numbers(values)] if term in own else []
            varied = {(new := z3.substitute(old, choice)).get_id(): new for old in instances for choice in choices}
            instances = list(varied.values())[:_MAX_GUESSES] or instances
        return instances
