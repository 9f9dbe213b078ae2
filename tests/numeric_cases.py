"""One or more small operations for each opcode that computes, with what it should give, and a way to run them."""

import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import tilescope.rules  # noqa: F401
from tilescope.graph.model import Version
from tilescope.inference.opcodes import find_computation
from tilescope.rules.tile.numeric.interface import TAG, Block, Input, Step, Target, Update, compute
from tilescope.rules.tile.numeric.rounding import storage_type

PADDING = 100
"""Plus the input's position: the tag for its padding."""


def given(data, dtype="FP32", *, shape=None, poison=None, memory=""):
    """An input whose valid part is `data`."""
    data = np.asarray(data).astype(storage_type(dtype))
    mask = None if poison is None else np.asarray(poison, TAG)
    return Input(data, mask, data.shape, shape or data.shape, dtype, memory)


def wanted(valid, dtype="FP32", shape=None):
    return Target(tuple(valid), tuple(shape or valid), dtype)


def step_of(opcode, inputs, outputs, *, exact=False, version=Version.RELEASE, **attributes):
    return Step(opcode, attributes, inputs, outputs, lambda position: PADDING + position, version, exact)


def run_step(step):
    """A block for each result. An update is applied to a copy of its tensor, or to zeros."""
    results = compute(find_computation(step.opcode), step)
    return [_applied(step, result) if isinstance(result, Update) else result for result in results]


def _applied(step, update):
    start = Block(np.zeros(step.outputs[0].shape)) if update.into is None else step.inputs[update.into]
    data = start.data.copy()
    poison = np.zeros(data.shape, TAG) if start.poison is None else start.poison.copy()
    tags = 0 if update.poison is None else update.poison
    if update.adds:
        np.add.at(data, update.index, update.data)
        np.maximum.at(poison, update.index, tags)
    else:
        data[update.index], poison[update.index] = update.data, tags
    return Block(data, poison if poison.any() else None)


def run(opcode, inputs, output, **attributes):
    """The first result."""
    return run_step(step_of(opcode, inputs, [output], **attributes))[0]


class Operand(NamedTuple):
    shape: tuple
    dtype: str = "FP32"
    low: float = -4
    high: float = 4

    def draw(self, rng):
        return rng.uniform(self.low, self.high, self.shape).astype(storage_type(self.dtype))


class Case(NamedTuple):
    opcode: str
    operands: list
    expected: Callable
    """From the inputs, as float64 or int64, to a result or a tuple of results."""
    attributes: dict = {}  # noqa: RUF012
    dtypes: str = ""
    """Of the outputs. By default, the first input's."""

    def draw(self, rng):
        return [operand.draw(rng) for operand in self.operands]

    def results(self, arrays):
        found = self.expected(*(x.astype(np.int64 if x.dtype.kind in "iub" else np.float64) for x in arrays))
        return [np.asarray(result) for result in (found if isinstance(found, tuple) else (found,))]

    def step(self, arrays):
        results = self.results(arrays)
        dtypes = self.dtypes.split() or [self.operands[0].dtype] * len(results)
        inputs = [given(array, operand.dtype) for array, operand in zip(arrays, self.operands, strict=True)]
        outputs = [wanted(result.shape, dtype) for result, dtype in zip(results, dtypes, strict=True)]
        return step_of(self.opcode, inputs, outputs, **self.attributes)


def each(opcodes, *parts):
    return [Case(opcode, *parts) for opcode in opcodes.split()]


def floats(*shape):
    return Operand(shape)


def indices(*shape, below):
    return Operand(shape, "INT32", 0, below)


def scalar(function):
    """A function of Python's numbers, for each element."""
    return np.vectorize(function)


X, COLUMN, ROW = floats(3, 8), floats(3, 1), floats(1, 8)
POSITIVE, UNIT = Operand((3, 8), low=1.1), Operand((3, 8), low=-0.9, high=0.9)
WHOLE, COUNTS = Operand((3, 8), "INT16", -99, 99), Operand((3, 8), "INT16", 1, 7)
MASK = Operand((3, 8), "UINT8", 0, 2)
CHOICE = {"where_bit_mode": 0}

