"""The inspector: six views of the selected node. Each returns the nodes that it wants lit on the canvas."""

from importlib.resources import files

import streamlit as st

from tilescope.diagnostics import InputError
from tilescope.language import N_, _
from tilescope.render.table import TensorTable
from tilescope.ui.explorer import findings
from tilescope.ui.explorer.choice import Chosen
from tilescope.ui.inspector import details, memory, source, tile, what_if, why
from tilescope.ui.inspector.selection import Lit, Selection, selection_of
from tilescope.ui.state import bound
from tilescope.ui.widgets import safe


def _values(selection: Selection) -> Lit:
    """The executor is loaded only once numbers are asked for."""
    from tilescope.ui.values import inspector

    return inspector.show(selection)


_STYLE = (files(__name__) / "page.css").read_text("utf-8")
_VIEWS = {
    N_("Details"): details.show,
    N_("Source"): source.show,
    N_("Why this shape?"): why.show,
    N_("Tile"): tile.show,
    N_("Values"): _values,
    N_("What if"): what_if.show,
}


def show(chosen: Chosen, table: TensorTable) -> None:
    selection, lit, state = selection_of(chosen, table), Lit(), memory.current()
    st.html(f"<style>{_STYLE}</style>")
    with st.container(border=True, gap="xsmall", key="inspector"):
        view = st.segmented_control(
            _("Inspector"), list(_VIEWS), required=True, format_func=_, label_visibility="collapsed",
            **bound.choice("inspector", _VIEWS, "inspector_view"),
        )  # fmt: skip
        _heading(selection)
        try:
            lit = _VIEWS[view](selection)
        except InputError as error:
            safe.diagnostic(error.diagnostic)
    # Other parts of the page light nodes too, and keep them until this one has something new to show.
    if lit is not (before := state.lit.get(chosen.name, Lit())) and lit != before:
        chosen.focus.lit = state.lit[chosen.name] = lit


def _heading(selection: Selection) -> None:
    if operation := selection.operation:
        line = selection.line()
        place = line and findings.line_text(line.source, is_near=line.is_borrowed)
        safe.heading(f"{operation.opcode} {operation.id}", " · ".join(filter(None, (operation.label, place))))
    elif selection.tensor is not None:
        row = selection.table.row(selection.tensor, with_iterations=False)
        title = selection.result.function.tensors[selection.tensor].title
        safe.heading(title, " · ".join(filter(None, (_(row.role), row.dtype, row.memory, row.static))))
