"""The elements of small tensors, followed through a model so that computed shapes stay symbolic.

An element is an expression, a float, or NOT_KNOWN. In a float tensor an expression is a whole number or a quotient
of two, as when a model computes `floor(float(height) / 16)`.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tilescope.graph.model import Elements
from tilescope.graph.onnx_terms import MAX_ELEMENTS
from tilescope.inference.context import Operand
from tilescope.symbolic import Expr, ExprLike, Kind, Shape, Simplifier, apply, call, integer

Element: TypeAlias = Expr | float
Array: TypeAlias = NDArray[np.object_]

NOT_KNOWN = math.nan
FLOATS = ("FP32", "DOUBLE")
"""The float types whose arithmetic is followed. The shorter ones round sizes."""
INTEGERS = {"INT32": 2**31, "INT64": 2**63}
"""The types that can hold a size, and their limits."""

_QUOTIENT = "quotient"
_MAX_EXACT_DENOMINATOR = 1024
_MAX_TERM_SIZE = 200


def element_count(shape: Sequence[Expr] | None) -> int | None:
    counts = [size.constant for size in shape or () if size.constant is not None]
    return math.prod(counts) if shape is not None and len(counts) == len(shape) else None


def is_small(shape: Shape) -> bool:
    """Whether its elements are few enough to follow. An empty axis does not excuse the others."""
    count = 1
    for size in shape:
        if size.constant is None or size.constant < 0:
            return False
        count *= size.constant or 1
    return count <= MAX_ELEMENTS


def numbers(shape: Sequence[Expr]) -> list[int]:
    return [size.constant or 0 for size in shape]


def rearranged(shape: Shape, operands: Sequence[Operand], move: Callable[..., Any]) -> Elements | None:
    """The elements that a NumPy function gives a result of this shape, where it is small and some are known."""
    if all(operand.values is None for operand in operands) or not is_small(shape):
        return None
    if not all(operand.valid is not None and is_small(operand.valid) for operand in operands):
        return None
    return tuple(np.asarray(move(*map(_as_array, operands)), dtype=object).flat)


def _as_array(operand: Operand) -> Array:
    dims = numbers(operand.valid or ())
    values = (NOT_KNOWN,) * math.prod(dims) if operand.values is None else operand.values
    return np.fromiter(values, dtype=object, count=len(values)).reshape(dims)


def mapped(shape: Shape, operands: Sequence[Operand], function: Callable[..., Element]) -> Elements | None:
    """A function of each element of the broadcast operands."""

    def each(*arrays: Array) -> list[Element]:
        return [function(*items) for items in zip(*(array.flat for array in np.broadcast_arrays(*arrays)), strict=True)]

    return rearranged(shape, operands, each)


def stored(simplify: Simplifier, value: Element, dtype: str) -> Element:
    """A computed element as a tensor of this type holds it."""
    if isinstance(value, float):
        return (float(np.float32(value)) if dtype == "FP32" else value) if abs(value) < 1e38 else NOT_KNOWN
    if value.size > _MAX_TERM_SIZE:
        return NOT_KNOWN
    value = simplify(value)
    limit = INTEGERS.get(dtype, 2**63)
    return value if -limit <= (value.constant or 0) < limit else NOT_KNOWN


def whole_number(value: Element) -> Expr | None:
    if isinstance(value, float):
        return integer(int(value)) if value.is_integer() and abs(value) < 2**63 else None
    return None if value.kind is Kind.CALL and value.name == _QUOTIENT else value


def exact_ratio(value: Element) -> tuple[Expr, int] | None:
    """The value over a small power of two, if it is that. At the sizes of tensors, floats hold it exactly."""
    if isinstance(value, float):
        if not abs(value) < 2**24:
            return None
        whole, under = value.as_integer_ratio()
        above = integer(whole)
    elif whole_number(value):
        return value, 1
    else:
        above, under = value.args[0], value.args[1].constant or 0
    return (above, under) if 0 < under <= _MAX_EXACT_DENOMINATOR and under.bit_count() == 1 else None


def float_arithmetic(kind: Kind, a: Element, b: Element) -> Element:
    if isinstance(a, float) and isinstance(b, float):
        functions = {Kind.ADD: operator.add, Kind.SUB: operator.sub, Kind.MUL: operator.mul, Kind.DIV: operator.truediv}
        return NOT_KNOWN if kind is Kind.DIV and not b else float(functions[kind](a, b))
    if not (left := exact_ratio(a)) or not (right := exact_ratio(b)):
        return NOT_KNOWN
    (p, q), (r, s) = left, right
    if kind is Kind.DIV:
        return _quotient(p * s, r * q)
    return _quotient(p * r if kind is Kind.MUL else apply(kind, p * s, r * q), q * s)


def _quotient(above: Expr, under: ExprLike) -> Expr:
    return above if under in (1, integer(1)) else call(_QUOTIENT, above, under)


def rounded(simplify: Simplifier, value: Element, direction: Callable[[float], int]) -> Element:
    """`direction` is math.floor, math.ceil or math.trunc. The result is an expression, or NOT_KNOWN."""
    if isinstance(value, float):
        return integer(direction(value)) if abs(value) < 2**63 else NOT_KNOWN
    if whole_number(value):
        return value
    above, under = value.args
    if simplify.bounds(under).low < 1 or (direction is not math.trunc and simplify.bounds(above).low < 0):
        return NOT_KNOWN
    return (above + under - 1) // under if direction is math.ceil else above // under


def as_float(value: Element) -> Element:
    return float(value.constant) if isinstance(value, Expr) and value.constant is not None else value
