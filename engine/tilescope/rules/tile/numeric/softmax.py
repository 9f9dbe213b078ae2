"""The fused steps of a softmax that is taken block by block, down each column."""

import numpy as np

from tilescope.inference.opcodes import computes
from tilescope.rules.tile.numeric.interface import Block, Step, joined
from tilescope.rules.tile.numeric.reduce import reduced


@computes("ONLINE_SOFTMAX")
def online_softmax(step: Step) -> list[Block]:
    """It gives exp(scores - maximum), and each column's maximum and sum. The scores are scaled first."""
    scores = step.read()
    scores.data = scores.data * step.constant(step.number("scalar"), step.input().dtype)
    maximum = reduced(np.maximum, scores, 0)
    weights = Block(np.exp(scores.data - maximum.data), maximum.poison)
    return [weights, maximum, reduced(np.add, weights, 0)]


@computes("ONLINE_SOFTMAX_UPDATE")
def online_softmax_update(step: Step) -> list[Block]:
    """The inputs are a maximum, a sum and a result: first those so far, and then those of the new block."""
    old_maximum, new_maximum = step.read(0), step.read(3, step.input(0).valid)
    maximum = Block(np.maximum(old_maximum.data, new_maximum.data), joined(old_maximum.poison, new_maximum.poison))
    old_weight, new_weight = np.exp(old_maximum.data - maximum.data), np.exp(new_maximum.data - maximum.data)

    def merged(position: int) -> Block:
        old, new = step.read(position), step.read(position + 3, step.input(position).valid)
        return Block(old.data * old_weight + new.data * new_weight, joined(maximum.poison, old.poison, new.poison))

    return [maximum, merged(1), merged(2)]
