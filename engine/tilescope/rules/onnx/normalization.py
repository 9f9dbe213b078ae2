"""Normalisations. They keep the input's shape, and some also return their statistics."""

from tilescope.inference.context import Output
from tilescope.rules.geometry.sizes import ONE
from tilescope.rules.onnx.node import Node, Result, operator


@operator(
    "Softmax LogSoftmax Hardmax LRN LpNormalization InstanceNormalization GroupNormalization",
    "MeanVarianceNormalization",
)
def normalised(node: Node) -> Output:
    """out = x"""
    return Output(node.input().valid)


@operator("RMSNormalization")
def root_mean_square(node: Node) -> Output:
    """out = x, of the scale's type"""
    return Output(node.input().valid, node.input(1).dtype)


@operator("LayerNormalization")
def layer(node: Node) -> list[Result]:
    """y = x; mean = inv_std_dev = x with 1 from axis on"""
    source = node.shape()
    axis = node.axis(len(source), -1)
    node.stretch(1, source)
    statistic = Output(source[:axis] + (ONE,) * (len(source) - axis), node.dtype_in("stash_type", "FP32"))
    return [source, statistic, statistic]


@operator("BatchNormalization")
def batch(node: Node) -> list[Result]:
    """y = x; each statistic = input_mean"""
    mean = node.input(3)
    return [Output(node.input().valid), *[Output(mean.valid, mean.dtype)] * 4]
