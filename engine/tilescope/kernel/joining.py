"""Joins the tiles that lie side by side into one region, so that the solver meets one where tiling left thousands."""

from collections.abc import Sequence

from tilescope.kernel.elements import elements_in
from tilescope.kernel.site import Move, Site
from tilescope.rules.tile.common import with_axis
from tilescope.symbolic import Expr, Simplifier, maximum, minimum
from tilescope.symbolic.sums import join, split


def joined(moves: Sequence[tuple[Site, Move]]) -> list[tuple[Site, Move]]:
    """Fewer moves of one tensor, which touch exactly the same elements in each iteration."""
    by_site: dict[tuple[Site, int], list[Move]] = {}
    for site, move in moves:
        by_site.setdefault((site, len(move.size)), []).append(move)
    found = []
    for (site, rank), tiles in by_site.items():
        for axis in reversed(range(rank)):
            tiles = _along(axis, tiles, site.result.simplify)
        found += [(site, move) for move in tiles]
    return found


def _along(axis: int, moves: list[Move], simplify: Simplifier) -> list[Move]:
    rows: dict[tuple[Expr, ...], dict[tuple[int, Expr], Move]] = {}
    for move in moves:
        terms, shift = split(move.offset[axis])
        others = (n for shape in (move.offset, move.size) for d, n in enumerate(shape) if d != axis)
        rows.setdefault((join(terms), *others), {}).setdefault((shift, move.size[axis]), move)
    found: list[Move] = []
    for row in rows.values():
        start = None
        for (shift, size), move in sorted(row.items(), key=lambda item: item[0][0]):
            if start is not None and (both := _union(found[-1].size[axis], shift - start, size, simplify)):
                found[-1] = found[-1]._replace(size=with_axis(move.size, axis, both))
            else:
                found.append(move)
                start = shift
    return found


def _union(first: Expr, distance: int, second: Expr, simplify: Simplifier) -> Expr | None:
    """The length of two stretches as one, where the second starts so much later. None unless that is sure."""
    if not distance:
        return simplify(maximum(first, second))
    if simplify.bounds(first).high > distance or min(simplify.bounds(first).low, simplify.bounds(second).low) < 0:
        return None
    if simplify.bounds(first).low < distance and _reads_other_elements(first, second):
        return None  # Two pages of a table, say. Nothing ties the one to the other.
    # Either the second is empty, or the first reaches it.
    return simplify(first + second) if simplify.bounds(minimum(second, distance - first)).high <= 0 else None


def _reads_other_elements(first: Expr, second: Expr) -> bool:
    return not set(elements_in([first])).issuperset(elements_in([second]))
