"""Comparisons, and choices by a mask. Only the element that is chosen passes its poison on."""

import numpy as np

from tilescope.graph.model import LOST
from tilescope.inference.opcodes import computes
from tilescope.rules.tile.numeric.elementwise import operand, spread
from tilescope.rules.tile.numeric.interface import TAG, Array, Block, NotRunnableError, Sizes, Step, joined

_COMPARISONS = dict(enumerate((np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal)))
_MASK_BITS = 8


def chosen(mask: Array, if_true: Block, if_false: Block) -> Block:
    data = np.where(mask, if_true.data, if_false.data)
    if if_true.poison is None and if_false.poison is None:
        return Block(data)
    first, second = (TAG(0) if side.poison is None else side.poison for side in (if_true, if_false))
    return Block(data, np.where(mask, first, second))


@computes("CMP", "CMPS")
def compare(step: Step) -> Block:
    """With cmp_mode 1, eight results share a byte, and the first is its lowest bit."""
    sizes, is_packed = step.outputs[0].valid, step.choice("cmp_mode", {0: False, 1: True}, 0)
    if is_packed:
        sizes = (*sizes[:-1], sizes[-1] * _MASK_BITS)
    a = operand(step, 0, sizes)
    if step.opcode == "CMPS":
        b = Block(step.constant(step.number("scalar"), step.input().dtype))
    else:
        b = operand(step, 1, sizes)
    result = spread(step.choice("cmp_operation", _COMPARISONS)(a.data, b.data), joined(a.poison, b.poison), sizes)
    if not is_packed:
        return result
    in_bytes = (*step.outputs[0].valid, _MASK_BITS)
    poison = None if result.poison is None else np.broadcast_to(result.poison, sizes).reshape(in_bytes).max(-1)
    return Block(np.packbits(result.data, axis=-1, bitorder="little"), poison)


def _condition(step: Step, sizes: Sizes) -> Block:
    if not step.flag("where_bit_mode", step.input().dtype == "UINT8"):
        return step.read_broadcast(0, sizes)
    width = sizes[-1]
    packed = step.read_broadcast(0, (*sizes[:-1], -(-width // _MASK_BITS)))
    bits = Block(
        np.unpackbits(packed.data.view(np.uint8), axis=-1, bitorder="little"),
        None if packed.poison is None else packed.poison.repeat(_MASK_BITS, -1),
    )
    return bits.moved(lambda array: array[..., :width])


def _two_constants(step: Step) -> list[float]:
    if step.attributes.get("vectorscalar") is LOST:
        raise NotRunnableError(
            "no dump holds the two constants of a where, and they cannot be read from the kernel's source. "
            "Put the source file beside the run, and write both as numbers in the call"
        )
    match step.attribute("vectorscalar"):
        case [int() | float() as first, int() | float() as second]:
            return [first, second]
        case other:
            raise NotRunnableError(
                "the attribute {name} must be two numbers, and is {value}", name="vectorscalar", value=other
            )


@computes("WHERE_TT", "WHERE_TS", "WHERE_ST", "WHERE_SS")
def where(step: Step) -> Block:
    """The last two letters say whether each choice is a tensor or a scalar."""
    target = step.outputs[0]
    kinds = step.opcode[-2:]
    constants = _two_constants(step) if kinds == "SS" else [step.number("scalar")] if "S" in kinds else []
    if_true, if_false = (
        step.read_broadcast(kinds[: place + 1].count("T"), target.valid)
        if kind == "T"
        else Block(step.constant(constants.pop(0), target.dtype))
        for place, kind in enumerate(kinds)
    )
    condition = _condition(step, target.valid)
    result = chosen(condition.data, if_true, if_false)
    return spread(result.data, joined(result.poison, condition.poison), target.valid)


@computes("TRIUL")
def triangle(step: Step) -> Block:
    """The attribute dyn_scalar is the diagonal, counted from this tile's own corner."""
    source = step.read_stored(0, step.outputs[0].valid)
    rows, columns = source.data.shape[-2:]
    above = np.arange(columns) - np.arange(rows)[:, None] - step.integer("dyn_scalar")
    return chosen(above >= 0 if step.flag("is_upper") else above <= 0, source, Block(np.zeros((), source.data.dtype)))
