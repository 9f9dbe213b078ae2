"""Operations that repeat values along an axis."""

import numpy as np

from tilescope.inference.opcodes import computes
from tilescope.rules.tile.numeric.elementwise import spread
from tilescope.rules.tile.numeric.interface import Block, Step


@computes("EXPAND")
def expand(step: Step) -> Block:
    sizes = step.outputs[0].valid
    source = step.read_broadcast(0, sizes)
    return spread(source.data, source.poison, sizes)


@computes("BRCB")
def fill_block(step: Step) -> Block:
    """Each value of a column fills one 32-byte block."""
    rows = step.outputs[0].valid[:-1]
    column = step.read_stored(0, (*rows, 1))
    return Block(np.broadcast_to(column.data, (*rows, step.outputs[0].shape[-1])), column.poison)
