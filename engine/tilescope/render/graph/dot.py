"""A scene as DOT. Every label is escaped, and no name from a file becomes an identifier."""

import html
import textwrap
from collections.abc import Callable, Iterable, Sequence

import graphviz

from tilescope.diagnostics import Severity
from tilescope.graph.folding import subgraph_title
from tilescope.graph.model import TensorId
from tilescope.render.graph import colours
from tilescope.render.graph.scene import Node, NodeKind, Scene, Subject
from tilescope.render.text import printable

GROUP_PREFIX = "group"
"""With its subgraph ID, the name of a subgraph's box in the SVG."""
_FONT = "DejaVu Sans Mono,Menlo,Consolas,monospace"
_MUTED = "#4d5668"
_MAX_LINE = 56
_HEADING_LINE = 80
_SELECTED = {"color": "#2563c9", "penwidth": "3", "peripheries": "2"}
_BOX_MARGIN = "0.12,0.1"
"""A box in three dimensions draws its lid inside its outline."""
_ALARM_COLOURS = {Severity.ERROR: colours.ERROR, Severity.WARNING: colours.WARNING}


def _escaped(text: str, limit: int = _MAX_LINE) -> str:
    text = printable(text)
    # Graphviz expands \N and its like even in HTML labels.
    return html.escape(text if len(text) <= limit else text[: limit - 1] + "…").replace("\\", "\\\\") or " "


def _table(rows: Iterable[str]) -> str:
    cells = "".join(f'<TR><TD ALIGN="LEFT">{row}</TD></TR>' for row in rows)
    return f'<<TABLE BORDER="0" CELLSPACING="0" CELLPADDING="1">{cells}</TABLE>>'


def _label(node: Node, value_line: Callable[[TensorId], str]) -> str:
    heading = f"<B>{_escaped(node.title, 44)}</B>"
    if node.detail:
        heading += f'<FONT COLOR="{_MUTED}"> {_escaped(node.detail, 48)}</FONT>'
    value = "" if node.valued is None else value_line(node.valued)
    bold = [f"<B>{_escaped(text)}</B>" for text in (node.badge and f"▲ {node.badge}", value) if text]
    return _table([heading, *map(_escaped, node.lines), *bold])


def _style(node: Node) -> dict[str, str]:
    kind = node.subject.kind
    style = ["filled", *["rounded"] * (kind is NodeKind.OPERATION), *["dashed"] * node.is_faint]
    is_box = kind in (NodeKind.FOLD, NodeKind.SUBGRAPH)
    return ({"shape": "box3d", "margin": _BOX_MARGIN} if is_box else {"shape": "box"}) | {
        "class": kind,
        "style": ",".join(style),
        "fillcolor": node.colour or "white",
        "color": _ALARM_COLOURS.get(node.alarm or Severity.NOTE, colours.LINE),
        "penwidth": "2.5" if node.alarm else "0.8",
    }


def to_dot(
    scene: Scene, value_line: Callable[[TensorId], str], *, top_down: bool, with_legend: bool,
    heading: Sequence[str] = (), selected: Subject | None = None,
) -> str:  # fmt: skip
    """The `heading` stands above the legend, with its first line in bold."""
    font = {"fontname": _FONT, "fontsize": "11", "fontcolor": colours.INK}
    graph = graphviz.Digraph(
        "tilescope",
        graph_attr=font | {"rankdir": "TB" if top_down else "LR", "nodesep": "0.18", "ranksep": "0.22", "pad": "0.1"},
        node_attr=font | {"margin": "0.08,0.03", "width": "0", "height": "0"},
        edge_attr=font | {"color": colours.LINE, "arrowsize": "0.6"},
    )
    graph.attr(**{"label": _legend(scene, heading), "labeljust": "l"} if with_legend else {"bgcolor": "transparent"})
    ids = scene.element_ids()
    groups: dict[int | None, list[Node]] = {}
    for node in scene.nodes.values():
        groups.setdefault(node.group, []).append(node)
    for group in sorted(groups, key=lambda group: -1 if group is None else group):
        holder = graph if group is None else _cluster(group, scene.tints_groups)
        for node in groups[group]:
            style = _style(node) | (_SELECTED if node.subject == selected else {})
            holder.node(ids[node.subject], _label(node, value_line), id=ids[node.subject], **style)
        if holder is not graph:
            graph.subgraph(holder)
    for (source, target), label in scene.edges.items():
        graph.edge(ids[source], ids[target], f" {label}" if label else None)
    source_text: str = graph.source
    return source_text


def _cluster(subgraph: int, is_tinted: bool) -> graphviz.Digraph:
    colour = colours.subgraph_colour(subgraph) if is_tinted else colours.NEUTRAL
    look = {"style": "rounded,filled", "color": colour, "fillcolor": f"{colour}30", "labeljust": "l", "margin": "8"}
    return graphviz.Digraph(
        f"cluster_{subgraph}", graph_attr=look | {"label": subgraph_title(subgraph), "id": f"{GROUP_PREFIX}{subgraph}"}
    )


def _legend(scene: Scene, heading: Sequence[str]) -> str:
    rows = [
        f"<B>{_escaped(line, _HEADING_LINE)}</B>" if number == 0 else _escaped(line, _HEADING_LINE)
        for number, text in enumerate(heading)
        for line in textwrap.wrap(printable(text), _HEADING_LINE, max_lines=20, placeholder=" …")
    ]
    rows += [
        f'<FONT COLOR="{entry.colour}">■</FONT> {_escaped(": ".join(filter(None, entry[1:])), 100)}'
        for entry in scene.legend
    ]
    rows += [_escaped(remark, 120) for remark in scene.remarks if remark]
    return _table(rows) if rows else ""
