"""The graph's pane: the canvas, and the menus for its look and its exports."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import streamlit as st

from tilescope import language
from tilescope.diagnostics import InputError
from tilescope.language import N_, _
from tilescope.render import viewer
from tilescope.render.dot import GROUP_PREFIX
from tilescope.render.export import MEDIA_TYPES, export
from tilescope.render.layout import lay_out
from tilescope.render.painting import Blamed, paint
from tilescope.render.part import Part
from tilescope.render.scene import DEFAULT_FIELDS, Field, Look, NodeKind, Scene, Subject
from tilescope.render.table import TensorTable
from tilescope.ui import canvas, finder, moves, safe, session, strips
from tilescope.ui.choice import Chosen
from tilescope.ui.moves import reveal

__all__ = ["reveal", "show"]

_LAYOUT_SECONDS = 15
_EXPORTS = {"svg": "SVG", "png": "PNG", "dot": N_("DOT, for Graphviz"), "html": N_("HTML, to explore offline")}
_BOXES = (NodeKind.FOLD, NodeKind.SUBGRAPH)


class _Picture(NamedTuple):
    scene: Scene
    svg: str


@st.cache_data(max_entries=32, show_spinner=False)
def _laid_out(dot: str) -> str:
    return lay_out(dot, "svg", _LAYOUT_SECONDS).decode()


def show(
    chosen: Chosen, table: TensorTable, blamed: Blamed, is_pending: Callable[[Subject], bool] | None = None
) -> None:
    """A node that `is_pending` shows its title alone."""
    inspection, focus, views = chosen.inspection, chosen.focus, session.current().views
    with st.container(key="picture", gap=None):
        menus = st.container(horizontal=True, key="menus", gap="xsmall", width="content", wrap=False)
        with menus.popover(_("View")):
            look = _choose_look()
        part = focus.part = focus.part.within(inspection)
        key = ("picture", inspection, part, look.with_tensors, look.top_down, look.shown_fields, *table.names.items())
        drawn = views.get((*key, language.current()), lambda: _attempt(table, part, look))
        if isinstance(drawn, InputError):
            safe.diagnostic(drawn.diagnostic)
            st.button(_("Back to the overview"), on_click=setattr, args=(focus, "part", Part(is_folded=True)))
            return
        _canvas(chosen, table, drawn, paint(drawn.scene, table, look.colour_by, blamed), look, is_pending)
        with menus.popover(_("Export")):
            for suffix, title in _EXPORTS.items():
                content = partial(
                    language.speaking(language.current())(export), drawn.scene, table, look, suffix, blamed
                )
                st.download_button(
                    _(title), content, f"graph.{suffix}", MEDIA_TYPES[suffix], on_click="ignore", width="stretch"
                )
            safe.caption(_("The address of this page links to this view."))


def _choose_look() -> Look:
    with_tensors = st.toggle(_("Tensors as nodes"), True, "with_tensors", persist_state="session")
    top_down = not st.toggle(_("Left to right"), key="left_right", persist_state="session")
    fields = st.pills(
        _("Nodes show"), list(Field), selection_mode="multi", default=[f for f in Field if f in DEFAULT_FIELDS],
        format_func=_, key="fields", persist_state="session", width=300,
    )  # fmt: skip
    return Look(with_tensors, top_down, frozenset(fields), session.current().colour_by)


def _attempt(table: TensorTable, part: Part, look: Look) -> _Picture | InputError:
    """A failure is remembered too, so that it costs its time once."""
    scene = part.scene(table.inspection, table.printer, look)
    try:
        return _Picture(scene, _laid_out(viewer.blank_dot(scene, table, top_down=look.top_down)))
    except InputError as error:
        return error


def _canvas(
    chosen: Chosen,
    table: TensorTable,
    drawn: _Picture,
    painted: Scene,
    look: Look,
    is_pending: Callable[[Subject], bool] | None,
) -> None:
    scene, focus, state = drawn.scene, chosen.focus, session.current()
    ids, found = scene.element_ids(), finder.results(chosen)
    subjects = {element: subject for subject, element in ids.items()}
    subjects |= {
        f"{GROUP_PREFIX}{node.group}": Subject(NodeKind.SUBGRAPH, node.group)
        for node in scene.nodes.values()
        if node.group is not None
    }

    def element(subject: Subject | None) -> str:
        stand_in = subject and scene.drawn_as(chosen.inspection.function, subject)
        return ids[stand_in] if stand_in else ""

    def on_node(how: str, name: str) -> None:
        subject = subjects.get(name)
        is_box = subject is not None and subject.kind in _BOXES
        if subject and (how == "open" or (is_box and how == "pointer")):
            moves.open_node(chosen, scene, subject)
        else:
            moves.select(chosen, None if is_box else subject)

    def on_search(query: str) -> None:
        state.query = query

    def on_hit(row: int) -> None:
        for hit in found.hits[row : row + 1]:
            finder.open_hit(chosen, hit)

    data = viewer.picture_data(painted, drawn.svg, table, top_down=look.top_down) | {
        "selected": element(focus.selected),
        "lit": sorted(set(map(element, focus.lit or found.here)) - {""}),
        "pending": [name for subject, name in ids.items() if is_pending(subject)] if is_pending else [],
        "query": state.query,
        "hits": (found.summary, finder.rows(chosen, found)),
    }
    canvas.show(data, strips.controls(chosen, scene), canvas.Handlers(on_node, on_search, on_hit))
