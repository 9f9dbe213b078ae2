"""A tensor's numbers as a heat map: which plane of it is drawn, and the cells that a browser paints."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from math import isqrt
from typing import Any, NamedTuple

import numpy as np

from tilescope.execute.regions import first_element
from tilescope.language import N_, _
from tilescope.render.text import printable
from tilescope.rules.tile.numeric.interface import Array, Sizes

MAX_CELLS = 2**15
"""A larger plane is drawn in blocks, and a click opens the region around a block."""
_MAX_BOXES = 256
_LIT, _TILE_ABOVE, _TILE_LEFT = 8, 16, 32
"""The bits of a cell beside its `Mark`."""


class Mark(IntEnum):
    """A block shows the highest mark of its elements."""

    DATA = 0
    PADDING = 1
    NOT_FINITE = 2
    UNWRITTEN = 3
    POISON = 4
    WRONG = 5


_TITLES = {
    Mark.PADDING: N_("padding"),
    Mark.NOT_FINITE: N_("NaN or infinite"),
    Mark.UNWRITTEN: N_("never written"),
    Mark.POISON: N_("poison: made from padding or stale memory"),
    Mark.WRONG: N_("differs"),
}


class Box(NamedTuple):
    origin: Sizes
    sizes: Sizes


@dataclass(frozen=True, eq=False)
class HeatMap:
    """Every array has the shape of `values`."""

    title: str
    values: Array
    valid: Sizes | None = None
    """The part that is outlined. The rest is padding."""
    marks: Mapping[Mark, Array] = field(default_factory=dict)
    tiles: Array | None = None
    """A number for each element. The tile grid runs between neighbours whose numbers differ."""
    lit: Array | None = None
    """The elements that stand out. All others are dimmed."""
    boxes: Sequence[Box] = ()
    box_title: str = ""
    beside: Mapping[str, Array] = field(default_factory=dict)
    """Other numbers of each element, by their titles, shown on hover."""
    is_error: bool = False
    """Whether the values are differences, of which only the wrong ones get a colour."""
    scale: float | None = None
    """The magnitude that gets the full colour. Maps that are compared need the same one."""


class Plane(NamedTuple):
    down: int | None
    across: int | None
    at: Sizes
    """The position on each other axis."""
    around: tuple[int, int] | None = None
    """In a plane that is drawn in blocks: the row and column whose region is opened."""


def first_plane(heat_map: HeatMap) -> Plane:
    """The last two axes that are longer than 1, through the first element that stands out."""
    shape = heat_map.values.shape
    axes = sorted(sorted(range(len(shape)), key=lambda axis: (shape[axis] > 1, axis))[-2:])
    down, across = [None, None, *axes][-2:]
    masks = (heat_map.lit, *(heat_map.marks[mark] for mark in sorted(heat_map.marks, reverse=True)))
    telling = next((mask for mask in masks if mask is not None and mask.any()), None)
    origin = heat_map.boxes[0].origin if heat_map.boxes else (0,) * len(shape)
    return held(Plane(down, across, origin if telling is None else first_element(telling)), shape)


def held(plane: Plane, shape: Sizes) -> Plane:
    return plane._replace(at=tuple(max(min(at, n - 1), 0) for at, n in zip(plane.at, shape, strict=True)))


def element_at(plane: Plane, row: int, column: int) -> Sizes:
    return tuple(row if d == plane.down else column if d == plane.across else at for d, at in enumerate(plane.at))


def on_one_scale(*maps: HeatMap) -> list[HeatMap]:
    """For maps that stand side by side, so that one colour is one number."""
    scale = max(_largest(one.values, one.marks.get(Mark.POISON), one.valid) for one in maps)
    return [replace(one, scale=scale) for one in maps]


def _largest(values: Array, poison: Array | None, valid: Sizes | None) -> float:
    part = tuple(map(slice, valid or ()))
    numbers = np.abs(values[part].astype(np.float64))
    is_counted = np.isfinite(numbers) if poison is None else np.isfinite(numbers) & ~poison[part]
    return float(np.max(numbers, where=is_counted, initial=0))


class _Cells:
    """The rows and columns of a plane that are drawn, and how many of them make one cell."""

    def __init__(self, plane: Plane, shape: Sizes) -> None:
        self._plane = plane
        self.whole = rows, columns = tuple(1 if axis is None else shape[axis] for axis in plane[:2])
        most_columns = min(columns, max(isqrt(MAX_CELLS), MAX_CELLS // rows))
        most = min(rows, MAX_CELLS // most_columns), most_columns
        if plane.around:
            starts = [max(min(at - m // 2, n - m), 0) for at, m, n in zip(plane.around, most, self.whole, strict=True)]
            self.ranges = [range(start, start + m) for start, m in zip(starts, most, strict=True)]
        else:
            self.ranges = [range(0, n, -(-n // m)) for n, m in zip(self.whole, most, strict=True)]
        self.are_blocks = any(span.step > 1 for span in self.ranges)

    def cut(self, array: Array) -> Array:
        """The drawn region of the plane, with all of its elements."""
        down, across, at = self._plane[:3]
        flat = np.asarray(array[tuple(slice(None) if d in (down, across) else n for d, n in enumerate(at))])
        flat = flat.T if down is not None and across is not None and down > across else flat
        return flat.reshape(self.whole)[tuple(slice(span.start, span.stop) for span in self.ranges)]

    def firsts(self, array: Array) -> Array:
        return self.cut(array)[:: self.ranges[0].step, :: self.ranges[1].step]

    def highest(self, region: Array) -> Array:
        for axis, span in enumerate(self.ranges):
            region = np.fmax.reduceat(region, range(0, region.shape[axis], span.step), axis)
        return region

    def rectangle(self, box: Box) -> list[int] | None:
        """Its first row, first column, rows and columns, if it meets the plane."""
        plane = self._plane
        others = (axis for axis in range(len(plane.at)) if axis not in plane[:2])
        if not all(box.origin[axis] <= plane.at[axis] < box.origin[axis] + box.sizes[axis] for axis in others):
            return None
        return [default if axis is None else part[axis] for part, default in zip(box, (0, 1), strict=True)
                for axis in plane[:2]]  # fmt: skip


def cells_of(heat_map: HeatMap, plane: Plane) -> dict[str, Any]:
    """What `ui/heat_map` draws. The tensor must have elements."""
    shape = heat_map.values.shape
    cells = _Cells(plane, shape)
    valid = heat_map.valid and cells.rectangle(Box((0,) * len(shape), heat_map.valid))
    marks = _marks(heat_map, cells, valid)
    with np.errstate(all="ignore"):
        is_summary = heat_map.is_error and cells.are_blocks
        values = cells.highest(np.abs(cells.cut(heat_map.values))) if is_summary else cells.firsts(heat_map.values)
    is_counted = marks == (Mark.WRONG if heat_map.is_error else Mark.DATA)
    boxes = [*filter(None, map(cells.rectangle, heat_map.boxes))][:_MAX_BOXES]
    return {
        "title": printable(heat_map.title),
        "shape": shape,
        "plane": plane._asdict(),
        "ranges": [[span.start, span.stop, span.step] for span in cells.ranges],
        "values": _encoded(values),
        "marks": base64.b64encode((marks | _flags(heat_map, cells)).astype(np.uint8).tobytes()).decode(),
        "beside": {title: _encoded(cells.firsts(array)) for title, array in heat_map.beside.items()},
        "scale": _largest(values, ~is_counted, None) if heat_map.scale is None else heat_map.scale,
        "valid": valid,
        "boxes": boxes,
        "isError": heat_map.is_error,
        "hasLit": heat_map.lit is not None,
        "legend": {int(mark): _(title) for mark, title in _TITLES.items() if (marks == mark).any()},
        "boxTitle": heat_map.box_title if boxes else "",
    }


def _marks(heat_map: HeatMap, cells: _Cells, valid: Sequence[int] | None) -> Array:
    region = cells.cut(heat_map.values)
    marks = np.where(np.isfinite(region), np.uint8(Mark.DATA), np.uint8(Mark.NOT_FINITE))
    for mark in sorted(heat_map.marks):
        marks[cells.cut(heat_map.marks[mark])] = mark
    if heat_map.valid:
        rows, columns = valid[2:] if valid else (0, 0)
        marks[max(rows - cells.ranges[0].start, 0) :] = Mark.PADDING
        marks[:, max(columns - cells.ranges[1].start, 0) :] = Mark.PADDING
    return cells.highest(marks)


def _flags(heat_map: HeatMap, cells: _Cells) -> Array:
    flags = np.zeros([len(span) for span in cells.ranges], np.uint8)
    if heat_map.lit is not None:
        flags[cells.highest(cells.cut(heat_map.lit))] |= _LIT
    if heat_map.tiles is not None:
        tiles = cells.firsts(heat_map.tiles)
        flags[1:][tiles[1:] != tiles[:-1]] |= _TILE_ABOVE
        flags[:, 1:][tiles[:, 1:] != tiles[:, :-1]] |= _TILE_LEFT
    return flags


def _encoded(numbers: Array) -> dict[str, object]:
    """In 4 bytes each where that loses nothing."""
    is_narrow = numbers.itemsize < 4 or numbers.dtype == np.float32
    content = np.ascontiguousarray(numbers.astype("<f4" if is_narrow else "<f8")).tobytes()
    return {"width": 4 if is_narrow else 8, "bytes": base64.b64encode(content).decode()}
