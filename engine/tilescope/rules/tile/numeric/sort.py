"""Sorting and top-k. Equal values keep their order.

Between the first tiled step and the last, a row holds pairs: a value, and the bits of its index. Pairs are always
sorted from large to small, so an ascending sort negates the values first and last.
"""

import numpy as np

from tilescope.inference.opcodes import computes
from tilescope.rules.tile.numeric.interface import Array, Block, NotRunnableError, Step, concatenated
from tilescope.rules.tile.numeric.reduce import along

_RUN = 32
"""The first step sorts this many values at a time."""


def _reversed_keys(data: Array) -> Array:
    return -data if data.dtype.kind == "f" else ~data


@computes("TOPK", "RADIX_SELECT", "SORTUB", "ARGSORT")
def sort(step: Step) -> list[Block]:
    source, axis = step.read(), step.axis(default=-1)
    order = np.argsort(_reversed_keys(source.data) if step.flag("order", True) else source.data, axis, kind="stable")
    if step.opcode in ("TOPK", "RADIX_SELECT"):
        order = order[(*[slice(None)] * axis, slice(step.integer("kvalue")))]
    poison = along(source.poison, axis)
    indices = Block(order, poison)
    if step.opcode == "ARGSORT" and len(step.outputs) == 1:
        return [indices]
    return [Block(np.take_along_axis(source.data, order, axis), poison), indices]


def _require_singles(step: Step) -> None:
    if (dtype := step.input().dtype) != "FP32":
        raise NotRunnableError("Tilescope cannot run it where {name} is {value}", name="dtype", value=dtype)


def _pairs(step: Step, position: int = 0, most: int | None = None) -> Block:
    """The valid pairs of an input, on a last axis of 2. The first input says how many rows there are."""
    _require_singles(step)
    rows, width = step.input().valid[:-1], step.input(position).valid[-1]
    count = width // 2 if most is None else min(width // 2, most)
    return step.read(position, (*rows, 2 * count)).moved(lambda array: array.reshape(*rows, count, 2))


def _sorted_row(pairs: Block, most: int | None = None) -> Block:
    order = np.argsort(-pairs.data[..., :1], -2, kind="stable")[..., :most, :]
    data = np.take_along_axis(pairs.data, order, -2).reshape(*order.shape[:-2], 2 * order.shape[-2])
    return Block(data, None if pairs.poison is None else along(pairs.poison.max(-1), -1))


@computes("BITSORT")
def sort_runs(step: Step) -> Block:
    """The attribute offset is the index of this tile's first value."""
    _require_singles(step)
    source = step.read()
    count = source.data.shape[-1]
    indices = (step.integer("offset", 0) + np.arange(count)).astype(np.int32).view(np.float32)
    values = source.data if step.flag("order", True) else -source.data
    pairs = Block(
        np.stack(np.broadcast_arrays(values, indices), -1), None if source.poison is None else source.poison[..., None]
    )
    rows, whole = source.data.shape[:-1], count - count % _RUN
    runs = _sorted_row(pairs.moved(lambda a: a[..., :whole, :].reshape(*rows, whole // _RUN, _RUN, a.shape[-1])))
    runs = runs.moved(lambda array: np.broadcast_to(array, runs.data.shape).reshape(*rows, 2 * whole))
    return concatenated([runs, _sorted_row(pairs.moved(lambda array: array[..., whole:, :]))], -1)


@computes("MRGSORT", "TWOTILEMRGSORT")
def merge_runs(step: Step) -> Block:
    return _sorted_row(_pairs(step), step.outputs[0].shape[-1] // 2)


@computes("TILEDMRGSORT")
def merge_tiles(step: Step) -> Block:
    """It merges the best kvalue pairs of each of the first valid_bit inputs. Other inputs repeat the last of these."""
    tiles = [_pairs(step, position, step.integer("kvalue")) for position in range(step.integer("valid_bit"))]
    return _sorted_row(concatenated(tiles, -2), step.outputs[0].shape[-1] // 2)


@computes("EXTRACT", "EXTRACTSINGLE")
def take_values_or_indices(step: Step) -> Block:
    _require_singles(step)
    *rows, count = step.outputs[0].valid
    takes_indices = step.choice("make_mode", {0: False, 1: True})
    taken = step.read(0, (*rows, 2 * count)).moved(lambda array: array[..., int(takes_indices) :: 2])
    if takes_indices:
        return Block(taken.data.astype(np.float32).view(np.int32), taken.poison)
    return Block(taken.data if step.flag("order", True) else -taken.data, taken.poison)
