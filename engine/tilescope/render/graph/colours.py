"""One colour for each subgraph ID or label, the same in the picture, the legend and the tables."""

from enum import StrEnum
from typing import NamedTuple

from tilescope.diagnostics import sentences
from tilescope.graph.census import census
from tilescope.graph.folding import subgraph_title
from tilescope.graph.model import Function, GraphKind, Operation
from tilescope.graph.scope import Scope
from tilescope.language import N_, _

# Light enough for dark text. Neighbours differ along blue-yellow, which most colour blindness keeps.
PALETTE = (
    "#8ec1ec",
    "#f6b26b",
    "#8fd6bd",
    "#e6a8d7",
    "#f0e07a",
    "#b3a8ee",
    "#f59c8f",
    "#a9e3f2",
    "#c2d16b",
    "#d9bfa3",
    "#f7c9d4",
)
NEUTRAL = "#d5d9e0"
INK = "#1b2230"
LINE = "#7d8696"
ERROR = "#d1242f"
WARNING = "#c77700"

_LEGEND_ENTRIES = 24


class ColourBy(StrEnum):
    SUBGRAPH = N_("subgraph")
    LABEL = N_("label")
    MEMORY = N_("memory")
    SHARE = N_("valid share")
    FINDING = N_("finding")


class LegendEntry(NamedTuple):
    colour: str
    title: str
    labels: str = ""


def subgraph_colour(subgraph: int) -> str:
    return PALETTE[subgraph % len(PALETTE)] if subgraph >= 0 else NEUTRAL


class Colouring:
    """By subgraph ID or, in a graph from before partitioning, by semantic label."""

    def __init__(self, function: Function, scope: Scope) -> None:
        self.by_subgraph = census(function).subgraphs > 0
        self._call = scope.call
        self._is_model = function.kind is GraphKind.MODEL
        self.label_colours = {label: subgraph_colour(number) for number, label in enumerate(census(function).labels)}

    def subgraph(self, operation: Operation) -> int:
        """A leaf carries the ID of its first call, and takes that of the call that is shown."""
        return self._call.subgraph if self._call and operation.subgraph >= 0 else operation.subgraph

    def colour(self, operation: Operation) -> str:
        if self.by_subgraph:
            return subgraph_colour(self.subgraph(operation))
        return self.label_colours.get(operation.label, NEUTRAL)

    @property
    def remark(self) -> str:
        if self.by_subgraph:
            return ""
        if self._is_model:
            return _("Coloured by module scope.") if self.label_colours else _("The model names no module scopes.")
        how = _("Coloured by semantic label.") if self.label_colours else _("It has no labels to colour by either.")
        return sentences(_("This graph has no subgraph IDs: it is from before partitioning."), how)

    def legend(self, operations: list[Operation]) -> list[LegendEntry]:
        groups: dict[tuple[int, str], dict[str, None]] = {}
        for op in operations:
            key = (max(self.subgraph(op), -1), "") if self.by_subgraph else (0, op.label)
            groups.setdefault(key, {})[op.label] = None
        entries = [
            LegendEntry(subgraph_colour(k), subgraph_title(k), ", ".join(filter(None, labels)))
            if self.by_subgraph
            else LegendEntry(self.label_colours.get(label, NEUTRAL), label or _("no label"))
            for (k, label), labels in sorted(groups.items(), key=lambda group: group[0][0])
        ]
        return shortened(entries) if self.by_subgraph or self.label_colours else []


def shortened(entries: list[LegendEntry]) -> list[LegendEntry]:
    if len(entries) <= _LEGEND_ENTRIES:
        return entries
    more = _("and {count:,} more").format(count=len(entries) - _LEGEND_ENTRIES + 1)
    return [*entries[: _LEGEND_ENTRIES - 1], LegendEntry(NEUTRAL, more)]
