"""Every opcode, its formula, and the evidence for it."""

from collections import Counter

import pandas as pd
import streamlit as st

from tilescope.diagnostics import Message, Plural
from tilescope.language import N_, _
from tilescope.render.catalogue import COMPARED, RuleRow, rule_rows
from tilescope.symbolic.parsing import plain
from tilescope.ui.widgets import safe


def show() -> None:
    rows = rule_rows()
    frame = pd.DataFrame(rows, columns=list(RuleRow._fields)).astype({"operations": "Int64"})
    frame["runs"] = [row.runs for row in rows]
    tile = frame[frame["dialect"] == "PyPTO"]
    compared = tile[tile["evidence"] == COMPARED]["opcode"].nunique()
    counts = _("{n} PyPTO opcodes, {compared} of them compared with the compiler")
    safe.heading(_("Rules"), counts.format(n=tile["opcode"].nunique(), compared=compared))
    safe.caption(
        _(
            "A compared formula gave the values of PyPTO 0.2.0's InferDynShape pass on every operation of a set of "
            "random kernels. The others were read from upstream's source. In a formula, in0 is the first input's "
            "valid shape."
        )
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        st.session_state.setdefault("dialect", "PyPTO")
        dialects = list(frame["dialect"].unique())
        dialect = st.segmented_control(
            _("Dialect"),
            dialects,
            required=True,
            format_func=_,
            key="dialect",
            label_visibility="collapsed",
        )
        text = st.text_input(
            _("Filter"),
            key="rule_filter",
            placeholder=_("Filter by opcode, family or evidence"),
            label_visibility="collapsed",
        )
    frame = frame.assign(**{column: frame[column].map(_) for column in ("version", "evidence", "formula")})
    searched = frame["opcode"] + " " + frame["family"] + " " + frame["version"] + " " + frame["evidence"]
    found = frame[searched.str.contains(plain(text), case=False, regex=False)]
    if dialect not in set(found["dialect"]):
        _nothing_here(str(dialect), text, Counter(found["dialect"]))
        return
    titles = {name: _(name) for name in (N_("opcode"), N_("family"), N_("version"), N_("evidence"), N_("formula"))}
    count = st.column_config.NumberColumn(_("compared"), help=_("Operations compared"))
    runs = st.column_config.CheckboxColumn(_("runs"), help=_("Whether Tilescope can run it on numbers"))
    extra = ["version", "evidence", "operations", "runs"] if dialect == "PyPTO" else ["evidence"]
    with st.container(key="rules", height=500, border=False):
        st.dataframe(
            found[found["dialect"] == dialect],
            height="stretch",
            hide_index=True,
            placeholder="",
            column_order=["opcode", "family", *extra, "formula"],
            column_config={**titles, "operations": count, "runs": runs},
        )


def _nothing_here(dialect: str, text: str, elsewhere: Counter[str]) -> None:
    if not elsewhere:
        safe.notice("note", Message("No rule in any tab matches {text}.", text=text))
        return
    safe.notice("note", Message("No rule in {tab} matches {text}, but another tab has one.", tab=_(dialect), text=text))
    with st.container(horizontal=True):
        for other, n in elsewhere.items():
            label = Plural("Show {n} rule in {tab}", "Show {n} rules in {tab}", n, tab=_(other))
            st.button(str(label), on_click=st.session_state.update, args=({"dialect": other},))
