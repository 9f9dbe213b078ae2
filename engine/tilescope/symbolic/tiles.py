"""The two forms that most of a dump's sizes have, worked out on curves with no terms for the steps in between.

Each function gives None where the result is no plain clamp, and leaves it to the general rewrites.
"""

from collections.abc import Sequence
from typing import NamedTuple

from tilescope.symbolic import piecewise
from tilescope.symbolic.piecewise import Clamp, Curve
from tilescope.symbolic.profiles import Profiles
from tilescope.symbolic.terms import ADD, MAX, MIN, MUL, Expr, Kind

_EMPTY_TESTS = (Kind.NE, Kind.GT)

Found = int | tuple[Clamp, Expr] | None
"""A number, or a clamp and its base."""


class End(NamedTuple):
    """`(size + offset)*(size <test> 0)`: where a tile's data ends in its target. With no test, `size` itself."""

    size: Expr
    offset: int = 0
    test: Kind | None = None


def as_end(term: Expr) -> End:
    if term.kind is MUL and len(term.args) == 2:
        reach, test = term.args
        if reach.kind is ADD and len(reach.args) == 2 and test.kind in _EMPTY_TESTS:
            size, offset = reach.args
            if offset.constant is not None and test.args[0] is size and test.args[1].constant == 0:
                return End(size, offset.constant, test.kind)
    return End(term)


def window(profiles: Profiles, valid: Expr, offset: Expr, size: Expr) -> Found:
    """`clamp(valid - offset, 0, size)`, of simplified terms."""
    if valid.constant is not None or offset.constant is None or size.constant is None:
        return None
    profile = profiles.of(valid)
    curve = piecewise.limited(MIN, piecewise.scale(profile.curve, 1, -offset.constant), size.constant)
    return _plain(piecewise.limited(MAX, curve, 0), profile.base)


def furthest(profiles: Profiles, ends: Sequence[End]) -> Found:
    """The greatest of the ends, whose sizes are simplified."""
    bases, curves, numbers = set(), [], []
    for size, offset, test in ends:
        if size.constant is not None and test is None:
            numbers.append(size.constant)
            continue
        profile = profiles.of(size)
        curve: Curve | None = profile.curve
        if test is not None:
            is_filled = piecewise.compare_with_zero(test, profile.curve)
            curve = piecewise.times(piecewise.scale(profile.curve, 1, offset), is_filled)
        bases.add(profile.base)
        if curve is None or len(bases) > 1:
            return None
        curves.append(curve)
    joined = piecewise.extreme(MAX, curves)
    return _plain(piecewise.limited(MAX, joined, max(numbers)) if numbers else joined, bases.pop())


def _plain(curve: Curve, base: Expr) -> Found:
    if base.kind is MIN or base.kind is MAX:
        return None
    if (point := (bounds := piecewise.range_of(curve)).point) is not None:
        return point
    found = piecewise.as_clamp(curve, bounds)
    return (found, base) if found and found.slope == 1 else None
