"""Comparing and merging sizes that may be symbolic."""

from collections.abc import Iterable, Sequence

from tilescope.diagnostics import Message, Words, translatable, with_or
from tilescope.inference.context import RuleError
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


def _check(simplify: Simplifier, is_wrong: bool, holds: Expr, template: str, /, **arguments: object) -> None:
    """Refuse what is surely wrong, and record what may be."""
    if is_wrong or holds.constant is None:
        shown = {k: simplify(v) if isinstance(v, Expr) else translatable(v) for k, v in arguments.items()}
        if is_wrong:
            raise RuleError(template, **shown)
        require(holds, Message(template, **shown))


def at_least(simplify: Simplifier, name: Words, size: Expr, least: ExprLike) -> Expr:
    slack, cause = simplify.bounds(size - least), "{name} is {size}, and must be at least {least}"
    if slack.low < 0:
        _check(simplify, slack.high < 0, apply(Kind.GE, size, least), cause, name=name, size=size, least=least)
    return size


def at_most(simplify: Simplifier, name: Words, size: Expr, most: ExprLike) -> Expr:
    slack, cause = simplify.bounds(as_expr(most) - size), "{name} is {size}, and must be at most {most}"
    if slack.low < 0:
        _check(simplify, slack.high < 0, apply(Kind.LE, size, most), cause, name=name, size=size, most=most)
    return size


def exact_quotient(simplify: Simplifier, name: Words, size: Expr, divisor: ExprLike) -> Expr:
    is_wrong = as_expr(divisor) is ZERO or differ(simplify, size % divisor, 0)
    cause = "{name} is {size}, and must be a multiple of {n}"
    _check(simplify, is_wrong, apply(Kind.EQ, size % divisor, 0), cause, name=name, size=size, n=divisor)
    return size // divisor


def agree(simplify: Simplifier, name: Words, size: Expr, other_name: Words, other: Expr) -> Expr:
    """The common value of two sizes that must be equal."""
    if size is other:
        return size
    if (gap := simplify.bounds(size - other)).point != 0:
        cause, holds = "{name} is {size}, and must equal {other_name}, which is {other}", apply(Kind.EQ, size, other)
        _check(simplify, bool(gap.truth), holds, cause, name=name, size=size, other_name=other_name, other=other)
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
