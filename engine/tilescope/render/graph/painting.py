"""Colours a scene by something other than its subgraphs. No colour changes a layout."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, TypeAlias

from tilescope.diagnostics import Severity
from tilescope.graph.model import TensorId
from tilescope.inference.result import Result
from tilescope.language import N_, _
from tilescope.render.graph import colours
from tilescope.render.graph.colours import ColourBy, Colouring, LegendEntry
from tilescope.render.graph.scene import Node, NodeKind, Scene
from tilescope.render.table import TensorTable
from tilescope.symbolic import Printer

if TYPE_CHECKING:
    from tilescope.checks.findings import Finding

Blamed: TypeAlias = Mapping[int, Sequence["Finding"]]
"""The findings on each operation."""

MEMORIES = ("DDR", "UB", "L1", "L0A", "L0B", "L0C")
# The most telling first: a box of many operations takes the first that it holds.
_SHARES = {
    "beyond": LegendEntry("#f08a7e", N_("beyond the tile"), "> 100%"),
    "partial": LegendEntry("#f7dc6f", N_("partial")),
    "empty": LegendEntry("#aab1bd", N_("empty"), "0%"),
    "full": LegendEntry("#a6d0f5", N_("full"), "100%"),
}
_TINTS = {"beyond": "#fbcecc", "partial": "#fcefbd", "empty": "#dde0e4"}
"""As viewer.css mixes them in the light theme."""
_SEVERITIES = {Severity.ERROR: "#f08a7e", Severity.WARNING: "#f7dc6f", Severity.NOTE: "#a6d0f5"}


def fullness(share: float | None) -> str:
    if share is None:
        return ""
    return "empty" if share == 0 else "partial" if share < 1 else "full" if share == 1 else "beyond"


def with_results(scene: Scene, result: Result, printer: Printer | None = None) -> Scene:
    """Adds to a scene from before inference what needs no room: alarms and, with a printer, shapes in the tips."""
    nodes = dict(scene.nodes)
    for found in result.errors:
        if found.place.operation is not None and (holder := scene.holders.get(found.place.operation)):
            nodes[holder] = nodes[holder]._replace(alarm=found.severity)
    for subject, node in nodes.items():
        if printer and node.valued is not None:
            shape = printer.shape(result.shapes[node.valued].valid)
            nodes[subject] = node._replace(tip=(*node.tip, _("valid {shape}").format(shape=shape)))
    return replace(scene, nodes=nodes)


def paint(scene: Scene, table: TensorTable, by: ColourBy, blamed: Blamed) -> Scene:
    """Errors and warnings are named on their nodes under every colouring."""
    if by is not ColourBy.FINDING:
        blamed = {op: [f for f in findings if f.severity is not Severity.NOTE] for op, findings in blamed.items()}
    nodes = {subject: _with_findings(node, blamed) for subject, node in scene.nodes.items()} if blamed else scene.nodes
    if by is ColourBy.SUBGRAPH:
        return replace(scene, nodes=nodes)
    classify = _classifier(table, by, blamed)
    entries = {subject: classify(node) for subject, node in nodes.items()}
    legend = colours.shortened(sorted(set(filter(None, entries.values())), key=lambda entry: entry.title))
    by_default = Colouring(table.inspection.function, table.inspection.result.scope).remark
    remarks = [remark for remark in scene.remarks if remark != by_default]

    def coloured(node: Node) -> Node:
        entry = entries[node.subject]
        return node._replace(colour=entry.colour if entry else colours.NEUTRAL if node.held else "")

    return replace(
        scene,
        nodes={subject: coloured(node) for subject, node in nodes.items()},
        legend=legend,
        remarks=remarks if legend else [*remarks, _("Nothing in this picture has a {what}.").format(what=_(by))],
        tints_groups=False,
    )


def with_fullness(scene: Scene, table: TensorTable) -> Scene:
    """Tints the tiles that are not full, for a picture that has no viewer to do so."""
    plain = {subject: node for subject, node in scene.nodes.items() if not node.colour}
    kinds = {subject: fullness(table.share(node.valued)) for subject, node in plain.items() if node.valued is not None}
    tinted = {s: plain[s]._replace(colour=_TINTS[kind]) for s, kind in kinds.items() if kind in _TINTS}
    legend = [
        LegendEntry(tint, _(_SHARES[kind].title), _SHARES[kind].labels)
        for kind, tint in _TINTS.items()
        if kind in kinds.values()
    ]
    return replace(scene, nodes=scene.nodes | tinted, legend=[*scene.legend, *legend])


def _findings(node: Node, blamed: Blamed) -> list["Finding"]:
    """The gravest first."""
    distinct = {id(finding): finding for operation in node.held for finding in blamed.get(operation.id, ())}
    return sorted(distinct.values(), key=lambda finding: list(_SEVERITIES).index(finding.severity))


def _with_findings(node: Node, blamed: Blamed) -> Node:
    if not (findings := _findings(node, blamed)):
        return node
    told = tuple(f"{finding.code}: {finding.message}" for finding in findings[:3])
    return node._replace(badge=findings[0].code, tip=node.tip + told)


def _classifier(table: TensorTable, by: ColourBy, blamed: Blamed) -> Callable[[Node], LegendEntry | None]:
    function = table.inspection.function
    label_colours = Colouring(function, table.inspection.result.scope).label_colours

    def tensors(node: Node) -> list[TensorId]:
        written = [tensor for operation in node.held for tensor in operation.outputs]
        own = [node.subject.id] if node.subject.kind is NodeKind.TENSOR else written
        return [tensor for tensor in own if tensor in function.tensors]

    def label(node: Node) -> LegendEntry | None:
        labels = {operation.label for operation in node.held} - {""}
        if len(labels) > 1:
            return LegendEntry(colours.NEUTRAL, _("several labels"))
        return next((LegendEntry(label_colours[text], text) for text in labels), None)

    def memory(node: Node) -> LegendEntry | None:
        names = {function.tensors[tensor].memory for tensor in tensors(node)} - {""}
        if len(names) > 1:
            return LegendEntry(colours.NEUTRAL, _("several memories"))
        return next((LegendEntry(_memory_colour(name), name) for name in names), None)

    def share(node: Node) -> LegendEntry | None:
        found = {fullness(table.share(tensor)) for tensor in tensors(node)}
        return next((entry._replace(title=_(entry.title)) for name, entry in _SHARES.items() if name in found), None)

    def finding(node: Node) -> LegendEntry | None:
        return next(
            (LegendEntry(_SEVERITIES[f.severity], f.code, _(f.severity)) for f in _findings(node, blamed)), None
        )

    return {ColourBy.LABEL: label, ColourBy.MEMORY: memory, ColourBy.SHARE: share, ColourBy.FINDING: finding}[by]


def _memory_colour(name: str) -> str:
    return colours.PALETTE[MEMORIES.index(name) if name in MEMORIES else len(MEMORIES)]
