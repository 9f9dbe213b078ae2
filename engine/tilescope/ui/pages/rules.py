"""Every opcode, its formula, and the evidence for it."""

import pandas as pd
import streamlit as st

from tilescope.language import N_, _
from tilescope.render.catalogue import COMPARED, RuleRow, rule_rows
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
        dialects = list(frame["dialect"].unique())
        dialect = st.segmented_control(
            _("Dialect"),
            dialects,
            default="PyPTO",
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
    frame = frame[frame["dialect"] == dialect]
    frame = frame.assign(**{column: frame[column].map(_) for column in ("version", "evidence", "formula")})
    titles = {name: _(name) for name in (N_("opcode"), N_("family"), N_("version"), N_("evidence"), N_("formula"))}
    count = st.column_config.NumberColumn(_("compared"), help=_("Operations compared"))
    runs = st.column_config.CheckboxColumn(_("runs"), help=_("Whether Tilescope can run it on numbers"))
    searched = frame["opcode"] + " " + frame["family"] + " " + frame["version"] + " " + frame["evidence"]
    extra = ["version", "evidence", "operations", "runs"] if dialect == "PyPTO" else ["evidence"]
    with st.container(key="rules", height=500, border=False):
        st.dataframe(
            frame[searched.str.contains(text.strip(), case=False, regex=False)],
            height="stretch",
            hide_index=True,
            placeholder="",
            column_order=["opcode", "family", *extra, "formula"],
            column_config={**titles, "operations": count, "runs": runs},
        )
