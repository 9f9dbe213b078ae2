"""Every opcode, its formula, and the evidence for it."""

import pandas as pd
import streamlit as st

from tilescope.render.catalogue import COMPARED, RuleRow, rule_rows
from tilescope.ui import safe


def show() -> None:
    frame = pd.DataFrame(rule_rows(), columns=list(RuleRow._fields)).astype({"operations": "Int64"})
    tile = frame[frame["dialect"] == "PyPTO"]
    compared = tile[tile["evidence"] == COMPARED]["opcode"].nunique()
    safe.heading("Rules", f"{tile['opcode'].nunique()} PyPTO opcodes, {compared} of them compared with the compiler")
    safe.caption(
        "A compared formula gave the values of PyPTO 0.2.0's InferDynShape pass on every operation of a set of random "
        "kernels. The others were read from upstream's source. In a formula, in0 is the first input's valid shape."
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        dialects = list(frame["dialect"].unique())
        dialect = st.segmented_control(
            "Dialect", dialects, default="PyPTO", required=True, label_visibility="collapsed"
        )
        text = st.text_input("Filter", placeholder="Filter by opcode, family or evidence", label_visibility="collapsed")
    frame = frame[frame["dialect"] == dialect]
    searched = frame["opcode"] + " " + frame["family"] + " " + frame["version"] + " " + frame["evidence"]
    extra = ["version", "evidence", "operations"] if dialect == "PyPTO" else ["evidence"]
    with st.container(key="rules", height=500, border=False):
        st.dataframe(
            frame[searched.str.contains(text.strip(), case=False, regex=False)],
            height="stretch",
            hide_index=True,
            placeholder="",
            column_order=["opcode", "family", *extra, "formula"],
            column_config={"operations": st.column_config.NumberColumn("compared", help="Operations compared")},
        )
