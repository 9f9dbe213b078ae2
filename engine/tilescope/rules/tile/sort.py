"""Sorting and top-k. Between the first step and the last, each value lies beside its index, so the axis is doubled."""

from tilescope.inference.context import Output, RuleContext, RuleResult
from tilescope.inference.dependence import Axis, Dependence, Flow, Layout, Link, Read
from tilescope.inference.opcodes import Core, declare
from tilescope.inference.registry import rule
from tilescope.rules.tile.common import HANDED_BACK, with_axis
from tilescope.rules.tile.dependences import (
    along,
    in_order,
)
from tilescope.symbolic import Expr, Shape, integer, maximum, minimum

_MERGE_BLOCK = 8
_RADIX_BYTES = 1024


def _merged_rows(layout: Layout) -> list[Read] | None:
    """The steps after the first work on sorted pairs, and can move an element anywhere in its row."""
    rank = len(layout.output)
    if not rank or any(len(shape) != rank for shape in layout.inputs):
        return None
    return [Read((*in_order(rank - 1), Axis(Link.ANY, rank - 1)), stops_at_valid=True)] * len(layout.inputs)


SORTED = along(Flow.SORT, Link.MIXED)
ORDER = "axis:integer order:integer kvalue:integer"
_MERGED = Dependence(Flow.SORT, _merged_rows)

declare("BITSORT", "x -> pairs | scratch", SORTED, Core.VECTOR, f"{ORDER} offset")
declare("RADIX_SELECT", "x -> values indices | scratch", SORTED, Core.VECTOR, ORDER)
declare("MRGSORT TWOTILEMRGSORT", "pairs -> out | scratch", _MERGED, Core.VECTOR, f"{ORDER} merge_size first_shape")
declare("TILEDMRGSORT", "pairs pairs* -> out | scratch", _MERGED, Core.VECTOR, f"{ORDER} valid_bit")
declare("EXTRACT EXTRACTSINGLE", "pairs -> out", _MERGED, Core.VECTOR, f"{ORDER} make_mode")


def _with_scratch_row(shape: Shape, axis: int, size: Expr) -> RuleResult:
    return [with_axis(shape, axis, size), (size,) if len(shape) == 1 else (integer(1), size)]


@rule("BITSORT")
def sort_blocks(op: RuleContext) -> RuleResult:
    """out[axis] = 2 * in[axis]; the scratch output is one such row"""
    shape = op.valid(0)
    axis = op.axis("axis", len(shape))
    return _with_scratch_row(shape, axis, shape[axis] * 2)


@rule("MRGSORT")
def merge_blocks(op: RuleContext) -> RuleResult:
    """out[axis] = min(in[axis], 2 * kvalue rounded up to 8); the scratch output is one such row"""
    shape = op.valid(0)
    axis = op.axis("axis", len(shape))
    best = -(-op.integer("kvalue") // _MERGE_BLOCK) * _MERGE_BLOCK
    return _with_scratch_row(shape, axis, minimum(shape[axis], 2 * best))


@rule("TILEDMRGSORT", "TWOTILEMRGSORT")
def merge_tiles(op: RuleContext) -> Shape:
    """out = in0"""
    return op.valid(0)


@rule("EXTRACT")
def take_best(op: RuleContext) -> Shape:
    """out = in, with a last axis of kvalue"""
    return with_axis(op.valid(0, least_rank=1), -1, op.integer("kvalue"))


@rule("EXTRACTSINGLE")
def take_values_or_indices(op: RuleContext) -> Shape:
    """out = in, with the last axis halved"""
    shape = op.valid(0, least_rank=1)
    return with_axis(shape, -1, shape[-1] // 2)


@rule("RADIX_SELECT", version="master")
def radix_select(op: RuleContext) -> RuleResult:
    """the values and their indices = in, with a last axis of kvalue"""
    best = Output(take_best(op))
    return [best, best, *(op.keep(HANDED_BACK, k) for k in range(2, len(op.outputs)))]


@rule("RADIX_SELECT", version="9.1.0")
def radix_select_with_scratch(op: RuleContext) -> RuleResult:
    """the values and their indices = in, with a last axis of kvalue; the scratch output grows with the static row"""
    best, source = take_best(op), op.input(0)
    row = source.full()[-1]
    return [best, best, (row * (2 * source.element_bytes + 6) + _RADIX_BYTES + maximum(row * 8, _RADIX_BYTES),)]
