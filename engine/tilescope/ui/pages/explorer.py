"""The main page: the graph beside its table."""

from contextlib import suppress

import streamlit as st

from tilescope.checks.blame import findings_by_operation
from tilescope.diagnostics import InputError, Severity
from tilescope.graph import facts
from tilescope.graph.bodies import inner_operations
from tilescope.graph.calls import uses_call_parameters
from tilescope.graph.census import census
from tilescope.inference.result import Result
from tilescope.language import _
from tilescope.render import wording
from tilescope.render.function_names import graph_caption
from tilescope.render.graph.colours import ColourBy
from tilescope.render.graph.painting import Blamed
from tilescope.render.graph.scene import operation_of
from tilescope.render.table import TensorTable
from tilescope.ui import canvas, inspector
from tilescope.ui.explorer import editor, findings, picture, tensor_table
from tilescope.ui.explorer.choice import Chosen
from tilescope.ui.explorer.first_check import findings_title
from tilescope.ui.explorer.sizes import choose_sizes
from tilescope.ui.server.streamlit_internals import Container
from tilescope.ui.state import bound, link, session
from tilescope.ui.widgets import safe, scrolling

_LISTED = 100
_HAS_ARRIVED = "graph_page_has_run"


def show() -> None:
    # Progress bars and errors come and go in here, so that the canvas keeps its place and is not mounted anew.
    arrival = st.container(key="arrival")
    if not st.session_state.get(_HAS_ARRIVED):
        st.session_state[_HAS_ARRIVED] = True
        with suppress(InputError):  # It comes again below, beside a sidebar that offers another graph.
            _preview_alone(arrival)
        st.rerun()
    with arrival:
        chosen = link.choose_linked_graph()
    heading, left, right = _frame(chosen)
    if picture.wants_preview(chosen):
        with left:
            picture.preview(chosen)
    with right, st.spinner(_("Inferring valid shapes…")):
        findings.settle_wanted(chosen)
        table = choose_sizes(chosen)
    blamed = _blamed(chosen)
    with heading:
        _notices(table.inspection.result)
    with right.container(key="side", gap="xsmall"):
        panel, details = st.container(key="upper", gap="xsmall"), st.container(key="details", gap="xsmall")
    # The inspector goes first, since it says which nodes the canvas lights.
    with details:
        inspector.show(chosen, table)
    with left:
        picture.show(chosen, table, blamed)
    with panel:
        _panel(chosen, table, blamed)
    link.write(chosen)
    if not blamed and any(f.severity is not Severity.NOTE for found in _blamed(chosen).values() for f in found):
        st.rerun()  # The first check ended after the canvas was drawn.


def _preview_alone(arrival: Container) -> None:
    """A browser that has just come has yet to fetch the scripts of the sidebar's widgets, so they wait too."""
    with st.sidebar:
        canvas.fetch_ahead()  # While the file is read. It keeps the sidebar's room too.
    with arrival:
        chosen = link.choose_linked_graph(with_sidebar=False)
    if picture.wants_preview(chosen):
        with _frame(chosen)[1]:
            picture.preview(chosen)


def _frame(chosen: Chosen) -> tuple[Container, Container, Container]:
    """The heading, with the title in it, and the two columns."""
    with (heading := st.container(gap="xxsmall", key="heading")):
        _title(chosen)
    left, right = st.columns([11, 9], gap="small")
    return heading, left, right


def _blamed(chosen: Chosen) -> Blamed:
    """Checking takes time, so findings reach the canvas only once they are known or asked for."""
    if not findings.are_known(chosen) and session.view().colour_by is not ColourBy.FINDING:
        return {}
    try:
        found = findings.findings_of(chosen)
    except InputError:
        return {}  # The panel says why.
    # The findings are kept with the answer, so that no other list can take their ID.
    return session.current().views.get(
        ("blamed", chosen.function, chosen.name, id(found)),
        lambda: (findings_by_operation(chosen.function, chosen.graph.stage.name, found), found),
    )[0]


