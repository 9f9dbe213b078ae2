"""A scene as a file: SVG, PNG, DOT, or one HTML page that needs nothing else."""

import json
from collections.abc import Sequence
from html import escape
from string import Template
from typing import NamedTuple

from tilescope import language
from tilescope.graph.census import census
from tilescope.graph.run import Run
from tilescope.graph.scope import Scope
from tilescope.language import _
from tilescope.render import viewer
from tilescope.render.function_names import graph_caption
from tilescope.render.graph.dot import to_dot
from tilescope.render.graph.layout import lay_out
from tilescope.render.graph.painting import Blamed, paint, with_fullness, with_results
from tilescope.render.graph.part import Part, exists, subject_title
from tilescope.render.graph.scene import Look, NodeKind, Scene, Subject
from tilescope.render.graph.unfolded import unfolded_scene
from tilescope.render.run_html import stage_title
from tilescope.render.table import TensorTable
from tilescope.render.text import printable
from tilescope.render.wording import values_text

MEDIA_TYPES = {"svg": "image/svg+xml", "png": "image/png", "dot": "text/vnd.graphviz", "html": "text/html"}
_MAX_MEMBER_NODES = 5000
_MAX_UNFOLDED = 10_000


class About(NamedTuple):
    """What a file says of its graph, since it will be read away from the app."""

    title: str = ""
    """By default, the function's name."""
    details: Sequence[str] = ()
    selected: Subject | None = None


def about_graph(title: str, graph: Run, scope: Scope, call: int) -> About:
    """`graph` has its pass and function chosen."""
    stage = [] if graph.is_single_file else [stage_title(graph.stage.name)]
    function = graph.function
    return About(title, [*stage, graph_caption(graph, scope, call) if function.is_dump else function.name])


def export(
    scene: Scene, table: TensorTable, look: Look, file_format: str, blamed: Blamed | None = None,
    about: About | None = None,
) -> bytes:  # fmt: skip
    """Raises InputError where the layout fails."""
    about = about or About()
    if file_format == "html":
        return _page(scene, table, look, blamed or {}, about).encode()
    function = table.inspection.function
    painted = with_fullness(paint(scene, table, look.colour_by, blamed or {}), table)
    selected = about.selected if about.selected and exists(function, about.selected) else None
    heading = [about.title or function.name, " · ".join(about.details), values_text(table.bound, table.names)]
    heading += [_("Selected: {node}").format(node=subject_title(function, selected))] if selected else []
    dot = to_dot(
        painted, table.value_line, top_down=look.top_down, with_legend=True, heading=heading,
        selected=selected and scene.drawn_as(function, selected),
    )  # fmt: skip
    return dot.encode() if file_format == "dot" else lay_out(dot, file_format)


def notebook_html(table: TensorTable) -> str:
    """A frame keeps the page's styles and scripts apart from the notebook's."""
    page = _page(Part().scene(table.inspection, table.printer, Look()), table, Look(), {}, About())
    look = "width: 100%; height: 560px; border: 0"
    return f'<iframe title="Graph" sandbox="allow-scripts" style="{look}" srcdoc="{escape(page)}"></iframe>'


def _scenes(first: Scene, table: TensorTable, look: Look) -> dict[str, Scene]:
    """The scene and, for an overview, a member of each fold under the name of the fold's node, and every operation."""
    function, scenes, room = table.inspection.function, {"": first}, _MAX_MEMBER_NODES
    folds = {element: s for s, element in first.element_ids().items() if s.kind is NodeKind.FOLD}
    for element, subject in folds.items():
        member = Part(fold=int(subject.id)).scene(table.inspection, table.printer, look)
        if len(member.nodes) <= room:
            scenes[element], room = member, room - len(member.nodes)
    if folds and census(function).drawn <= _MAX_UNFOLDED:
        result = table.inspection.result
        scenes["whole"] = with_results(unfolded_scene(function, result.scope), result, table.printer)
    return scenes


def _page(first: Scene, table: TensorTable, look: Look, blamed: Blamed, about: About) -> str:
    scenes, function = _scenes(first, table, look), table.inspection.function
    pictures = {
        name: viewer.picture_data(
            paint(scene, table, look.colour_by, blamed),
            viewer.layout_data(scene, function, table, top_down=look.top_down) | {"layout": name},
            table,
        )
        for name, scene in scenes.items()
    }
    selected = about.selected and first.drawn_as(function, about.selected)
    pictures[""]["selected"] = first.element_ids()[selected] if selected else ""
    folds = sum(subject.kind is NodeKind.FOLD for subject in first.nodes)
    notes = [values_text(table.bound, table.names), *about.details]
    if folds and "whole" not in scenes:
        note = _("This file holds the first member of {held} of the {count} folds.")
        notes.append(note.format(held=len(scenes) - 1, count=folds))
    return Template(viewer.asset("page.html")).substitute(
        language=language.current().replace("_", "-"),
        title=escape(printable(about.title or function.name)),
        about=escape(printable(" · ".join(filter(None, notes)))),
        style=viewer.asset("viewer.css"),
        frame=viewer.asset("viewer.html"),
        # With no "<" in it, no name can end the script element.
        pictures=json.dumps(pictures).replace("<", "\\u003c"),
        script=viewer.script() + viewer.asset("page.js"),
    )
