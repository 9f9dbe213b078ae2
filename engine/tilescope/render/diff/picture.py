"""Both graphs of a diff in one picture: all of a small graph, or the changes and what touches them."""

import base64
import re
from collections.abc import Sequence
from html import escape
from typing import TypeAlias

import graphviz

from tilescope.compare.diff import Change, GraphDiff, Verb
from tilescope.diagnostics import listed
from tilescope.graph.model import Operation, Tensor, TensorId
from tilescope.language import _
from tilescope.render.diff.changes import node_title
from tilescope.render.graph import colours
from tilescope.render.graph.layout import lay_out_all
from tilescope.render.text import printable

MAX_NODES = 120
_WHOLE_NODES = 40
_PANE_PIXELS = 420
_READABLE_SCALE = 0.8
FILLS = {Verb.ADDED: "#8fd6bd", Verb.REMOVED: "#f59c8f", Verb.REWIRED: "#8ec1ec", Verb.CHANGED: "#f0e07a"}
_ADDED_EDGE = {"color": "#1a9e6e", "penwidth": "2.2"}
_REMOVED_EDGE = {"color": "#e5484d", "style": "dashed", "penwidth": "1.4"}

_Key: TypeAlias = tuple[bool, int, TensorId]
"""Whether it is an operation, the side that names it, and its ID there. The second side names what both have."""


def diff_picture(graph: GraphDiff) -> list[str] | None:
    """One SVG for each connected part. The pane is narrow, so a part runs down or across, whichever is narrower."""
    if (parts := _parts(graph)) is None:
        return None
    dots = []
    for part in parts:
        for direction in ("TB", "LR"):
            part.graph_attr["rankdir"] = direction
            dots.append(str(part.source))
    svgs = lay_out_all(dots)
    return [min(svgs[k : k + 2], key=lambda svg: max(_width(svg), _PANE_PIXELS)) for k in range(0, len(svgs), 2)]


def picture_html(svgs: Sequence[str], *, is_fitted: bool) -> str:
    """Unless it is fitted, a part shrinks only while its text can be read, and then scrolls."""
    images: list[str] = []
    for svg in svgs:
        least = 0 if is_fitted else round(_width(svg) * _READABLE_SCALE)
        source = f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"
        about = "" if images else escape(_("Both graphs in one"))
        images.append(f'<div><img alt="{about}" style="min-width: {least}px" src="{source}"></div>')
    return f'<div class="ts-diff-picture">{"".join(images)}</div>'


def _width(svg: str) -> float:
    """In pixels. Graphviz gives points."""
    return int(re.findall(r'<svg width="(\d+)pt"', svg)[0]) * 4 / 3


def _parts(graph: GraphDiff) -> list[graphviz.Digraph] | None:
    """None where no node differs, or too many do."""
    changes = [change for change in graph.changes if change.is_of_node]
    if not (graph.first and graph.second and graph.matching and 0 < len(changes) <= MAX_NODES):
        return None
    matching = graph.matching

    def key(side: int, node: Operation | Tensor) -> _Key:
        partner = matching.operations.get(node.id) if isinstance(node, Operation) else matching.tensors.get(node.id)
        return (isinstance(node, Operation), *((1, partner) if side == 0 and partner is not None else (side, node.id)))

    nodes: dict[_Key, Operation | Tensor] = {}
    edges: dict[tuple[_Key, _Key], set[int]] = {}
    for side, function in enumerate((graph.first, graph.second)):
        ends = {tensor.id: key(side, tensor) for tensor in function.tensors.values()}
        nodes |= {ends[tensor.id]: tensor for tensor in function.tensors.values()}
        for op in function.operations:
            nodes[middle := key(side, op)] = op
            links = [(ends[t], middle) for t in op.inputs if t in ends]
            for link in links + [(middle, ends[t]) for t in op.outputs if t in ends]:
                edges.setdefault(link, set()).add(side)
    changed = {
        key(side, node): change
        for change in changes
        for side, node in enumerate((change.before, change.after))
        if isinstance(node, Operation | Tensor)
    }
    near = {*changed, *(end for link in edges if link[0] in changed or link[1] in changed for end in link)}
    shown = [k for k in nodes if len(nodes) <= _WHOLE_NODES or k in (near if len(near) <= MAX_NODES else changed)]
    names = {k: f"n{number}" for number, k in enumerate(shown)}
    links = [link for link in edges if link[0] in names and link[1] in names]
    firsts = _first_of_part(shown, links)
    parts = {first: blank() for first in dict.fromkeys(firsts.values())}
    for k in shown:
        parts[firsts[k]].node(names[k], **_look(nodes[k], changed.get(k)))
    for source, target in links:
        sides = edges[source, target]
        look = {} if len(sides) == 2 else _ADDED_EDGE if 1 in sides else _REMOVED_EDGE
        parts[firsts[source]].edge(names[source], names[target], **look)
    return list(parts.values())


def _first_of_part(nodes: Sequence[_Key], links: Sequence[tuple[_Key, _Key]]) -> dict[_Key, _Key]:
    """For each node, the first of those that it is connected with."""
    neighbours: dict[_Key, list[_Key]] = {node: [] for node in nodes}
    for source, target in links:
        neighbours[source].append(target)
        neighbours[target].append(source)
    firsts: dict[_Key, _Key] = {}
    for first in nodes:
        pending = [first]
        while pending:
            if (node := pending.pop()) not in firsts:
                firsts[node] = first
                pending += neighbours[node]
    return firsts


def blank() -> graphviz.Digraph:
    font = {"fontname": "DejaVu Sans Mono,Menlo,Consolas,monospace", "fontsize": "9.5", "fontcolor": colours.INK}
    return graphviz.Digraph(
        graph_attr={"bgcolor": "transparent", "nodesep": "0.15", "ranksep": "0.2", "pad": "0.05"},
        node_attr=font | {"shape": "box", "margin": "0.1,0.03", "width": "0", "height": "0", "color": colours.LINE},
        edge_attr={"color": colours.LINE, "arrowsize": "0.6"},
    )


def _look(node: Operation | Tensor, change: Change | None) -> dict[str, str]:
    """The words say what the colour says."""
    lines = [node_title(node)]
    if change:
        what = listed(detail.name for detail in change.details)
        lines.append(f"{_(change.verb)} {what}".strip())
    texts = [printable(line if len(line) <= 24 else line[:23] + "…") for line in lines]
    return {
        "label": graphviz.nohtml("\\n".join(map(graphviz.escape, texts))),
        "style": "filled,rounded" if isinstance(node, Operation) else "filled",
        "fillcolor": FILLS[change.verb] if change else "#f4f5f8",
    }
