"""Normalisations, some with a residual sum or an embedding fused in."""

from tilescope.graph.onnx_terms import MICROSOFT
from tilescope.inference.context import Output
from tilescope.rules.geometry.sizes import ONE, agree, at_most
from tilescope.rules.onnx.microsoft.fused import check_width
from tilescope.rules.onnx.node import Node, Result, operator


@operator("SkipLayerNormalization SkipSimplifiedLayerNormalization", domain=MICROSOFT)
def with_skip(node: Node) -> list[Result]:
    """y = sum = x; mean = inv_std_var = x with 1 at the end"""
    source = node.shape(least_rank=2)
    check_width(node, 2, "that of gamma")
    if skip := node.input(1).valid:
        for axis in (-1, -2)[: len(skip)]:
            agree(node.simplify, f"skip.shape[{axis}]", skip[axis], f"input.shape[{axis}]", source[axis])
    node.stretch(1, source)
    statistic = Output((*source[:-1], ONE), "FP32")
    return [source, statistic, statistic, source]


# onnxruntime has this one in the standard domain, although the standard does not.
@operator("SimplifiedLayerNormalization")
def simplified(node: Node) -> list[Result]:
    """y = x, of the scale's type; inv_std_var = x with 1 from axis on"""
    source = node.shape()
    axis = node.axis(len(source), -1)
    node.stretch(1, source)
    statistic = Output(source[:axis] + (ONE,) * (len(source) - axis), node.dtype_in("stash_type", "FP32"))
    return [Output(source, node.input(1).dtype), statistic]


@operator("GroupNorm SkipGroupNorm", domain=MICROSOFT)
def by_group(node: Node) -> list[Result]:
    """y = sum = x"""
    return [Output(node.input().valid)] * 2


@operator("EmbedLayerNormalization QEmbedLayerNormalization", domain=MICROSOFT)
def embedded(node: Node) -> list[Result]:
    """y = embedding_sum = [batch, sequence, hidden]; mask_index = [batch]"""
    batch, sequence = node.shape(rank=2)
    is_quantized = node.name.startswith("Q")
    if is_quantized or not node.has(8):
        at_most(node.simplify, "the sequence length", sequence, node.shape(3, rank=2)[0])
    hidden = Output((batch, sequence, node.shape(2, rank=2)[1]), "FP32" if is_quantized else node.input(2).dtype)
    return [hidden, Output((batch,), "INT32"), hidden]
