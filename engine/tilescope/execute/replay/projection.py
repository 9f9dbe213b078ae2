"""Carries an array of marks from an operation's input to its output, by the opcode's element dependence."""

from collections.abc import Sequence
from math import prod

import numpy as np

from tilescope.execute.replay.drawing import Marks
from tilescope.execute.replay.picture import Mark
from tilescope.inference.dependence import Axis, Link, Read


def project(marks: Marks, valid: Sequence[int], read: Read, shape: Sequence[int]) -> Marks:
    """For each element of an output of this shape, the worst mark among the elements of one input that it reads."""
    if read.stops_at_valid:
        marks = marks[tuple(slice(n) for n in valid)]
    if read.axes is None:
        return marks.reshape(shape) if marks.size == prod(shape) else np.zeros(shape, np.uint8)
    for k, axis in enumerate(read.axes):
        marks = _along(marks, k, axis, valid[k], 1 if axis.to is None else shape[axis.to])
    kept = {axis.to: k for k, axis in enumerate(read.axes) if axis.to is not None and axis.link in _KEEPS_POSITIONS}
    marks = marks.transpose([*(kept[d] for d in sorted(kept)), *(set(range(marks.ndim)) - set(kept.values()))])
    return np.broadcast_to(marks.reshape([n if d in kept else 1 for d, n in enumerate(shape)]), shape)


_KEEPS_POSITIONS = (Link.FOLLOWS, Link.RUNNING)


def _along(marks: Marks, k: int, axis: Axis, valid: int, length: int) -> Marks:
    """Axis k gets `length` positions where it keeps them, and else one."""
    result: Marks
    if axis.link is Link.PICKED:
        # Whatever the index is, the result is at least as bad as the best position.
        result = marks.min(k, keepdims=True, initial=Mark.UNWRITTEN)
    elif axis.link not in _KEEPS_POSITIONS:
        # An axis of one position is broadcast, and so is read even where it is empty.
        depth = 1 if axis.link is Link.ANY and marks.shape[k] == 1 else valid
        result = marks[(slice(None),) * k + (slice(depth),)].max(k, keepdims=True, initial=Mark.DATA)
    elif axis.is_one_to_one and marks.shape[k] == length:
        result = marks
    else:
        marks = np.maximum.accumulate(marks, k) if axis.link is Link.RUNNING else marks
        # Past the input's end, the output reads nothing.
        marks = np.pad(marks, [(0, int(d == k)) for d in range(marks.ndim)])
        first = np.arange(length) * axis.step // axis.per + axis.start
        result = np.maximum.reduce([marks.take(first + n, k, mode="clip") for n in range(axis.width)])
    return result
