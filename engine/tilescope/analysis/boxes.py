"""Which of many boxes overlap, without trying every pair."""

from collections.abc import Iterator, Sequence
from math import inf
from typing import TypeAlias

Box: TypeAlias = Sequence[tuple[float, float]]
"""On each axis, where it starts and where it has ended."""


def overlapping_pairs(boxes: Sequence[Box]) -> Iterator[tuple[int, int]]:
    """Positions in the list, the earlier first. Tiles of a grid cost no more than sorting them."""
    groups = [[k for k, box in enumerate(boxes) if all(start < end for start, end in box)]]
    for axis in range(len(boxes[0]) if boxes else 0):
        groups = [part for group in groups for part in _apart(boxes, group, axis) if len(part) > 1]
    for group in sorted(map(sorted, groups)):
        for position, second in enumerate(group):
            for first in group[:position]:
                if all(a < d and c < b for (a, b), (c, d) in zip(boxes[first], boxes[second], strict=True)):
                    yield first, second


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
