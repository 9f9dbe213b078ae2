"""Gathers. Poison follows the real indices: an element that no index names changes nothing."""

from operator import itemgetter

import numpy as np

from tilescope.inference.opcodes import computes
from tilescope.rules.tile.numeric.indices import checked
from tilescope.rules.tile.numeric.interface import Block, Step, joined

_PATTERNS = {1: (0, 2), 2: (1, 2), 3: (0, 4), 4: (1, 4), 5: (2, 4), 6: (3, 4), 7: (0, 1)}
"""The first column that is taken, and the stride."""


def _take(step: Step, table: Block, indices: Block, operand: int, axis: int) -> Block:
    """`table`, with `axis` replaced by the axes of the indices."""
    indices = checked(step, indices, operand, axis, table.data.shape[axis])
    taken = table.moved(itemgetter((*[slice(None)] * axis, indices.data)))
    if indices.poison is None:
        return taken
    inner = (1,) * (table.data.ndim - axis - 1)
    poison = joined(taken.poison, indices.poison.reshape(indices.data.shape + inner))
    return Block(taken.data, None if poison is None else np.broadcast_to(poison, taken.data.shape))


@computes("GATHER", "GATHER_FROM_UB")
def gather(step: Step) -> Block:
    sizes, axis = step.outputs[0].valid, step.axis()
    end = axis + len(step.input(1).valid)
    table = step.read_stored(0, (*sizes[:axis], step.input().shape[axis], *sizes[end:]))
    return _take(step, table, step.read(1, sizes[axis:end]), 0, axis)


@computes("GATHER_ELEMENT")
def gather_elements(step: Step) -> Block:
    sizes, axis = step.outputs[0].valid, step.axis()
    length = step.input().shape[axis]
    indices = checked(step, step.read(1, sizes), 0, axis, length)
    table = step.read_stored(0, (*sizes[:axis], length, *sizes[axis + 1 :]))
    taken = table.moved(lambda array: np.take_along_axis(array, indices.data, axis))
    return Block(taken.data, joined(taken.poison, indices.poison))


@computes("GATHER_IN_UB", "GATHER_IN_L1")
def gather_paged_rows(step: Step) -> Block:
    """The inputs are a cache, the numbers of the tokens to fetch, and the cache's page for each block of tokens."""
    count, width = step.outputs[0].valid
    page_size = step.integer("block_size" if step.opcode == "GATHER_IN_UB" else "blocksize")
    tokens = step.read(1, (1, count)).moved(lambda array: array[0])
    page_table = step.read(2, (1, step.input(2).shape[-1]))
    pages = _take(step, page_table, Block(tokens.data // page_size, tokens.poison), 2, 1).moved(lambda array: array[0])
    rows = Block(pages.data.astype(np.intp) * page_size + tokens.data % page_size, pages.poison)
    start = step.integer("start_offset", 0)
    cache = step.read_stored(0, (step.input().shape[0], start + width)).moved(lambda array: array[:, start:])
    return _take(step, cache, rows, 0, 0)


@computes("GATHER_MASK", "GATHER_MASK_BUILDIN")
def gather_by_pattern(step: Step) -> Block:
    first, stride = step.choice("pattern_mode", _PATTERNS)
    *rows, width = step.outputs[0].valid
    return step.read_stored(0, (*rows, width * stride)).moved(lambda array: array[..., first::stride])
