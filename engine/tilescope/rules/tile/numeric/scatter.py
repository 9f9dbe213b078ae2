"""Writes through a tensor of indices.

A write outside the tensor is reported and left out. A poisoned index could name any place, so it poisons the first.
"""

import math
from typing import Any

import numpy as np

from tilescope.graph.model import Version
from tilescope.inference.opcodes import computes
from tilescope.rules.tile.numeric.indices import checked
from tilescope.rules.tile.numeric.interface import TAG, Array, Block, Result, Step, Update, joined

_JOINS = {0: None, 1: np.add, 2: np.multiply}


def _writes(values: Block, indices: list[Block], given: list[Block]) -> tuple[list[Array], Block]:
    """Of the writes along the first axis of `values`, those that happen. `indices` are `given`, checked."""
    unusable = joined(*(index.poison for index in indices))
    if unusable is None:
        return [index.data for index in indices], values
    unknown = joined(np.zeros(unusable.shape, TAG), *(index.poison for index in given))
    assert unknown is not None
    # The writes to an unknown place come last, so that no other write hides their poison.
    kept = np.concatenate([np.flatnonzero(unusable == 0), np.flatnonzero(unknown)])
    poison = joined(values.poison, unknown.reshape(-1, *[1] * (values.data.ndim - 1)))
    assert poison is not None
    values = Block(values.data, np.broadcast_to(poison, values.data.shape))
    return [index.data[kept] for index in indices], values.moved(lambda array: array[kept])


def _applied(target: Block, index: tuple[Any, ...], values: Block, join: np.ufunc | None) -> Block:
    data, poison = target.data.copy(), target.poison
    if poison is not None or values.poison is not None:
        poison = np.zeros(data.shape, TAG) if poison is None else poison.astype(TAG)
        tags = TAG(0) if values.poison is None else values.poison
        if join is None:
            poison[index] = tags
        else:
            np.maximum.at(poison, index, tags)
    if join is None:
        data[index] = values.data
    else:
        join.at(data, index, values.data)
    return Block(data, poison)


def _whole_on(step: Step, axis: int) -> Block:
    """The tensor to update. An index may name its padding, so all of that axis is read."""
    sizes = step.outputs[0].valid
    return step.read(0, (*sizes[:axis], step.input().shape[axis], *sizes[axis + 1 :]))


@computes("SCATTER", "SCATTER_ELEMENT")
def scatter(step: Step) -> Block:
    """SCATTER_ELEMENT writes one constant. The attribute scatter_mode says whether to replace, add or multiply."""
    axis = step.axis()
    target = _whole_on(step, axis)
    sizes = tuple(n if d == axis else min(n, target.data.shape[d]) for d, n in enumerate(step.input(1).valid))
    if step.opcode == "SCATTER":
        values = step.read(2, sizes)
    else:
        values = Block(np.broadcast_to(step.constant(step.number("scalar"), step.input().dtype), sizes))
    given = step.read(1, sizes).moved(np.ravel)
    index = [Block(places.ravel()) for places in np.indices(sizes)]
    index[axis] = checked(step, given, 0, axis, target.data.shape[axis])
    places, values = _writes(values.moved(np.ravel), index, [given])
    return _applied(target, tuple(places), values, step.choice("scatter_mode", _JOINS, 0))


@computes("INDEX_ADD", "INDEX_ADD_UB")
def add_slices(step: Step) -> Result:
    """After 0.2.0, INDEX_ADD updates its input in global memory, and INDEX_ADD_UB makes a new tensor."""
    axis, sizes = step.axis(), step.input(1).valid
    in_place = step.opcode == "INDEX_ADD" and step.version is not Version.RELEASE
    limits = step.input().shape if in_place else step.outputs[0].valid
    sizes = tuple(n if d == axis else min(n, limit) for d, (n, limit) in enumerate(zip(sizes, limits, strict=True)))
    source, given = step.read(1, sizes), step.read(2, (sizes[axis],))
    source.data = source.data * step.constant(step.number("scalar", 1), step.input(1).dtype)
    indices = checked(step, given, 0, axis, step.input().shape[axis])
    (places,), source = _writes(source.moved(lambda array: np.moveaxis(array, axis, 0)), [indices], [given])
    source = source.moved(lambda array: np.moveaxis(array, 0, axis))
    index = tuple(places if d == axis else slice(n) for d, n in enumerate(sizes))
    if in_place:
        return Update(index, source.data, source.poison, into=0, adds=True)
    return _applied(_whole_on(step, axis), index, source, np.add)


@computes("INDEX_PUT")
def put(step: Step) -> Update:
    """The inputs are the tensor, the values, and one vector of indices for each leading axis."""
    shape, values = step.input().shape, step.read(1)
    count, *inner = values.data.shape
    given = [step.read(position, (count,)) for position in range(2, max(len(step.inputs), 3))]
    indices = [checked(step, index, 0, axis, shape[axis]) for axis, index in enumerate(given)]
    places, values = _writes(values, indices, given)
    return Update((*places, *map(slice, inner)), values.data, values.poison, into=0, adds=step.flag("accumulate"))


@computes("INDEX_OUTCAST")
def update_cache(step: Step) -> Update:
    """Each index names a row of the cache, counted through all its pages. A negative index writes nothing."""
    step.choice("cache_mode", {"PA_BSND": None}, "PA_BSND")
    *pages, _ = step.input(2).shape
    batch, tokens = step.input(1).valid
    *outer, width = step.input().valid
    sizes = (batch * tokens, width) if len(outer) == 1 else (batch, tokens, 1, width)
    rows = step.read(0, sizes).moved(lambda array: array.reshape(batch * tokens, width))
    given = step.read(1).moved(np.ravel)
    is_wanted = given.data >= 0 if given.poison is None else (given.data >= 0) | (given.poison != 0)
    rows, given = (block.moved(lambda array: array[is_wanted]) for block in (rows, given))
    (places,), rows = _writes(rows, [checked(step, given, 2, 0, math.prod(pages))], [given])
    return Update((*np.unravel_index(places, pages), slice(width)), rows.data, rows.poison, into=2)
