"""The graph's pane: the canvas, and the menus for its look and its exports."""

import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import NoReturn

import streamlit as st

from tilescope import language
from tilescope.diagnostics import InputError
from tilescope.language import N_, _
from tilescope.lessons import glossary
from tilescope.render.graph.export import MEDIA_TYPES, about_graph, export
from tilescope.render.graph.painting import MEMORIES, Blamed
from tilescope.render.graph.part import Part
from tilescope.render.graph.scene import DEFAULT_FIELDS, Field, Look, NodeKind, Subject
from tilescope.render.table import TensorTable
from tilescope.ui import canvas
from tilescope.ui.explorer import finder, toolbar
from tilescope.ui.explorer.choice import Chosen
from tilescope.ui.explorer.drawn import Drawn, draw, painted
from tilescope.ui.server.streamlit_internals import Container
from tilescope.ui.state import bound, navigation, reader, session, trial
from tilescope.ui.widgets import safe

PREVIEW_SECONDS = 10.0
"""How long the page waits to hear that its preview is painted."""
_NUDGE_SECONDS = 0.04
_EXPORTS = {"svg": "SVG", "png": "PNG", "dot": N_("DOT, for Graphviz"), "html": N_("HTML, to explore offline")}
_NEED_ONE_LAYOUT = ("svg", "png")
_BOXES = (NodeKind.FOLD, NodeKind.SUBGRAPH)


def wants_preview(chosen: Chosen) -> bool:
    """On arriving at a graph that opens as an outline, which needs no inference."""
    return not st.session_state.get(_seen(chosen)) and chosen.focus.part.is_outline(chosen.function)


def _seen(chosen: Chosen) -> str:
    return chosen.name.key("drawn")


def preview(chosen: Chosen) -> NoReturn:
    """Send the outline and end the run, so that nothing else delays the first picture.

    Inference would keep the server from sending the canvas's scripts, and the table's would keep the browser busy.
    """
    look = Look(top_down=not session.view().is_across)
    drawn = draw(chosen, None, look)
    st.session_state[_seen(chosen)] = True
    if isinstance(drawn, InputError):
        st.rerun()
    with _pane()[0]:
        _canvas(chosen, drawn, painted(drawn, None, look, {}), {"isPreview": True})
        nudge = st.empty()
    # A busy browser is slow to mount a component whose script came late, unless its container is drawn again.
    # The canvas's answer starts a new run, which stops this one at its next nudge.
    began = time.monotonic()
    while (waited := time.monotonic() - began) < PREVIEW_SECONDS:
        time.sleep(max(_NUDGE_SECONDS, waited / 5))
        nudge.empty()
    st.rerun()


def show(
    chosen: Chosen, table: TensorTable, blamed: Blamed, is_pending: Callable[[Subject], bool] | None = None
) -> None:
    """A node that `is_pending` shows its title alone."""
    focus, (pane, menus) = chosen.focus, _pane()
    with menus.popover(_("View")):
        look = _choose_look()
    st.session_state[_seen(chosen)] = True
    focus.part = focus.part.within(chosen.function)
    drawn = draw(chosen, table, look)
    with pane:
        if isinstance(drawn, InputError):
            trial.fail(drawn.diagnostic)
            safe.diagnostic(drawn.diagnostic)
            st.button(_("Back to the overview"), on_click=setattr, args=(focus, "part", Part(is_folded=True)))
            return
        pending = [name for subject, name in drawn.ids.items() if is_pending(subject)] if is_pending else []
        _canvas(chosen, drawn, painted(drawn, table, look, blamed), {"pending": pending})
    with menus.popover(_("Export")):
        _exports(chosen, drawn, table, look, blamed)
        safe.caption(
            _("The address of this page links to this view.")
            if chosen.source.has_link
            else _("An upload or an edit has no link: only this browser can open it. To share it, send the HTML file.")
        )


def _pane() -> tuple[Container, Container]:
    pane = st.container(key="picture", gap=None)
    return pane, pane.container(horizontal=True, key="menus", gap="xsmall", width="content", wrap=False)


def _choose_look() -> Look:
    view = session.view()
    fields = (DEFAULT_FIELDS | set(view.added_fields)) - set(view.hidden_fields)

    def take(chosen: list[Field]) -> None:
        changed = [field for field in Field if (field in chosen) != (field in DEFAULT_FIELDS)]
        added = tuple(field for field in changed if field in chosen)
        session.change(added_fields=added, hidden_fields=tuple(field for field in changed if field not in added))

    st.toggle(_("Tensors as nodes"), **bound.to("with_tensors"))
    st.toggle(_("Left to right"), **bound.to("is_across", "left_right"))
    tie = bound.showing([field for field in Field if field in fields], "fields", take)
    st.pills(_("Nodes show"), list(Field), selection_mode="multi", format_func=_, width=300, **tie)
    return Look(view.with_tensors, not view.is_across, fields, view.colour_by)


def _exports(chosen: Chosen, drawn: Drawn, table: TensorTable, look: Look, blamed: Blamed) -> None:
    about = about_graph(chosen.source.title, chosen.graph, chosen.scope, chosen.name.call or 0)
    isolation = [chosen.focus.part.isolation.title(chosen.function)] if chosen.focus.part.isolation else []
    about = about._replace(details=[*about.details, *isolation], selected=chosen.focus.selected)

    @language.speaking(language.current())  # A download is made in a thread of its own.
    def content(suffix: str) -> bytes:
        return export(drawn.finished(table), table, look, suffix, blamed, about)

    for suffix, title in _EXPORTS.items():
        if not (drawn.scene.patches and suffix in _NEED_ONE_LAYOUT):
            name, media_type = f"graph.{suffix}", MEDIA_TYPES[suffix]
            st.download_button(_(title), partial(content, suffix), name, media_type, on_click="ignore", width="stretch")


def _canvas(chosen: Chosen, drawn: Drawn, picture: canvas.Picture, marks: Mapping[str, object]) -> None:
    focus, found = chosen.focus, finder.results(chosen)

    def on_node(how: str, name: str) -> None:
        subject = drawn.subjects.get(name)
        is_box = subject is not None and subject.kind in _BOXES
        if subject and (how == "open" or (is_box and how == "pointer")):
            navigation.open_node(chosen, drawn.scene, subject)
        else:
            navigation.select(chosen, None if is_box else subject)

    def on_search(query: str) -> None:
        session.change(search=query)

    def on_hit(row: int) -> None:
        for hit in found.hits[row : row + 1]:
            finder.open_hit(chosen, hit)

    marks = {
        **marks,
        "selected": drawn.element(focus.selected),
        "lit": drawn.elements(focus.lit or found.here),
        # Each node of an isolation was asked for, so a search only outlines its hits there.
        "dims": bool(focus.lit) or focus.part.isolation is None,
        "query": session.view().search,
        "terms": {term: glossary.meaning(term) for term in MEMORIES},
        "isPresenting": reader.is_presenting(),
        "hits": (found.summary, finder.rows(chosen, found)),
    }
    canvas.show(picture, marks, toolbar.controls(chosen, drawn.scene), canvas.Handlers(on_node, on_search, on_hit))
