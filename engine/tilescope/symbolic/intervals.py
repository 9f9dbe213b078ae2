"""Interval arithmetic: bounds on an operator's result from bounds on its operands."""

from collections.abc import Sequence
from functools import reduce
from math import inf
from typing import NamedTuple

from tilescope.symbolic.terms import MAX_BITS, Kind, divide


class Interval(NamedTuple):
    """The integers from `low` to `high`, both included. An end is an int or an infinity."""

    low: float = -inf
    high: float = inf

    @property
    def point(self) -> int | None:
        return int(self.low) if self.low == self.high else None

    @property
    def truth(self) -> bool | None:
        """Whether every value is true, as C has it; None where some are and some are not."""
        if self.low > 0 or self.high < 0:
            return True
        return False if self.low == self.high else None

    def meet(self, other: "Interval") -> "Interval":
        return Interval(max(self.low, other.low), min(self.high, other.high))


ANYTHING = Interval()
NOT_NEGATIVE = Interval(0, inf)
_HUGE = 2**MAX_BITS
_LEAST = -_HUGE


def hull(values: Sequence[float]) -> Interval:
    """The least interval that holds the values, opened where an end is too large to compute with."""
    low = high = values[0]
    for value in values:
        if value < low:
            low = value
        elif value > high:
            high = value
    if low >= _LEAST and high <= _HUGE:
        return Interval(low, high)
    return Interval(-inf if low < _LEAST else min(low, _HUGE), inf if high > _HUGE else max(high, _LEAST))


def _from_truth(truth: bool | None) -> Interval:
    return Interval(0, 1) if truth is None else Interval(int(truth), int(truth))


def _times(a: Interval, b: Interval) -> Interval:
    return hull([x * y if x and y else 0 for x in a for y in b])


def _quotient(a: Interval, b: Interval) -> Interval:
    if b.truth is not True:
        return ANYTHING
    return hull(
        [x * (1 if y > 0 else -1) if abs(x) == inf else 0 if abs(y) == inf else divide(int(x), int(y))
         for x in a for y in b]
    )  # fmt: skip


def _remainder(a: Interval, b: Interval) -> Interval:
    if b.point and (quotient := _quotient(a, b).point) is not None:
        return Interval(a.low - quotient * b.point, a.high - quotient * b.point)
    largest = max(abs(b.low), abs(b.high), 1) - 1
    return Interval(max(min(a.low, 0), -largest), min(max(a.high, 0), largest))


def compare_with_zero(kind: Kind, gap: Interval) -> Interval:
    match kind:
        case Kind.EQ | Kind.NE:
            return _from_truth(None if gap.truth is None else gap.truth == (kind is Kind.NE))
        case Kind.LT:
            return Interval(int(gap.high < 0), int(gap.low < 0))
        case Kind.LE:
            return Interval(int(gap.high <= 0), int(gap.low <= 0))
        case Kind.GT:
            return Interval(int(gap.low > 0), int(gap.high > 0))
    return Interval(int(gap.low >= 0), int(gap.high >= 0))


def apply(kind: Kind, args: Sequence[Interval]) -> Interval:
    match kind:
        case Kind.NEG:
            return Interval(-args[0].high, -args[0].low)
        case Kind.NOT:
            return compare_with_zero(Kind.EQ, args[0])
        case Kind.ADD:
            return hull([sum(arg.low for arg in args), sum(arg.high for arg in args)])
        case Kind.SUB:
            return hull([args[0].low - args[1].high, args[0].high - args[1].low])
        case Kind.MUL:
            return reduce(_times, args)
        case Kind.DIV:
            return _quotient(*args)
        case Kind.MOD:
            return _remainder(*args)
        case Kind.MIN | Kind.MAX:
            pick = min if kind is Kind.MIN else max
            return Interval(pick(arg.low for arg in args), pick(arg.high for arg in args))
        case Kind.AND | Kind.OR:
            return apply(Kind.MIN if kind is Kind.AND else Kind.MAX, [_from_truth(arg.truth) for arg in args])
        case Kind.SELECT:
            condition, yes, no = args
            return hull([*yes, *no]) if condition.truth is None else yes if condition.truth else no
    return compare_with_zero(kind, apply(Kind.SUB, args))