def _mark_findings(chosen: Chosen, blamed: Blamed) -> None:
    """Outline the cards of the selected node's findings, and scroll to the first."""
    selected = chosen.focus.selected
    operation = operation_of(chosen.function, selected) if selected else None
    if not operation or operation.id not in blamed:
        return
    own = set(map(id, blamed[operation.id]))
    cards = [f"finding_{k}" for k, finding in enumerate(findings.findings_of(chosen)) if id(finding) in own]
    selector = ", ".join(f".st-key-{card}" for card in cards)
    st.html(f"<style>{selector} {{ outline: 2px solid #3b82f6; outline-offset: -2px; }}</style>")
    scrolling.to_container(cards[0], selected)


def _panel(chosen: Chosen, table: TensorTable, blamed: Blamed) -> None:
    count = len(table.inspection.result.diagnostics)
    titles = {
        "tensors": _("Tensors"),
        "findings": findings_title(chosen),
        "labels": _("Labels"),
        "warnings": _("Warnings ({count})").format(count=count),
        "edit": _("Edit"),
    }
    panel = st.segmented_control(
        _("Panel"), titles, required=True, format_func=titles.__getitem__, label_visibility="collapsed",
        **bound.choice("panel", titles, "panel_choice"),
    )  # fmt: skip
    with st.container(key="panel", height=500, border=False):
        if panel == "tensors":
            tensor_table.show(chosen, table)
        elif panel == "findings":
            findings.show(chosen)
            _mark_findings(chosen, blamed)
        elif panel == "labels":
            _labels(chosen)
        elif panel == "warnings":
            _warnings(table.inspection.result)
        else:
            editor.show(chosen)


def _title(chosen: Chosen) -> None:
    function = chosen.function
    counts = {
        "operation": len(function.operations), "tensor": len(function.tensors), "subgraph": census(function).subgraphs
    }  # fmt: skip
    details = [_(function.kind), *(wording.counted(n, noun) for noun, n in counts.items() if n)]
    details += [f"PyPTO {function.version}"] * function.is_dump
    if inner := inner_operations(function):
        details.append(_("{operations} in its bodies").format(operations=wording.counted(inner, "operation")))
    safe.heading(chosen.source.title, " · ".join(details))
    safe.caption(graph_caption(chosen.graph, chosen.scope, chosen.name.call or 0, chosen.source.about))


def _notices(result: Result) -> None:
    if worst := result.errors or result.warnings:
        more = len(result.diagnostics) - 1
        text = _("{first} ({count} more under Warnings)").format(first=worst[0], count=more) if more else worst[0]
        safe.notice(worst[0].severity, text)


def _labels(chosen: Chosen) -> None:
    function = chosen.function
    by_label = session.current().views.get(("labels", function), lambda: facts.subgraphs_by_label(function))
    if not by_label:
        if census(function).subgraphs:
            safe.notice("note", _("This graph has no semantic labels, so no label has subgraphs."))
        else:
            safe.notice("note", _("This graph has no subgraph IDs, so no label has subgraphs."))
        return
    rows = [(label, len(ids), wording.numbers_text(ids)) for label, ids in by_label.items()]
    titles = (_("semantic label"), _("count"), _("subgraphs"))
    st.dataframe([dict(zip(titles, row, strict=True)) for row in rows], hide_index=True)


def _warnings(result: Result) -> None:
    for found in [*result.errors, *result.warnings][:_LISTED]:
        safe.diagnostic(found)
    if len(result.diagnostics) > _LISTED:
        more = _("… and {count:,} more. `tilescope infer --format json` lists all.")
        safe.caption(more.format(count=len(result.diagnostics) - _LISTED))
    if not result.diagnostics:
        safe.notice("note", _("No warnings: every operation has a rule or needs none."))
    if session.current().views.get(("parameters", result), lambda: uses_call_parameters(result.specialised)):
        safe.notice(
            "note", _("Some sizes are parameters of a call. Open the whole run to see them in the kernel's terms.")
        )
