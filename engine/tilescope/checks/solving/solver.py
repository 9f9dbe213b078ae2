"""Asks z3 about a kernel's conditions, within a budget. Whatever exceeds it raises UndecidedError."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import chain, count, islice
from typing import Any, NamedTuple, TypeAlias

import z3

from tilescope.caching import shared
from tilescope.checks.solving.budget import Budget, Cost
from tilescope.checks.solving.conditions import equal
from tilescope.checks.solving.products import Products
from tilescope.kernel.whole import Kernel
from tilescope.symbolic import Assumptions, Expr, Simplifier, all_of, is_auxiliary, variables
from tilescope.symbolic.solve import Translation, UndecidedError
from tilescope.symbolic.terms import subterms

_ATTEMPTS = (32, 16, 8, 4, 2)
"""Each gets one such part of a query's steps."""
Cases: TypeAlias = Sequence[tuple[Expr, Sequence[Expr]]]
"""Conditions, each with the variables that it may choose."""
Layers: TypeAlias = tuple[tuple[Expr, ...], ...]


class Problem(NamedTuple):
    """Formulas that must all hold."""

    formulas: tuple[Any, ...] = ()
    products: Sequence[Expr] = ()
    """The variables that stand for products and quotients."""
    has_quantifiers: bool = False

    def also(self, formula: Any) -> "Problem":
        return self._replace(formulas=(*self.formulas, formula))


class Solver:
    """Every size is at least 1.

    Conditions come in layers. z3 reads only those after the layers that the last query began with too.
    """

    def __init__(self, kernel: Kernel, budget: Budget) -> None:
        self.budget = budget
        self.signed = frozenset().union(*(site.result.scope.assumptions.signed for site in kernel.sites))
        self._z3 = Translation(
            self.signed, least_size=1, counts_from_zero=lambda term: term in kernel.indices or is_auxiliary(term)
        )
        self._products = Products(Simplifier(Assumptions(signed=self.signed)))
        self._may_hold = shared((Solver, self.signed, kernel.indices), dict[Layers, bool])
        self._problems: dict[Layers, Problem] = {(): Problem()}

    def is_linear(self, conditions: Iterable[Expr]) -> bool:
        return all(self._products.linear(condition) is condition for condition in conditions)

    def may_hold(self, *layers: Sequence[Expr]) -> bool:
        """False only if the conditions cannot hold. For linear ones, true only if they can."""
        if (key := _frozen(layers)) not in self._may_hold:
            self._may_hold[key] = self._satisfy(self._linear(key)) is not None
        return self._may_hold[key]

    def _linear(self, layers: Layers) -> Problem:
        if layers not in self._problems:
            below = self._linear(layers[:-1])
            conditions, products = self._products.with_lemmas(layers[-1], below.products)
            self._problems[layers] = Problem((*below.formulas, self._z3.formula(conditions)), products)
        return self._problems[layers]

    def solvable(self, *layers: Sequence[Expr]) -> Problem | None:
        """A problem that has a solution, and whose solutions meet the conditions. None where they cannot hold."""
        if not self.may_hold(*layers):
            return None
        linear = self._linear(_frozen(layers))
        if not linear.products:
            return linear
        if self._satisfy(small := linear.also(self._z3.truth(self._products.exact(linear.products)))) is not None:
            return small
        # z3's own method for products can run for long without counting its steps, so it is not used.
        values = self._z3.values(self._model(linear), self._products.factors(linear.products))
        if self._satisfy(fixed := linear.also(self._z3.truth(self._products.exact(linear.products, values)))) is None:
            raise UndecidedError
        return fixed

    def example(self, *layers: Sequence[Expr]) -> dict[Expr, int] | None:
        """Any values of their variables that meet the conditions."""
        problem = self.solvable(*layers)
        return None if problem is None else self._z3.values(self._model(problem), variables(chain(*layers)))

    def solvable_for_all(
        self, conditions: Sequence[Expr], cases: Mapping[Expr, Cases], common: Sequence[Expr]
    ) -> Problem | None:
        """The same, where each name in `cases` is 1 if one of its conditions holds at some values of its variables."""
        meanings = []
        for name, choices in cases.items():
            formulas = [(self._z3.formula([case], own), list(map(self._z3.number, own))) for case, own in choices]
            somewhere = z3.Or(*(z3.Exists(own, body) if own else body for body, own in formulas), self._z3.context)
            meanings.append(self._z3.number(name) == z3.If(somewhere, 1, 0))
        formula = z3.And(self._z3.formula(conditions), self._z3.formula([], common), *meanings)
        problem = Problem((formula,), has_quantifiers=any(own for choices in cases.values() for _, own in choices))
        return None if self._satisfy(problem) is None else problem

    def least(self, problem: Problem, groups: Iterable[Sequence[Expr]]) -> dict[Expr, int]:
        """Values that solve the problem, and are least in each group in turn. A limit of work leaves them larger."""
        groups = [group for group in groups if group]
        problem = problem.also(self._z3.formula([], (term for group in groups for term in group)))
        if (best := self._model(problem)) is None:
            raise UndecidedError
        with suppress(UndecidedError):
            for group in groups:
                total = z3.Sum([z3.Abs(self._z3.number(term)) for term in group])
                # The bound on the sum of magnitudes doubles, and then its range is halved. A solution often lies on
                # the edge already, so the second query asks whether there is any smaller one.
                low, high, queries = 0, best.eval(total, True).as_long(), count()
                while low < high:
                    bound = high - 1 if next(queries) == 1 else min(2 * low + len(group), (low + high) // 2)
                    if (model := self._model(problem.also(total <= bound))) is None:
                        low = bound + 1
                    else:
                        best, high = model, model.eval(total, True).as_long()
                pinned = (equal(term, n) for term, n in self._z3.values(best, group).items())
                problem = problem.also(self._z3.truth(all_of(*pinned)))
        return self._z3.values(best, (term for group in groups for term in group))

    def pay_for(self, terms: Iterable[Expr]) -> None:
        """Call it before working on them. It refuses more than one query could take."""
        if self.budget.is_spent:
            raise UndecidedError
        affordable = self.budget.next_query // Cost.TERM
        size = sum(1 for _ in islice(subterms(terms), affordable + 1))
        self.budget.spend(size * Cost.TERM, in_vain=size > affordable)
        if size > affordable:
            raise UndecidedError

    def _model(self, problem: Problem) -> Any:
        solver = self._satisfy(problem)
        return None if solver is None else solver.model()

    def _satisfy(self, problem: Problem) -> Any:
        if self.budget.is_spent:
            raise UndecidedError
        before, allowed = self._z3.steps, self.budget.next_query
        # A search that goes astray stays astray, so it is started again.
        for seed, share in enumerate(_ATTEMPTS):
            with suppress(UndecidedError):
                found = self._z3.satisfy(
                    problem.formulas, allowed // share, seed, has_quantifiers=problem.has_quantifiers
                )
                self.budget.spend(Cost.QUERY + self._z3.steps - before)
                return found
        self.budget.spend(allowed, in_vain=True)
        raise UndecidedError


def _frozen(layers: Iterable[Sequence[Expr]]) -> Layers:
    return tuple(tuple(layer) for layer in layers if layer)
