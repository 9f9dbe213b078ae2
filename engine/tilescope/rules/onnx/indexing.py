"""Operators that pick elements: by slice, by index, or by the data itself."""

from collections.abc import Sequence

from tilescope.diagnostics import Message
from tilescope.graph.model import Elements
from tilescope.inference.context import NotInferableError, Output, RuleError
from tilescope.rules.geometry import arrangement
from tilescope.rules.geometry.conditions import require
from tilescope.rules.geometry.sizes import ONE, ZERO, agree, at_most, check_count, distinct_axes, replaced
from tilescope.rules.geometry.slices import slice_length
from tilescope.rules.onnx.elements import numbers, rearranged, whole_number
from tilescope.rules.onnx.node import Node, Result, operator
from tilescope.symbolic import Expr, Kind, Shape, all_of, apply, clamp, integer, maximum, product

_LARGEST_INTEGERS = (2**31 - 1, 2**63 - 1)


def _constants(sizes: Sequence[Expr | None]) -> list[int] | None:
    known = [size for size in sizes if size and size.constant is not None]
    return numbers(known) if len(known) == len(sizes) else None


@operator("Slice")
def strided(node: Node) -> Output:
    """out[axes[k]] = len(range(x[axes[k]])[starts[k] : ends[k] : steps[k]])"""
    source = node.shape()
    try:
        starts, ends = node.sizes(1, "starts"), node.sizes(2, "ends")
        axes = distinct_axes("axes", node.integers(3, "axes") or range(len(starts)), len(source))
        steps = node.sizes(4) if node.has(4) else [ONE] * len(starts)
    except NotInferableError:
        return Output(node.or_unknown([None] * len(source)))
    for name, items in (("ends", ends), ("axes", axes), ("steps", steps)):
        check_count(name, items, len(starts))
    sizes, cuts, is_fixed = list(source), [slice(None)] * len(source), True
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        if start and end and step and step.constant is not None:
            if step.constant < 0 and (start.constant or 0) < -1:
                # Going down, ONNX starts at element 0 where Python finds nothing.
                start = node.simplify(maximum(start + source[axis], 0))
            sizes[axis] = _length(node, source[axis], start, end, step.constant)
            if step.constant < 0 and end.constant in _LARGEST_INTEGERS:
                _warn_of_backward_end(node, axis, start, step.constant)
        else:
            sizes[axis] = node.unknown(axis)
        if bounds := _constants((start, end, step)):
            cuts[axis] = slice(*bounds)
        is_fixed &= bounds is not None
    return Output(
        sizes, values=rearranged(tuple(sizes), [node.input()], lambda x: x[tuple(cuts)]) if is_fixed else None
    )


def _length(node: Node, size: Expr, start: Expr, end: Expr, step: int) -> Expr:
    """A window that moves, such as `table[past : past + n]`, has a shorter formula than a slice in general."""
    if step == 1 and start.constant is None and end.constant is None:
        width = end - start
        if min(node.simplify.bounds(start).low, node.simplify.bounds(width).low) >= 0:
            return node.simplify(clamp(size - start, 0, width))
    return slice_length(node.simplify, size, start, end, step)


def _warn_of_backward_end(node: Node, axis: int, start: Expr, step: int) -> None:
    """By the specification the slice ends where it starts. onnxruntime goes on to element 0."""
    size = slice_length(node.simplify, node.shape()[axis], start, None, step)
    cause = Message(
        "a backward slice to the largest integer has size 0 on axis {axis} by the specification, and size {size} in "
        "onnxruntime. To slice back to the start, give the smallest integer as the end",
        axis=axis, size=size,
    )  # fmt: skip
    node.warn_unless(ONE if size is ZERO else ZERO, cause)


@operator("Gather")
def gather(node: Node) -> Output:
    """out = x[:axis] + indices + x[axis + 1:]"""
    source = node.shape()
    axis = node.axis(len(source), 0)
    shape = arrangement.gather(node.simplify, source, node.shape(1), axis)
    _require_indices(node, source[axis], axis)
    return Output(shape, values=_gathered(node, shape, axis))


