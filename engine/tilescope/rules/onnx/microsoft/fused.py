"""Activations, and products with a transpose or an activation fused in."""

from tilescope.graph.onnx_terms import MICROSOFT
from tilescope.inference.context import Output
from tilescope.rules.geometry.products import matmul
from tilescope.rules.geometry.sizes import agree, exact_quotient
from tilescope.rules.onnx.node import Node, operator
from tilescope.rules.onnx.products import general_product
from tilescope.rules.onnx.windows import convolution
from tilescope.symbolic import Shape

operator("FusedGemm", domain=MICROSOFT)(general_product)
operator("FusedConv", domain=MICROSOFT)(convolution)


def check_width(node: Node, place: int, name: str) -> None:
    """An optional vector, such as a bias, must be as long as the first input's last axis."""
    if node.has(place) and (source := node.input().valid) and (vector := node.input(place).valid):
        agree(node.simplify, "the last size of the input", source[-1], name, vector[-1])


@operator("Gelu QuickGelu FastGelu BiasGelu BiasAdd", domain=MICROSOFT)
def with_bias(node: Node) -> Output:
    """out = x"""
    check_width(node, 1, "that of the bias")
    return Output(node.input().valid)


@operator("BiasSoftmax MoE QMoE", domain=MICROSOFT)
def same_shape(node: Node) -> Output:
    """out = x"""
    return Output(node.input().valid)


@operator("BiasSplitGelu", domain=MICROSOFT)
def gated(node: Node) -> Shape:
    """out = x, with half of the last size"""
    *front, last = node.shape(least_rank=1)
    check_width(node, 1, "that of the bias")
    return *front, exact_quotient(node.simplify, "the last size of the input", last, 2)


@operator("FusedMatMul FusedMatMulActivation TransposeMatMul GemmFastGelu", domain=MICROSOFT)
def fused_product(node: Node) -> Shape:
    """out = [*batch, M, N]; transBatch first moves axis 0 behind the batch axes, and trans swaps the last two"""

    def operand(place: int, name: str) -> Shape:
        if not node.op.flag(f"trans_batch_{name}"):
            return node.shape(place)
        first, *batch, last = node.shape(place, least_rank=3)
        return *batch, first, last

    a, b, flag = operand(0, "a"), operand(1, "b"), node.op.flag
    return matmul(node.simplify, a, b, transpose_a=flag("transA"), transpose_b=flag("transB"), names=("A", "B"))
