"""Operators that turn a shape into elements, or elements into a shape."""

import math

from tilescope.graph.onnx_terms import MAX_ELEMENTS
from tilescope.inference.context import Output, RuleError
from tilescope.rules.families import checked_axis
from tilescope.rules.onnx.elements import INTEGERS, element_count, is_small, rounded, stored, whole_number
from tilescope.rules.onnx.node import Node, operator
from tilescope.symbolic import Expr, ceil_div, integer, maximum, product


@operator("Shape")
def shape_of(node: Node) -> Output:
    """out = [rank], and its elements are x.shape[start:end]"""
    if (shape := node.input().valid) is None:
        return Output([node.unknown(0)], "INT64")
    sizes = shape[node.op.integer("start", 0) : node.op.integer("end", len(shape))]
    return Output([len(sizes)], "INT64", values=sizes)


@operator("Size")
def size_of(node: Node) -> Output:
    """out = [], and its element is the product of x.shape"""
    shape = node.input().valid
    return Output((), "INT64", values=None if shape is None else (stored(node.simplify, product(shape), "INT64"),))


@operator("ConstantOfShape")
def constant_of_shape(node: Node) -> Output:
    """out = the input's elements"""
    shape = node.or_unknown(node.sizes(0))
    match node.op.attribute("value", {"dtype": "FP32", "values": [0.0]}):
        case {"dtype": str(dtype), "values": [int() | float() as fill]} if is_small(shape):
            element = integer(fill) if isinstance(fill, int) else fill
            return Output(shape, dtype, values=(element,) * (element_count(shape) or 0))
        case {"dtype": str(dtype)}:
            return Output(shape, dtype)
    raise RuleError("the attribute value must be a tensor")


@operator("Range")
def arange(node: Node) -> Output:
    """out = [max(ceil((limit - start) / delta), 0)]"""
    given = [(node.input(place).values or (math.nan,))[0] for place in range(3)]
    start, limit, delta = map(whole_number, given)
    if delta and delta.constant == 0:
        raise RuleError("delta is 0, and must be positive or negative")
    if not (start and limit and delta and (step := delta.constant)):
        return Output([_float_count(node, given) or node.unknown(0)])
    count = node.simplify(ceil_div(maximum(limit - start if step > 0 else start - limit, 0), abs(step)))
    if count.constant is None or count.constant > MAX_ELEMENTS or node.input().dtype not in INTEGERS:
        return Output([count])
    return Output([count], values=node.simplify.shape(start + k * step for k in range(count.constant)))


def _float_count(node: Node, given: list[Expr | float]) -> Expr | None:
    """Runtimes round differently, so a count that is within rounding of a whole number is left open."""
    match given:
        case [float(start), float(limit), float(delta)] if delta:
            steps = (limit - start) / delta
            if math.isfinite(steps) and (steps.is_integer() or not math.isclose(steps, round(steps), rel_tol=1e-6)):
                return whole_number(rounded(node.simplify, max(steps, 0.0), math.ceil))
    return None


@operator("RandomNormal RandomUniform")
def random(node: Node) -> Output:
    """out = the attribute shape"""
    return Output(node.op.integers("shape"), node.dtype_in("dtype", "FP32"))


@operator("RandomNormalLike RandomUniformLike Bernoulli EyeLike")
def like(node: Node) -> Output:
    """out = x"""
    x = node.input()
    return Output(x.valid, node.dtype_in("dtype") if node.op.has("dtype") else x.dtype)


@operator("Multinomial")
def multinomial(node: Node) -> Output:
    """out = [x[0], sample_size]"""
    return Output([node.shape(rank=2)[0], node.op.integer("sample_size", 1)], node.dtype_in("dtype", "INT32"))


@operator("OneHot")
def one_hot(node: Node) -> Output:
    """out = indices, with depth put in at axis"""
    shape = node.shape()
    axis = checked_axis(node.op.integer("axis", -1), len(shape) + 1)
    # A depth that is not whole is cut off, as by a cast.
    depth = whole_number(rounded(node.simplify, (node.input(1).values or (math.nan,))[0], math.trunc))
    return Output((*shape[:axis], depth or node.unknown("depth"), *shape[axis:]), node.input(2).dtype)


@operator("HannWindow HammingWindow BlackmanWindow")
def window(node: Node) -> Output:
    """out = [size]"""
    return Output([node.scalar(0)], node.dtype_in("output_datatype", "FP32"))


@operator("MelWeightMatrix")
def mel_weights(node: Node) -> Output:
    """out = [dft_length / 2 + 1, num_mel_bins]"""
    return Output([node.scalar(1) // 2 + 1, node.scalar(0)], node.dtype_in("output_datatype", "FP32"))
