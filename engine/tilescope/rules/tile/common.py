"""Formulas that several families share."""

from functools import lru_cache

from tilescope.diagnostics import Message
from tilescope.graph.model import DYNAMIC, LOST
from tilescope.inference.context import LostAttribute, NotInferableError, Output, RuleContext
from tilescope.symbolic import Expr, ExprLike, Shape, as_expr, integer, maximum
from tilescope.symbolic.runtime import view_dimension

BLOCK_BYTES = 32
HANDED_BACK = Message("the compiler's rule hands back the declared shape")
REQUEST_LOST = LostAttribute("the dump has lost the attribute valid_shape, so the declared shape is used")


def with_axis(shape: Shape, axis: int, size: ExprLike) -> Shape:
    sizes = list(shape)
    sizes[axis] = as_expr(size)
    return tuple(sizes)


def swapped(shape: Shape, first: int, second: int) -> Shape:
    return with_axis(with_axis(shape, first, shape[second]), second, shape[first])


def offset_of(op: RuleContext, rank: int) -> Shape:
    offset = op.sizes("offset", rank=rank) or (integer(0),) * rank
    # The compiler's own rules overlook that the tensor may itself start inside its buffer.
    base = op.sizes("base_offset", rank=rank) if op.deriving else None
    return tuple(at - start for at, start in zip(offset, base, strict=True)) if base else offset


@lru_cache(maxsize=1024)
def window(source: Shape, offset: Shape, tile: Shape) -> Shape:
    """The part of a tile at `offset` that lies inside the valid part of its source."""
    return tuple(
        maximum(valid - start, 0)
        if size.has_unknown or size.constant == DYNAMIC
        else view_dimension(valid, start, size)
        for valid, start, size in zip(source, offset, tile, strict=True)
    )


def requested(op: RuleContext) -> Output | None:
    """The valid shape that the kernel asked of this operation. A dump loses it, and then the declared one stands in."""
    if op.attributes.get("valid_shape") is LOST:
        declared = op.output().declared
        return Output(declared, kept=REQUEST_LOST) if declared else None
    shape = op.sizes("valid_shape")
    return Output(shape) if shape else None


def declared_only(op: RuleContext, position: int = 0) -> Output:
    if (declared := op.output(position).declared) is None:
        raise NotInferableError("the compiler's rule hands back the declared shape, and there is none")
    return Output(declared, kept=HANDED_BACK)


def changed_axes(op: RuleContext, position: int = 0) -> list[bool]:
    """For each axis of an input, whether its derived size is not the one that the file declares."""
    valid, declared = op.valid(position), op.input(position).declared
    if not op.deriving or declared is None or len(declared) != len(valid):
        return [False] * len(valid)
    return [not op.same(now, was) for now, was in zip(valid, declared, strict=True)]


def sizes_of(output: Output) -> tuple[Expr, ...]:
    return tuple(map(as_expr, output.shape or ()))
