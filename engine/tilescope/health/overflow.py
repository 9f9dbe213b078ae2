"""The lines and tile shapes behind a memory that overflows."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from tilescope.graph.model import SourceLine, StaticShape
from tilescope.health.memory import Peak
from tilescope.kernel.source_lines import Line


class Tiles(NamedTuple):
    """The like buffers that one line holds at a peak."""

    source: SourceLine | None
    is_own_line: bool
    """False where their operation has no line, and `source` is that of the nearest one that has."""
    shape: StaticShape
    dtype: str
    number: int
    bytes: int
    """Of all of them."""


def tiles_at(peak: Peak, lines: Mapping[int, Line]) -> list[Tiles]:
    """Those that take the most come first. `lines` is by operation ID."""
    alike = Counter(
        (line and line.source, not (line and line.is_borrowed), held.shape, held.dtype, held.bytes)
        for held in peak.held
        for line in [lines.get(held.operation)]
    )
    found = [Tiles(source, own, shape, dtype, n, n * size) for (source, own, shape, dtype, size), n in alike.items()]
    return sorted(found, key=lambda tiles: -tiles.bytes)
