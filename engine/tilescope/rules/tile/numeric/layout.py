"""Interleaving, and conversions to and from the blocked layouts that a convolution reads.

C0 is the number of channels that fill 32 bytes. Each group's channels are padded with zeros to a multiple of C0.
"""

import math
from collections.abc import Callable

import numpy as np

from tilescope.graph.dtypes import BYTES
from tilescope.inference.opcodes import computes
from tilescope.rules.tile.common import BLOCK_BYTES
from tilescope.rules.tile.numeric.interface import (
    Array,
    Block,
    NotRunnableError,
    Result,
    Sizes,
    Step,
    Update,
    concatenated,
)

_FRACTAL_ROWS = 16
_PLAIN_FORMAT = 0


@computes("INTERLEAVE")
def interleave(step: Step) -> list[Block]:
    """The outputs are the two halves of a row that takes from each input in turn."""
    *rows, width = sizes = step.input().valid
    columns = [step.read_stored(position, sizes).moved(lambda array: array[..., None]) for position in (0, 1)]
    halves = concatenated(columns, -1).moved(lambda array: array.reshape(*rows, 2, width))
    return [halves.moved(lambda array: array[..., 0, :]), halves.moved(lambda array: array[..., 1, :])]


@computes("DEINTERLEAVE", "DEINTERLEAVE_SINGLE")
def deinterleave(step: Step) -> list[Block]:
    count = 1 if step.opcode.endswith("SINGLE") else 2
    row = concatenated([step.read_stored(position, step.input().valid) for position in range(count)], -1)
    return [row.moved(lambda array: array[..., 0::2]), row.moved(lambda array: array[..., 1::2])]


def channel_block(step: Step) -> int:
    return BLOCK_BYTES // BYTES[step.input().dtype]


def _split(array: Array, axis: int, groups: int, block: int) -> Array:
    """With one axis split into three: groups, blocks, and the place in a block."""
    before, after = array.shape[:axis], array.shape[axis + 1 :]
    each = array.shape[axis] // groups
    room = [(0, -each % block if d == axis + 1 else 0) for d in range(array.ndim + 1)]
    padded = np.pad(array.reshape(*before, groups, each, *after), room)
    return padded.reshape(*before, groups, -(-each // block), block, *after)


def blocked(array: Array, groups: int, c0: int) -> Array:
    """[N, C, (D), H, W] → [N, (D), C1, H, W, C0]."""
    split = np.moveaxis(_split(array, 1, groups, c0), (1, 2, 3), (-5, -4, -1))
    return split.reshape(*split.shape[:-5], groups * split.shape[-4], *split.shape[-3:])


def fractal(array: Array, groups: int, c0: int) -> Array:
    """[N, C, (D), H, W] → [groups × D × C1 × H × W, N1, 16, C0]."""
    split = np.moveaxis(_split(blocked(array, 1, c0), 0, groups, _FRACTAL_ROWS), (1, 2), (-3, -2))
    return split.reshape(math.prod(split.shape[:-3]), *split.shape[-3:])


def restored(step: Step, position: int, layout: Callable[[Array, int, int], Array], shape: Sizes, groups: int) -> Block:
    """The tensor of this shape that an input holds in a blocked layout."""
    numbers = layout(np.arange(1, math.prod(shape) + 1).reshape(shape), groups, channel_block(step))
    places = np.argsort(numbers, axis=None)[numbers.size - math.prod(shape) :]
    return step.read(position, numbers.shape).moved(lambda array: array.ravel()[places].reshape(shape))


def _coordinates(step: Step, sizes: Sizes) -> list[Array]:
    """Where each element of a tile lies in the whole tensor. The attribute transdata_offset starts with its corner."""
    corner = step.integers("transdata_offset")[: len(sizes)]
    return [grid + start for grid, start in zip(np.indices(sizes), corner, strict=True)]


def _is_tiled(step: Step) -> bool:
    """A tile is padded already, and has a scratch output."""
    return len(step.outputs) > 1


@computes("NCHW2NC1HWC0", "NCDHW2NDC1HWC0")
def block_channels(step: Step) -> Result:
    """The input of the 3-D form has D before C."""
    source, c0 = step.read_stored(), channel_block(step)
    if not _is_tiled(step):
        return source.moved(lambda array: blocked(np.moveaxis(array, -3, 1), step.integer("group", 1), c0))
    *outer, c, h, w = _coordinates(step, source.data.shape)
    return Update((*outer, c // c0, h, w, c % c0), source.data, source.poison)


@computes("NCHW2Fractal_Z", "NCDHW2FRACTAL_Z_3D")
def to_fractal(step: Step) -> Result:
    """The attribute transdata_offset ends with the whole tensor's padded shape, for one group."""
    source, c0 = step.read_stored(), channel_block(step)
    if not _is_tiled(step):
        return source.moved(lambda array: fractal(array, step.integer("group", 1), c0))
    filters, channels, *deep, height, width = step.integers("transdata_offset")[-source.data.ndim :]
    n, c, *d, h, w = _coordinates(step, source.data.shape)
    groups = step.integers("transdata_offset")[source.data.ndim + 1]
    row = np.ravel_multi_index((n // filters, *d, c // c0, h, w), (groups, *deep, channels // c0, height, width))
    return Update((row, n % filters // _FRACTAL_ROWS, n % _FRACTAL_ROWS, c % c0), source.data, source.poison)


@computes("NC1HWC02NCHW", "NDC1HWC02NCDHW")
def unblock_channels(step: Step) -> Update:
    """The output of the 3-D form has D before C. A tile of it lacks the batch axis."""
    source, c0 = step.read_stored(), channel_block(step)
    rank, parameters = len(step.outputs[0].shape) + 1, step.integers("transdata_offset")
    source = source.moved(lambda array: array.reshape((1,) * (rank - array.ndim) + array.shape))
    groups = parameters[rank + 1] if _is_tiled(step) else step.integer("group", 1)
    each = step.outputs[0].shape[-3] // groups
    *outer, block, h, w, lane = _coordinates(step, source.data.shape)
    group, c = np.divmod(block * c0 + lane, each + -each % c0)
    is_real = c < each
    kept = source.moved(lambda array: array[is_real])
    return Update(tuple(grid[is_real] for grid in (*outer, group * each + c, h, w)), kept.data, kept.poison)


def _groups_between(channels: int, blocks: int, c0: int) -> int:
    """The number of groups, which FAKE_TRANS does not state, where the shapes leave no doubt."""
    fitting = [n for n in range(1, channels + 1) if channels % n == 0 and n * -(-channels // n // c0) == blocks]
    if channels != blocks * c0 and len(fitting) != 1:
        raise NotRunnableError("the attribute {name} is missing", name="group")
    return fitting[0]


@computes("FAKE_TRANS")
def change_format(step: Step) -> Block:
    """The front end's request for one of the conversions above, which the first pass replaces."""
    given, wanted, c0 = step.input().shape, step.outputs[0].shape, channel_block(step)
    if step.integer("fake_trans_out_format") == _PLAIN_FORMAT:
        return restored(step, 0, blocked, wanted, _groups_between(wanted[1], given[-4], c0))
    if len(wanted) > len(given):
        return step.read_stored().moved(lambda array: blocked(array, _groups_between(given[1], wanted[-4], c0), c0))
    groups = wanted[0] // (-(-given[1] // c0) * math.prod(given[2:]))
    return step.read_stored().moved(lambda array: fractal(array, groups, c0))
