"""Operators whose output's shape is spelled out by an input's elements, and those that spell out a shape."""

import math

from tilescope.diagnostics import Message
from tilescope.inference.context import Output
from tilescope.rules.cann.core.context import Call
from tilescope.rules.cann.core.operators import Dtypes, Shapes
from tilescope.rules.cann.core.reading import (
    INDEX_TYPES,
    MAX_AXES,
    common_dtype,
    dtypes_among,
    has_unknown,
    index_values,
    spelled_shape,
)
from tilescope.rules.cann.core.registry import operator
from tilescope.rules.cann.dtype_rules import FLOATS
from tilescope.rules.families import broadcast, shape_text
from tilescope.symbolic import Expr, Shape, ceil_div, integer, maximum, product

_SEEDS = "shape={3,5} seed=int64[1] offset=int64[1]"
_COUNTERS = "shape={3,5} key=uint64[1] counter=uint64[2] alg=int32[]"


@operator("Fill(dims!, value) -> y:value", example="dims={3,5} value=float32[]")
def fill(op: Call) -> Shapes:
    """y = the elements of dims"""
    return spelled_shape(op, "dims")


@operator(
    "AsStrided(x, size!, stride!, storage_offset!) -> y | size={3,5} stride={4,1} storage_offset={0}",
    "UnfoldGrad(grad_out, input_sizes!; dim:int, size:int, step:int) -> grad_in"
    " | grad_out=float32[3,2,3] input_sizes={3,5} dim=1 size=3 step=2",
)
def resized(op: Call) -> Shapes:
    """The output's shape is the elements of the second input"""
    return spelled_shape(op, op.input_name(1))


@operator(
    f"StatelessUniform(shape!, seed, offset, from, to; dtype:type=0) -> y:dtype | {_SEEDS} from=float64[] to=float64[]",
    f"StatelessBernoulli(shape!, prob, seed, offset; dtype:type=0) -> y:dtype | {_SEEDS} prob=float32[]",
    f"StatelessRandomNormalV2(shape!, key, counter, alg; dtype:type=0) -> y:dtype | {_COUNTERS}",
)
@operator(
    "StatelessRandomUniformV2 StatelessTruncatedNormalV2(shape!, key, counter, alg; dtype:type=0) -> y:dtype",
    example=_COUNTERS,
    dtypes=dtypes_among(dtype=(*FLOATS, "float64")),
)
@operator(
    "StatelessNormal(shape!, seed, offset, mean, std; dtype:type=0) -> y:dtype",
    example=f"{_SEEDS} mean=float32[] std=float32[]",
    dtypes=dtypes_among(dtype=FLOATS),
)
@operator(
    "StatelessRandom(shape!, seed, offset, from?, to?; dtype:type=3) -> y:dtype",
    example=_SEEDS,
    dtypes=dtypes_among(dtype=(*FLOATS, *INDEX_TYPES, "int16", "int8", "uint8", "bool")),
)
def random_tensor(op: Call) -> Shapes:
    """y = the elements of shape; if the length of shape is -1, y has -1 for each axis of shape itself"""
    return op.unknowns(len(op.shape("shape"))) if has_unknown(op, "shape") else spelled_shape(op, "shape")


def _mask_bytes(shape: Shape) -> Shape:
    return (ceil_div(product(shape), 128) * 16,)


@operator(
    "StatelessDropOutGenMask(shape!, prob, seed, seed1, offset?) -> y:uint8",
    example="shape={10,30} prob=float32[] seed=int64[] seed1=int64[]",
)
def dropout_mask(op: Call) -> Shapes:
    """y = [16 * ceil(the product of shape / 128)]: one bit for each element, in blocks of 16 bytes"""
    shape = spelled_shape(op, "shape")
    return op.unknowns(1) if shape is None else _mask_bytes(shape)


