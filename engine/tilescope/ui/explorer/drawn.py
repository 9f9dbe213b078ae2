"""The picture of the chosen part, in stages that are each kept: a click redoes none, and a new size no layout."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple
from uuid import uuid4

import streamlit as st

from tilescope import language
from tilescope.diagnostics import InputError
from tilescope.graph.model import Function
from tilescope.render import viewer
from tilescope.render.graph.dot import GROUP_PREFIX
from tilescope.render.graph.layout import lay_out_all
from tilescope.render.graph.painting import Blamed, paint, with_results
from tilescope.render.graph.scene import Look, NodeKind, Scene, Subject
from tilescope.render.table import TensorTable
from tilescope.ui.canvas import Picture
from tilescope.ui.explorer.choice import Chosen
from tilescope.ui.state import session

_LAYOUT_SECONDS = 15


class Drawn:
    """A scene with its layout, and the names by which the canvas knows its nodes."""

    def __init__(self, function: Function, scene: Scene, table: TensorTable | None, look: Look) -> None:
        self.function, self.scene, self.is_outline = function, scene, table is None
        self.layout = viewer.layout_data(scene, function, table, top_down=look.top_down, lay_out=_laid_out)
        self.ids = scene.element_ids()
        self._lit: tuple[frozenset[Subject], list[str]] = frozenset(), []

    @cached_property
    def subjects(self) -> Mapping[str, Subject]:
        groups = {node.group for node in self.scene.nodes.values()}
        boxes = {f"{GROUP_PREFIX}{k}": Subject(NodeKind.SUBGRAPH, k) for k in groups if k is not None}
        return {element: subject for subject, element in self.ids.items()} | boxes

    def element(self, subject: Subject | None) -> str:
        stand_in = subject and self.scene.drawn_as(self.function, subject)
        return self.ids[stand_in] if stand_in else ""

    def elements(self, subjects: frozenset[Subject]) -> list[str]:
        """The last answer is kept, since a search or a derivation can light most of a graph."""
        if subjects is not self._lit[0]:
            self._lit = subjects, sorted(set(map(self.element, subjects)) - {""})
        return self._lit[1]

    def finished(self, table: TensorTable) -> Scene:
        return with_results(self.scene, table.inspection.result, table.printer) if self.is_outline else self.scene


class _Painted(NamedTuple):
    picture: Picture
    blamed: Blamed
    """Kept so that nothing else can take its ID."""


@st.cache_resource(max_entries=32, show_spinner=False)
def _laid_out(dots: Sequence[str]) -> list[str]:
    return lay_out_all(dots, _LAYOUT_SECONDS)


def draw(chosen: Chosen, table: TensorTable | None, look: Look) -> Drawn | InputError:
    """An outline needs no table. A failure is remembered too, so that it costs its time once."""
    function, part = chosen.function, chosen.focus.part
    table = None if part.is_outline(function) else table

    def attempt() -> Drawn | InputError:
        scene = part.scene(table.inspection, table.printer, look) if table else part.outline(function, chosen.scope)
        try:
            return Drawn(function, scene, table, look)
        except InputError as error:
            return error

    details = table and (table.inspection, part, look.with_tensors, look.shown_fields, *table.names.items())
    key = ("drawn", function, chosen.name, part.opens_folded(function), look.top_down, language.current(), details)
    return session.current().views.get(key, attempt)


def painted(drawn: Drawn, table: TensorTable | None, look: Look, blamed: Blamed) -> Picture:
    def work() -> _Painted:
        scene = paint(drawn.finished(table), table, look.colour_by, blamed) if table else drawn.scene
        return _Painted(Picture(uuid4().hex, viewer.picture_data(scene, drawn.layout, table)), blamed)

    key = ("painted", drawn, table, look.colour_by, id(blamed) if blamed else None)
    return session.current().views.get(key, work).picture
