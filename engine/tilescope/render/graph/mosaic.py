"""Lays out a scene of many patches: Graphviz draws each distinct patch once, and its copies are set in rows."""

import re
from collections.abc import Callable, Hashable, Sequence
from itertools import accumulate
from math import ceil, sqrt
from statistics import fmean
from typing import TypeAlias

from tilescope.graph.model import TensorId
from tilescope.render.graph.dot import to_dot
from tilescope.render.graph.scene import Node, Scene
from tilescope.render.text import printable

Size: TypeAlias = tuple[float, float]
LayOut: TypeAlias = Callable[[Sequence[str]], list[str]]

_SIZE = re.compile(r'<svg width="(\d+)pt" height="(\d+)pt"')
_GAP_IN_ROW, _GAP_BETWEEN_ROWS, _MARGIN = 36, 110, 30
_UNBROKEN_WIDTH = 6000


def mosaic(scene: Scene, room: Callable[[TensorId], str], lay_out: LayOut, *, top_down: bool) -> dict[str, object]:
    """What the viewer's `Mosaic` takes. Nodes go by their place in the scene, as in their element IDs."""
    nodes, numbers = list(scene.nodes.values()), {subject: k for k, subject in enumerate(scene.nodes)}
    firsts = list(accumulate((patch.size for patch in scene.patches), initial=0))
    home = [k for k, patch in enumerate(scene.patches) for _node in range(patch.size)]
    inner: list[list[tuple[int, int]]] = [[] for _patch in scene.patches]
    links = []
    for source, target in ((numbers[a], numbers[b]) for a, b in scene.edges):
        if (patch := home[source]) == home[target]:
            inner[patch].append((source - firsts[patch], target - firsts[patch]))
        else:
            links.append((source, target))
    known: dict[Hashable, int] = {}
    dots, patterns = list[str](), []
    for patch, edges in enumerate(inner):
        own = nodes[firsts[patch] : firsts[patch + 1]]
        texts = tuple((node.title, node.detail, None if node.valued is None else room(node.valued)) for node in own)
        patterns.append(known.setdefault((own[0].subject.kind, texts, frozenset(edges)), len(dots)))
        if len(known) > len(dots):
            dots.append(to_dot(_alone(own, edges), room, top_down=top_down, with_legend=False))
    svgs = lay_out(dots)

    def turned(pair: Size) -> Size:
        return pair if top_down else (pair[1], pair[0])

    sizes = [turned(_size(svg)) for svg in svgs]
    places = _set_in_rows([sizes[k] for k in patterns], {(home[a], home[b]) for a, b in links})
    return {
        "patterns": svgs,
        "patches": [
            (pattern, *map(round, turned(place)), printable(patch.title), patch.colour)
            for pattern, place, patch in zip(patterns, places, scene.patches, strict=True)
        ],
        "links": links,
    }


def _alone(nodes: Sequence[Node], edges: Sequence[tuple[int, int]]) -> Scene:
    plain = {node.subject: node._replace(alarm=None) for node in nodes}
    return Scene(plain, {(nodes[source].subject, nodes[target].subject): "" for source, target in edges})


def _size(svg: str) -> Size:
    width, height = _SIZE.findall(svg)[0]
    return float(width), float(height)


def _set_in_rows(sizes: Sequence[Size], edges: set[tuple[int, int]]) -> list[Size]:
    """Each patch's corner: below what feeds it, and as near to that as its row allows.

    Graphviz would take seconds for a few thousand boxes, and this takes time in proportion.
    """
    feeders: list[list[int]] = [[] for _size in sizes]
    for source, target in sorted(edges):
        feeders[target].append(source)
    middles: dict[int, float] = {}
    tops, top = dict[int, float](), float(_MARGIN)
    widest = max(_UNBROKEN_WIDTH, sqrt(2 * sum(width * (height + _GAP_BETWEEN_ROWS) for width, height in sizes)))
    for row in _rows(feeders):
        wanted = {k: fmean([middles[feeder] for feeder in feeders[k] if feeder in middles] or [0]) for k in row}
        row.sort(key=wanted.__getitem__)
        # A row that is too wide is dealt out into several, so that neighbours stay near each other.
        lines = min(len(row), ceil(sum(sizes[patch][0] for patch in row) / widest))
        for line in (row[first::lines] for first in range(lines)):
            middles |= _spread(line, wanted, sizes)
            tops |= dict.fromkeys(line, top)
            top += max(sizes[patch][1] for patch in line) + _GAP_BETWEEN_ROWS
    lefts = [middles[patch] - width / 2 for patch, (width, _height) in enumerate(sizes)]
    shift = _MARGIN - min(lefts)
    return [(left + shift, tops[patch]) for patch, left in enumerate(lefts)]


def _rows(feeders: Sequence[Sequence[int]]) -> list[list[int]]:
    """By the longest path that leads to each. Patches can feed each other in a ring, which is cut where it closes."""
    depths: dict[int, int] = {}
    entered = set()
    stack = list(range(len(feeders)))
    while stack:
        if (patch := stack[-1]) not in entered:
            entered.add(patch)
            stack += [feeder for feeder in feeders[patch] if feeder not in entered]
        elif stack.pop() not in depths:
            depths[patch] = 1 + max((depths.get(feeder, -1) for feeder in feeders[patch]), default=-1)
    rows: list[list[int]] = [[] for _depth in range(max(depths.values()) + 1)]
    for patch in range(len(feeders)):
        rows[depths[patch]].append(patch)
    return rows


def _spread(order: Sequence[int], wanted: dict[int, float], sizes: Sequence[Size]) -> dict[int, float]:
    """The middles that move least from those wanted, in the sense of squares, and leave no overlap."""
    ends = accumulate(sizes[patch][0] + _GAP_IN_ROW for patch in order)
    packed = [end - (sizes[patch][0] + _GAP_IN_ROW) / 2 for patch, end in zip(order, ends, strict=True)]
    # Runs of patches that touch, each with its count and the sum of the shifts that they want from `packed`.
    runs: list[tuple[int, float]] = []
    for patch, middle in zip(order, packed, strict=True):
        count, total = 1, wanted[patch] - middle
        while runs and runs[-1][1] / runs[-1][0] > total / count:
            earlier = runs.pop()
            count, total = count + earlier[0], total + earlier[1]
        runs.append((count, total))
    shifts = [total / count for count, total in runs for _patch in range(count)]
    return {patch: middle + shift for patch, middle, shift in zip(order, packed, shifts, strict=True)}
