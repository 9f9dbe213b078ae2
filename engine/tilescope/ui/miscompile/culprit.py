"""The pass that broke the kernel: its Before and After side by side, on the numbers of the counterexample."""

import base64

import streamlit as st

from tilescope import language
from tilescope.diagnostics import InputError, Message, clauses
from tilescope.language import _
from tilescope.miscompiles.finding import Miscompiled
from tilescope.miscompiles.sides import Pair, Side, pairs_of
from tilescope.render import miscompiles as rendering
from tilescope.render import wording
from tilescope.render.diff.html_list import changes_html
from tilescope.render.diff.neighbourhood import neighbourhood_dot
from tilescope.render.function_names import function_title
from tilescope.render.graph.layout import lay_out
from tilescope.render.graph.scene import NodeKind, Subject
from tilescope.render.run_html import stage_title
from tilescope.render.values.maps import of_pair
from tilescope.ui import heat_map, sheet
from tilescope.ui.explorer import findings
from tilescope.ui.explorer.added_lines import with_source
from tilescope.ui.explorer.choice import Chosen
from tilescope.ui.miscompile.results import export_button
from tilescope.ui.state import page_switch, session
from tilescope.ui.widgets import safe, sides


def show(chosen: Chosen, finding: Miscompiled) -> None:
    stages = [chosen.run.choose(name).stage for name in finding.stages]
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(_("← All passes"), on_click=session.change, kwargs={"shows_culprit": False})
        safe.heading(finding.pass_name, findings.line_text(finding.source, is_near=not finding.is_own_line))
        st.button(_("Whole diff"), on_click=sides.compare, args=(chosen, stages))
        export_button(chosen, finding)
    safe.notice("error", rendering.headline(finding))
    try:
        with st.spinner(_("Running both graphs…")):
            pairs = session.current().views.get(
                _key(chosen, finding), lambda: pairs_of(with_source(chosen).run, finding)
            )
    except InputError as error:
        safe.diagnostic(error.diagnostic)
        pairs = []
    if pairs:
        _pair(chosen, finding, pairs)
    _causes(chosen, finding)


def _key(chosen: Chosen, finding: Miscompiled) -> tuple[object, ...]:
    return "culprit", chosen.run, finding.stages, finding.facts, *finding.bound.items()


def _pair(chosen: Chosen, finding: Miscompiled, pairs: list[Pair]) -> None:
    number = session.view().wrong_tensor - 1
    number = number if 0 <= number < len(pairs) else 0
    key = chosen.name.whole_run.key("wrong_tensor", number)
    titles = [rendering.pair_title(pair, is_first=k == 0) for k, pair in enumerate(pairs)]
    with st.container(horizontal=True, vertical_alignment="center"):
        st.selectbox(
            _("Tensor"), range(len(pairs)), number, titles.__getitem__, key=key, label_visibility="collapsed",
            width=340, on_change=lambda: session.change(wrong_tensor=st.session_state[key] + 1),
        )  # fmt: skip
        at = wording.values_text(finding.witness, chosen.source.names)
        safe.caption(Message("Counterexample: {values}", values=at) if at else _("The kernel's sizes are fixed."))
    pair = pairs[number]
    for k, (column, side, drawn) in enumerate(zip(st.columns(2, gap="small"), pair[1:3], of_pair(pair), strict=True)):
        with column.container(border=True, gap="xsmall", key=f"culprit_{k}"):
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                safe.heading(
                    _("✗ After") if k else _("✓ Before"),
                    finding.pass_name if finding.is_one_pass else stage_title(finding.stages[k]),
                )
                if side.function:
                    arguments = chosen, finding, finding.stages[k], side
                    st.button(_("Show in the graph"), key=f"culprit_show_{k}", on_click=_reveal, args=arguments)
            heat_map.show(f"culprit_map_{k}", drawn, (_key(chosen, finding), number), height=130, shares="culprit")
            _picture(chosen, finding, side, k, number)


def _picture(chosen: Chosen, finding: Miscompiled, side: Side, k: int, number: int) -> None:
    if (function := side.function) is None or (tensor := side.tensor) is None:
        safe.caption(_("No operation of this graph writes it."))
        return

    def draw() -> str:
        changed = [(change[2 + k], change.verb) for change in finding.blame.changes] if finding.blame else []
        dot = neighbourhood_dot(function, tensor, side.sizes, changed, is_wrong=bool(k))
        return base64.b64encode(lay_out(dot, "svg")).decode()

    try:
        svg = session.current().views.get((_key(chosen, finding), number, k, language.current()), draw)
    except InputError as error:
        safe.diagnostic(error.diagnostic)
        return
    about = safe.html_text(_("The operations around the selected tensor"))
    st.html(f'<div class="ts-culprit-picture"><img alt="{about}" src="data:image/svg+xml;base64,{svg}"></div>')


def _reveal(chosen: Chosen, finding: Miscompiled, stage: str, side: Side) -> None:
    assert side.function is not None and side.tensor is not None
    findings.reveal_place(chosen, finding, stage, side.function.place(), side.call)
    session.current().wanted = Subject(NodeKind.TENSOR, side.tensor)
    page_switch.open_page("Graph")


def _causes(chosen: Chosen, finding: Miscompiled) -> None:
    left, right = st.columns(2, gap="small")
    with left.container(gap="xsmall"):
        function = finding.blame and function_title(chosen.run, finding.blame.functions[1])
        safe.fields(
            {
                _("effect"): clauses(*finding.effects),
                _("first wrong operation"): rendering.first_wrong(finding),
                _("function"): function or "",
                _("known bug"): rendering.known_bug(finding),
                _("what to do"): finding.fix,
            }
        )
    if finding.blame and finding.blame.changes:
        with right.container(gap="xsmall"):
            safe.caption(rendering.diff_title(finding))
            stages = [chosen.run.choose(name).stage for name in finding.stages]
            html = changes_html(dict(enumerate(finding.blame.changes)))
            sheet.show("culprit_changes", html, {"change": lambda _number: sides.compare(chosen, stages)})
