"""Simplifiers that share their work.

The branches and unrolled forms of a loop repeat each other's terms, and most of what sets them apart says nothing of a
given term. So a term goes to a simplifier that knows only the ranges of its own symbols, which any branch can use.
"""

from typing import TypeAlias

from tilescope.symbolic.assumptions import Assumptions
from tilescope.symbolic.intervals import Interval
from tilescope.symbolic.profiles import Profiles
from tilescope.symbolic.simplify import Simplifier
from tilescope.symbolic.terms import Expr

Pool: TypeAlias = dict[tuple[frozenset[tuple[Expr, Interval]], frozenset[Expr]], Simplifier]
"""By their ranges and their signed symbols."""


class SharingSimplifier(Simplifier):
    """Gives what a `Simplifier` gives."""

    def __init__(self, assumptions: Assumptions, pool: Pool) -> None:
        self._pool = pool
        super().__init__(assumptions)

    def __call__(self, term: Expr) -> Expr:
        return self._memo.get(term) or self._memo.setdefault(term, self._knowing(term.symbols)(term))

    def _profiles_for(self, symbols: int) -> Profiles:
        return self._knowing(symbols)._profiles

    def _forget(self) -> None:
        self._memo = {}
        self._by_symbols: dict[int, Simplifier] = {}

    def _knowing(self, symbols: int) -> Simplifier:
        if (found := self._by_symbols.get(symbols)) is None:
            ranges = {base: bounds for base, bounds in self._ranges.items() if not base.symbols & ~symbols}
            key = frozenset(ranges.items()), self.assumptions.signed
            if key not in self._pool:
                self._pool[key] = Simplifier(Assumptions(signed=self.assumptions.signed), ranges)
            found = self._by_symbols[symbols] = self._pool[key]
        return found
