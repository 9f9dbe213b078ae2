"""The playground's results: outputs, the picture of their axes, and the tiling."""

import streamlit as st

from tilescope.cann import Answer, Case, Platform, RefusedError, run_tiling
from tilescope.cann.axes import MAX_TRACED
from tilescope.cann.tilings import KIB
from tilescope.diagnostics import Message
from tilescope.language import _
from tilescope.render.graph.colours import INK
from tilescope.render.operator import text as operator_text
from tilescope.render.operator.axes_picture import axes_svg
from tilescope.render.operator.tiling_picture import split_svg
from tilescope.ui.state import bound, session
from tilescope.ui.state.view import CORES, UB_SIZES
from tilescope.ui.widgets import numbers, safe

_LISTED = 64
_LIGHT_INK = "#e6e9ef"


def _ink() -> str:
    return _LIGHT_INK if st.context.theme.type == "dark" else INK


def outputs(answer: Answer) -> None:
    rows = [tuple(map(_, operator_text.OUTPUT_COLUMNS)), *operator_text.output_rows(answer)[:_LISTED]]
    shown = [k for k in range(len(rows[0])) if any(row[k] for row in rows[1:])]
    lines = [
        "".join(f"<{tag}>{safe.html_text(row[k])}</{tag}>" for k in shown)
        for tag, row in zip(["th"] + ["td"] * _LISTED, rows, strict=False)
    ]
    st.html(f'<table class="ts-outputs">{"".join(f"<tr>{line}</tr>" for line in lines)}</table>')
    if not 0 < len(answer.outputs) <= _LISTED:
        safe.caption(Message("There are {n} outputs.", n=len(answer.outputs)))


def axes(answer: Answer) -> None:
    links = answer.links()
    with st.container(key="axes", horizontal_alignment="center"):
        st.image(axes_svg(answer, links, _ink()))
    if sum(len(tensor.shape or ()) for tensor in answer.call.inputs) > MAX_TRACED:
        safe.caption(Message("Axes are traced only up to {n} input axes.", n=MAX_TRACED))
    else:
        safe.caption(
            _(
                "A solid line carries a size over, and a dashed one goes into computing it. "
                "Constant inputs are not drawn, nor, among many, those that no line starts from."
            )
        )


def tiling(case: Case) -> None:
    default, view = Platform(), session.view()
    with st.container(horizontal=True):
        cores, ub_size = view.cores or default.core_count, view.ub_size or default.ub_size // KIB
        numbers.whole(_("Cores"), cores, CORES, "cores", lambda n: session.change(cores=n), width=140)
        numbers.whole("UB (KiB)", ub_size, UB_SIZES, "ub", lambda n: session.change(ub_size=n), width=140)
        info = st.text_input(
            _("Compile info (JSON)"), placeholder='{"buffers": 2, "reserved_bytes": 8192}', **bound.to("compile_info")
        )
    try:
        result = run_tiling(case, Platform(case.platform, cores, ub_size * KIB), info)
    except RefusedError as error:
        safe.notice("warning", Message("{sentence}.", sentence=error))
        return
    if result.split:
        with st.container(key="split"):
            st.image(split_svg(result.split, cores, _ink()))
        safe.caption(operator_text.split_text(result.split, cores))
    safe.fields(operator_text.tiling_fields(result))
