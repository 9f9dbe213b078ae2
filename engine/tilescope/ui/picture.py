"""The graph's pane: what to draw, and the canvas."""

from collections.abc import Sequence
from typing import NamedTuple

import streamlit as st

from tilescope.analysis.inspection import Inspection
from tilescope.diagnostics import InputError
from tilescope.graph.model import Operation, TensorId
from tilescope.render import wording
from tilescope.render.dot import to_dot
from tilescope.render.layout import lay_out
from tilescope.render.scene import (
    MAX_DRAWN,
    NodeKind,
    Scene,
    Subject,
    detail_scene,
    fold_title,
    is_large,
    overview_scene,
)
from tilescope.render.table import TensorTable
from tilescope.ui import canvas, safe, session
from tilescope.ui.choice import Chosen

_LAYOUT_SECONDS = 15
_WHOLE, _OVERVIEW = "Whole", "Overview"


class _Picture(NamedTuple):
    scene: Scene
    svg: str
    error: InputError | None


@st.cache_data(max_entries=32, show_spinner=False)
def _laid_out(dot: str) -> str:
    return lay_out(dot, "svg", _LAYOUT_SECONDS).decode()


def show(chosen: Chosen, table: TensorTable) -> None:
    inspection, focus = chosen.inspection, chosen.focus
    with st.container(horizontal=True, vertical_alignment="center", key="toolbar"):
        operations = _choose_part(chosen)
        with_tensors = st.toggle("Tensors", True, "with_tensors", disabled=operations is None, persist_state="session")
        top_down = not st.toggle("Left to right", key="left_right", persist_state="session")
    part = None if operations is None else (operations[0].id, len(operations)) if operations else ()
    key = ("picture", inspection, part, with_tensors, top_down, *table.names.items())
    with st.spinner("Laying out…"):
        picture = session.current().views.get(key, lambda: _draw(table, operations, with_tensors, top_down))
    if picture.error:
        safe.diagnostic(picture.error.diagnostic)
        return
    scene, ids = picture.scene, picture.scene.element_ids()
    subjects = {element: subject for subject, element in ids.items()}

    def clicked(element: str) -> None:
        subject = subjects.get(element)
        if subject and subject.kind is NodeKind.FOLD:
            focus.fold, focus.member = int(subject.id), 0
        else:
            focus.selected = subject

    valued = {ids[subject]: node.valued for subject, node in scene.nodes.items() if node.valued is not None}
    data = {
        "scene": str(hash(picture.svg)),
        "svg": picture.svg,
        "selected": ids.get(_drawn_as(inspection, scene, focus.selected)) if focus.selected else None,
        "lit": [ids[drawn] for lit in focus.lit if (drawn := _drawn_as(inspection, scene, lit)) in ids],
        "values": {element: (table.value_line(tensor), _fill(table, tensor)) for element, tensor in valued.items()},
        "legend": [list(entry) for entry in scene.legend],
        "remarks": [remark for remark in scene.remarks if remark] + ["Click a box to open it."] * (operations is None),
    }
    canvas.show(data, clicked)


def _switch(label: str, options: list[str], key: str) -> str:
    return st.segmented_control(
        label,
        options,
        default=options[0],
        required=True,
        key=key,
        label_visibility="collapsed",
        persist_state="session",
    )


def _choose_part(chosen: Chosen) -> Sequence[Operation] | None:
    """The operations to draw, or None for the overview."""
    inspection, focus = chosen.inspection, chosen.focus
    if not is_large(inspection):
        return inspection.result.order
    folds = inspection.structure.folds
    if focus.fold is None or focus.fold >= len(folds):
        fits = len(inspection.function.operations) <= MAX_DRAWN
        is_whole = fits and _switch("View", [_OVERVIEW, _WHOLE], f"view:{chosen.key}") == _WHOLE
        return inspection.result.order if is_whole else None
    fold, key = folds[focus.fold], f"member:{chosen.key}:{focus.fold}"

    def go_back() -> None:
        focus.fold = None

    def step() -> None:
        focus.member = st.session_state[key]

    st.button("← Overview", on_click=go_back)
    st.session_state[key] = focus.member = min(focus.member, len(fold) - 1)
    titles = [piece.title for piece in fold]
    st.selectbox(
        safe.code(fold_title(fold)), range(len(fold)), format_func=titles.__getitem__, key=key, on_change=step,
        label_visibility="collapsed", width=150,
    )  # fmt: skip
    return fold[focus.member].operations


def _draw(table: TensorTable, operations: Sequence[Operation] | None, with_tensors: bool, top_down: bool) -> _Picture:
    inspection = table.inspection

    def room_for_value(tensor: TensorId) -> str:
        """The canvas fills the values in, so that changing a size needs no new layout."""
        found = inspection.result.shapes[tensor]
        widest = [10_000 if size < 0 else size for size in found.static or ()]
        return f"= {wording.sizes_text(widest)}  100%"

    if operations is None:
        scene = overview_scene(inspection)
    else:
        scene = detail_scene(inspection, operations, table.printer, with_tensors=with_tensors)
    if not scene.nodes:
        scene.remarks.append("This function has no operations.")
    try:
        return _Picture(scene, _laid_out(to_dot(scene, room_for_value, top_down=top_down, with_legend=False)), None)
    except InputError as error:
        return _Picture(scene, "", error)


def _fill(table: TensorTable, tensor: TensorId) -> str:
    share = table.share(tensor)
    return "" if share is None or share == 1 else "empty" if share == 0 else "partial" if share < 1 else "beyond"


def _drawn_as(inspection: Inspection, scene: Scene, subject: Subject) -> Subject:
    """Without tensor nodes, a tensor's writer stands for it."""
    writers = inspection.function.writers.get(subject.id) if subject.kind is NodeKind.TENSOR else None
    return Subject(NodeKind.OPERATION, writers[0].id) if writers and subject not in scene.nodes else subject


def reveal(chosen: Chosen, subject: Subject) -> None:
    """Select a node, and open the part of a large graph that holds it."""
    function, focus = chosen.inspection.function, chosen.focus
    focus.selected = subject
    if not is_large(chosen.inspection) or st.session_state.get(f"view:{chosen.key}") == _WHOLE:
        return
    users = function.writers.get(subject.id) or function.readers.get(subject.id) or ()
    wanted = users[0].id if subject.kind is NodeKind.TENSOR and users else subject.id
    for position, fold in enumerate(chosen.inspection.structure.folds):
        for member, piece in enumerate(fold):
            if any(operation.id == wanted for operation in piece.operations):
                focus.fold, focus.member = position, member