def _range_dtype(op: Call) -> Dtypes:
    given = {tensor.dtype for tensor in op.inputs}
    is_narrowed = given == {"float64"} and op.platform.startswith("Ascend950")
    return "" if "" in given else "float32" if len(given) > 1 or is_narrowed else given.pop()


def _integer_count(op: Call, distance: Expr, step: int) -> Expr:
    distance = distance if step > 0 else -distance
    return distance // abs(step) + 1 if op.flag("is_closed") else maximum(ceil_div(distance, abs(step)), 0)


@operator(
    "Range(start!, limit!, delta!; is_closed=false) -> y", example="start={2} limit={20} delta={4}", dtypes=_range_dtype
)
def arange(op: Call) -> Shapes:
    """y = [ceil((limit - start) / delta)], or [(limit - start) / delta + 1] if is_closed"""
    start, limit, delta = (op.numbers(name) for name in ("start", "limit", "delta"))
    if start and limit and delta:
        op.require(delta[0] != 0, "input delta", "a step that is not 0", delta[0])
        steps = (limit[0] - start[0]) / delta[0]
        op.require(
            0 <= steps < 2**63,
            "input delta",
            Message("a step that leads from {start} to {limit}", start=start[0], limit=limit[0]),
            delta[0],
        )
        if any(isinstance(numbers[0], float) for numbers in (start, limit, delta)):
            return (int(steps) + 1 if op.flag("is_closed") else math.ceil(steps),)
    first, last = (op.input(name).values for name in ("start", "limit"))
    if first and last and delta and delta[0] and isinstance(first[0], Expr) and isinstance(last[0], Expr):
        return (_integer_count(op, last[0] - first[0], delta[0]),) if isinstance(delta[0], int) else op.unknowns(1)
    return op.unknowns(1)


@operator("Shape(x; dtype:type=3) -> y:dtype")
def shape_of(op: Call) -> Shapes:
    """y = [the rank of x], and its elements are the sizes of x"""
    x = op.input("x").shape
    return op.unknowns(1) if x is None else Output((len(x),), values=x)


@operator("GetShape(x*) -> y:int32", example="x=float32[2,3,4] x=float32[5,6]")
def shapes_of(op: Call) -> Shapes:
    """y = [the sum of the ranks of x], and its elements are all their sizes"""
    sizes: list[Expr] = []
    for index, tensor in enumerate(op.tensors("x")):
        if tensor.shape is None or len(tensor.shape) > MAX_AXES:
            op.refuse(
                Message("input x[{index}]", index=index),
                Message("a known rank of {n} or less", n=MAX_AXES),
                shape_text(tensor.shape),
            )
        sizes += tensor.shape
    op.within("the sum of the ranks of x", len(sizes), 1, 128)
    return Output((len(sizes),), values=tuple(sizes))


@operator(
    "DropOutV3(x, noise_shape?, p, seed, offset) -> y, mask:uint8",
    example="x=float16[10,30] p=float32[] seed=int64[] offset=int64[2]",
)
def dropout(op: Call) -> Shapes:
    """y = x; mask = [16 * ceil(the number of elements / 128)]; one -1 in x makes every size -1"""
    x = op.shape("x")
    return [op.unknowns(len(x)) if has_unknown(op, "x") else x, _mask_bytes(x)]


@operator("BroadcastGradientArgs(x1!, x2!) -> y1:x1, y2:x2", example="x1={8,1,5} x2={5}")
def broadcast_axes(op: Call) -> Shapes:
    """The inputs hold two shapes that broadcast. Each output has an element for each axis that its shape lacks or
    has 1 for, and none if the shapes are equal
    """
    common_dtype(op, "x1", "x2")
    first, second = index_values(op, "x1"), index_values(op, "x2")
    if first is None or second is None:
        return [op.unknowns(1), op.unknowns(1)]
    rank = len(broadcast([tuple(map(integer, first)), tuple(map(integer, second))], "the elements of x1 and x2") or ())
    return [(0 if first == second else rank - len(sizes) + sizes.count(1),) for sizes in (first, second)]
