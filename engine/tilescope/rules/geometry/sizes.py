"""Comparing, merging and broadcasting sizes that may be symbolic."""

from collections.abc import Iterable, Sequence
from functools import reduce

from tilescope.inference.context import RuleError
from tilescope.rules.families import best_known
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


def at_least(simplify: Simplifier, name: str, size: Expr, least: ExprLike) -> Expr:
    if below(simplify, size, least):
        raise RuleError("{name} is {size}, and must be at least {least}", name=name, size=simplify(size), least=least)
    return size


def at_most(simplify: Simplifier, name: str, size: Expr, most: ExprLike) -> Expr:
    if below(simplify, most, size):
        raise RuleError("{name} is {size}, and must be at most {most}", name=name, size=simplify(size), most=most)
    return size


def exact_quotient(simplify: Simplifier, name: str, size: Expr, divisor: ExprLike) -> Expr:
    if as_expr(divisor) is ZERO or differ(simplify, size % divisor, 0):
        raise RuleError("{name} is {size}, and must be a multiple of {n}", name=name, size=simplify(size), n=divisor)
    return size // divisor


def agree(simplify: Simplifier, name: str, size: Expr, other_name: str, other: Expr) -> Expr:
    """The common value of two sizes that must be equal."""
    if differ(simplify, size, other):
        cause = "{name} is {size}, and must equal {other_name}, which is {other}"
        raise RuleError(cause, name=name, size=simplify(size), other_name=other_name, other=simplify(other))
    return best_known(size, other)


def _broadcast_size(simplify: Simplifier, a: Expr, b: Expr) -> Expr | None:
    if simplify.same(a, b) or simplify(b) is ONE:
        return a
    if simplify(a) is ONE:
        return b
    fixed = [size for size in (a, b) if differ(simplify, size, 1)]
    if len(fixed) == 2 and differ(simplify, a, b):
        return None
    # Not max(a, b): 1 against 0 gives 0.
    return reduce(best_known, fixed) if fixed else apply(Kind.SELECT, apply(Kind.EQ, a, 1), b, a)


def broadcast(simplify: Simplifier, what: str, *shapes: Shape) -> Shape:
    """NumPy's broadcasting. `what` names the shapes in a refusal."""

    def pair(first: Shape, second: Shape) -> Shape:
        rank = max(len(first), len(second))
        sizes = zip(with_rank(first, rank), with_rank(second, rank), strict=True)
        merged = [size for a, b in sizes if (size := _broadcast_size(simplify, a, b)) is not None]
        if len(merged) < rank:
            cause = "{what} are {a} and {b}; aligned at the end, each pair of sizes must be equal or hold a 1"
            raise RuleError(cause, what=what, a=listed(first), b=listed(second))
        return tuple(merged)

    return reduce(pair, shapes, ())


def with_rank(shape: Shape, rank: int) -> Shape:
    """The shape with enough 1s in front to have at least this rank."""
    return (ONE,) * (rank - len(shape)) + shape


def replaced(shape: Shape, axis: int, *sizes: ExprLike) -> Shape:
    """The shape with any number of sizes in the place of one axis, which may count from the end."""
    axis %= len(shape)
    return (*shape[:axis], *map(as_expr, sizes), *shape[axis + 1 :])


def checked_axis(name: str, axis: int, rank: int) -> int:
    """The axis counted from the front."""
    if not -rank <= axis < rank:
        cause = "{name} is {axis}, but must be from {low} to {high} for this input"
        raise RuleError(cause, name=name, axis=axis, low=-rank, high=rank - 1)
    return axis % rank


def distinct_axes(name: str, axes: Sequence[int], rank: int) -> list[int]:
    chosen = [checked_axis(f"an item of {name}", axis, rank) for axis in axes]
    if len(set(chosen)) < len(chosen):
        raise RuleError("{name} is {axes}, and must not name an axis twice", name=name, axes=listed(axes))
    return chosen


def check_count(name: str, items: Sequence[object], *counts: int) -> None:
    if len(items) not in counts:
        cause = "{name} has {found} item(s), and must have {needed}"
        raise RuleError(cause, name=name, found=len(items), needed=" or ".join(map(str, counts)))
