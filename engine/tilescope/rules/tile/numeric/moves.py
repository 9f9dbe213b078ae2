"""Opcodes that only move or relabel data. Each says what it does to a tile, and the executor does the addressing."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from math import prod

import numpy as np

from tilescope.inference.opcodes import computes
from tilescope.rules.tile.numeric.interface import Array, Block, NotRunnableError, Sizes, Step
from tilescope.rules.tile.numeric.matmul import TRANSPOSING_COPY, leave_accumulator
from tilescope.rules.tile.numeric.rounding import rounded, storage_type


class Motion(Enum):
    TAKE = auto()
    """The output's valid part is read from the input, at `offset`."""
    PLACE = auto()
    """The input's valid part is written into the output, at `offset`. The rest of the output stays as it is."""
    EITHER = auto()
    """It takes where its input is the larger tensor, and otherwise places."""
    RELABEL = auto()
    """The output is the input's memory, in another shape or dtype."""


def _same_order(step: Step) -> Sizes | None:
    if len(step.outputs[0].shape) == 3 and step.attributes.get("copy_in_mode") == TRANSPOSING_COPY:
        return 1, 0, 2  # The scales of a scaled matmul lie in pairs.
    return _last_two_swapped(step) if step.flag("l1_to_l0_transpose") else None


@dataclass(frozen=True)
class Move:
    """The numeric function of a move. Its first input is only the part that is moved."""

    motion: Motion
    axes: Callable[[Step], Sizes | None] = _same_order
    """Which axis of the input each axis of the output is. None where the order stays."""

    def __call__(self, step: Step) -> Block:
        source = step.input()
        if self.motion is Motion.RELABEL:
            return _reshaped(step) if source.dtype == step.outputs[0].dtype else _reinterpreted(step)
        tile = step.read_stored()
        if axes := self.axes(step):
            tile = tile.moved(lambda array: array.transpose(axes))
        if source.memory == "L0C":
            return leave_accumulator(step, tile, _scales(step, tile.data.shape[-1]))
        return tile


def _scales(step: Step, columns: int) -> Block | None:
    return step.read(1, (1, columns)) if len(step.inputs) > 1 else None


def _swapped(rank: int, first: int, second: int) -> Sizes:
    order = list(range(rank))
    order[first], order[second] = order[second], order[first]
    return tuple(order)


def _last_two_swapped(step: Step) -> Sizes:
    return _swapped(len(step.outputs[0].shape), -2, -1)


def _only_adding(step: Step) -> None:
    step.choice("rmw_mode", {0: None})


def _named_axes_swapped(step: Step) -> Sizes:
    axes, rank = step.integers("axes"), len(step.outputs[0].shape)
    if len(axes) != 2 or not all(-rank <= axis < rank for axis in axes):
        raise NotRunnableError("axes must name two axes, and is {axes}", axes=list(axes))
    return _swapped(rank, *axes)


def _permutation(step: Step) -> Sizes:
    axes, rank = step.integers("perm"), len(step.outputs[0].shape)
    if sorted(axis + rank if axis < 0 else axis for axis in axes) != list(range(rank)):
        raise NotRunnableError("perm must name each axis once, and is {axes}", axes=list(axes))
    return tuple(axis % rank for axis in axes)


def _reshaped(step: Step) -> Block:
    """Elements keep their places in the static shape, so padding moves with the data."""
    source, target = step.input().shape, step.outputs[0].shape
    if prod(source) != prod(target):
        raise NotRunnableError(
            "it reshapes {source} to {target}, which has another number of elements",
            source=list(source), target=list(target),
        )  # fmt: skip
    return step.read_stored(0, source).moved(lambda array: array.reshape(target))


def _reinterpreted(step: Step) -> Block:
    """The bytes of each row, as another dtype. An element is poisoned if any of its bytes is."""
    source, kind = step.input(), storage_type(step.outputs[0].dtype)
    width = storage_type(source.dtype).itemsize
    whole = max(kind.itemsize // width, 1)
    tile = step.read_stored(0, (*source.valid[:-1], -(-source.valid[-1] // whole) * whole))
    data = np.ascontiguousarray(rounded(tile.data, source.dtype)).view(kind)
    if tile.poison is None:
        return Block(data)
    poison: Array = tile.poison.repeat(width, -1).reshape(*data.shape, kind.itemsize).max(-1)
    return Block(data, poison)


computes(
    "VIEW", "SLICE", "COPY_IN", "UB_COPY_IN", "L1_COPY_IN", "RESHAPE_COPY_IN", "L1_RESHAPE_COPY_IN", "REGISTER_COPY",
    "L1_TO_L0A", "L1_TO_L0B", "L1_TO_BT", "FIX_COPY_IN_QUANT_PRE", "UB_COPY_ND2NZ", "CONVERT", "HUB", "DUPLICATE",
)(Move(Motion.TAKE))  # fmt: skip
computes("L1_TO_L0At", "L1_TO_L0Bt")(Move(Motion.TAKE, _last_two_swapped))
computes("TRANSPOSE_MOVEIN", "TRANSPOSE_VNCHWCONV")(Move(Motion.TAKE, _named_axes_swapped))
computes("PERMUTE", "PERMUTE_ELEMENT")(Move(Motion.TAKE, _permutation))
computes(
    "ASSEMBLE", "ASSEMBLE_SSA", "CONTRACT", "COPY_OUT", "UB_COPY_OUT", "L0C_COPY_OUT", "L1_COPY_OUT",
    "RESHAPE_COPY_OUT", "L0C_RESHAPE_COPY_OUT",
)(Move(Motion.PLACE))  # fmt: skip
computes("ATOMIC_RMW")(Move(Motion.PLACE, _only_adding))
computes("L1_COPY_IN_A_SCALE", "L1_COPY_IN_B_SCALE", "L1_TO_L0A_SCALE", "L1_TO_L0B_SCALE")(Move(Motion.TAKE))
computes("TRANSPOSE_MOVEOUT")(Move(Motion.PLACE, _named_axes_swapped))
computes("L0C_COPY_L1", "L0C_COPY_UB", "UB_COPY_L1")(Move(Motion.EITHER))
computes("RESHAPE", "VIEW_TYPE")(Move(Motion.RELABEL))
