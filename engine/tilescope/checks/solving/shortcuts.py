"""Refutations that need no solver. A graph has a condition for every tile, and most are plainly false."""

from collections.abc import Sequence

from tilescope.symbolic import Expr, Kind, sums
from tilescope.symbolic.intervals import ANYTHING, Interval


def is_contradictory(claim: Expr) -> bool:
    """Whether a claim surely never holds. False means only that it could not be shown."""
    if claim.constant is not None:
        return not claim.constant
    cases = _parts(claim, Kind.OR)
    return all(_denies_itself(parts) or _leaves_no_value(parts) for parts in (_parts(c, Kind.AND) for c in cases))


def _parts(claim: Expr, kind: Kind) -> Sequence[Expr]:
    return claim.args if claim.kind is kind else (claim,)


def _denies_itself(parts: Sequence[Expr]) -> bool:
    """`a && b && (a && b) == 0`"""
    denied = [part.args[0] for part in parts if part.kind is Kind.EQ and part.args[1].constant == 0]
    stated = set(parts)
    return any(stated.issuperset(_parts(claim, Kind.AND)) for claim in denied)


def _leaves_no_value(parts: Sequence[Expr]) -> bool:
    """`n >= 16*i + 9 && n <= 16*i + 7`"""
    ranges: dict[Expr, Interval] = {}
    for part in parts:
        if part.kind not in (Kind.GE, Kind.LE):
            continue
        larger, smaller = part.args if part.kind is Kind.GE else part.args[::-1]
        slack = sums.combination([(1, larger), (-1, smaller)])
        if slack.constant is None:
            base, scale, shift = sums.factor(slack)
            allowed = Interval(low=-(shift // scale)) if scale > 0 else Interval(high=shift // -scale)
            ranges[base] = allowed.meet(ranges.get(base, ANYTHING))
    return any(allowed.low > allowed.high for allowed in ranges.values())
