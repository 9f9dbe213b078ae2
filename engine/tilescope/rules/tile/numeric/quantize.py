"""Quantisation, which came after PyPTO 0.2.0."""

import numpy as np

from tilescope.inference.opcodes import computes
from tilescope.rules.tile.numeric.cast import saturated
from tilescope.rules.tile.numeric.interface import Block, Step, joined
from tilescope.rules.tile.numeric.reduce import along
from tilescope.rules.tile.numeric.rounding import largest, storage_type

_GROUP = 32
_LARGEST_EXPONENT = 127


def _operands(step: Step) -> tuple[Block, Block, Block]:
    """The values, and the scale and zero point of each row. With axis -2, there is one for each column."""
    sizes, axis = step.outputs[0].valid, step.axis(default=-1)
    others = (*sizes[:axis], *sizes[axis + 1 :])
    scale, zero = (
        step.read(position, others).moved(lambda array: np.expand_dims(array, axis))
        if position == 1 or step.opcode != "QUANTIZE_SYM"
        else Block(np.zeros((), np.float32))
        for position in (1, 2)
    )
    return step.read(0, sizes), scale, zero


@computes("QUANTIZE_SYM", "QUANTIZE_ASYM")
def quantize(step: Step) -> Block:
    source, scale, zero = _operands(step)
    data = saturated(np.rint(source.data * scale.data + zero.data), step.output_type())
    return Block(data, joined(source.poison, scale.poison, zero.poison))


@computes("DEQUANTIZE")
def dequantize(step: Step) -> Block:
    """The zero point is subtracted, as the chip's code does. PyPTO's manual says that it is added."""
    source, scale, zero = _operands(step)
    return Block((source.data - zero.data) * scale.data, joined(source.poison, scale.poison, zero.poison))


@computes("QUANT_MX")
def quantize_in_groups(step: Step) -> list[Block]:
    """Each 32 values along the last axis share a power of two, which is the second output."""
    *rows, width = step.input().valid
    step.choice("mx_quant_axis", {-1: None, len(rows): None}, -1)
    limit = largest(storage_type(step.outputs[0].dtype))
    count = -(-width // _GROUP)
    room = [*[(0, 0)] * len(rows), (0, count * _GROUP - width)]
    groups = step.read().moved(lambda array: np.pad(array, room).reshape(*rows, count, _GROUP))
    peaks = np.abs(groups.data).max(-1, keepdims=True).astype(np.float64)
    if step.choice("mx_quant_mode", {0: True, 1: False}):
        exponents = np.ceil(np.log2(peaks / limit))
    else:
        exponents = np.floor(np.log2(peaks)) - np.floor(np.log2(limit))
    scales = Block(np.exp2(np.clip(exponents, -_LARGEST_EXPONENT, _LARGEST_EXPONENT)), along(groups.poison, -1))
    poison = None if scales.poison is None else np.broadcast_to(scales.poison, groups.data.shape)
    values = Block(np.clip(groups.data / scales.data, -limit, limit), poison)
    is_flat = step.flag("mx_quant_performance_mode") and rows
    return [
        values.moved(lambda array: array.reshape(*rows, count * _GROUP)[..., :width]),
        scales.moved(lambda array: array.reshape((*rows[:-1], rows[-1] * count) if is_flat else (*rows, count))),
    ]
