"""Operators on quantised weights and activations."""

from collections.abc import Callable

from tilescope.graph.onnx_terms import MICROSOFT
from tilescope.inference.context import Output
from tilescope.rules.families import checked_axis
from tilescope.rules.geometry import arrangement
from tilescope.rules.geometry.products import matmul
from tilescope.rules.geometry.sizes import ONE, agree
from tilescope.rules.onnx.elementwise import dequantize, quantize
from tilescope.rules.onnx.node import Node, Result, operator
from tilescope.rules.onnx.windows import convolved, slid
from tilescope.symbolic import Shape, integer

_NAMES = ("A", "B")

operator("QuantizeLinear", domain=MICROSOFT)(quantize)
operator("DequantizeLinear", domain=MICROSOFT)(dequantize)


@operator("MatMulNBits MatMulBnb4", domain=MICROSOFT)
def packed_product(node: Node) -> Shape:
    """out = [*, N] from [*, K], where K and N are attributes"""
    weights = integer(node.positive("K")), integer(node.positive("N"))
    is_transposed = not node.op.flag("transB", True)
    return matmul(node.simplify, node.shape(), weights, transpose_b=is_transposed, names=_NAMES)


@operator("DynamicQuantizeMatMul MatMulIntegerToFloat MatMulInteger16", domain=MICROSOFT)
def integer_product(node: Node) -> Output:
    """out = [*batch, M, N] from [*, M, K] and [*, K, N], as in NumPy"""
    shape = matmul(node.simplify, node.shape(0), node.shape(1), names=_NAMES)
    if node.name != "MatMulInteger16":
        return Output(shape, node.input(2).dtype)
    return Output(shape, "UINT32" if node.input(0).dtype == node.input(1).dtype == "UINT16" else "INT32")


@operator("QGemm", domain=MICROSOFT)
def general_product(node: Node) -> Output:
    """out = [M, N] from [M, K] and [K, N], each transposed first if transA or transB"""
    a, b, flag = node.shape(0, rank=2), node.shape(3, rank=2), node.op.flag
    shape = matmul(node.simplify, a, b, transpose_a=flag("transA"), transpose_b=flag("transB"), names=_NAMES)
    node.stretch(6, shape)
    return Output(shape, node.input(8).dtype if node.has(8) else "FP32")


@operator("DynamicQuantizeLSTM", domain=MICROSOFT)
def recurrent(node: Node) -> list[Result]:
    """y = [steps, directions, batch, hidden]; each state = [directions, batch, hidden]"""
    steps, batch, width = node.shape(rank=3)
    agree(node.simplify, "the input size", width, "that of the weights", node.shape(1, rank=3)[1])
    directions, hidden, _ = node.shape(2, rank=3)
    return [(steps, directions, batch, hidden), *[(directions, batch, hidden)] * 2]


@operator("GatherBlockQuantized", domain=MICROSOFT)
def gather(node: Node) -> Output:
    """out = x[:axis] + indices + x[axis + 1:], where a byte on the last axis of x holds 8 / bits elements"""
    *front, last = node.shape(least_rank=1)
    per_byte = 8 // node.positive("bits", 4) if node.input().dtype == "UINT8" else 1
    axis = checked_axis(node.op.integer("gather_axis", 0), len(front) + 1, "gather_axis")
    return Output(
        arrangement.gather(node.simplify, (*front, last * per_byte), node.shape(1), axis), node.input(2).dtype
    )


@operator("QLinearSigmoid QLinearLeakyRelu QLinearSoftmax", domain=MICROSOFT)
def same_shape(node: Node) -> Output:
    """out = x"""
    return Output(node.input().valid)


@operator("QLinearAdd QLinearMul", domain=MICROSOFT)
def broadcasting(node: Node) -> Shape:
    """out = the inputs, broadcast as in NumPy"""
    return node.broadcast(node.shape(0), node.shape(3))


@operator("QLinearWhere", domain=MICROSOFT)
def where(node: Node) -> Output:
    """out = condition, x and y, broadcast as in NumPy"""
    return Output(node.broadcast(node.shape(0), node.shape(1), node.shape(4)), node.input(1).dtype)


@operator("QLinearConcat", domain=MICROSOFT)
def concat(node: Node) -> Output:
    """out[axis] = the sum of the inputs' sizes there; the other axes agree"""
    shapes = [node.shape(place) for place in range(2, max(len(node.op.inputs), 3), 3)]
    return Output(arrangement.concat(node.simplify, shapes, node.op.integer("axis")), node.input(1).dtype)


def _in_layout(node: Node, channels_first: Callable[[Shape], Output]) -> Output:
    """Apply a formula for [N, C, *image] to an input that may have its channels last."""
    source = node.shape(least_rank=3)
    if not node.op.flag("channels_last", node.name.startswith("Nhwc")):
        return channels_first(source)
    output = channels_first((source[0], source[-1], *source[1:-1]))
    batch, channels, *image = output.shape or ()
    return Output((batch, *image, channels), output.dtype)


@operator("QLinearConv", domain=MICROSOFT)
def convolution(node: Node) -> Output:
    """as Conv, with the channels first or last"""
    return _in_layout(node, lambda source: convolved(node, source))


@operator("QLinearAveragePool NhwcMaxPool", domain=MICROSOFT)
def pool(node: Node) -> Output:
    """as AveragePool, with the channels first or last"""
    return _in_layout(node, lambda source: Output((*source[:2], *slid(node, source[2:]))))


@operator("QLinearGlobalAveragePool", domain=MICROSOFT)
def global_pool(node: Node) -> Output:
    """out = [N, C, 1, …, 1], with the channels first or last"""
    return _in_layout(node, lambda source: Output(source[:2] + (ONE,) * (len(source) - 2)))
