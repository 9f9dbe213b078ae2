"""Reductions, and the losses that end in one."""

from functools import reduce

from tilescope.inference.context import NotInferableError, Output
from tilescope.rules.families import ONE, reduced
from tilescope.rules.onnx.elements import INTEGERS, stored, whole_number
from tilescope.rules.onnx.node import Node, Result, operator
from tilescope.symbolic import Kind, Shape, apply

_FOLLOWED = {"ReduceProd": Kind.MUL, "ReduceSum": Kind.ADD, "ReduceMin": Kind.MIN, "ReduceMax": Kind.MAX}


@operator(*_FOLLOWED, "ReduceMean ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceSumSquare")
def reduction(node: Node) -> Output:
    """out = x without axes, or with 1 for each if keepdims; no axes means all, unless noop_with_empty_axes"""
    x, source, keep = node.input(), node.shape(), node.op.flag("keepdims", True)
    try:
        axes = node.integers(1, "axes")
    except NotInferableError:
        if not keep:
            raise
        return Output(node.or_unknown([size if size is ONE else None for size in source]))
    if not axes and node.op.flag("noop_with_empty_axes"):
        return Output(source)
    shape = reduced(source, axes or range(len(source)), keep=keep)
    terms = [term for term in map(whole_number, x.values or ()) if term]
    is_followed = node.name in _FOLLOWED and x.dtype in INTEGERS and all(size is ONE for size in shape)
    if not (is_followed and terms and len(terms) == len(x.values or ())):
        return Output(shape)
    total = reduce(lambda a, b: apply(_FOLLOWED[node.name], a, b) if (a.constant or 0) < 2**63 else a, terms)
    return Output(shape, values=(stored(node.simplify, total, x.dtype),))


@operator("ArgMax ArgMin")
def position_of_extreme(node: Node) -> Output:
    """out = x without axis, or with 1 there if keepdims"""
    axis, keep = node.op.integer("axis", 0), node.op.flag("keepdims", True)
    return Output(reduced(node.shape(), [axis], keep=keep, subject="axis"), "INT64")


@operator("GlobalAveragePool GlobalMaxPool GlobalLpPool")
def global_pool(node: Node) -> Shape:
    """out = [N, C, 1, …, 1]"""
    source = node.shape(least_rank=2)
    return source[:2] + (ONE,) * (len(source) - 2)


@operator("Det")
def determinant(node: Node) -> Shape:
    """out = x[:-2]"""
    return node.shape(least_rank=2)[:-2]


@operator("NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss")
def loss(node: Node) -> list[Result]:
    """loss = target if reduction is none, else []; log_prob = scores"""
    is_reduced = node.op.attribute("reduction", "mean") != "none"
    return [Output(() if is_reduced else node.input(1).valid), Output(node.input().valid)]
