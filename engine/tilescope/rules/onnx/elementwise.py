"""Operators that work element by element, and what they do to the elements of a shape."""

import math
from collections.abc import Callable
from functools import partial, reduce

from tilescope.graph.model import Elements
from tilescope.inference.context import Output
from tilescope.rules.onnx.elements import (
    FLOATS,
    INTEGERS,
    NOT_KNOWN,
    Element,
    as_float,
    float_arithmetic,
    mapped,
    rounded,
    stored,
    whole_number,
)
from tilescope.rules.onnx.node import Node, Result, operator
from tilescope.symbolic import Expr, Kind, Shape, apply, integer, maximum, minimum, product

_ARITHMETIC = {"Add": Kind.ADD, "Sum": Kind.ADD, "Sub": Kind.SUB, "Mul": Kind.MUL, "Div": Kind.DIV}
_TESTS = {
    "Equal": Kind.EQ, "Less": Kind.LT, "LessOrEqual": Kind.LE, "Greater": Kind.GT, "GreaterOrEqual": Kind.GE,
    "And": Kind.AND, "Or": Kind.OR, "Xor": Kind.NE,
}  # fmt: skip
_ON_INTEGERS: dict[str, Callable[..., Expr]] = {
    **{name: partial(apply, kind) for name, kind in (_ARITHMETIC | _TESTS).items()},
    "Min": minimum,
    "Max": maximum,
    "Neg": lambda x: -x,
    "Abs": lambda x: maximum(x, -x),
    "Relu": lambda x: maximum(x, 0),
    "Not": partial(apply, Kind.NOT),
}
_MAX_POWER = 8


def _computed(node: Node, shape: Shape, dtype: str, function: Callable[..., Element]) -> Elements | None:
    return mapped(shape, node.op.inputs, lambda *items: stored(node.simplify, function(*items), dtype))


def _element(node: Node, *items: Element) -> Element:
    """The operator on one element of each input."""
    name, dtype = node.name, node.input().dtype
    if dtype in FLOATS:
        return _float_element(node, name, *items)
    terms = [term for term in map(whole_number, items) if term]
    if len(terms) < len(items) or not (dtype in INTEGERS or dtype == "BOOL"):
        return NOT_KNOWN
    if name in ("Neg", "Abs", "Relu", "Not"):
        return _ON_INTEGERS[name](terms[0])
    if name in ("Div", "Mod") and terms[-1].constant == 0:
        return NOT_KNOWN
    if name == "Mod":
        return _remainder(node, terms[0], terms[-1])
    if name == "Pow" and (power := terms[-1].constant) is not None and 0 <= power <= _MAX_POWER:
        return product([terms[0]] * power)
    return reduce(_ON_INTEGERS[name], terms) if name in _ON_INTEGERS else NOT_KNOWN


def _float_element(node: Node, name: str, *items: Element) -> Element:
    if name in _ARITHMETIC:
        return reduce(partial(float_arithmetic, _ARITHMETIC[name]), items)
    if name in ("Floor", "Ceil"):
        return as_float(rounded(node.simplify, items[0], math.floor if name == "Floor" else math.ceil))
    is_root = name == "Sqrt" or (name == "Pow" and items[-1] == 0.5)
    return math.sqrt(items[0]) if is_root and isinstance(items[0], float) and items[0] >= 0 else NOT_KNOWN


def _remainder(node: Node, a: Expr, b: Expr) -> Expr:
    """Without fmod, the result has the divisor's sign."""
    is_like_c = node.op.flag("fmod") or min(node.simplify.bounds(term).low for term in (a, b)) >= 0
    return a % b if is_like_c else (a % b + b) % b


@operator("Neg Abs Relu Not Floor Ceil Sqrt")
def followed_unary(node: Node) -> Output:
    """out = x"""
    x = node.input()
    values = x.values and tuple(stored(node.simplify, _element(node, value), x.dtype) for value in x.values)
    return Output(x.valid, values=values)


