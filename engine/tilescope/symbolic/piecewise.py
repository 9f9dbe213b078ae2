"""Exact piecewise-linear functions of one integer.

Nearly every valid size is such a function of one sum, like `x.shape[0] - 32*i`. Computing the function and then
asking what it looks like undoes any depth of views, assembles and copies at once.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from math import inf
from typing import NamedTuple, TypeAlias

from tilescope.symbolic.intervals import Interval, hull
from tilescope.symbolic.terms import ARITHMETIC, Kind


class Piece(NamedTuple):
    """`slope * t + shift` for t from `first` to `last`."""

    first: float
    last: float
    slope: int
    shift: int

    def at(self, t: float) -> float:
        if not self.slope:
            return self.shift
        return (t if self.slope > 0 else -t) if abs(t) == inf else self.slope * t + self.shift


Curve: TypeAlias = tuple[Piece, ...]


class Clamp(NamedTuple):
    """`slope * t + shift`, held between `low` and `high` where they are not None."""

    slope: int
    shift: int
    low: int | None
    high: int | None


def line(domain: Interval, slope: int, shift: int) -> Curve:
    return (Piece(domain.low, domain.high, slope, shift),)


def domain_of(curve: Curve) -> Interval:
    return Interval(curve[0].first, curve[-1].last)


def range_of(curve: Curve) -> Interval:
    return hull([piece.at(end) for piece in curve for end in (piece.first, piece.last)])


def scale(curve: Curve, factor: int, shift: int = 0) -> Curve:
    return tuple(Piece(p.first, p.last, p.slope * factor, p.shift * factor + shift) for p in curve)


def _overlaps(f: Curve, g: Curve) -> Iterator[tuple[float, float, Piece, Piece]]:
    i = j = 0
    while i < len(f) and j < len(g):
        a, b = f[i], g[j]
        last = min(a.last, b.last)
        yield max(a.first, b.first), last, a, b
        i, j = i + (a.last == last), j + (b.last == last)


def _merged(pieces: Sequence[Piece]) -> Curve:
    merged = [pieces[0]]
    for piece in pieces[1:]:
        last = merged[-1]
        if last[2:] == piece[2:] or (piece.first == piece.last and last.at(piece.first) == piece.at(piece.first)):
            merged[-1] = last._replace(last=piece.last)
        elif last.first == last.last and piece.at(last.first) == last.at(last.first):
            merged[-1] = piece._replace(first=last.first)
        else:
            merged.append(piece)
    return tuple(merged)


def _by_sign(f: Curve, g: Curve) -> Iterator[tuple[float, float, Piece, Piece, int]]:
    """The stretches on which f - g keeps one sign, each with that sign."""
    for first, last, a, b in _overlaps(f, g):
        slope, shift = a.slope - b.slope, a.shift - b.shift
        if not slope:
            yield first, last, a, b, (shift > 0) - (shift < 0)
            continue
        rising = 1 if slope > 0 else -1
        floor, ceiling = -shift // slope, -(shift // slope)
        for low, high, sign in ((-inf, ceiling - 1, -rising), (ceiling, floor, 0), (floor + 1, inf, rising)):
            if max(first, low) <= min(last, high):
                yield max(first, low), min(last, high), a, b, sign


def _balanced(curves: Sequence[Curve], combine: Callable[[Curve, Curve], Curve]) -> Curve:
    """Combine in pairs, so that a thousand tiles cost n log n."""
    while len(curves) > 1:
        curves = [combine(curves[k], curves[k + 1]) if k + 1 < len(curves) else curves[k]
                  for k in range(0, len(curves), 2)]  # fmt: skip
    return curves[0]


def total(curves: Sequence[Curve]) -> Curve:
    def add(f: Curve, g: Curve) -> Curve:
        return _merged([Piece(s, e, a.slope + b.slope, a.shift + b.shift) for s, e, a, b in _overlaps(f, g)])

    return _balanced(curves, add)


def extreme(kind: Kind, curves: Sequence[Curve]) -> Curve:
    def pick(f: Curve, g: Curve) -> Curve:
        winner = -1 if kind is Kind.MIN else 1
        return _merged([Piece(s, e, *(a if sign == winner else b)[2:]) for s, e, a, b, sign in _by_sign(f, g)])

    return _balanced(curves, pick)


def times(f: Curve, g: Curve) -> Curve | None:
    """The product, unless it is quadratic somewhere."""
    pieces = []
    for first, last, a, b in _overlaps(f, g):
        if a.slope and b.slope:
            return None
        pieces.append(Piece(first, last, a.slope * b.shift + b.slope * a.shift, a.shift * b.shift))
    return _merged(pieces)


def compare_with_zero(kind: Kind, curve: Curve) -> Curve:
    zero = line(domain_of(curve), 0, 0)
    return _merged([Piece(s, e, 0, ARITHMETIC[kind](sign, 0)) for s, e, _, _, sign in _by_sign(curve, zero)])


def equal(f: Curve, g: Curve) -> bool:
    return all(sign == 0 for *_, sign in _by_sign(f, g))


def as_clamp(curve: Curve) -> Clamp | None:
    """The curve as one clamped line, if it is one."""
    if len(curve) > 3:
        return None
    domain, (low, high) = domain_of(curve), range_of(curve)
    lines = [piece[2:] for piece in curve if piece.slope]
    # A clamp as narrow as `clamp(t, 0, 1)` has no sloping piece, only a step.
    lines += [(b.shift - a.shift, b.shift - (b.shift - a.shift) * int(b.first)) for a, b in pairwise(curve)
              if not lines and abs(b.shift - a.shift) == 1]  # fmt: skip
    for slope, shift in lines:
        candidate = line(domain, slope, shift)
        reach = range_of(candidate)
        found = Clamp(slope, shift, int(low) if low > reach.low else None, int(high) if high < reach.high else None)
        for kind, limit in ((Kind.MIN, found.high), (Kind.MAX, found.low)):
            if limit is not None:
                candidate = extreme(kind, [candidate, line(domain, 0, limit)])
        if equal(curve, candidate):
            return found
    return None
