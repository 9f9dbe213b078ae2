"""What is known of a simplified term: the one sum that it is a function of, that function, and its bounds."""

from collections.abc import Sequence
from functools import lru_cache

from msgspec import Struct

from tilescope.symbolic import intervals, piecewise, runtime, sums
from tilescope.symbolic.intervals import ANYTHING, NOT_NEGATIVE, Interval
from tilescope.symbolic.piecewise import Curve, Piece
from tilescope.symbolic.terms import (
    ADD,
    CALL,
    COMPARISONS,
    MAX,
    MIN,
    MUL,
    VARIABLES,
    Expr,
    fold,
    node,
)

_MAX_PIECES = 20_000


class Profile(Struct, frozen=True, gc=False):
    """The term equals `curve(base)`. A term that is a function of nothing simpler is its own base."""

    base: Expr
    curve: Curve
    bounds: Interval


def _profile(base: Expr, curve: Curve) -> Profile:
    return Profile(base, curve, piecewise.range_of(curve))


@lru_cache(maxsize=1024)
def _constant(term: Expr, value: int) -> Profile:
    return Profile(term, (Piece(value, value, 1, 0),), Interval(value, value))


class Profiles:
    """Profiles under known ranges, memoised by term."""

    def __init__(self, ranges: dict[Expr, Interval], signed: frozenset[Expr]) -> None:
        self._ranges, self._signed = ranges, signed
        self._memo: dict[Expr, Profile] = {}

    def of(self, term: Expr) -> Profile:
        return self._memo.get(term) or fold(term, self._visit, self._memo)

    def bounds(self, term: Expr) -> Interval:
        return Interval(term.constant, term.constant) if term.constant is not None else self.of(term).bounds

    def same(self, a: Expr, b: Expr) -> bool:
        """Whether a == b is sure."""
        if a.constant is not None or b.constant is not None:
            return self.bounds(a) == self.bounds(b)
        first, second = self.of(a), self.of(b)
        if first.base is second.base:
            return piecewise.equal(first.curve, second.curve)
        return self.bounds(sums.difference(a, b)).point == 0

    def at_most(self, a: Expr, b: Expr, depth: int = 2) -> bool:
        """Whether a <= b is sure. False means only that it could not be shown."""
        if a.constant is not None or b.constant is not None:
            return self.bounds(a).high <= self.bounds(b).low
        if a is b or self.bounds(a).high <= self.bounds(b).low or self.bounds(sums.difference(a, b)).high <= 0:
            return True
        if depth and a.kind in (MIN, MAX) and len(a.args) <= 4:
            needs = any if a.kind is MIN else all
            if needs(self.at_most(arg, b, depth - 1) for arg in a.args):
                return True
        if depth and b.kind in (MIN, MAX) and len(b.args) <= 4:
            needs = any if b.kind is MAX else all
            return needs(self.at_most(a, arg, depth - 1) for arg in b.args)
        return False

    def _visit(self, term: Expr, args: list[Profile]) -> Profile:
        if term.constant is not None:
            return _constant(term, term.constant)
        if term.kind in VARIABLES:
            return self._own(term, NOT_NEGATIVE if self._is_size(term) else ANYTHING)
        if term.kind is ADD or (term.kind is MUL and term.args[0].constant is not None):
            found = self._sum(term, args)
        elif term.kind is MUL:
            found = self._product(args)
        elif term.kind in (MIN, MAX):
            found = self._extreme(term, args)
        elif term.kind in COMPARISONS:
            gap = self.of(sums.difference(*term.args))
            found = _profile(gap.base, piecewise.compare_with_zero(term.kind, gap.curve))
        else:
            found = None
        if found and len(found.curve) <= _MAX_PIECES:
            return found
        return self._own(term, intervals.apply(term.kind, [arg.bounds for arg in args]))

    def _is_size(self, term: Expr) -> bool:
        return runtime.sized_tensor(term) is not None if term.kind is CALL else term not in self._signed

    def _own(self, term: Expr, bounds: Interval) -> Profile:
        if term in self._ranges and (narrowed := bounds.meet(self._ranges[term])).low <= narrowed.high:
            bounds = narrowed
        return Profile(term, piecewise.line(bounds, 1, 0), bounds)

    def _sum(self, term: Expr, args: list[Profile]) -> Profile | None:
        base, scale, shift = sums.factor(term)
        if base is not term:
            inner = self.of(base)
            return _profile(inner.base, piecewise.scale(inner.curve, scale, shift))
        terms = sums.split(term)[0]
        plain = {monomial: k for monomial, k in terms.items() if self.of(monomial).base is monomial}
        if len(plain) == len(terms):
            return None
        parts = [(self.of(monomial), k) for monomial, k in terms.items() if monomial not in plain]
        if plain:
            parts.append((self.of(sums.join(plain)), 1))
        if not _share_base([part for part, _ in parts]):
            return None
        return _profile(parts[0][0].base, piecewise.total([piecewise.scale(part.curve, k) for part, k in parts]))

    def _product(self, factors: list[Profile]) -> Profile | None:
        curve: Curve | None = factors[0].curve if _share_base(factors) else None
        for factor in factors[1:]:
            curve = curve and piecewise.times(curve, factor.curve)
        return _profile(factors[0].base, curve) if curve else None

    def _extreme(self, term: Expr, args: list[Profile]) -> Profile | None:
        parts = [part for part in args if part.base.constant is None]
        if len(parts) > 1 and not _share_base(parts):
            if len(parts) == len(args):
                return None
            parts = [self.of(node(term.kind, [arg for arg in term.args if arg.constant is None]))]
        curve = parts[0].curve if len(parts) == 1 else piecewise.extreme(term.kind, [part.curve for part in parts])
        for arg in term.args:
            if arg.constant is not None:
                curve = piecewise.limited(term.kind, curve, arg.constant)
        return _profile(parts[0].base, curve)


def _share_base(profiles: Sequence[Profile]) -> bool:
    return all(profile.base is profiles[0].base for profile in profiles)
