"""The formulas that many operators share, as plain functions on shapes. Each dialect builds its rules on these."""

from collections.abc import Iterable, Sequence
from functools import reduce

from tilescope.diagnostics import Message, Words, translatable, with_and
from tilescope.inference.context import RuleError
from tilescope.symbolic import Expr, ExprLike, Kind, Shape, Simplifier, apply, as_expr, integer

ONE = integer(1)


class Refusal(RuleError):
    """An operator does not accept an input or attribute."""

    def __init__(self, subject: Words, expected: object, found: object) -> None:
        super().__init__(
            "{subject}: expected {expected}, found {found}",
            subject=translatable(subject),
            expected=translatable(expected),
            found=translatable(found),
        )


def the_input(name: str) -> Message:
    return Message("input {name}", name=name)


def the_attribute(name: str) -> Message:
    return Message("attribute {name}", name=name)


def shape_text(shape: Iterable[ExprLike] | None) -> str:
    sizes = [integer(-2)] if shape is None else map(as_expr, shape)
    return f"[{', '.join('-1' if size.has_unknown else str(size) for size in sizes)}]"


def differ(a: ExprLike, b: ExprLike) -> bool:
    """Whether two sizes are numbers, and not the same number."""
    first, second = as_expr(a).constant, as_expr(b).constant
    return first is not None and second is not None and first != second


def best_known(a: Expr, b: Expr) -> Expr:
    """Of two sizes that must be equal, a number before a name, and a name before an unknown."""
    return min(a, b, key=lambda size: (size.constant is None, size.has_unknown))


def same_shape(shapes: Sequence[Shape | None], subject: Words = "the inputs") -> Shape | None:
    """The one shape that all must have, with each size from the input that knows it best."""
    known = [shape for shape in shapes if shape is not None]
    result = known[0] if known else None
    for shape in known[1:]:
        if result is None or len(shape) != len(result) or any(map(differ, shape, result)):
            raise Refusal(subject, "the same shape", with_and(map(shape_text, shapes)))
        result = tuple(map(best_known, result, shape))
    return result


def _broadcast_size(a: Expr, b: Expr, simplify: Simplifier | None) -> Expr | None:
    """None where the two surely do not broadcast. Without a simplifier, only numbers are sure."""

    def same(x: Expr, y: Expr) -> bool:
        return simplify.same(x, y) if simplify else x is y

    def unequal(x: Expr, y: Expr) -> bool:
        return bool(simplify.bounds(x - y).truth) if simplify else differ(x, y)

    if same(a, b) or same(b, ONE):
        return a
    if same(a, ONE):
        return b
    never_one = [size for size in (a, b) if unequal(size, ONE)]
    if len(never_one) == 2 and unequal(a, b):
        return None
    # Not max(a, b): 0 and 1 broadcast to 0.
    return reduce(best_known, never_one) if never_one else apply(Kind.SELECT, apply(Kind.EQ, a, 1), b, a)


def broadcast_operands(size: Expr) -> tuple[Expr, Expr] | None:
    """The two sizes of which `broadcast` made this one, if it did."""
    if size.kind is Kind.SELECT and size.args[0] is apply(Kind.EQ, size.args[2], 1):
        return size.args[2], size.args[1]
    return None


def broadcast(
    shapes: Sequence[Shape | None], subject: Words = "the inputs", simplify: Simplifier | None = None
) -> Shape | None:
    """Aligned at the last axis, where 1 stretches to the other size. One unknown rank makes the result's unknown."""
    known = [shape for shape in shapes if shape is not None]
    if len(known) < len(shapes):
        return None
    result = [ONE] * max(map(len, known), default=0)
    # From the right, since a result spells its first operand twice and would otherwise double with each shape.
    for shape in reversed(known):
        for axis, size in enumerate(shape, len(result) - len(shape)):
            if (merged := _broadcast_size(size, result[axis], simplify)) is None:
                raise Refusal(subject, "shapes that broadcast", with_and(map(shape_text, known)))
            result[axis] = merged
    return tuple(result)


def checked_axis(axis: int, rank: int, subject: Words = "axis") -> int:
    """The axis counted from the front."""
    if not -rank <= axis < rank:
        raise Refusal(
            subject,
            Message("an axis from {low} to {high}", low=-rank, high=rank - 1) if rank else "no axis, for a scalar",
            axis,
        )
    return axis % rank


def reduced(shape: Shape, axes: Iterable[int], *, keep: bool, subject: Words = "axes") -> Shape:
    """The shape without these axes, or with 1 for each. Axes may repeat, and a scalar counts as having one."""
    chosen = {checked_axis(axis, max(len(shape), 1), subject) for axis in axes}
    return tuple(ONE if d in chosen else size for d, size in enumerate(shape) if keep or d not in chosen)
