"""A worked tiling, for reductions. It shows the form, and is not the one that CANN's kernels use."""

from math import prod
from typing import Annotated, Any, NamedTuple

import msgspec

from tilescope.cann.tilings import Platform, Split, Tiling, TilingContext, tiling
from tilescope.diagnostics import Message
from tilescope.language import N_
from tilescope.rules.families import Refusal

BLOCK_BYTES = 32
"""Global memory is written in blocks of this size, and two cores must not share one."""
BY_OUTPUT, BY_REDUCED = 0, 1


class _Options(msgspec.Struct, forbid_unknown_fields=True):
    buffers: Annotated[int, msgspec.Meta(ge=1)] = 2
    reserved_bytes: Annotated[int, msgspec.Meta(ge=0)] = 8192


class ReductionInfo(NamedTuple):
    core_count: int
    buffer_bytes: int


def parse_reduction(document: Any, platform: Platform) -> ReductionInfo:
    """What UB has left after `reserved_bytes` is shared among `buffers`, so that loading and adding overlap."""
    try:
        options = msgspec.convert(document, _Options)
    except msgspec.ValidationError as error:
        raise Refusal(
            "the compile info", "buffers and reserved_bytes", Message("something else ({error})", error=error)
        ) from None
    if platform.ub_size < (needed := options.reserved_bytes + options.buffers * BLOCK_BYTES):
        raise Refusal("the platform's ub_size", Message("at least {n}", n=needed), platform.ub_size)
    blocks = (platform.ub_size - options.reserved_bytes) // options.buffers // BLOCK_BYTES
    return ReductionInfo(platform.core_count, blocks * BLOCK_BYTES)


@tiling("ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceProd", parse=parse_reduction)
def tile_reduction(context: TilingContext) -> Tiling:
    """Share the outputs among the cores in whole 32-byte blocks. Where that would use fewer cores, share the reduced
    elements in whole buffers, and combine the partial results through the workspace."""
    x, info = context.inputs["x"], context.compile_info
    context.op.require(
        x.storage_shape == x.original_shape, "input x", "storage in its own shape", list(x.storage_shape)
    )
    outputs = prod(context.outputs["y"].original_shape)
    length = prod(x.original_shape) // outputs if outputs else 0
    per_block, per_buffer = BLOCK_BYTES // x.element_bytes, info.buffer_bytes // x.element_bytes

    by_output = _shared(N_("outputs"), outputs, info.core_count, unit=per_block)
    by_reduced = _shared(N_("reduced elements"), length, info.core_count, unit=per_buffer)
    key, split = (BY_REDUCED, by_reduced) if by_reduced.count > by_output.count else (BY_OUTPUT, by_output)
    partial_bytes = _round_up(outputs, per_block) * x.element_bytes
    data = {
        "outputs": outputs,
        "reduced_length": length,
        "per_core": split.piece,
        "tail": split.tail,
        "per_load": min(per_buffer, _round_up(length, per_block)),
    }
    return Tiling(max(split.count, 1), [split.count * partial_bytes if key == BY_REDUCED else 0], data, key, split)


def _round_up(count: int, unit: int) -> int:
    return -(-count // unit) * unit


def _shared(items: str, total: int, cores: int, unit: int) -> Split:
    return Split(items, total, max(_round_up(total, cores * unit) // cores, unit))
