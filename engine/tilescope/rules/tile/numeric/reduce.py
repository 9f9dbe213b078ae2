"""Reductions and scans along one axis, and the steps that join their pieces.

A reduction covers its input's valid part. Over no element it gives its identity, so an empty tile changes no result.
"""

from functools import reduce
from typing import Any

import numpy as np

from tilescope.inference.opcodes import computes
from tilescope.rules.tile.numeric.interface import TAG, Array, Block, Step, joined
from tilescope.rules.tile.numeric.select import chosen

_JOINS: dict[str, np.ufunc] = {"SUM": np.add, "MAX": np.maximum, "MIN": np.minimum, "PROD": np.multiply}
_FORMS = ("_SINGLE", "LINE")
_REDUCTIONS = {f"ROW{kind}{form}": join for kind, join in _JOINS.items() for form in _FORMS}
_REDUCTIONS |= {f"ROW{kind}_COMBINE_AXIS_SINGLE": _JOINS[kind] for kind in ("SUM", "MAX")}
_EXTREMES = ("MAX", "MIN")


def _identity(join: np.ufunc, kind: np.dtype[Any]) -> float:
    if join.identity is not None:
        return int(join.identity)
    if kind.kind == "b":
        return join is np.minimum
    low, high = (-np.inf, np.inf) if kind.kind == "f" else (np.iinfo(kind).min, np.iinfo(kind).max)
    return low if join is np.maximum else high


def along(poison: Array | None, axis: int) -> Array | None:
    """The poison of a result that depends on the whole axis."""
    return None if poison is None else poison.max(axis, keepdims=True, initial=0)


def reduced(join: np.ufunc, source: Block, axis: int) -> Block:
    data = join.reduce(source.data, axis, keepdims=True, initial=_identity(join, source.data.dtype))
    return Block(data, along(source.poison, axis))


@computes(*_REDUCTIONS)
def reduce_to_one(step: Step) -> Block:
    return reduced(_REDUCTIONS[step.opcode], step.read(), step.axis())


@computes(*(f"PAIR{kind}" for kind in _JOINS))
def join_pair(step: Step) -> Block:
    """Where the second piece is not valid, the first passes through."""
    join, first = _JOINS[step.opcode.removeprefix("PAIR")], step.read(0)
    second = step.read(1, tuple(map(min, first.data.shape, step.input(1).valid)))
    if second.data.shape == first.data.shape:
        return Block(join(first.data, second.data), joined(first.poison, second.poison))
    both = tuple(map(slice, second.data.shape))
    data, poison = first.data.copy(), first.poison
    data[both] = join(data[both], second.data)
    if second.poison is not None:
        poison = np.zeros(data.shape, TAG) if poison is None else poison.copy()
        poison[both] = np.maximum(poison[both], second.poison)
    return Block(data, poison)


def _extreme_and_place(step: Step) -> tuple[Block, Block]:
    source, axis, is_max = step.read(), step.axis(), "ARGMAX" in step.opcode
    value = reduced(np.maximum if is_max else np.minimum, source, axis)
    if not source.data.shape[axis]:
        return value, Block(np.zeros(value.data.shape, np.intp))
    find = source.data.argmax if is_max else source.data.argmin
    return value, Block(find(axis, keepdims=True), value.poison)


@computes(*(f"ROWARG{kind}_SINGLE" for kind in _EXTREMES))
def place_of_extreme(step: Step) -> Block:
    return _extreme_and_place(step)[1]


computes(*(f"ROWARG{kind}WITHVALUE_{form}" for kind in _EXTREMES for form in ("SINGLE", "LINE")))(_extreme_and_place)


@computes("PAIRARGMAX", "PAIRARGMIN")
def join_extremes(step: Step) -> list[Block]:
    """The inputs are a value and its index, twice. The first wins a tie."""
    value, index, other_value, other_index = (step.read(k, step.outputs[0].valid) for k in range(4))
    beats = np.greater if step.opcode == "PAIRARGMAX" else np.less
    takes_other = beats(other_value.data, value.data) | np.isnan(other_value.data) & ~np.isnan(value.data)
    results = chosen(takes_other, other_value, value), chosen(takes_other, other_index, index)
    return [Block(result.data, joined(result.poison, value.poison, other_value.poison)) for result in results]


@computes("CUM_SUM", "CUM_PROD")
def scan(step: Step) -> Block:
    source, axis = step.read(0, step.outputs[0].valid), step.axis()
    data = _JOINS[step.opcode.removeprefix("CUM_")].accumulate(source.data, axis)
    return Block(data, None if source.poison is None else np.maximum.accumulate(source.poison, axis))


@computes("REDUCE_ACC")
def add_all(step: Step) -> Block:
    """The sum of the partial products of a matmul that is split along K."""
    parts = [step.read(position, step.outputs[0].valid) for position in range(max(len(step.inputs), 1))]
    return Block(reduce(np.add, [part.data for part in parts]), joined(*(part.poison for part in parts)))
