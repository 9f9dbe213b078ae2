"""What the chosen sizes should reach: each body, a later turn of each loop, and each tile empty, partial and full."""

from collections.abc import Callable, Iterator
from enum import StrEnum
from typing import NamedTuple

from tilescope.graph.model import DYNAMIC, SourceLine
from tilescope.kernel.site import Site
from tilescope.kernel.whole import Kernel
from tilescope.language import N_
from tilescope.symbolic import Expr, ExpressionError, Kind, all_of, apply, integer, symbol

Evaluate = Callable[[Expr], int]


class Aim(StrEnum):
    BODY = "body"
    LATER_TURN = "later-turn"
    EMPTY = N_("empty")
    PARTIAL = N_("partial")
    FULL = N_("full")


class Goal(NamedTuple):
    """It is reached when the function runs with `least <= term <= most`."""

    function: str
    aim: Aim
    term: Expr
    least: int | None
    most: int | None
    tile: int = 0

    def is_met(self, evaluate: Evaluate) -> bool:
        try:
            value = evaluate(self.term)
        except ExpressionError:
            return False
        return (self.least is None or value >= self.least) and (self.most is None or value <= self.most)

    @property
    def condition(self) -> Expr:
        limits = ((Kind.GE, self.least), (Kind.LE, self.most))
        return all_of(*(apply(kind, self.term, limit) for kind, limit in limits if limit is not None))


def goals_of(kernel: Kernel) -> dict[Goal, SourceLine | None]:
    """Each goal, with a line of the kernel. Those that simple bounds rule out are left out."""
    found: dict[Goal, SourceLine | None] = {}
    for site in kernel.sites:
        if site.live:
            for goal, line in (*_of_loops(site), *_of_tiles(site, site), *_of_tiles(site, site.tiled)):
                found[goal] = found.get(goal) or line
    return found


def _of_loops(site: Site) -> Iterator[tuple[Goal, SourceLine | None]]:
    name = site.result.function.name
    line = next((op.source for op in site.live if op.source and not op.source.is_in_compiler), None)
    yield Goal(name, Aim.BODY, integer(0), None, None), line
    for loop in site.result.scope.loops:
        turn = (symbol(loop.index) - loop.begin) * (-1 if loop.descends else 1)
        if not loop.runs_once and site.result.simplify.bounds(turn).high > 0:
            yield Goal(name, Aim.LATER_TURN, turn, 1, None), line


def _of_tiles(site: Site, graph: Site | None) -> Iterator[tuple[Goal, SourceLine | None]]:
    """A pass can erase a valid size, so the tensor graph's blocks count as well as the tiles."""
    if graph is None:
        return
    name, sizes = site.result.function.name, dict[tuple[Expr, int], SourceLine | None]()
    for operation in graph.live:
        for tensor in operation.outputs[:1]:
            shapes = graph.result.shapes.get(tensor)
            if shapes and shapes.valid and shapes.static and DYNAMIC not in shapes.static:
                static = graph.result.function.tensors[tensor].unpadded or shapes.static
                for key in zip(shapes.valid, static, strict=False):
                    if key[0].constant is None and not key[0].has_unknown and not sizes.get(key):
                        source = operation.source
                        sizes[key] = source if source and not source.is_in_compiler else None
    for (size, tile), line in sizes.items():
        low, high = site.result.simplify.bounds(size)
        if low <= 0:
            yield Goal(name, Aim.EMPTY, size, None, 0, tile), line
        if tile > 1 and low < tile and high > 0:
            yield Goal(name, Aim.PARTIAL, size, 1, tile - 1, tile), line
        if high >= tile:
            yield Goal(name, Aim.FULL, size, tile, None, tile), line
