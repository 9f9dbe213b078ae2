"""The tensor table. Only the rows of one page are worked out, so that a large graph costs what a small one does."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

import streamlit as st

from tilescope import language
from tilescope.graph.model import TensorId
from tilescope.language import N_, _
from tilescope.lessons import glossary
from tilescope.render import wording
from tilescope.render.graph import colours
from tilescope.render.graph.painting import MEMORIES
from tilescope.render.graph.scene import NodeKind, Subject, operation_of
from tilescope.render.listing import Wanted, filter_terms, listing
from tilescope.render.table import COLUMNS, Row, TensorTable, as_frame, cells, translated
from tilescope.render.text import as_csv
from tilescope.ui.explorer.choice import Chosen
from tilescope.ui.state import bound, navigation, reader, session
from tilescope.ui.state.parameters import unknown_word
from tilescope.ui.widgets import scrolling

_PAGE = 100
_ROW_PIXELS, _PRESENTED_ROW_PIXELS = 26, 38
_TITLE_LENGTH = 22
_GRAPH_ORDER = N_("graph order")
_COLUMNS = {
    "tensor": (N_("tensor"), ""),
    "value": (N_("value"), N_("The inferred shape at the current sizes")),
    "share": (N_("valid"), N_("The share of the tile that holds data")),
    "inferred": (N_("inferred valid shape"), N_("The valid shape under the chosen policy")),
    "subgraph": (N_("subgraph"), ""),
    "differs": (
        "≠",
        N_("Whether the declared and the derived shape can differ in value; `unread` if nothing reads it"),
    ),
    "producer": (N_("producer"), ""),
    "source": (N_("source"), N_("Where the shape came from: a rule, kept from the file, the fallback, or an input")),
    "static": (N_("static shape"), ""),
    "declared": (N_("declared valid shape"), N_("As the file has it, simplified")),
    "dtype": (N_("dtype"), ""),
    "memory": (N_("memory"), ""),
    "role": (N_("role"), ""),
    "iterations": (N_("in every iteration"), ""),
    "note": (N_("note"), ""),
}
_TERMS = {
    "tensor": ["tensor"],
    "subgraph": ["subgraph"],
    "inferred": ["valid shape"],
    "share": ["tile"],
    "static": ["static shape"],
    "memory": MEMORIES,
    "role": ["incast", "outcast"],
}
"""Those of the glossary that each column's tooltip explains."""
_SELECTED = "background-color: #3b82f670; font-weight: 600"
_ORDER = "order"


def show(chosen: Chosen, table: TensorTable) -> None:
    marked = _marked(chosen)
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="table_controls"):
        wanted = _choose_rows(table)
        basis = table if wanted.follows_sizes else (table.inspection, language.current(), *table.names.items())
        listed = session.current().views.get(("listing", basis, wanted), lambda: listing(table, wanted))
        first = _choose_page(chosen, len(listed), [listed[tensor] for tensor in marked if tensor in listed])
        st.download_button("CSV", lambda: _csv(table, listed), "tensors.csv", "text/csv", on_click="ignore")
    # The selected tensor's row stays, whatever would hide it.
    hidden = [tensor for tensor in marked if tensor not in listed][:_PAGE]
    _grid(chosen, table, [*hidden, *islice(listed, first, first + _PAGE)], marked)


def _choose_rows(table: TensorTable) -> Wanted:
    tie = bound.to("row_filter", "filter")
    text = st.text_input(_("Filter"), placeholder=_("Filter rows"), label_visibility="collapsed", **tie)
    with_constants = table.inspection.is_model and st.toggle(_("Constants"), **bound.to("with_constants", "constants"))
    if len(table.inspection.result.shapes) > _PAGE:
        _choose_order()
    column, arrow = _order()
    return Wanted(filter_terms(text), with_constants, column, arrow == "↓")


def _order() -> tuple[str, str]:
    """A column and an arrow. Both are empty for the graph's order."""
    view, columns = session.view(), [column for column in _COLUMNS if column != "iterations"]
    if view.sort and view.sort not in columns:
        session.current().refuse(unknown_word("sort", view.sort, columns))
        _set_order("")
    return (view.sort, "↓" if view.is_descending else "↑") if view.sort in columns else ("", "")


def _set_order(order: str) -> None:
    column, _space, arrow = ("", "", "") if order == _GRAPH_ORDER else order.partition(" ")
    session.change(sort=column, is_descending=arrow == "↓")


def _sort_by(column: str) -> None:
    """Each click on a heading goes on: up, down, and the graph's order."""
    arrow = {(column, "↑"): "↓", (column, "↓"): ""}.get(_order(), "↑")
    if column != "iterations":
        _set_order(f"{column} {arrow}" if arrow else _GRAPH_ORDER)


def _choose_order() -> None:
    titles = {_GRAPH_ORDER: _(_GRAPH_ORDER)}
    for column, (title, _tip) in _COLUMNS.items():
        titles |= {f"{column} {arrow}": f"{_(title)} {arrow}" for arrow in "↑↓" if column != "iterations"}
    tie = bound.showing(" ".join(_order()).strip() or _GRAPH_ORDER, _ORDER, _set_order)
    st.selectbox(_("Sort by"), titles, format_func=titles.__getitem__, label_visibility="collapsed", width=140, **tie)


