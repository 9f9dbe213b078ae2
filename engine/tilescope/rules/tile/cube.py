"""The matrix unit: products, and the moves that feed it a convolution or its scales."""

from typing import NamedTuple

from tilescope.graph.model import LOST
from tilescope.inference.context import RuleContext, RuleError
from tilescope.inference.registry import rule
from tilescope.rules.tile.common import swapped
from tilescope.symbolic import Shape

PRODUCTS = ("A_MUL_B", "A_MUL_Bt", "At_MUL_B", "At_MUL_Bt")
ACCUMULATING = ("A_MULACC_B", "A_MULACC_Bt")
_TRANSPOSING_COPY = 3


class Factor(NamedTuple):
    """Which input is a matmul's left or right factor, and which of its axes are K and its own M or N."""

    position: int
    outer: int
    inner: int


def factors(op: RuleContext) -> tuple[Factor, Factor]:
    """L0A always holds M × K, and L0B K × N. Before memories are assigned, position and attributes decide."""
    memories = [operand.memory for operand in op.inputs]
    if "L0A" in memories and "L0B" in memories:
        return Factor(memories.index("L0A"), -2, -1), Factor(memories.index("L0B"), -1, -2)
    left = (-1, -2) if op.flag("trans_a", op.opcode.startswith("At")) else (-2, -1)
    right = (-2, -1) if op.flag("trans_b", op.opcode.endswith("Bt")) else (-1, -2)
    return Factor(0, *left), Factor(1, *right)


@rule(*PRODUCTS)
def matmul(op: RuleContext) -> Shape:
    """out = [M of the left factor, N of the right]"""
    left, right = factors(op)
    a, b = op.valid(left.position, least_rank=2), op.valid(right.position, least_rank=2)
    return (*a[:-2], a[left.outer], b[right.outer])


@rule(*ACCUMULATING)
def matmul_accumulate(op: RuleContext) -> Shape:
    """out = the accumulator: the input in L0C"""
    memories = [operand.memory for operand in op.inputs]
    return op.valid(memories.index("L0C") if "L0C" in memories else 2)


def _tile_attribute(op: RuleContext, name: str) -> Shape:
    if (tile := op.sizes(name)) is None:
        raise RuleError("the attribute {name} is missing", name=name)
    return tile


@rule("L1_COPY_IN_CONV")
def convolution_to_l1(op: RuleContext) -> Shape:
    """out = l1_tile_shape"""
    # The compiler sets it to the result's static shape. The declared one is no stand-in: it can be that of a matrix.
    if op.attributes.get("l1_tile_shape") is LOST:
        return op.output().full(unpadded=True)
    return _tile_attribute(op, "l1_tile_shape")


@rule("IMG2COL", "LOAD2D")
def convolution_to_l0(op: RuleContext) -> Shape:
    """out = l0_tile_shape"""
    return _tile_attribute(op, "l0_tile_shape")


@rule("L0C_COPY_OUT_CONV", version="0.2.0")
def convolution_result(op: RuleContext) -> Shape:
    """out = res_tile_shape"""
    return _tile_attribute(op, "res_tile_shape")


@rule("L1_COPY_IN_A_SCALE", "L1_COPY_IN_B_SCALE", version="0.2.0")
def scales_to_l1(op: RuleContext) -> Shape:
    """out = in, with the first two axes swapped when copy_in_mode is 3 (DN to NZ)"""
    shape = op.valid(0, rank=3)
    return swapped(shape, 0, 1) if op.integer("copy_in_mode", 0) == _TRANSPOSING_COPY else shape
