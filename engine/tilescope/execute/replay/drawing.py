"""Makes the picture of a fault: two axes of a tensor's marks, with equal neighbouring rows and columns joined."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from tilescope.diagnostics import Message
from tilescope.execute.replay.picture import Mark, Picture

Marks: TypeAlias = NDArray[np.uint8]
_MAX_BANDS = 24


def picture_of(
    title: Message | str, marks: Marks, fault: Mark, edges: Sequence[Sequence[int]] | None = None
) -> Picture:
    """The plane through the first faulty element. `edges` gives the positions of cells that are whole bands."""
    edges = edges or [range(n + 1) for n in marks.shape]
    first = [int(k) for k in np.unravel_index(int(np.argmax(marks == fault)), marks.shape)]
    lines = [marks[tuple(slice(None) if k == d else at for k, at in enumerate(first))] for d in range(marks.ndim)]
    by_interest = sorted(range(marks.ndim), key=lambda d: (lines[d].min() < lines[d].max(), edges[d][-1] > 1, d))
    shown = sorted(by_interest[-2:])
    plane = np.atleast_2d(marks[tuple(slice(None) if d in shown else first[d] for d in range(marks.ndim))])
    axes = [None, None, *shown][-2:]
    changes = [np.flatnonzero((side[1:] != side[:-1]).any(axis=1))[:_MAX_BANDS] + 1 for side in (plane, plane.T)]
    starts = [[0, *map(int, at), n][: _MAX_BANDS + 1] for at, n in zip(changes, plane.shape, strict=True)]
    rows, columns = ([0, 1] if d is None else [edges[d][k] for k in at] for d, at in zip(axes, starts, strict=True))
    cells = [[Mark(plane[r, c]) for c in starts[1][:-1]] for r in starts[0][:-1]]
    return Picture(title, (axes[0], axes[1]), rows, columns, cells)


def picture_of_boxes(title: Message | str, boxes: list[tuple[list[int], list[int], Mark]], fault: Mark) -> Picture:
    """Boxes from a start to an end, each painted over the earlier ones. Their size costs nothing."""
    rank = len(boxes[0][0])
    edges = [sorted({corner[d] for start, end, _ in boxes for corner in (start, end)}) for d in range(rank)]
    marks = np.full([len(axis) - 1 for axis in edges], Mark.UNTOUCHED, np.uint8)
    for start, end, mark in boxes:
        marks[tuple(slice(axis.index(a), axis.index(b)) for axis, a, b in zip(edges, start, end, strict=True))] = mark
    return picture_of(title, marks, fault, edges)
