"""Operations that make data, or pad it."""

import numpy as np

from tilescope.inference.opcodes import computes
from tilescope.rules.tile.numeric.indices import checked
from tilescope.rules.tile.numeric.interface import TAG, Block, Step


@computes("VEC_DUP")
def fill(step: Step) -> Block:
    """A value that is known only at run time is the attribute dyn_scalar."""
    target = step.outputs[0]
    value = step.number("dyn_scalar" if "dyn_scalar" in step.attributes else "scalar")
    return Block(np.full(target.valid, step.constant(value, target.dtype), step.output_type()))


@computes("RANGE")
def arange(step: Step) -> Block:
    """The attribute dyn_scalar is where this tile starts in the whole range."""
    target = step.outputs[0]
    positions = step.integer("dyn_scalar", 0) + np.arange(step.integer("size", target.shape[-1]))
    return Block(step.number("start", 0) + step.number("step", 1) * positions)


@computes("ONEHOT")
def one_hot(step: Step) -> Block:
    count, rows = step.integer("num_classes"), step.outputs[0].valid[:-1]
    classes = checked(step, step.read(0, rows), 0, len(rows), count).moved(lambda array: array[..., None])
    return Block(classes.data == np.arange(count), classes.poison)


@computes("PAD", "FILLPAD")
def pad(step: Step) -> Block:
    """On the last two axes, everything beyond the input's valid part gets the constant."""
    target = step.outputs[0]
    outer, plane = target.valid[:-2], target.shape[-2:]
    source = step.read_stored(0, (*outer, *map(min, step.input().valid[-2:], plane)))
    held = tuple(map(slice, source.data.shape))
    data = np.full((*outer, *plane), step.constant(step.number("scalar", 0), target.dtype), step.output_type())
    data[held] = source.data
    if source.poison is None:
        return Block(data)
    poison = np.zeros(data.shape, TAG)
    poison[held] = source.poison
    return Block(data, poison)
