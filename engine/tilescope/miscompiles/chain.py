"""A run's graphs in the order in which the compiler made them, from the tensor graphs to the last ones."""

import re
from dataclasses import replace
from typing import NamedTuple

from tilescope.compare.matching import STRUCTURAL_KINDS
from tilescope.graph.model import GraphKind
from tilescope.graph.run import PROGRAM, Run, Stage

_PASS = re.compile(r"(Before|After)_(\d+)_(.+)")
_UNTILED = "End_TensorGraph"
_TILING, _SHAPES, _PARTITION, _LAST = "ExpandFunction", "InferDynShape", "SubgraphToFunction", "CodegenPreproc"


class Link(NamedTuple):
    """The graphs at one point of the compilation."""

    stage: Stage
    pass_name: str
    """The pass that made them or, if `is_before`, the one that takes them next."""
    is_before: bool = False
    number: int | None = None

    def follows(self, earlier: "Link") -> bool:
        """Whether exactly one pass lies between the two."""
        if self.is_before:
            return False
        if earlier.is_before:
            return earlier.pass_name == self.pass_name
        if earlier.number is not None and self.number is not None:
            return earlier.number + 1 == self.number
        return (earlier.pass_name, self.pass_name) == (_SHAPES, _PARTITION)


def whole(run: Run) -> Run:
    return replace(run, chosen_pass=None, chosen_function=None)


def chain_of(run: Run) -> list[Link]:
    """The first link is the tensor graphs. It is empty for a run that lacks those, or the kernel's loops."""
    first = None if run.is_single_file or not run.program else run.find_stage("tensor", "Before_RemoveRedundantReshape")
    if first is None:
        return []
    links = _numbered(run)
    _add_landmarks(run, links)
    start = next((link for link in links if link.is_before and link.number == 0), None)
    return [Link(first, start.pass_name if start else "", True), *(link for link in links if link is not start)]


def has_leaves(stage: Stage) -> bool:
    return any(entry.kind is GraphKind.LEAF for entry in stage.entries)


def is_last(link: Link) -> bool:
    return link.pass_name == _LAST and not link.is_before


def _numbered(run: Run) -> list[Link]:
    """What one pass leaves is what the next one takes, so such graphs count once."""
    links: list[Link] = []
    for stage in run.stages:
        found = _PASS.fullmatch(stage.name)
        if found and any(entry.kind is not GraphKind.CONTROL for entry in stage.entries):
            link = Link(stage, found[3], found[1] == "Before", int(found[2]))
            if not (link.is_before and links and not links[-1].is_before and links[-1].number == int(found[2]) - 1):
                links.append(link)
    return links


def _add_landmarks(run: Run, links: list[Link]) -> None:
    """The compiler writes these graphs even where no pass is dumped."""

    def add(name: str, pass_name: str, place: int, *, is_before: bool = False) -> None:
        is_known = any(link.pass_name == pass_name and (is_before or not link.is_before) for link in links)
        if not is_known and (stage := run.find_stage(name)):
            links.insert(place, Link(stage, pass_name, is_before))

    if not any(link.pass_name == _TILING and not link.is_before for link in links):
        tiled = next((k for k, link in enumerate(links) if is_tiled(link.stage)), len(links))
        add("Begin_TileGraph", _TILING, tiled)
        if not any(link.number and link.pass_name == _TILING for link in links) and (stage := run.find_stage(_UNTILED)):
            links.insert(tiled, Link(stage, _TILING, True))
    for name, pass_name in (("End_TileGraph", _SHAPES), ("Begin_BlockGraph", _PARTITION)):
        later = (
            k for k, link in enumerate(links) if has_leaves(link.stage) or link.pass_name == _PARTITION != pass_name
        )
        add(name, pass_name, next(later, len(links)))
    if (program := run.find_stage(PROGRAM)) and has_leaves(program):
        add(PROGRAM, _LAST, len(links))


def is_tiled(stage: Stage) -> bool:
    body = next((entry for entry in stage.entries if entry.kind not in STRUCTURAL_KINDS), None)
    return has_leaves(stage) or body is None or body.read().headers[0].kind is not GraphKind.TENSOR