def _marked(chosen: Chosen) -> list[TensorId]:
    """The selected tensor, or the selected operation's outputs."""
    selected = chosen.focus.selected
    operation = operation_of(chosen.function, selected) if selected else None
    named = [selected.id] if selected and selected.kind is NodeKind.TENSOR else operation.outputs if operation else ()
    return [tensor for tensor in dict.fromkeys(named) if tensor in chosen.function.tensors]


def _choose_page(chosen: Chosen, count: int, marked: list[int]) -> int:
    """The first row to show. The page turns when the selection moves."""
    pages = range(0, max(count, 1), _PAGE)
    if len(pages) == 1:
        return 0
    key, place = chosen.name.key("page", count), (chosen.name, count, marked)
    if marked and st.session_state.get("paged_to") != place:
        st.session_state[key] = marked[0] - marked[0] % _PAGE
    st.session_state["paged_to"] = place
    return st.selectbox(
        _("Page"), pages, format_func=lambda k: f"{k + 1:,}–{min(k + _PAGE, count):,}", width=140,
        label_visibility="collapsed", key=key, persist_state="session",
    )  # fmt: skip


def _csv(table: TensorTable, tensors: Iterable[TensorId]) -> bytes:
    with language.speaking(language.ENGLISH):
        # Excel needs the byte order mark to read × and Chinese names.
        return as_csv(list(COLUMNS), (cells(table.row(tensor)).values() for tensor in tensors)).encode("utf-8-sig")


def _shown(table: TensorTable, tensor: TensorId) -> Row:
    row = translated(table.row(tensor))
    row = row._replace(tensor=wording.tail(row.tensor, _TITLE_LENGTH), share=row.share and 100 * row.share)
    return row._replace(static="", producer=wording.opcode_text(row.producer)) if table.inspection.is_model else row


def _grid(chosen: Chosen, table: TensorTable, tensors: list[TensorId], marked: list[TensorId]) -> None:
    key = chosen.name.key("grid", *_order())  # A new order starts at the top, with no heading selected.
    selected = [number for number, tensor in enumerate(tensors) if tensor in marked]

    def clicked() -> None:
        if headings := st.session_state[key]["selection"]["columns"]:
            _sort_by(headings[0])
        elif picked := st.session_state[key]["selection"]["cells"]:
            navigation.reveal(chosen, Subject(NodeKind.TENSOR, tensors[picked[0][0]]))

    # A cell that stayed selected after the selection had moved on could not be clicked again.
    if any(cell[0] not in selected for cell in st.session_state.get(key, {}).get("selection", {}).get("cells", ())):
        st.session_state[key] = {"selection": {"cells": []}}
    rows = [_shown(table, tensor) for tensor in tensors]
    columns = [name for name in _COLUMNS if name == "tensor" or any(getattr(r, name) not in (None, "") for r in rows)]
    page = as_frame(rows, range(len(rows)))[columns]
    looks = [
        _looks(row, is_selected=tensor in marked, differs=table.inspection.is_marked(tensor))
        for tensor, row in zip(tensors, rows, strict=True)
    ]
    styles = page.astype(object).assign(**{name: [look.get(name, "") for look in looks] for name in columns})
    height = _PRESENTED_ROW_PIXELS if reader.is_presenting() else _ROW_PIXELS
    st.dataframe(
        page.style.apply(lambda _page: styles, axis=None),
        height="stretch",
        hide_index=True,
        column_config=_column_config(rows),
        row_height=height,
        placeholder="",
        key=key,
        on_select=clicked,
        # With columns to select, the grid leaves sorting to us. Its own sorts one page, and sorts values as text.
        selection_mode=["single-cell", "single-column"],
    )
    if selected:
        scrolling.to_row("panel", selected[0], height, chosen.focus.selected)


def _looks(row: Row, *, is_selected: bool, differs: bool) -> dict[str, str]:
    looks = dict.fromkeys(("tensor", "inferred", "value", "share") if is_selected else (), _SELECTED)
    if differs:
        looks["differs"] = "background-color: #e08a0055"
    if row.subgraph is not None:
        looks["subgraph"] = f"background-color: {colours.subgraph_colour(row.subgraph)}; color: {colours.INK}"
    return looks


def _column_config(rows: list[Row]) -> dict[str, Any]:
    def width(name: str, least: int, per_character: int) -> int:
        return min(max(least, 20 + per_character * max((len(getattr(row, name)) for row in rows), default=0)), 330)

    def explained(name: str, tip: str) -> str | None:
        return "\n\n".join(filter(None, (_(tip), glossary.explained(_TERMS.get(name, ()))))) or None

    widths = {"inferred": width("inferred", 135, 5), "value": width("value", 60, 7), "share": 54, "subgraph": 72}
    sorted_by, arrow = _order()
    if reader.is_presenting():
        widths = {name: pixels * _PRESENTED_ROW_PIXELS // _ROW_PIXELS for name, pixels in widths.items()}
    config = {
        name: st.column_config.Column(
            f"{arrow} {_(title)}" if name == sorted_by else _(title),
            help=explained(name, tip),
            width=widths.get(name),
            pinned=name == "tensor",
        )
        for name, (title, tip) in _COLUMNS.items()
    }
    config["share"]["type_config"] = st.column_config.NumberColumn(format="%.0f%%")["type_config"]
    return config
