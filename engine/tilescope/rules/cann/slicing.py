"""Slices."""

from collections.abc import Sequence
from typing import TypeVar

from tilescope.diagnostics import Message
from tilescope.rules.cann.core.context import Call
from tilescope.rules.cann.core.operators import Shapes
from tilescope.rules.cann.core.reading import (
    element_count,
    index_values,
    positive,
    spelled_shape,
    unknown_shape,
    vector_length,
)
from tilescope.rules.cann.core.registry import operator
from tilescope.rules.families import the_input
from tilescope.rules.geometry.sizes import (
    ZERO,
    at_most,
    check_count,
    distinct_axes,
    replaced,
)
from tilescope.rules.geometry.slices import Masks, slice_length, strided_slice
from tilescope.symbolic import Expr, Shape, integer

T = TypeVar("T")

_MASKS = "begin_mask=0, end_mask=0, ellipsis_mask=0, new_axis_mask=0, shrink_axis_mask=0"
_X = "x=float32[6,10,8]"


def _masks(op: Call) -> Masks:
    return Masks(*(op.integer(f"{name}_mask") for name in Masks._fields))


def _bounds(op: Call, name: str, count: int) -> Shape:
    """An index that is not known may be negative, which a lone unknown size cannot be."""
    sizes = op.sizes(name)
    return tuple(op.unknown() - op.unknown() for _ in range(count)) if sizes is None else sizes


@operator(
    f"StridedSlice(x, begin!, end!, strides!; {_MASKS}) -> y",
    example=f"{_X} begin={{1,0}} end={{5,-1}} strides={{1,2}}",
)
def masked_slice(op: Call) -> Shapes:
    """y = x[begin:end:strides] as in NumPy; bit i of a mask opens entry i's bound, or makes it `...`, a new axis or
    an index
    """
    x, strides = op.shape("x"), op.values("strides")
    if not strides:
        return None
    begin, end = (_bounds(op, name, len(strides)) for name in ("begin", "end"))
    return strided_slice(op.simplify, x, begin, end, strides, _masks(op))


def _sliced_axes(op: Call, rank: int) -> list[int] | None:
    """Every axis if none is named. CANN passes over one that is out of range."""
    axes = index_values(op, "axes") if op.has("axes") else []
    if axes is None:
        return None
    return [axis % rank for axis in axes if -rank <= axis < rank] if axes else list(range(rank))


def _spread(values: Sequence[T], axes: Sequence[int], defaults: Sequence[T]) -> list[T]:
    """An item for every axis, from items for some."""
    given = dict(zip(axes, values, strict=False))
    return [given.get(axis, default) for axis, default in enumerate(defaults)]


@operator(
    f"StridedSliceV2(x, begin!, end!, axes!?, strides!?; {_MASKS}) -> y",
    "StridedSliceV3(x, begin!, end!, axes!?, strides!?) -> y",
    example=f"{_X} begin={{2}} end={{9}} axes={{1}} strides={{3}}",
)
def slice_on_axes(op: Call) -> Shapes:
    """Each axis in axes is sliced by begin:end:strides as in NumPy; the others are kept"""
    x, has_masks = op.shape("x"), bool(op.definition.attributes)
    masks, axes = _masks(op) if has_masks else Masks(), _sliced_axes(op, len(x))
    op.require(
        has_masks or axes != [], "input axes", Message("an axis of x, which has rank {n}", n=len(x)), op.values("axes")
    )
    strides = op.values("strides") if op.has("strides") else []
    if axes is None or strides is None:
        sizes = [op.unknown() if axes is None or axis in axes else size for axis, size in enumerate(x)]
        return None if masks.new_axis or masks.shrink_axis else sizes
    begin = _spread(_bounds(op, "begin", len(axes)), axes, [ZERO] * len(x))
    end = _spread(_bounds(op, "end", len(axes)), axes, x)
    return strided_slice(op.simplify, x, begin, end, _spread(strides, axes, [1] * len(x)), masks)


