"""The matrix unit: products, and the moves that feed it a convolution or its scales."""

from typing import NamedTuple

from tilescope.graph.model import LOST, StaticShape
from tilescope.inference.context import RuleContext, RuleError
from tilescope.inference.dependence import Axis, Dependence, Flow, Layout, Read
from tilescope.inference.opcodes import Core, declare
from tilescope.inference.registry import rule
from tilescope.rules.tile.attributes import COPY, FIXPIPE, STORE
from tilescope.rules.tile.common import swapped
from tilescope.rules.tile.dependences import (
    ANY,
    ELEMENTWISE,
    MIXED,
    broadcast,
    follows,
)
from tilescope.symbolic import Shape

PRODUCTS = ("A_MUL_B", "A_MUL_Bt", "At_MUL_B", "At_MUL_Bt")
ACCUMULATING = ("A_MULACC_B", "A_MULACC_Bt")
_TRANSPOSING_COPY = 3


def _product_reads(layout: Layout) -> list[Read] | None:
    """Inputs after the two factors, such as a bias or the sum so far, are broadcast to the result."""
    operation, rank = layout.operation, len(layout.output)
    if len(layout.inputs) < 2 or min(rank, *map(len, layout.inputs[:2])) < 2:
        return None

    def factor(shape: StaticShape, axes: tuple[Axis, Axis], name: str, by_opcode: bool) -> Read:
        is_transposed = not layout.is_in_l0 and operation.attributes.get(name, by_opcode)
        batch = broadcast(shape[:-2], layout.output[:-2]).axes or ()
        return Read((*batch, *(axes[::-1] if is_transposed else axes)))

    return [
        factor(layout.inputs[0], (follows(rank - 2), MIXED), "trans_a", operation.opcode.startswith("At")),
        factor(layout.inputs[1], (MIXED, follows(rank - 1)), "trans_b", operation.opcode.endswith("Bt")),
        # The scales of a block of K have a rank of their own, and are not followed axis by axis.
        *(broadcast(x, layout.output) if len(x) <= rank else Read((ANY,) * len(x)) for x in layout.inputs[2:]),
    ]


_CONVOLUTION_MOVE = f"""
    {STORE} is_conv3d:flag is_fmap:flag src_d_stride src_conv_gm_valid_shape l0c_valid_mn cut_w real_cut_w
    l1_tile_shape:sizes res_tile_shape:sizes
"""
_CONVOLUTION_LOAD = """
    is_conv3d:flag l0_tile_shape:sizes dilation_h dilation_w filter_h filter_w stride_h stride_w pad_value pad_top
    pad_bottom pad_left pad_right padding_top padding_bottom padding_left padding_right post_k post_m post_n
    repeat_time repeat_stride w_stride
"""

declare(
    " ".join((*PRODUCTS, *ACCUMULATING)), "a b others* -> out", Dependence(Flow.MATMUL, _product_reads), Core.CUBE,
    f"{FIXPIPE} trans_a:flag trans_b:flag has_bias:flag gm_acc:flag is_mx:flag act_m act_k act_n matmul_nz_attr"
    " trans_mode",
)  # fmt: skip
declare("REDUCE_ACC", "part parts* -> sum", ELEMENTWISE, Core.NEITHER, "atomic_add:flag")
declare("L1_COPY_IN_CONV L0C_COPY_OUT_CONV", "x scales? -> out", None, Core.CUBE, _CONVOLUTION_MOVE)
declare("IMG2COL LOAD2D", "x -> out", None, Core.CUBE, _CONVOLUTION_LOAD)
declare("L1_COPY_IN_A_SCALE L1_COPY_IN_B_SCALE", "scales -> out", None, Core.CUBE, COPY)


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


@rule("REDUCE_ACC")
def sum_of_parts(op: RuleContext) -> Shape:
    """out = in0: each input is the product over one piece of a split K"""
    return op.valid(0)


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
