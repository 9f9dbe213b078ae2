"""Which of many boxes overlap, without trying every pair."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from math import inf
from typing import TypeAlias

Box: TypeAlias = Sequence[tuple[float, float]]
"""On each axis, where it starts and where it has ended."""


def overlapping_pairs(boxes: Sequence[Box]) -> Iterator[tuple[int, int]]:
    """Positions in the list, the earlier first. Tiles of a grid cost no more than sorting them."""
    groups = [[k for k, box in enumerate(boxes) if all(start < end for start, end in box)]]
    for axis in range(len(boxes[0]) if boxes else 0):
        groups = [part for group in groups for part in _apart(boxes, group, axis) if len(part) > 1]
    for group in sorted(groups, key=lambda group: min(group, default=0)):
        yield from _swept(boxes, group)


def _swept(boxes: Sequence[Box], group: list[int]) -> Iterator[tuple[int, int]]:
    """Along the axis with the most starts, each box meets only those that have not yet ended."""
    axes = range(len(boxes[0]) if group else 0)
    if not axes:
        yield from combinations(group, 2)
        return
    axis = max(axes, key=lambda axis: len({boxes[k][axis][0] for k in group}))
    active: list[int] = []
    for k in sorted(group, key=lambda k: (boxes[k][axis][0], k)):
        active = [other for other in active if boxes[other][axis][1] > boxes[k][axis][0]]
        for other in active:
            if all(a < d and c < b for (a, b), (c, d) in zip(boxes[other], boxes[k], strict=True)):
                yield min(other, k), max(other, k)
        active.append(k)


def _apart(boxes: Sequence[Box], group: list[int], axis: int) -> list[list[int]]:
    """The group, cut at each place on the axis that no box spans."""
    parts: list[list[int]] = []
    reach = -inf
    for k in sorted(group, key=lambda k: boxes[k][axis]):
        start, end = boxes[k][axis]
        if start >= reach:
            parts.append([])
        parts[-1].append(k)
        reach = max(reach, end)
    return parts