_UNARY = {
    "ABS": (abs, X), "NEG": (lambda x: -x, X), "SIGN": (lambda x: x / abs(x), X), "RECIPROCAL": (lambda x: 1 / x, X),
    "RELU": (lambda x: max(x, 0.0), X), "SQRT": (math.sqrt, POSITIVE), "RSQRT": (lambda x: x**-0.5, POSITIVE),
    "EXP": (math.exp, X), "EXP2": (math.exp2, X), "EXPM1": (math.expm1, X), "LN": (math.log, POSITIVE),
    "Log1p": (math.log1p, UNIT), "CEIL": (math.ceil, X), "FLOOR": (math.floor, X), "TRUNC": (math.trunc, X),
    "ROUND": (round, X), "ASIN": (math.asin, UNIT), "ACOS": (math.acos, UNIT), "ATANH": (math.atanh, UNIT),
    "ACOSH": (math.acosh, POSITIVE), "BITWISENOT": (lambda x: -x - 1, WHOLE),
    "SIN": (math.sin, X), "COS": (math.cos, X), "TAN": (math.tan, X), "ATAN": (math.atan, X), "SINH": (math.sinh, X),
    "COSH": (math.cosh, X), "TANH": (math.tanh, X), "ASINH": (math.asinh, X), "ERF": (math.erf, X),
    "ERFC": (math.erfc, X),
}  # fmt: skip
_BINARY = [
    ("ADD S_ADD ADD_BRC", "ADDS S_ADDS", lambda a, b: a + b, X, X),
    ("SUB S_SUB SUB_BRC", "SUBS S_SUBS", lambda a, b: a - b, X, COLUMN),
    ("MUL S_MUL MUL_BRC", "MULS S_MULS", lambda a, b: a * b, ROW, X),
    ("DIV S_DIV DIV_BRC", "DIVS S_DIVS", lambda a, b: a / b, X, X),
    ("DIV", "DIVS", lambda a, b: int(a / b), WHOLE, COUNTS),
    ("FLOORDIV", "FLOORDIVS", lambda a, b: math.floor(a / b), WHOLE, COUNTS),
    ("MAXIMUM S_MAX MAX_BRC", "MAXS S_MAXS", lambda a, b: float(max(a, b)), X, X),
    ("MINIMUM S_MIN", "MINS S_MINS", lambda a, b: float(min(a, b)), X, X),
    ("MOD", "MODS", math.fmod, X, X),
    ("REM", "REMS", lambda a, b: a % b, X, X),
    ("POW", "POWS", math.pow, POSITIVE, X),
    ("GCD GCD_BRC", "GCDS", math.gcd, WHOLE, WHOLE),
    ("HYPOT", "", math.hypot, X, X),
    ("ATAN2", "", math.atan2, X, X),
    ("COPYSIGN", "", math.copysign, X, X),
    ("EXPANDEXPDIF", "", lambda a, b: math.exp(a - b), X, COLUMN),
    ("LOGICALAND", "", lambda a, b: a and b, MASK, MASK),
    ("BITWISEAND", "BITWISEANDS", lambda a, b: a & b, WHOLE, WHOLE),
    ("BITWISEOR", "BITWISEORS", lambda a, b: a | b, WHOLE, WHOLE),
    ("BITWISEXOR", "BITWISEXORS", lambda a, b: a ^ b, WHOLE, WHOLE),
    ("BITWISELEFTSHIFT", "BITWISELEFTSHIFTS", lambda a, b: a * 2**b, WHOLE, COUNTS),
    ("BITWISERIGHTSHIFT", "BITWISERIGHTSHIFTS", lambda a, b: a // 2**b, WHOLE, COUNTS),
    ("", "LReLU", lambda a, b: a if a > 0 else a * b, X, X),
]
_COMPARISONS = [np.ndarray.__eq__, np.ndarray.__ne__, np.ndarray.__lt__, np.ndarray.__le__]
_COMPARISONS += [np.ndarray.__gt__, np.ndarray.__ge__]
_REDUCTIONS = {"SUM": np.sum, "MAX": np.max, "MIN": np.min, "PROD": np.prod}
THREE = {"scalar": 3}


def _elementwise():
    for opcode, (function, operand) in _UNARY.items():
        yield Case(opcode, [operand], scalar(function))
    for of_tensors, with_constant, function, first, second in _BINARY:
        yield from each(of_tensors, [first, second], scalar(function))
        yield from each(with_constant, [first], scalar(lambda a, function=function: function(a, 3)), THREE)
    for number, function in enumerate(_COMPARISONS):
        yield Case("CMP", [COUNTS, COUNTS], function, {"cmp_operation": number}, "BOOL")
    yield from [
        Case("SUBS", [X], lambda x: 3 - x, THREE | {"reverse_operand": True}),
        Case("REMRS", [X], lambda x: 3 % x, THREE),
        Case("SBITWISELEFTSHIFT", [COUNTS], lambda x: 3 * 2**x, THREE),
        Case("SBITWISERIGHTSHIFT", [COUNTS], lambda x: 64 // 2**x, {"scalar": 64}),
        Case("ROUND", [X], scalar(lambda x: round(x, 1)), {"decimals": 1}),
        Case("LOGICALNOT", [MASK], lambda x: x == 0, {}, "BOOL"),
        Case("SIGNBIT", [X], lambda x: x < 0, {}, "BOOL"),
        Case("AXPY", [X, ROW], lambda y, x: y + 3 * x, THREE),
        Case("PRELU", [floats(2, 3, 4), floats(3)], lambda x, w: np.where(x > 0, x, x * w[:, None])),
        Case("CAST", [X], np.trunc, {}, "INT32"),
        Case("CMPS", [X], lambda x: x > 0.5, {"cmp_operation": 4, "scalar": 0.5}, "BOOL"),
        Case(
            "CMP", [X, X], lambda a, b: (a < b) @ 2 ** np.arange(8)[:, None], {"cmp_operation": 2, "cmp_mode": 1},
            "UINT8",
        ),
        Case("WHERE_TT", [MASK, X, ROW], np.where, CHOICE, "FP32"),
        Case("WHERE_TS", [MASK, X], lambda mask, x: np.where(mask, x, 3), CHOICE | THREE, "FP32"),
        Case("WHERE_ST", [MASK, X], lambda mask, x: np.where(mask, 3, x), CHOICE | THREE, "FP32"),
        Case("WHERE_SS", [MASK], lambda mask: np.where(mask, 5, 7), CHOICE | {"vectorscalar": [5, 7]}, "FP32"),
        Case(
            "WHERE_TT", [Operand((3, 1), "UINT8", 0, 256), X, X],
            lambda bits, a, b: np.where(bits >> np.arange(8) & 1, a, b), {"where_bit_mode": 1}, "FP32",
        ),
        Case("TRIUL", [X], lambda x: np.triu(x, 2), {"dyn_scalar": 2, "is_upper": True}),
        Case("TRIUL", [floats(2, 3, 4)], lambda x: np.tril(x, -1), {"dyn_scalar": -1, "is_upper": False}),
        Case("EXPAND", [COLUMN], lambda x: x.repeat(5, 1)),
        Case("BRCB", [COLUMN], lambda x: x.repeat(8, 1)),
        Case("VEC_DUP", [], lambda: np.full((2, 3), 3), THREE, "FP16"),
        Case("VEC_DUP", [], lambda: np.full((2, 3), 7), THREE | {"dyn_scalar": 7}, "INT32"),
        Case("RANGE", [], lambda: [9, 9.5, 10], {"start": 1.0, "step": 0.5, "size": 3, "dyn_scalar": 16}, "FP32"),
        Case("ONEHOT", [indices(3, below=8)], lambda x: np.eye(8)[x], {"num_classes": 8}, "INT64"),
        Case("PAD", [X], lambda x: np.pad(x, [(0, 1), (0, 2)], constant_values=3), THREE),
        Case("FILLPAD", [X], lambda x: x, THREE),
    ]  # fmt: skip


def _better(sign):
    def join(value, index, other, other_index):
        wins = sign * other > sign * value
        return np.where(wins, other, value), np.where(wins, other_index, index)

    return join


def _softmax(scores):
    weights = np.exp(scores * 3 - (scores * 3).max(0))
    return weights, (scores * 3).max(0)[None], weights.sum(0)[None]


def _softmax_update(m1, s1, o1, m2, s2, o2):
    top = np.maximum(m1, m2)
    return top, *((np.exp(m1) * a + np.exp(m2) * b) / np.exp(top) for a, b in ((s1, s2), (o1, o2)))


def _reductions():
    for kind, function in _REDUCTIONS.items():
        combined = f" ROW{kind}_COMBINE_AXIS_SINGLE" * (kind in ("SUM", "MAX"))
        yield from each(f"ROW{kind}_SINGLE{combined}", [X], lambda x, f=function: f(x, 1)[:, None], {"axis": 1})
        yield Case(f"ROW{kind}LINE", [X], lambda x, f=function: f(x, 0)[None], {"axis": 0})
        yield Case(f"PAIR{kind}", [X, X], lambda a, b, f=function: f([a, b], 0))
    for kind, sign in (("MAX", 1), ("MIN", -1)):
        extreme = lambda x, sign=sign: (sign * (sign * x).max(1)[:, None], (sign * x).argmax(1)[:, None])  # noqa: E731
        yield Case(f"ROWARG{kind}_SINGLE", [X], lambda x, f=extreme: f(x)[1], {"axis": -1}, "INT32")
        yield from each(
            f"ROWARG{kind}WITHVALUE_SINGLE ROWARG{kind}WITHVALUE_LINE", [X], extreme, {"axis": 1}, "FP32 INT32"
        )
        yield Case(f"PAIRARG{kind}", [COLUMN, indices(3, 1, below=99)] * 2, _better(sign), {}, "FP32 INT32")
    yield from [
        Case("CUM_SUM", [X], lambda x: np.cumsum(x, 0), {"axis": 0}),
        Case("CUM_PROD", [X], lambda x: np.cumprod(x, 1), {"axis": 1}),
        Case("REDUCE_ACC", [X, X, X], lambda a, b, c: a + b + c),
        Case("ONLINE_SOFTMAX", [X], _softmax, THREE),
        Case("ONLINE_SOFTMAX_UPDATE", [ROW, ROW, X] * 2, _softmax_update),
    ]


def convolve(image, weights, strides, dilations, paddings, groups=1):
    """By the definition, one element at a time."""
    padded = np.pad(image, [(0, 0), (0, 0), *paddings])
    spans = [(n - 1) * gap + 1 for n, gap in zip(weights.shape[2:], dilations, strict=True)]
    sizes = [(n - span) // stride + 1 for n, span, stride in zip(padded.shape[2:], spans, strides, strict=True)]
    result, each_group = np.zeros((len(image), len(weights), *sizes)), weights.shape[1]
    for n, f, *at in np.ndindex(result.shape):
        first = f // (len(weights) // groups) * each_group
        window = (
            slice(k * s, k * s + span, gap) for k, s, span, gap in zip(at, strides, spans, dilations, strict=True)
        )
        result[(n, f, *at)] = (padded[(n, slice(first, first + each_group), *window)] * weights[f]).sum()
    return result


def _products():
    a, b, byte = floats(3, 4), floats(4, 5), {"dtype": "INT8", "low": -128, "high": 128}
    integers = [Operand((3, 4), **byte), Operand((4, 5), **byte)]
    quarter = int(np.float32(0.25).view(np.uint32))
    yield from [
        Case("A_MUL_B", [a, b], np.matmul),
        Case("A_MUL_B", [floats(4, 3), floats(5, 4)], lambda a, b: a.T @ b.T, {"trans_a": True, "trans_b": True}),
        Case("A_MUL_B", [a, b, floats(1, 5)], lambda a, b, bias: np.maximum(a @ b + bias, 0), {"relu_type": 1}),
        Case("A_MUL_B", integers, np.matmul, {}, "INT32"),
        Case("A_MUL_B", integers, lambda a, b: (a @ b / 4).astype(np.float16), {"scale_value": quarter}, "FP16"),
        Case("A_MUL_Bt", [a, floats(5, 4)], lambda a, b: a @ b.T),
        Case("At_MUL_B", [floats(4, 3), b], lambda a, b: a.T @ b),
        Case("At_MUL_Bt", [floats(4, 3), floats(5, 4)], lambda a, b: (b @ a).T),
        Case("A_MULACC_B", [a, b, floats(3, 5)], lambda a, b, c: a @ b + c),
        Case("A_MULACC_Bt", [a, floats(5, 4), floats(3, 5)], lambda a, b, c: a @ b.T + c),
        *each(
            "CONV CONV2D", [floats(2, 4, 5, 4), floats(6, 2, 2, 3), floats(1, 6)],
            lambda x, w, bias: convolve(x, w, (2, 1), (2, 1), [(1, 0), (0, 2)], 2) + bias[..., None, None],
            {"strides": [2, 1], "dilations": [2, 1], "paddings": [1, 0, 0, 2], "groups": 2},
        ),
        Case(
            "CONV3D", [floats(1, 2, 4, 3, 3), floats(2, 2, 2, 1, 2)],
            lambda x, w: convolve(x, w, (2, 1, 1), (1, 1, 1), [(1, 1), (0, 0), (0, 1)]),
            {"strides": [1, 1, 2], "dilations": [1, 1, 1], "paddings": [0, 0, 0, 1, 1, 1]},
        ),
    ]  # fmt: skip


def _best(sign, count):
    def best(x):
        order = np.array([sorted(range(len(row)), key=lambda k, row=row: -sign * row[k])[:count] for row in x])
        return np.take_along_axis(x, order, 1), order

    return best


def _scattered(join, constant=None):
    def scatter(target, where, values=None):
        for row, k in np.ndindex(where.shape):
            target[row, where[row, k]] = join(target[row, where[row, k]], constant or values[row, k])
        return target

    return scatter


def _put(target, values, *where, adds=False):
    for value, *at in zip(values, *where, strict=True):
        target[tuple(at)] = value + adds * target[tuple(at)]
    return target


def _indexing():
    picks, paged = indices(3, 4, below=8), [floats(8, 4), indices(1, 5, below=6), indices(1, 3, below=4)]
    from_pages = lambda cache, tokens, pages: cache.reshape(4, 2, 4)[pages[0]].reshape(6, 4)[tokens[0]]  # noqa: E731
    yield from [
        *each("TOPK RADIX_SELECT", [X], _best(1, 3), {"kvalue": 3, "axis": 1, "order": 1}, "FP32 INT32"),
        *each("SORTUB ARGSORT", [X], _best(-1, 8), {"axis": -1, "order": 0}, "FP32 INT32"),
        *each("GATHER GATHER_FROM_UB", [floats(2, 8, 3), picks], lambda x, at: x[:, at], {"axis": 1}),
        Case("GATHER_ELEMENT", [X, picks], lambda x, at: x[np.arange(3)[:, None], at], {"axis": 1}),
        Case("GATHER_IN_UB", paged, from_pages, {"block_size": 2}),
        Case("GATHER_IN_L1", paged, lambda *all: from_pages(*all)[:, 1:], {"blocksize": 2, "start_offset": 1}),
        *each("GATHER_MASK GATHER_MASK_BUILDIN", [X], lambda x: x[:, [2, 6]], {"pattern_mode": 5}),
        Case("SCATTER", [X, picks, floats(3, 4)], _scattered(lambda old, new: new), {"axis": 1}),
        Case("SCATTER", [X, picks, floats(3, 4)], _scattered(np.add), {"axis": 1, "scatter_mode": 1}),
        Case("SCATTER_ELEMENT", [X, picks], _scattered(np.multiply, 3), THREE | {"axis": 1, "scatter_mode": 2}),
        *(
            Case(
                opcode, [X, floats(3, 4), indices(4, below=8)], lambda x, add, at: x + 3 * add @ np.eye(8)[at],
                THREE | {"axis": 1, "version": version},
            )
            for opcode, version in itertools.product(("INDEX_ADD", "INDEX_ADD_UB"), (Version.RELEASE, Version.MASTER))
        ),
        Case("INDEX_PUT", [X, floats(2, 8), indices(2, below=3)], _put),
        Case(
            "INDEX_PUT", [X, floats(9), indices(9, below=3), indices(9, below=8)],
            lambda *all: _put(*all, adds=True), {"accumulate": True},
        ),
        Case(
            "INDEX_OUTCAST", [floats(4, 3), indices(2, 2, below=6), floats(6, 3)],
            lambda x, at, cache: _put(cache, x, at.flat),
        ),
        Case(
            "INDEX_OUTCAST", [floats(2, 2, 1, 3), indices(2, 2, below=6), floats(3, 2, 1, 3)],
            lambda x, at, cache: _put(cache, x.reshape(4, 3), at.ravel() // 2, at.ravel() % 2),
        ),
    ]  # fmt: skip


def _interleaved(a, b):
    row = np.empty((3, 16))
    row[:, 0::2], row[:, 1::2] = a, b
    return row[:, :8], row[:, 8:]


def _others():
    scales, whole = Operand((3,), low=10, high=60), Operand((3,), low=0, high=50)
    yield from [
        Case("INTERLEAVE", [X, X], _interleaved),
        Case("DEINTERLEAVE", [X, X], lambda a, b: tuple(np.hstack([a[:, k::2], b[:, k::2]]) for k in (0, 1))),
        Case("DEINTERLEAVE_SINGLE", [X], lambda x: (x[:, ::2], x[:, 1::2])),
        Case("QUANTIZE_SYM", [X, scales], lambda x, s: (x.T * s).T.round().clip(-128, 127), {}, "INT8"),
        Case("QUANTIZE_ASYM", [X, scales, whole], lambda x, s, z: (x.T * s + z).T.round().clip(0, 255), {}, "UINT8"),
        Case("DEQUANTIZE", [WHOLE, scales, whole], lambda x, s, z: ((x.T - z) * s).T, {}, "FP32"),
    ]  # fmt: skip


CASES = [*_elementwise(), *_reductions(), *_products(), *_indexing(), *_others()]
