"""What the regions of one iteration's reads and writes show by themselves: overruns and collisions."""

from collections.abc import Iterator
from functools import partial

from tilescope.execute.replay.drawing import picture_of_boxes
from tilescope.execute.replay.events import Event, Happening
from tilescope.execute.replay.picture import Mark
from tilescope.kernel.boxes import overlapping_pairs
from tilescope.kernel.site import Move, Site
from tilescope.symbolic import Evaluator


def overruns(site: Site, value: Evaluator) -> Iterator[Event]:
    for happening, moves in ((Happening.READ_OUTSIDE, site.loads), (Happening.WRITE_OUTSIDE, site.placements)):
        for move in moves:
            (start, end), limit = _corners(move, value), list(map(value, site.limit(move.tensor)))
            is_empty = any(a >= b for a, b in zip(start, end, strict=True))
            if is_empty or all(a >= 0 and b <= n for a, b, n in zip(start, end, limit, strict=True)):
                continue
            low, high = ([min(max(at, 0), n) for at, n in zip(corner, limit, strict=True)] for corner in (start, end))
            boxes = [([0] * len(limit), limit, Mark.UNTOUCHED), (start, end, Mark.OUTSIDE), (low, high, Mark.DATA)]
            picture = partial(picture_of_boxes, site.name(move.tensor), boxes, Mark.OUTSIDE)
            yield Event(happening, site, move.operation, move.tensor, picture)


def collisions(site: Site, value: Evaluator) -> Iterator[Event]:
    """The first in each tensor."""
    for moves in site.unordered_writes:
        corners = [_corners(move, value) for move in moves]
        if pair := next(overlapping_pairs([list(zip(*both, strict=True)) for both in corners]), None):
            theirs, ours, move = corners[pair[0]], corners[pair[1]], moves[pair[1]]
            low, high = list(map(max, ours[0], theirs[0])), list(map(min, ours[1], theirs[1]))
            boxes = [(*theirs, Mark.DATA), (*ours, Mark.DATA), (low, high, Mark.TWICE)]
            picture = partial(picture_of_boxes, site.name(move.tensor), boxes, Mark.TWICE)
            yield Event(Happening.COLLISION, site, move.operation, move.tensor, picture)


def _corners(move: Move, value: Evaluator) -> tuple[list[int], list[int]]:
    start = list(map(value, move.offset))
    return start, [at + value(n) for at, n in zip(start, move.size, strict=True)]
