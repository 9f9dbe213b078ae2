"""The tensor table: filtered, sorted and paged in pandas, so that a large one costs a page."""

import pandas as pd
import streamlit as st

from tilescope import language
from tilescope.graph.model import TensorId
from tilescope.language import N_, _
from tilescope.render import colours, wording
from tilescope.render.scene import NodeKind, Subject, operation_of
from tilescope.render.table import CONSTANT, WORDED, Row, TensorTable, as_frame
from tilescope.render.text import as_csv
from tilescope.ui import moves, scrolling, session
from tilescope.ui.choice import Chosen

_PAGE = 200
_ROW_PIXELS = 26
_TITLE_LENGTH = 26
_GRAPH_ORDER = N_("graph order")
_COLUMNS = {
    "tensor": (N_("tensor"), ""),
    "subgraph": (N_("subgraph"), ""),
    "inferred": (N_("inferred valid shape"), N_("The valid shape under the chosen policy")),
    "value": (N_("value"), N_("The inferred shape at the current sizes")),
    "share": (N_("valid"), N_("The share of the tile that holds data")),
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
_SEARCHED = ["tensor", "producer", "role", "dtype", "memory", "static", "inferred", "source", "differs", "value"]


def show(chosen: Chosen, table: TensorTable) -> None:
    with st.spinner(_("Building the table…")):
        frame = session.current().views.get(("frame", table), lambda: _frame(table))
    marked = _marked(chosen)
    with st.container(horizontal=True, vertical_alignment="center", wrap=False, gap="xsmall"):
        text = st.text_input(_("Filter"), placeholder=_("Filter rows"), key="filter", label_visibility="collapsed")
        wanted, is_constant = _matching(frame, text), frame["role"] == CONSTANT
        if is_constant.any() and not st.toggle(_("Constants"), key="constants"):
            wanted &= ~is_constant
        # The selected tensor's row stays, whatever would hide it.
        frame = _sorted(frame[wanted | frame.index.isin(marked)])
        first = _choose_page(chosen, frame, marked)
        shown = list(frame.index)
        st.download_button("CSV", lambda: _csv(table, shown), "tensors.csv", "text/csv", on_click="ignore")
    page = frame.iloc[first : first + _PAGE]
    _grid(chosen, page.assign(iterations=[table.iterations(tensor) for tensor in page.index]), marked)


def _marked(chosen: Chosen) -> list[TensorId]:
    """The selected tensor, or the selected operation's outputs."""
    selected = chosen.focus.selected
    if selected and selected.kind is NodeKind.TENSOR:
        return [selected.id]
    operation = operation_of(chosen.inspection.function, selected) if selected else None
    return list(operation.outputs) if operation else []


def _rows_of(frame: pd.DataFrame, tensors: list[TensorId]) -> list[int]:
    return [int(row) for row in frame.index.isin(tensors).nonzero()[0]]


def _choose_page(chosen: Chosen, frame: pd.DataFrame, marked: list[TensorId]) -> int:
    """The first row to show. The page turns when the selection moves."""
    pages, rows = range(0, max(len(frame), 1), _PAGE), _rows_of(frame, marked)
    if len(pages) == 1:
        return 0
    key, place = f"page:{chosen.key}:{len(frame)}", (chosen.key, len(frame), marked)
    if rows and st.session_state.get("paged_to") != place:
        st.session_state[key] = rows[0] - rows[0] % _PAGE
    st.session_state["paged_to"] = place
    return st.selectbox(
        _("Page"), pages, format_func=lambda k: f"{k + 1:,}–{min(k + _PAGE, len(frame)):,}", width=140,
        label_visibility="collapsed", key=key, persist_state="session",
    )  # fmt: skip


def _frame(table: TensorTable) -> pd.DataFrame:
    """Only the last two columns follow the sizes, so the rest is kept from one size to the next."""
    tensors = list(table.inspection.result.shapes)
    fixed = session.current().views.get(
        ("rows", table.inspection, language.current(), *table.names.items()),
        lambda: as_frame((table.row(tensor, with_iterations=False) for tensor in tensors), tensors),
    )
    shares = pd.Series([table.share(tensor) for tensor in tensors], fixed.index, dtype="float64")
    return fixed.assign(value=[table.value_text(tensor) for tensor in tensors], share=shares)


def _matching(frame: pd.DataFrame, text: str) -> "pd.Series[bool]":
    """Which rows hold every word."""
    wanted = pd.Series(True, frame.index)
    for word in text.split() if len(frame) else ():
        found = [frame[column].str.contains(word, case=False, regex=False) for column in _SEARCHED]
        wanted &= pd.concat(found, axis=1).any(axis=1)
    return wanted


def _sorted(frame: pd.DataFrame) -> pd.DataFrame:
    """A click on a heading sorts one page. This sorts them all."""
    if len(frame) <= _PAGE:
        return frame
    columns = [column for column in _COLUMNS if column != "iterations"]
    orders = [_GRAPH_ORDER, *(f"{column} {arrow}" for column in columns for arrow in "↑↓")]

    def title(order: str) -> str:
        return _(order) if order == _GRAPH_ORDER else _(_COLUMNS[order[:-2]][0]) + order[-2:]

    order = st.selectbox(_("Sort by"), orders, format_func=title, key="order", label_visibility="collapsed", width=140)
    column, _space, arrow = order.partition(" ")
    return frame if order == _GRAPH_ORDER else frame.sort_values(column, ascending=arrow == "↑", kind="stable")


def _csv(table: TensorTable, tensors: list[TensorId]) -> bytes:
    # Excel needs the byte order mark to read × and Chinese names.
    return as_csv(Row._fields, map(table.row, tensors)).encode("utf-8-sig")


def _grid(chosen: Chosen, page: pd.DataFrame, marked: list[TensorId]) -> None:
    key, rows = f"grid:{chosen.key}", _rows_of(page, marked)
    tensors: list[TensorId] = page.index.tolist()

    def clicked() -> None:
        if cells := st.session_state[key]["selection"]["cells"]:
            moves.reveal(chosen, Subject(NodeKind.TENSOR, tensors[cells[0][0]]))

    # A cell that stayed selected after the selection had moved on could not be clicked again.
    if any(row not in rows for row, _column in st.session_state.get(key, {}).get("selection", {}).get("cells", ())):
        st.session_state[key] = {"selection": {"cells": []}}
    page = page.assign(tensor=[wording.tail(title, _TITLE_LENGTH) for title in page["tensor"]])
    if chosen.inspection.is_model:
        page = page.assign(static="", producer=[wording.opcode_text(producer) for producer in page["producer"]])
    looks = pd.DataFrame("", index=range(len(page)), columns=page.columns)
    looks["differs"] = ["background-color: #e08a0055" if mark == "yes" else "" for mark in page["differs"]]
    looks["subgraph"] = [
        "" if pd.isna(k) else f"background-color: {colours.subgraph_colour(k)}; color: {colours.INK}"
        for k in page["subgraph"]
    ]
    looks.loc[rows, ["tensor", "inferred", "value", "share"]] = "background-color: #3b82f640"
    page = page.assign(**{column: page[column].map(_) for column in WORDED})
    is_blank = {column: (page[column].isna() | (page[column].astype(str) == "")).all() for column in _COLUMNS}
    config = {name: st.column_config.Column(_(title), help=_(tip) or None) for name, (title, tip) in _COLUMNS.items()}
    config["share"] = st.column_config.NumberColumn(_("valid"), help=_(_COLUMNS["share"][1]), format="%.0f%%", width=52)
    config["subgraph"] = st.column_config.NumberColumn(_("subgraph"), width=66)
    for name, least, per_character in (("inferred", 135, 5), ("value", 56, 6)):
        width = min(max(least, 24 + per_character * max(map(len, page[name]), default=0)), 330)
        config[name] = st.column_config.Column(_(_COLUMNS[name][0]), help=_(_COLUMNS[name][1]), width=width)
    config["tensor"] = st.column_config.Column(_("tensor"), pinned=True)
    st.dataframe(
        page.assign(share=page["share"] * 100).reset_index(drop=True).style.apply(lambda _page: looks, axis=None),
        height="stretch",
        hide_index=True,
        column_order=[column for column in _COLUMNS if not is_blank[column] or column == "tensor"],
        column_config=config,
        row_height=_ROW_PIXELS,
        placeholder="",
        key=key,
        on_select=clicked,
        selection_mode="single-cell",
    )
    if rows:
        scrolling.to_row("panel", rows[0], _ROW_PIXELS, chosen.focus.selected)
