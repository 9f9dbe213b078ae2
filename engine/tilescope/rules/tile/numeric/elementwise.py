"""Arithmetic on each element. It covers the output's valid part, and reads the operands at the same places."""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from tilescope.inference.opcodes import computes
from tilescope.rules.tile.numeric.interface import Array, Block, Step, joined

_Unary: TypeAlias = Callable[[Array], Array]
_Binary: TypeAlias = Callable[[Array, Array], Array]


def _from_math(function: Callable[[float], float]) -> _Unary:
    """For a function that NumPy lacks."""
    return np.vectorize(function, otypes=[np.float64])


def _keeping_integers(function: _Unary) -> _Unary:
    """Before version 2.1, NumPy rounds an integer to a float."""
    return lambda x: function(x) if x.dtype.kind == "f" else x


def _divide(a: Array, b: Array) -> Array:
    """Integers are divided as in C, towards zero."""
    return a / b if a.dtype.kind == "f" else (a - np.fmod(a, b)) // b


def _power(base: Array, exponent: Array) -> Array:
    if base.dtype.kind == "f":
        return np.asarray(np.power(base, exponent))
    # With a negative exponent, only the powers of 1 and -1 are whole numbers. The others are cut to 0.
    return np.where((exponent < 0) & (np.abs(base) != 1), 0, np.power(base, np.abs(exponent)))


_UNARY: dict[str, _Unary] = {
    "ABS": np.abs, "NEG": np.negative, "SIGN": np.sign, "RECIPROCAL": lambda x: 1 / x,
    "RELU": lambda x: np.maximum(x, 0), "SQRT": np.sqrt, "RSQRT": lambda x: 1 / np.sqrt(x),
    "EXP": np.exp, "EXP2": np.exp2, "EXPM1": np.expm1, "LN": np.log, "Log1p": np.log1p,
    "CEIL": _keeping_integers(np.ceil), "FLOOR": _keeping_integers(np.floor), "TRUNC": _keeping_integers(np.trunc),
    "SIN": np.sin, "COS": np.cos, "TAN": np.tan, "ASIN": np.arcsin, "ACOS": np.arccos, "ATAN": np.arctan,
    "SINH": np.sinh, "COSH": np.cosh, "TANH": np.tanh, "ASINH": np.arcsinh, "ACOSH": np.arccosh, "ATANH": np.arctanh,
    "ERF": _from_math(math.erf), "ERFC": _from_math(math.erfc),
    "BITWISENOT": np.invert, "LOGICALNOT": np.logical_not,
    "ISFINITE": np.isfinite, "ISNAN": np.isnan, "SIGNBIT": np.signbit,
}  # fmt: skip

# Each function, the opcodes that apply it to two tensors, and those that apply it to a tensor and a constant.
_TABLE: tuple[tuple[_Binary, str, str], ...] = (
    (np.add, "ADD S_ADD ADD_BRC", "ADDS S_ADDS"),
    (np.subtract, "SUB S_SUB SUB_BRC", "SUBS S_SUBS"),
    (np.multiply, "MUL S_MUL MUL_BRC", "MULS S_MULS"),
    (_divide, "DIV S_DIV DIV_BRC", "DIVS S_DIVS"),
    (np.floor_divide, "FLOORDIV", "FLOORDIVS"),
    (np.maximum, "MAXIMUM S_MAX MAX_BRC", "MAXS S_MAXS"),
    (np.minimum, "MINIMUM S_MIN", "MINS S_MINS"),
    (np.fmod, "MOD", "MODS"),
    (np.remainder, "REM", "REMS REMRS"),
    (_power, "POW", "POWS"),
    (np.gcd, "GCD GCD_BRC", "GCDS"),
    (np.hypot, "HYPOT", ""),
    (np.arctan2, "ATAN2", ""),
    (np.copysign, "COPYSIGN", ""),
    (lambda a, b: np.exp(a - b), "EXPANDEXPDIF", ""),
    (np.logical_and, "LOGICALAND", ""),
    (np.bitwise_and, "BITWISEAND", "BITWISEANDS"),
    (np.bitwise_or, "BITWISEOR", "BITWISEORS"),
    (np.bitwise_xor, "BITWISEXOR", "BITWISEXORS"),
    (np.left_shift, "BITWISELEFTSHIFT", "BITWISELEFTSHIFTS SBITWISELEFTSHIFT"),
    (np.right_shift, "BITWISERIGHTSHIFT", "BITWISERIGHTSHIFTS SBITWISERIGHTSHIFT"),
    (lambda x, slope: np.where(x >= 0, x, x * slope), "", "LReLU"),
)
_OF_TENSORS = {opcode: function for function, opcodes, _ in _TABLE for opcode in opcodes.split()}
_WITH_CONSTANT = {opcode: function for function, _, opcodes in _TABLE for opcode in opcodes.split()}
_CONSTANT_FIRST = ("REMRS", "SBITWISELEFTSHIFT", "SBITWISERIGHTSHIFT")


