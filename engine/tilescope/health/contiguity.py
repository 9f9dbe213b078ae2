"""Whether a set of tensors fills one unbroken stretch of a raw tensor in row-major order, and whether it fills a box.

The second question is the one that PyPTO's `IsContinuous` asks. Neither answer implies the other.
"""

from collections.abc import Callable, Mapping, Sequence
from math import prod
from typing import NamedTuple

from tilescope.diagnostics import InputError, Message
from tilescope.graph.model import DYNAMIC, Function, Operation, StaticShape, TensorId
from tilescope.inference.result import Result
from tilescope.kernel.boxes import overlapping_pairs
from tilescope.symbolic import Evaluator

_TAKING, _PUTTING = ("VIEW", "COPY_IN", "SLICE"), ("ASSEMBLE", "COPY_OUT", "CONTRACT")


class Window(NamedTuple):
    tensor: TensorId
    offset: StaticShape
    shape: StaticShape


class BoundingBox(NamedTuple):
    is_filled: bool | None
    """Whether the tiles fill it with no overlap. None where the graph does not tell."""
    reason: Message
    offset: StaticShape | None = None
    shape: StaticShape | None = None


class Contiguity(NamedTuple):
    tensors: list[TensorId]
    is_contiguous: bool | None
    """None where the graph does not tell."""
    reason: Message
    box: BoundingBox
    within: Message | None = None
    windows: Sequence[Window] = ()


class _Layout(NamedTuple):
    within: Message
    shape: StaticShape
    format: str
    windows: list[Window]


def read_tensors(text: str, function: Function) -> list[TensorId]:
    """`12, #15, x`: IDs, or names that only one tensor has."""
    by_id = {str(tensor): tensor for tensor in function.tensors}
    found: list[TensorId] = []
    for word in filter(None, map(str.strip, text.split(","))):
        ids = [by_id[spelling] for spelling in (word, word.removeprefix("#")) if spelling in by_id]
        matches = ids[:1] or [tensor.id for tensor in function.tensors.values() if tensor.name == word]
        if len(matches) != 1:
            cause = "more than one tensor is named {name}" if matches else "there is no tensor {name}"
            hint = Message("Give IDs, such as {ids}.", ids=", ".join(map(str, (matches or list(by_id))[:4])))
            raise InputError(function.place(), Message(cause, name=word), hint)
        found += matches
    if not found:
        raise InputError(function.place(), Message("no tensor is named"), Message("Give IDs, with commas between."))
    return list(dict.fromkeys(found))


def check_contiguity(result: Result, tensors: list[TensorId], values: Mapping[str, int]) -> Contiguity:
    """Tiles that have raw tensors of their own are placed by the copies that take them from, or put them in, one."""
    function, evaluate = result.specialised, Evaluator(values)
    layout = (
        _in_raw_tensor(result, tensors, evaluate)
        or _by_moves(result, tensors, evaluate, _TAKING, function.writers, lambda op: op.inputs)
        or _by_moves(result, tensors, evaluate, _PUTTING, function.readers, lambda op: op.outputs)
    )
    if layout:
        return Contiguity(tensors, *_judge(layout), _bounding_box(layout.windows), layout.within, layout.windows)
    box = BoundingBox(None, Message("they have no tensor in common, so their offsets cannot be compared"))
    buffers = list(dict.fromkeys(function.tensors[tensor].buffer for tensor in tensors))
    if None in buffers:
        reason = Message("the graph names no raw tensor for them, and they are not views or copies of one tensor")
        return Contiguity(tensors, None, reason, box)
    reason = Message("they lie in different raw tensors: {buffers}", buffers=", ".join(map(str, buffers)))
    return Contiguity(tensors, False, reason, box)


def _extent(result: Result, tensor: TensorId, evaluate: Evaluator, shape: StaticShape | None = None) -> StaticShape:
    """The shape without alignment padding. A dynamic axis takes its valid size, where that has a value."""
    found = result.shapes[tensor]
    static = shape or result.function.tensors[tensor].unpadded or found.static or ()
    valid = evaluate.shape(found.valid) or ()
    if len(valid) != len(static):
        return static
    return tuple(now if size == DYNAMIC and now is not None else size for size, now in zip(static, valid, strict=True))


def _in_raw_tensor(result: Result, tensors: list[TensorId], evaluate: Evaluator) -> _Layout | None:
    members = [result.function.tensors[tensor] for tensor in tensors]
    first = members[0]
    if first.buffer is None or any(member.buffer != first.buffer for member in members):
        return None
    raw = first.buffer_shape or ()
    windows = [Window(t.id, t.offset or (0,) * len(raw), _extent(result, t.id, evaluate)) for t in members]
    if first.shape == raw:
        raw = _extent(result, first.id, evaluate, raw)
    return _Layout(Message("raw tensor {id}", id=first.buffer), raw, first.format, windows)