def _require_indices(node: Node, size: Expr, axis: int) -> None:
    """Where both the index and the size are numbers, `_gathered` tests them."""
    for index in dict.fromkeys(map(whole_number, node.input(1).values or ())):
        if index and (index.constant is None or size.constant is None):
            cause = Message("an index is {index}, and axis {axis} has size {size}", index=index, axis=axis, size=size)
            require(all_of(apply(Kind.LT, index, size), apply(Kind.GE, index, -size)), cause)


def _gathered(node: Node, shape: Shape, axis: int) -> Elements | None:
    values, given, size = node.input().values, node.input(1).values, node.shape()[axis].constant
    if given is None or size is None or (indices := _constants(list(map(whole_number, given)))) is None:
        return None
    for index in indices:
        if not -size <= index < size:
            raise RuleError("an index is {index}, and axis {axis} has size {size}", index=index, axis=axis, size=size)
    if values is not None and len(node.shape()) == 1:
        return tuple([values[index] for index in indices])
    return rearranged(shape, [node.input()], lambda x: x.take(indices, axis))


@operator("GatherElements")
def gather_elements(node: Node) -> Output:
    """out = indices"""
    return Output(node.input(1).valid)


@operator("GatherND")
def gather_nd(node: Node) -> Shape:
    """out = indices[:-1] + x[batch_dims + indices[-1]:]"""
    batch = node.op.integer("batch_dims", 0)
    source, (*indices, last) = node.shape(least_rank=batch + 1), node.shape(1, least_rank=max(batch, 0) + 1)
    if last.constant is None:
        raise NotInferableError("the last size of indices decides the rank, and is not a number")
    at_most(node.simplify, "the last size of indices", last, len(source) - batch)
    shared = [agree(node.simplify, f"indices.shape[{d}]", indices[d], f"x.shape[{d}]", source[d]) for d in range(batch)]
    return *shared, *indices[batch:], *source[batch + last.constant :]


@operator("Scatter ScatterElements ScatterND TensorScatter")
def scatter(node: Node) -> Output:
    """out = data"""
    return Output(node.input().valid)


@operator("TopK")
def top_k(node: Node) -> list[Result]:
    """values = indices = x, with k at axis"""
    source = node.shape()
    axis = node.axis(len(source), -1)
    k = node.scalar(1) if node.has(1) else integer(node.op.integer("k"))
    shape = replaced(source, axis, at_most(node.simplify, "k", k, source[axis]))
    return [shape, Output(shape, "INT64")]


@operator("NonZero")
def non_zero(node: Node) -> Output:
    """out = [rank, a count that depends on the data]"""
    # For a scalar, runtimes disagree on the first size.
    rank = len(node.input().valid or ())
    return Output([rank or node.unknown(0), node.unknown(1)], "INT64")


def _some_of(node: Node, count: Expr) -> Shape:
    return replaced(node.shape(), node.axis(len(node.shape())), count) if node.op.has("axis") else (count,)


@operator("Compress")
def compress(node: Node) -> Shape:
    """out = x, with a count that depends on the data at axis; flat if there is no axis"""
    return _some_of(node, node.unknown("count"))


@operator("Unique")
def unique(node: Node) -> list[Result]:
    """y = x, with a count that depends on the data at axis; indices = counts = [that count]; inverse = [x[axis]]"""
    count, source = node.unknown("count"), node.shape()
    total = source[node.axis(len(source))] if node.op.has("axis") else product(source)
    return [_some_of(node, count), *(Output([size], "INT64") for size in (count, total, count))]


@operator("NonMaxSuppression")
def non_max_suppression(node: Node) -> Output:
    """out = [a count that depends on the data, 3]"""
    return Output([node.unknown(0), 3], "INT64")