def operand(step: Step, position: int, sizes: tuple[int, ...]) -> Block:
    """An input for a result of these sizes. The one that brcb_idx names is a column that fills one block."""
    if step.attributes.get("brcb_idx") == position + 1:
        return step.read_broadcast(position, (*sizes[:-1], min(sizes[-1], 1)))
    return step.read_broadcast(position, sizes)


def spread(data: Array, poison: Array | None, sizes: tuple[int, ...]) -> Block:
    """A result of these sizes, also where every operand was broadcast."""
    return Block(data if data.shape == sizes else np.broadcast_to(data, sizes), poison)


@computes(*_UNARY)
def unary(step: Step) -> Block:
    source = step.read(0, step.outputs[0].valid)
    return Block(_UNARY[step.opcode](source.data), source.poison)


@computes(*_OF_TENSORS)
def binary(step: Step) -> Block:
    sizes = step.outputs[0].valid
    a, b = operand(step, 0, sizes), operand(step, 1, sizes)
    return spread(_OF_TENSORS[step.opcode](a.data, b.data), joined(a.poison, b.poison), sizes)


@computes(*_WITH_CONSTANT)
def with_constant(step: Step) -> Block:
    source = step.read(0, step.outputs[0].valid)
    function, constant = _WITH_CONSTANT[step.opcode], step.constant(step.number("scalar"), step.input().dtype)
    is_reversed = step.opcode in _CONSTANT_FIRST or step.flag("reverse_operand")
    return Block(function(constant, source.data) if is_reversed else function(source.data, constant), source.poison)


@computes("ROUND")
def round_to_decimals(step: Step) -> Block:
    source = step.read(0, step.outputs[0].valid)
    return Block(np.round(source.data, step.integer("decimals", 0)), source.poison)


@computes("AXPY")
def add_multiple(step: Step) -> Block:
    sizes = step.outputs[0].valid
    y, x = operand(step, 0, sizes), operand(step, 1, sizes)
    alpha = step.constant(step.number("scalar"), step.input(1).dtype)
    return spread(y.data + alpha * x.data, joined(y.poison, x.poison), sizes)


@computes("PRELU")
def prelu(step: Step) -> Block:
    """There is one slope for each position on axis 1, or a single one for a vector."""
    sizes = step.outputs[0].valid
    source = step.read(0, sizes)
    along = (sizes[1], *[1] * (len(sizes) - 2)) if len(sizes) > 1 else (1,)
    slopes = step.read(1, along[:1]).moved(lambda row: row.reshape(along))
    is_kept = source.data >= 0
    used = None if slopes.poison is None else np.where(is_kept, 0, slopes.poison).astype(slopes.poison.dtype)
    return Block(np.where(is_kept, source.data, source.data * slopes.data), joined(source.poison, used))
