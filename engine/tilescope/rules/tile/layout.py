"""Operations that move axes: transposes, and conversions to and from the matrix unit's blocked layouts."""

from tilescope.inference.context import Output, RuleContext, RuleError, RuleResult
from tilescope.inference.dependence import Flow, Layout, Read
from tilescope.inference.opcodes import Core, declare
from tilescope.inference.registry import rule
from tilescope.rules.tile.attributes import COPY
from tilescope.rules.tile.common import (
    BLOCK_BYTES,
    HANDED_BACK,
    declared_only,
    offset_of,
    requested,
    swapped,
    with_axis,
)
from tilescope.rules.tile.copies import derived_target, extent
from tilescope.rules.tile.dependences import (
    PLACE,
    RESCALED,
    follows,
    of_one_rank,
    swapping,
)
from tilescope.symbolic import Expr, Shape, integer, product

_FRACTAL_ROWS = 16


def _permuted(layout: Layout) -> Read | None:
    order, rank = layout.operation.attributes.get("perm"), len(layout.output)
    if not isinstance(order, list) or len(order) != rank or not all(isinstance(axis, int) for axis in order):
        return None
    sources = [axis % rank for axis in order]
    return Read(tuple(follows(sources.index(d)) for d in range(rank))) if len(set(sources)) == rank else None


_SWAPPED = of_one_rank(Flow.TRANSPOSE, lambda layout: Read(swapping(layout.operation, len(layout.output))))

declare("TRANSPOSE_VNCHWCONV TRANSPOSE_MOVEIN", "x -> out | scratch", _SWAPPED, Core.VECTOR, f"{COPY} axes:integers")
declare("TRANSPOSE_MOVEOUT", "tile -> target", PLACE, Core.VECTOR, f"{COPY} axes:integers")
declare(
    "PERMUTE PERMUTE_ELEMENT", "x -> out | scratch", of_one_rank(Flow.TRANSPOSE, _permuted), Core.VECTOR,
    f"{COPY} perm:integers",
)  # fmt: skip
declare("INTERLEAVE DEINTERLEAVE", "a b -> first second", None, Core.VECTOR)
declare("DEINTERLEAVE_SINGLE", "x -> even odd", RESCALED, Core.VECTOR)
declare(
    "NCHW2NC1HWC0 NCDHW2NDC1HWC0 NCHW2Fractal_Z NCDHW2FRACTAL_Z_3D NC1HWC02NCHW NDC1HWC02NCDHW",
    "x -> out | scratch", None, Core.VECTOR, f"{COPY} transdata_offset group",
)  # fmt: skip


@rule("TRANSPOSE_VNCHWCONV", "TRANSPOSE_MOVEIN")
def transpose(op: RuleContext) -> Shape:
    """out = in, with the two `axes` swapped"""
    shape, axes = op.valid(0), op.integers("axes")
    if len(axes) != 2:
        raise RuleError("axes must name two axes, and is {axes}", axes=axes)
    return swapped(shape, *(op.checked_axis("an item of axes", axis, len(shape)) for axis in axes))


@rule("TRANSPOSE_MOVEOUT")
def transpose_out(op: RuleContext) -> RuleResult:
    """the transposed tile, assembled into the output at `offset` if that has a valid shape already"""
    tile = transpose(op)
    if op.deriving:
        return derived_target(op, tile)
    return extent(op, tile, offset_of(op, len(tile))) if op.output().valid else tile


@rule("PERMUTE", "PERMUTE_ELEMENT", version="master")
def permute(op: RuleContext) -> RuleResult:
    """out = valid_shape if given; else out[d] = in[perm[d]]"""
    shape = op.valid(0)
    moved = tuple(shape[op.checked_axis("an item of perm", axis, len(shape))] for axis in op.integers("perm"))
    first = (None if op.deriving else requested(op)) or Output(moved)
    return [first, *(Output(s.declared, kept=HANDED_BACK) if s.declared else Output(moved) for s in op.outputs[1:])]


@rule("DEINTERLEAVE_SINGLE", version="master")
def split_alternate(op: RuleContext) -> Shape:
    """out = in, with the last axis halved"""
    shape = op.valid(0, least_rank=1)
    return with_axis(shape, -1, shape[-1] // 2)


def _channel_block(op: RuleContext) -> Expr:
    return integer(BLOCK_BYTES // op.input(0).element_bytes)


def _with_scratch(op: RuleContext, first: Output) -> RuleResult:
    return [first, *(Output(scratch.full()) for scratch in op.outputs[1:])]


@rule("NCHW2NC1HWC0", "NCDHW2NDC1HWC0", version="master")
def block_channels(op: RuleContext) -> RuleResult:
    """[…, C, H, W] → […, C / C0, H, W, C0], where C0 elements fill 32 bytes"""
    *outer, channels, height, width = op.valid(0, rank=4 if op.opcode.startswith("NCHW") else 5)
    block = _channel_block(op)
    return _with_scratch(op, Output((*outer, channels // block, height, width, block)))


@rule("NCHW2Fractal_Z", "NCDHW2FRACTAL_Z_3D", version="master")
def to_fractal(op: RuleContext) -> RuleResult:
    """[N, C, …] → [C / C0 × the other axes, N / 16, 16, C0], where C0 elements fill 32 bytes"""
    batch, channels, *space = op.valid(0, rank=4 if op.opcode.startswith("NCHW") else 5)
    block = _channel_block(op)
    return _with_scratch(
        op, Output((product([channels // block, *space]), batch // _FRACTAL_ROWS, _FRACTAL_ROWS, block))
    )


@rule("NC1HWC02NCHW", "NDC1HWC02NCDHW", version="master")
def unblock_channels(op: RuleContext) -> RuleResult:
    """out = the declared shape; the 3-D form puts a 1 in front of one that lacks the batch axis"""
    kept = declared_only(op)
    lacks_batch = op.opcode.startswith("ND") and len(kept.shape or ()) == 4
    return _with_scratch(op, Output((1, *(kept.shape or ()))) if lacks_batch else kept)