@operator(
    f"StridedSliceGrad(shape!, begin!, end!, strides!, dy; {_MASKS}) -> output:dy",
    example="shape={6,10} begin={1} end={5} strides={1} dy=float32[4,10]",
)
def slice_gradient(op: Call) -> Shapes:
    """output = the elements of shape; if they are not known, the axes that no entry slices come from dy"""
    shape, dy = spelled_shape(op, "shape"), op.input("dy").shape
    if shape is None or op.sizes("shape") is not None:
        return shape
    op.within("the length of shape", vector_length(op, "shape"), low=1)
    entries = max(vector_length(op, name).constant or 0 for name in ("begin", "end", "strides"))
    if dy is None or any(_masks(op)) or not 0 < entries < len(shape):
        return shape
    return shape[:entries] + dy[entries:]


def _extent(op: Call, size: Expr, offset: Expr | None, length: Expr) -> Expr:
    op.within("an element of size", length, low=-1)
    if length.constant != -1:
        return length
    return op.unknown() if offset is None else size - at_most(op.simplify, "an element of offsets", offset, size)


@operator("Slice(x, offsets!, size!) -> y", example=f"{_X} offsets={{1,2,0}} size={{3,-1,8}}")
def block_slice(op: Call) -> Shapes:
    """y = size, where -1 means x[d] - offsets[d]"""
    x, offsets, lengths = op.input("x").shape, op.sizes("offsets"), op.sizes("size")
    for name, values in (("offsets", offsets), ("size", lengths)):
        if x is not None and values is not None:
            check_count(the_input(name), values, len(x))
    if lengths is None:
        counts = [element_count(op, name) for name in ("size", "offsets")]
        # A slice has the rank of its source, however long a list that is not known says that it is.
        return unknown_shape(op, len(x) if x else counts[0] or counts[1] or None)
    starts = [None] * len(lengths) if x is None or offsets is None else offsets
    return [_extent(op, *axis) for axis in zip(x or op.unknowns(len(lengths)), starts, lengths, strict=True)]


@operator("SliceWithAxes(x, offsets!, size!; axes:ints) -> y", example=f"{_X} offsets={{4}} size={{-1}} axes=[1]")
def block_slice_on_axes(op: Call) -> Shapes:
    """y = x with size on the axes in axes, where -1 means x[axis] - offset"""
    x = op.shape("x")
    axes = distinct_axes("attribute axes", op.integers("axes"), len(x))
    offsets, lengths = (op.sizes(name) or op.unknowns(len(axes)) for name in ("offsets", "size"))
    check_count("input offsets", offsets, len(axes))
    check_count("input size", lengths, len(axes))
    extents = [_extent(op, x[axis], *part) for axis, *part in zip(axes, offsets, lengths, strict=True)]
    return _spread(extents, axes, x)


@operator("SliceLastDim(x; start:int, end:int, stride=1) -> y", example=f"{_X} start=1 end=-1 stride=2")
def slice_last_axis(op: Call) -> Shapes:
    """y = x[..., start:end:stride]"""
    x, start, end = op.shape("x", least_rank=1), integer(op.integer("start")), integer(op.integer("end"))
    return replaced(x, -1, slice_length(op.simplify, x[-1], start, end, positive(op, "stride")))


@operator(
    "StrideAdd(x1, x2; x1_c1_offset:int, x2_c1_offset:int, c1_len:int) -> y",
    example="x1=float16[1,6,4,4,16] x2=float16[1,5,4,4,16] x1_c1_offset=2 x2_c1_offset=0 c1_len=3",
)
def add_channel_slices(op: Call) -> Shapes:
    """y = x1, in the format NC1HWC0, with c1_len for C1; both slices must lie inside their inputs"""
    length = positive(op, "c1_len")
    for name in ("x1", "x2"):
        offset = op.integer(f"{name}_c1_offset")
        op.within(Message("attribute {name}_c1_offset", name=name), offset, low=0)
        op.within(Message("axis 1 of {name}", name=name), op.shape_or_unknowns(name, 5)[1], low=offset + length)
    return replaced(op.shape_or_unknowns("x1", 5), 1, length)
