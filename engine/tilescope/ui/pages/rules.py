"""Every opcode, its formula, and the evidence for it."""

from collections import Counter

import streamlit as st

from tilescope.diagnostics import Message, Plural
from tilescope.language import _
from tilescope.render.catalogue import COMPARED, rule_rows
from tilescope.render.rule_table import rules_html, searched_text
from tilescope.symbolic.parsing import plain
from tilescope.ui import sheet
from tilescope.ui.state import bound, session
from tilescope.ui.widgets import safe

_ORDER = "rule_order"


def show() -> None:
    rows = rule_rows()
    tile = [row for row in rows if row.dialect == "PyPTO"]
    compared = len({row.opcode for row in tile if row.evidence == COMPARED})
    counts = _("{n} PyPTO opcodes, {compared} of them compared with the compiler")
    safe.heading(_("Rules"), counts.format(n=len({row.opcode for row in tile}), compared=compared))
    safe.caption(
        _(
            "A compared formula gave the values of PyPTO 0.2.0's InferDynShape pass on every operation of a set of "
            "random kernels. The others were read from upstream's source. In a formula, in0 is the first input's "
            "valid shape."
        )
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        dialects = list(dict.fromkeys(row.dialect for row in rows))
        dialect = st.segmented_control(
            _("Dialect"),
            dialects,
            required=True,
            format_func=_,
            label_visibility="collapsed",
            **bound.choice("dialect", dialects, default="PyPTO"),
        )
        text = st.text_input(
            _("Filter"),
            placeholder=_("Filter by opcode, family or evidence"),
            label_visibility="collapsed",
            **bound.to("rule_filter"),
        )
    found = [row for row in rows if plain(text).casefold() in searched_text(row)]
    if not (shown := [row for row in found if row.dialect == dialect]):
        _nothing_here(str(dialect), text, Counter(row.dialect for row in found))
        return
    order: tuple[int, bool] = st.session_state.get(_ORDER, (0, False))

    def sort_by(column: int) -> None:
        st.session_state[_ORDER] = column, order == (column, False)

    with st.container(key="rules", height=500, border=False):
        sheet.show("rule_table", rules_html(shown, *order), {"sort": sort_by})


def _nothing_here(dialect: str, text: str, elsewhere: Counter[str]) -> None:
    if not elsewhere:
        safe.notice("note", Message("No rule in any tab matches {text}.", text=text))
        return
    safe.notice("note", Message("No rule in {tab} matches {text}, but another tab has one.", tab=_(dialect), text=text))
    with st.container(horizontal=True):
        for other, n in elsewhere.items():
            label = Plural("Show {n} rule in {tab}", "Show {n} rules in {tab}", n, tab=_(other))
            st.button(str(label), on_click=session.change, kwargs={"dialect": bound.word(other)})
