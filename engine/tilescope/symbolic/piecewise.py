"""Exact piecewise-linear functions of one integer.

Nearly every valid size is such a function of one sum, like `x.shape[0] - 32*i`. Computing the function and then
asking what it looks like undoes any depth of views, assembles and copies at once.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import TypeAlias

from msgspec import Struct

from tilescope.symbolic.intervals import Interval, hull
from tilescope.symbolic.terms import ARITHMETIC, MIN, Kind


class Piece(Struct, frozen=True, gc=False):
    """`slope * t + shift` for t from `first` to `last`."""

    first: float
    last: float
    slope: int
    shift: int

    def at(self, t: float) -> float:
        if not self.slope:
            return self.shift
        return self.slope * t + self.shift if isinstance(t, int) else t if self.slope > 0 else -t


Curve: TypeAlias = tuple[Piece, ...]


class Clamp(Struct, frozen=True, gc=False):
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
    ends: list[float] = []
    for piece in curve:
        ends += (piece.at(piece.first), piece.at(piece.last)) if piece.slope else (piece.shift,)
    return hull(ends)


def scale(curve: Curve, factor: int, shift: int = 0) -> Curve:
    return tuple([Piece(p.first, p.last, p.slope * factor, p.shift * factor + shift) for p in curve])


def _overlaps(f: Curve, g: Curve) -> Iterator[tuple[float, float, Piece, Piece]]:
    i = j = 0
    while i < len(f) and j < len(g):
        a, b = f[i], g[j]
        last = a.last if a.last < b.last else b.last
        yield (a.first if a.first > b.first else b.first), last, a, b
        i, j = i + (a.last == last), j + (b.last == last)


def _merged(pieces: Sequence[Piece]) -> Curve:
    merged = [pieces[0]]
    for piece in pieces[1:]:
        last = merged[-1]
        if (last.slope == piece.slope and last.shift == piece.shift) or (
            piece.first == piece.last and last.at(piece.first) == piece.at(piece.first)
        ):
            merged[-1] = Piece(last.first, piece.last, last.slope, last.shift)
        elif last.first == last.last and piece.at(last.first) == last.at(last.first):
            merged[-1] = Piece(last.first, piece.last, piece.slope, piece.shift)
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
        if first < ceiling:
            yield first, (last if last < ceiling else ceiling - 1), a, b, -rising
        if floor == ceiling and first <= floor <= last:
            yield floor, floor, a, b, 0
        if last > floor:
            yield (first if first > floor else floor + 1), last, a, b, rising


def _balanced(curves: Sequence[Curve], combine: Callable[[Curve, Curve], Curve]) -> Curve:
    """Combine in pairs, so that a thousand tiles cost n log n."""
    while len(curves) > 2:
        curves = [combine(curves[k], curves[k + 1]) if k + 1 < len(curves) else curves[k]
                  for k in range(0, len(curves), 2)]  # fmt: skip
    return combine(*curves) if len(curves) == 2 else curves[0]


def total(curves: Sequence[Curve]) -> Curve:
    def add(f: Curve, g: Curve) -> Curve:
        return _merged([Piece(s, e, a.slope + b.slope, a.shift + b.shift) for s, e, a, b in _overlaps(f, g)])

    return _balanced(curves, add)


def extreme(kind: Kind, curves: Sequence[Curve]) -> Curve:
    winner = -1 if kind is MIN else 1

    def pick(f: Curve, g: Curve) -> Curve:
        pieces = []
        for first, last, a, b, sign in _by_sign(f, g):
            chosen = a if sign == winner else b
            pieces.append(Piece(first, last, chosen.slope, chosen.shift))
        return _merged(pieces)

    return _balanced(curves, pick)


def limited(kind: Kind, curve: Curve, limit: int) -> Curve:
    """The `extreme` of a curve and a number."""
    pieces = []
    for piece in curve:
        first, last = piece.first, piece.last
        if not piece.slope:
            stays = piece.shift < limit if kind is MIN else piece.shift > limit
            pieces.append(piece if stays else Piece(first, last, 0, limit))
            continue
        gap = limit - piece.shift
        # The line is kept on one side of where it meets the limit, and the second side starts at `cut`.
        is_kept_first = (piece.slope > 0) == (kind is MIN)
        cut = -(-gap // piece.slope) if is_kept_first else gap // piece.slope + 1
        before, after = ((piece.slope, piece.shift), (0, limit))[:: 1 if is_kept_first else -1]
        if first < cut:
            pieces.append(Piece(first, last if last < cut else cut - 1, *before))
        if last >= cut:
            pieces.append(Piece(first if first > cut else cut, last, *after))
    return _merged(pieces)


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
    return f == g or all(sign == 0 for *_, sign in _by_sign(f, g))


def as_clamp(curve: Curve, bounds: Interval) -> Clamp | None:
    """The curve, whose range is `bounds`, as one clamped line, if it is one."""
    if len(curve) > 3:
        return None
    low, high = bounds
    for slope, shift in _lines(curve):
        whole = Piece(curve[0].first, curve[-1].last, slope, shift)
        least, most = hull((whole.at(whole.first), whole.at(whole.last)))
        found = Clamp(slope, shift, int(low) if low > least else None, int(high) if high < most else None)
        if all(_lies_on(piece, whole, found) for piece in curve):
            return found
    return None


def _lines(curve: Curve) -> list[tuple[int, int]]:
    # A clamp as narrow as `clamp(t, 0, 1)` has no sloping piece, only a step.
    return [(piece.slope, piece.shift) for piece in curve if piece.slope] or [
        (b.shift - a.shift, b.shift - (b.shift - a.shift) * int(b.first))
        for a, b in pairwise(curve)
        if abs(b.shift - a.shift) == 1
    ]


def _lies_on(piece: Piece, whole: Piece, clamp: Clamp) -> bool:
    if piece.slope == whole.slope and piece.shift == whole.shift:
        return True
    # A clamp is monotonic, so a level piece is decided by its ends. Another line meets it at three points at most.
    if piece.slope and piece.first + 2 < piece.last:
        return False
    for t in range(int(piece.first), int(piece.last) + 1) if piece.slope else (piece.first, piece.last):
        value = whole.at(t)
        if clamp.high is not None and value > clamp.high:
            value = clamp.high
        elif clamp.low is not None and value < clamp.low:
            value = clamp.low
        if value != piece.at(t):
            return False
    return True
