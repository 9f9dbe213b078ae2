"""Indices that are read from a tensor, and so may lie outside what they index."""

import numpy as np

from tilescope.rules.tile.numeric.interface import TAG, Block, NotRunnableError, OutOfBounds, Step, joined


def checked(step: Step, indices: Block, operand: int, axis: int, size: int) -> Block:
    """Indices that are safe to use on an axis of this size. One that lies outside is reported, and poisoned.

    An index that is poisoned already is not reported, since its number means nothing. Each unusable index becomes 0.
    """
    if indices.data.dtype.kind not in "iu":
        raise NotRunnableError("its indices must be integers")
    data, poison = indices.data.astype(np.intp, copy=False), indices.poison
    is_outside = (data < 0) | (data >= size)
    if poison is not None:
        is_outside &= poison == 0
    if is_outside.any():
        step.out_of_bounds.append(OutOfBounds(operand, axis, int(data[is_outside][0]), size))
        poison = joined(poison, is_outside * TAG(step.new_poison(operand)))
    if poison is None or not poison.any():
        return Block(data)
    return Block(np.where(poison, 0, data), poison)
