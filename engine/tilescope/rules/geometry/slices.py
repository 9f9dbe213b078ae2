"""Slices with Python's meaning: negative bounds count from the end, and bounds outside the axis are clamped."""

from collections.abc import Sequence
from typing import NamedTuple

from tilescope.inference.context import RuleError
from tilescope.rules.geometry.sizes import ONE, ZERO, below, check_count
from tilescope.symbolic import Expr, Kind, Shape, Simplifier, apply, ceil_div, maximum, minimum

# Exporters write the largest 32-bit or 64-bit integer for "to the end".
_FAR = 2**31 - 1


def _position(simplify: Simplifier, size: Expr, index: Expr, low: int) -> Expr:
    """The index counted from the front, and clamped to [low, size + low]."""
    if size.constant is None and index.constant is not None and abs(index.constant) >= _FAR:
        return size + low if index.constant > 0 else ZERO + low
    from_front, from_end = minimum(index, size + low), maximum(index + size, low)
    bounds = simplify.bounds(index)
    if bounds.low >= 0 or bounds.high < 0:
        return from_front if bounds.low >= 0 else from_end
    return apply(Kind.SELECT, apply(Kind.LT, index, 0), from_end, from_front)


def slice_length(simplify: Simplifier, size: Expr, start: Expr | None, stop: Expr | None, step: int = 1) -> Expr:
    """len(range(size)[start:stop:step])"""
    if step == 0:
        raise RuleError("a stride is 0, and must be positive or negative")
    low = 0 if step > 0 else -1
    lower, upper = (start, stop) if step > 0 else (stop, start)
    first = ZERO + low if lower is None else _position(simplify, size, lower, low)
    last = size + low if upper is None else _position(simplify, size, upper, low)
    return simplify(ceil_div(maximum(last - first, 0), abs(step)))


class Masks(NamedTuple):
    """Bit i of each says how to read entry i of a strided slice."""

    begin: int = 0
    end: int = 0
    ellipsis: int = 0
    new_axis: int = 0
    shrink_axis: int = 0


def strided_slice(
    simplify: Simplifier, shape: Shape, begin: Sequence[Expr], end: Sequence[Expr], strides: Sequence[int], masks: Masks
) -> Shape:
    """x[e0, e1, …], where the masks make each entry a slice, an index, `None` or `...`."""
    check_count("begin", begin, len(strides))
    check_count("end", end, len(strides))
    if masks.ellipsis < 0 or masks.ellipsis.bit_count() > 1:
        raise RuleError("ellipsis_mask is {mask}, and must have at most one bit set", mask=masks.ellipsis)
    entries = [Masks(*(mask >> i & 1 for mask in masks)) for i in range(len(strides))]
    indexed = sum(not (entry.ellipsis or entry.new_axis) for entry in entries)
    if indexed > len(shape):
        raise RuleError("begin indexes {n} axes, and x has only {rank}", n=indexed, rank=len(shape))
    remaining, result = list(shape), []
    for entry, start, stop, step in zip(entries, begin, end, strides, strict=True):
        if entry.ellipsis:
            result += [remaining.pop(0) for _ in range(len(shape) - indexed)]
        elif entry.new_axis:
            result.append(ONE)
        elif entry.shrink_axis:
            _check_index(simplify, remaining.pop(0), start, step)
        else:
            bounds = (None if entry.begin else start, None if entry.end else stop)
            result.append(slice_length(simplify, remaining.pop(0), *bounds, step))
    return (*result, *remaining)


def _check_index(simplify: Simplifier, size: Expr, index: Expr, step: int) -> None:
    if step <= 0:
        raise RuleError("the stride of an axis in shrink_axis_mask is {step}, and must be positive", step=step)
    if below(simplify, index, -size) or below(simplify, size - 1, index):
        cause = "begin picks element {index} of an axis of size {size}, and must lie inside it"
        raise RuleError(cause, index=index, size=size)