@operator(
    "Acos Acosh Asin Asinh Atan Atanh BitwiseNot Celu Clip Cos Cosh Elu Erf Exp Expm1 Gelu HardSigmoid HardSwish",
    "LeakyRelu Log Log1p Mish PRelu Reciprocal Round Selu Shrink Sigmoid Sign Sin Sinh Softplus Softsign Swish Tan",
    "Tanh ThresholdedRelu CumSum CumProd LogCumSumExp Trilu ReverseSequence",
)
def same_shape(node: Node) -> Output:
    """out = x"""
    return Output(node.input().valid)


@operator("Identity")
def identity(node: Node) -> Output:
    """out = x"""
    return Output(node.input().valid, values=node.input().values)


@operator("IsNaN IsInf RegexFullMatch")
def test_each(node: Node) -> Output:
    """out = x, of booleans"""
    return Output(node.input().valid, "BOOL")


@operator("Dropout")
def dropout(node: Node) -> list[Result]:
    """out = mask = x"""
    x = node.input()
    return [Output(x.valid), Output(x.valid, x.dtype if node.before(10) else "BOOL")]


@operator(
    *_ARITHMETIC, *_TESTS, "Min Max Mod Pow Mean BitShift BitwiseAnd BitwiseOr BitwiseXor StringConcat SwiGLU GeGLU"
)
def broadcasting(node: Node) -> Output:
    """out = the inputs, broadcast as in NumPy"""
    dtype = "BOOL" if node.name in _TESTS else node.input().dtype
    if node.before(7):  # Then the second input was fitted to the first, at an axis of its own.
        return Output(node.input().valid, dtype)
    shape = node.broadcast(*node.shapes())
    return Output(shape, dtype, values=_computed(node, shape, dtype, partial(_element, node)))


@operator("Where")
def where(node: Node) -> Output:
    """out = condition, x and y, broadcast as in NumPy"""

    def choose(condition: Element, yes: Element, no: Element) -> Element:
        if isinstance(condition, float):
            return NOT_KNOWN
        if condition.constant is not None:
            return yes if condition.constant else no
        first, second = whole_number(yes), whole_number(no)
        return apply(Kind.SELECT, condition, first, second) if first and second else NOT_KNOWN

    shape, dtype = node.broadcast(node.shape(0), node.shape(1), node.shape(2)), node.input(1).dtype
    return Output(shape, dtype or node.input(2).dtype, values=_computed(node, shape, dtype, choose))


def _cast(node: Node, dtype: str) -> Output:
    def convert(value: Element) -> Element:
        if dtype in FLOATS:
            return as_float(value)
        if dtype in INTEGERS:
            return rounded(node.simplify, value, math.trunc)
        whole = whole_number(value)
        return apply(Kind.NE, whole, integer(0)) if whole and dtype == "BOOL" else NOT_KNOWN

    x = node.input()
    if x.values is None or dtype == x.dtype:
        return Output(x.valid, dtype, values=x.values)
    return Output(x.valid, dtype, values=tuple(stored(node.simplify, convert(value), dtype) for value in x.values))


@operator("Cast")
def cast(node: Node) -> Output:
    """out = x, of the type `to`"""
    return _cast(node, node.dtype_in("to"))


@operator("CastLike")
def cast_like(node: Node) -> Output:
    """out = x, of the second input's type"""
    return _cast(node, node.input(1).dtype)


@operator("BitCast")
def bit_cast(node: Node) -> Output:
    """out = x, of the type `to`"""
    return Output(node.input().valid, node.dtype_in("to"))


@operator("QuantizeLinear")
def quantize(node: Node) -> Output:
    """out = x, of the zero point's type"""
    return Output(node.input().valid, node.input(2).dtype if node.has(2) else node.dtype_in("output_dtype", "UINT8"))


@operator("DequantizeLinear")
def dequantize(node: Node) -> Output:
    """out = x, of the scale's type"""
    is_stated = node.op.integer("output_dtype", 0)
    return Output(node.input().valid, node.dtype_in("output_dtype") if is_stated else node.input(1).dtype)


@operator("DynamicQuantizeLinear")
def quantize_dynamically(node: Node) -> list[Result]:
    """y = x; y_scale = y_zero_point = []"""
    return [Output(node.input().valid, "UINT8"), Output((), "FP32"), Output((), "UINT8")]