def _by_moves(
    result: Result, tensors: list[TensorId], evaluate: Evaluator, opcodes: Sequence[str],
    users: Mapping[TensorId, Sequence[Operation]], far_end: Callable[[Operation], Sequence[TensorId]],
) -> _Layout | None:  # fmt: skip
    moves = [
        {far_end(op)[0]: op for op in users.get(tensor, ()) if op.opcode in opcodes and far_end(op)}
        for tensor in tensors
    ]
    whole = next((end for end in moves[0] if end in result.shapes and all(end in other for other in moves)), None)
    if whole is None:
        return None
    outer = result.function.tensors[whole]
    windows = []
    for tensor, by_end in zip(tensors, moves, strict=True):
        shape = _extent(result, tensor, evaluate)
        offset = evaluate.shape(by_end[whole].expressions("offset")) or (0,) * len(shape)
        windows.append(Window(tensor, tuple(DYNAMIC if at is None else at for at in offset), shape))
    how = "{title}, from which they are taken" if opcodes is _TAKING else "{title}, into which they are put"
    shape = _extent(result, whole, evaluate, result.shapes[whole].static)
    return _Layout(Message(how, title=outer.title), shape, outer.format, windows)


def _judge(layout: _Layout) -> tuple[bool | None, Message]:
    raw, windows = layout.shape, layout.windows
    if layout.format:
        return None, Message("its format is {format}, which is not row-major", format=layout.format)
    if not raw or min(raw[1:], default=0) < 0:
        return None, Message("the length of its rows is unknown")
    for window in windows:
        if not _is_placed(window, len(raw)):
            return None, Message("the place of tensor {id} in it is unknown", id=window.tensor)
        # The first axis is spared: a tail tile passes its end, and that moves no other element.
        for axis in range(1, len(raw)):
            if window.offset[axis] + window.shape[axis] > raw[axis]:
                return False, Message("tensor {id} passes the end of axis {axis}", id=window.tensor, axis=axis)
    if overlap := _first_overlap(windows):
        return False, overlap
    return _judge_gaps(raw, [window for window in windows if prod(window.shape)])


def _bounding_box(windows: list[Window]) -> BoundingBox:
    """It needs neither the format nor the length of a row."""
    for window in windows:
        if not _is_placed(window, len(windows[0].shape)):
            return BoundingBox(None, Message("the place of tensor {id} in it is unknown", id=window.tensor))
    if not (windows := [window for window in windows if prod(window.shape)]):
        return BoundingBox(None, Message("they have no elements"))
    offset, shape = _bounds(windows)
    if overlap := _first_overlap(windows):
        return BoundingBox(False, overlap, offset, shape)
    if missing := prod(shape) - sum(prod(window.shape) for window in windows):
        reason = Message(
            "{missing:,} of its {total:,} elements belong to none of them", missing=missing, total=prod(shape)
        )
        return BoundingBox(False, reason, offset, shape)
    return BoundingBox(True, Message("they cover each of its elements once"), offset, shape)


def _is_placed(window: Window, rank: int) -> bool:
    return len(window.offset) == len(window.shape) == rank and min((*window.offset, *window.shape), default=0) >= 0


def _bounds(windows: list[Window]) -> tuple[StaticShape, StaticShape]:
    """The offset and the shape of the smallest box that holds them."""
    axes = range(len(windows[0].shape))
    offset = tuple(min(w.offset[d] for w in windows) for d in axes)
    return offset, tuple(max(w.offset[d] + w.shape[d] for w in windows) - offset[d] for d in axes)


def _first_overlap(windows: list[Window]) -> Message | None:
    boxes = [[(at, at + n) for at, n in zip(window.offset, window.shape, strict=True)] for window in windows]
    if (pair := next(overlapping_pairs(boxes), None)) is None:
        return None
    a, b = (windows[k] for k in pair)
    return Message("tensors {a} and {b} share {n:,} elements", a=a.tensor, b=b.tensor, n=_overlap(a, b))


def _overlap(a: Window, b: Window) -> int:
    axes = zip(a.offset, a.shape, b.offset, b.shape, strict=True)
    return prod(max(0, min(p + m, q + n) - max(p, q)) for p, m, q, n in axes)


def _judge_gaps(raw: StaticShape, windows: list[Window]) -> tuple[bool | None, Message]:
    if not windows:
        return None, Message("they have no elements")
    axes = range(len(raw))
    strides = [prod(raw[axis + 1 :]) for axis in axes]
    first = min(sum(w.offset[d] * strides[d] for d in axes) for w in windows)
    last = max(sum((w.offset[d] + w.shape[d] - 1) * strides[d] for d in axes) for w in windows)
    filled = sum(prod(window.shape) for window in windows)
    if not (missing := last + 1 - first - filled):
        return True, Message("they fill elements {first:,} to {last:,}", first=first, last=last)
    box = _bounds(windows)[1]
    if prod(box) == filled:
        axis = max(d for d in axes if box[d] != raw[d])
        template = (
            "they form one block, but it spans {size} of the {whole} places on axis {axis}, so its rows lie apart"
        )
        return False, Message(template, size=box[axis], whole=raw[axis], axis=axis)
    template = "{missing:,} of the elements from {first:,} to {last:,} belong to none of them"
    return False, Message(template, missing=missing, first=first, last=last)
