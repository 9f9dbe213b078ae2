"""Short ways to write conditions on positions and regions."""

from tilescope.kernel.site import Move, Site
from tilescope.symbolic import Expr, ExprLike, Kind, Shape, all_of, any_of, apply


def less(a: ExprLike, b: ExprLike) -> Expr:
    return apply(Kind.LT, a, b)


def at_least(a: ExprLike, b: ExprLike) -> Expr:
    return apply(Kind.GE, a, b)


def equal(a: ExprLike, b: ExprLike) -> Expr:
    return apply(Kind.EQ, a, b)


def negated(condition: Expr) -> Expr:
    return apply(Kind.NOT, condition)


def implies(given: Expr, claim: Expr) -> Expr:
    return any_of(negated(given), claim)


def inside(position: Shape, size: Shape) -> Expr:
    return all_of(*(all_of(at_least(at, 0), less(at, n)) for at, n in zip(position, size, strict=True)))


def touches(move: Move, position: Shape) -> Expr:
    return inside(tuple(at - start for at, start in zip(position, move.offset, strict=True)), move.size)


def is_not_empty(move: Move) -> Expr:
    return all_of(*(less(0, size) for size in move.size))


def while_running(site: Site, condition: Expr) -> Expr:
    """The condition, in an iteration in which the site runs."""
    return all_of(*site.result.scope.assumptions.conditions, site.result.simplify(condition))
