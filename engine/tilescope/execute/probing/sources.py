"""Which elements of its inputs one operation read, for some elements of its results.

A numeric function carries poison from each element that it reads to each result that depends on it, and the largest
tag stays. So with positions as the tags, it reports the last position that each result read, and with reversed
positions the first. This follows a gather's real indices and a mask's real choices, and needs no rule for each opcode.
"""

from collections.abc import Sequence

import numpy as np
from msgspec import structs

from tilescope.inference.opcodes import find_computation
from tilescope.rules.tile.numeric.interface import TAG, Array, Result, Step, compute

_FIRST_INDEX = {
    "SCATTER": 1,
    "SCATTER_ELEMENT": 1,
    "INDEX_OUTCAST": 1,
    "INDEX_ADD": 2,
    "INDEX_ADD_UB": 2,
    "INDEX_PUT": 2,
}


def _says_where_to_write(step: Step, position: int) -> bool:
    """Any of such indices could have named the element, so all of them count."""
    first = _FIRST_INDEX.get(step.opcode)
    return first is not None and (position >= first if step.opcode == "INDEX_PUT" else position == first)


def results_of(step: Step, position: int | None = None, tags: Array | None = None) -> list[Result]:
    """With these tags on one input, and no other poison."""
    inputs = [structs.replace(source, poison=tags if k == position else None) for k, source in enumerate(step.inputs)]
    function = find_computation(step.opcode)
    assert function is not None
    return compute(function, structs.replace(step, inputs=inputs, out_of_bounds=[]))


def elements_read(step: Step, position: int, needed: Sequence[Array]) -> Array:
    """True for each element of an input that lies between the first and the last one that a needed result read."""
    shape = step.inputs[position].data.shape
    mask = np.zeros(shape, bool)
    if not mask.size or _says_where_to_write(step, position):
        return ~mask

    def carried(tags: Array, axis: int = 0) -> Array:
        spread = tags.astype(TAG).reshape([-1 if d == axis else 1 for d in range(len(shape))])
        results = results_of(step, position, np.broadcast_to(spread, shape))
        parts = [_tags(result, wanted) for result, wanted in zip(results, needed, strict=False)]
        return np.concatenate(parts).astype(np.int64)

    long_axes = [axis for axis, n in enumerate(shape) if n > 1]
    lasts = {axis: carried(np.arange(1, shape[axis] + 1), axis) for axis in long_axes}
    is_read = (lasts[long_axes[0]] if long_axes else carried(np.ones(1))) != 0
    if not is_read.any():
        return mask
    ones = np.ones(is_read.sum(), np.int64)
    ends = [lasts[axis][is_read] if n > 1 else ones for axis, n in enumerate(shape)]
    firsts = [n - carried(np.arange(n, 0, -1), axis)[is_read] if n > 1 else ones - 1 for axis, n in enumerate(shape)]
    _fill(mask, firsts, ends)
    return mask


def _tags(result: Result, needed: Array) -> Array:
    if result.poison is not None and result.poison.size == needed.size:
        return result.poison.reshape(needed.shape)[needed]
    tags: Array = np.broadcast_to(TAG(0) if result.poison is None else result.poison, needed.shape)[needed]
    return tags


def _fill(mask: Array, firsts: Sequence[Array], ends: Sequence[Array]) -> None:
    if all((end - first == 1).all() for first, end in zip(firsts, ends, strict=True)):
        mask[tuple(firsts)] = True
        return
    corners = np.ravel_multi_index(tuple(firsts), mask.shape) * mask.size
    _, distinct = np.unique(corners + np.ravel_multi_index(tuple(end - 1 for end in ends), mask.shape), True)
    for k in distinct.tolist():
        mask[tuple(slice(first[k], end[k]) for first, end in zip(firsts, ends, strict=True))] = True
