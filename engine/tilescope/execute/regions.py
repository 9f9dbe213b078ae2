"""Says where some elements of an array lie, as in "rows 64 to 69"."""

import numpy as np

from tilescope.diagnostics import Message, listed, phrases
from tilescope.rules.tile.numeric.interface import Array

_MAX_RUNS = 3


class Phrases(tuple[object, ...]):
    """Parts of a sentence, which are translated and joined when they become a string."""

    __slots__ = ()

    def __str__(self) -> str:
        return phrases(*self)


class _Runs(tuple[tuple[int, int], ...]):
    __slots__ = ()

    def __str__(self) -> str:
        texts = [
            first if first == last else Message("{first} to {last}", first=first, last=last) for first, last in self
        ]
        return listed(texts if len(texts) <= _MAX_RUNS else [*texts[: _MAX_RUNS - 1], "…", texts[-1]])


def first_element(array: Array) -> tuple[int, ...]:
    """The first place of the largest value, which in a mask is the first that is marked."""
    return tuple(int(at) for at in np.unravel_index(array.argmax(), array.shape))


def runs_of(numbers: Array) -> object:
    """Sorted and distinct integers, as `0 to 3, 8`."""
    breaks = np.flatnonzero(np.diff(numbers) != 1)
    firsts, lasts = numbers[np.append(0, breaks + 1)], numbers[np.append(breaks, -1)]
    return _Runs(zip(firsts.tolist(), lasts.tolist(), strict=True))


def region_of(mask: Array) -> object:
    """The positions that have a marked element, on each axis where that is not all of them."""
    parts: list[object] = []
    for axis, size in enumerate(mask.shape):
        used = np.flatnonzero(mask.any(tuple(other for other in range(mask.ndim) if other != axis)))
        if len(used) < size:
            parts.append(_on_axis(axis, mask.ndim, runs_of(used), is_one=len(used) == 1))
    if parts:
        return Phrases(parts)
    return Message("all of it") if mask.all() else Message("spread over all of it")


def _on_axis(axis: int, rank: int, runs: object, *, is_one: bool) -> Message:
    if rank == 1:
        return Message("element {runs}" if is_one else "elements {runs}", runs=runs)
    if rank == 2 and axis == 0:
        return Message("row {runs}" if is_one else "rows {runs}", runs=runs)
    if rank == 2:
        return Message("column {runs}" if is_one else "columns {runs}", runs=runs)
    return Message("{runs} on axis {axis}", runs=runs, axis=axis)
