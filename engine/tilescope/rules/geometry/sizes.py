"""Comparing and merging sizes that may be symbolic."""

from collections.abc import Iterable, Sequence

from tilescope.diagnostics import Message, Words, translatable, with_or
from tilescope.inference.context import RuleError
from tilescope.inference.notes import with_terms
from tilescope.rules.families import best_known, checked_axis
from tilescope.rules.geometry.conditions import require
from tilescope.symbolic import Expr, ExprLike, Kind, Shape, Simplifier, apply, as_expr, integer

ZERO, ONE = integer(0), integer(1)


def listed(sizes: Iterable[object]) -> str:
    return f"[{', '.join(map(str, sizes))}]"


def differ(simplify: Simplifier, a: ExprLike, b: ExprLike) -> bool:
    """Whether the two are surely unequal."""
    return bool(simplify.bounds(as_expr(a) - b).truth)


def below(simplify: Simplifier, a: ExprLike, b: ExprLike) -> bool:
    """Whether a < b is sure."""
    return simplify.bounds(as_expr(a) - b).high < 0


def _check(simplify: Simplifier, holds: Expr, cause: Message, *, is_wrong: bool) -> None:
    """Refuse what is surely wrong, and record what may be."""
    if is_wrong:
        raise RuleError("{cause}", cause=with_terms(cause, simplify))
    require(holds, cause)


def at_least(simplify: Simplifier, name: Words, size: Expr, least: ExprLike) -> Expr:
    if (slack := simplify.bounds(size - least)).low < 0:
        cause = Message(
            "{name} is {size}, and must be at least {least}", name=translatable(name), size=size, least=least
        )
        _check(simplify, apply(Kind.GE, size, least), cause, is_wrong=slack.high < 0)
    return size


def at_most(simplify: Simplifier, name: Words, size: Expr, most: ExprLike) -> Expr:
    if (slack := simplify.bounds(as_expr(most) - size)).low < 0:
        cause = Message("{name} is {size}, and must be at most {most}", name=translatable(name), size=size, most=most)
        _check(simplify, apply(Kind.LE, size, most), cause, is_wrong=slack.high < 0)
    return size


def exact_quotient(simplify: Simplifier, name: Words, size: Expr, divisor: ExprLike) -> Expr:
    is_wrong = as_expr(divisor) is ZERO or differ(simplify, size % divisor, 0)
    cause = Message("{name} is {size}, and must be a multiple of {n}", name=translatable(name), size=size, n=divisor)
    _check(simplify, apply(Kind.EQ, size % divisor, 0), cause, is_wrong=is_wrong)
    return size // divisor


def agree(simplify: Simplifier, name: Words, size: Expr, other_name: Words, other: Expr) -> Expr:
    """The common value of two sizes that must be equal."""
    if size is not other and (gap := simplify.bounds(size - other)).point != 0:
        cause = Message(
            "{name} is {size}, and must equal {other_name}, which is {other}",
            name=translatable(name), size=size, other_name=translatable(other_name), other=other,
        )  # fmt: skip
        _check(simplify, apply(Kind.EQ, size, other), cause, is_wrong=bool(gap.truth))
    return best_known(size, other)


def with_rank(shape: Shape, rank: int) -> Shape:
    """The shape with enough 1s in front to have at least this rank."""
    return (ONE,) * (rank - len(shape)) + shape


def replaced(shape: Shape, axis: int, *sizes: ExprLike) -> Shape:
    """The shape with any number of sizes in the place of one axis, which may count from the end."""
    axis %= len(shape)
    return (*shape[:axis], *map(as_expr, sizes), *shape[axis + 1 :])


def distinct_axes(name: Words, axes: Sequence[int], rank: int) -> list[int]:
    chosen = [checked_axis(axis, rank, name) for axis in axes]
    if len(set(chosen)) < len(chosen):
        raise RuleError("{name} is {axes}, and must not name an axis twice", name=translatable(name), axes=listed(axes))
    return chosen


def check_count(name: Words, items: Sequence[object], *counts: int) -> None:
    if len(items) not in counts:
        cause = "{name} has {found} item(s), and must have {needed}"
        raise RuleError(cause, name=translatable(name), found=len(items), needed=with_or(counts))
