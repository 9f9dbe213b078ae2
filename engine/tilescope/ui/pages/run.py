"""A whole compiler run: its passes beside its control flow, its findings' origins and a tensor's history."""

from dataclasses import dataclass, replace

import streamlit as st

from tilescope import api, language
from tilescope.compare.history import history
from tilescope.compare.timeline import Timeline, landmarks, stage_with
from tilescope.diagnostics import InputError, Message, sentences
from tilescope.graph.model import TensorId
from tilescope.language import _
from tilescope.miscompiles.finding import Miscompiled
from tilescope.render import run_html, wording
from tilescope.render.graph.scene import NodeKind, Subject
from tilescope.render.wording import counted
from tilescope.ui import sheet
from tilescope.ui.explorer import findings
from tilescope.ui.explorer.choice import Chosen, show_graph
from tilescope.ui.miscompile.results import Results, banner, results_of, show_culprit
from tilescope.ui.server.background import POLL_SECONDS, Job
from tilescope.ui.state import bound, link, lookup, navigation, page_switch, session
from tilescope.ui.state.view import View
from tilescope.ui.widgets import safe, sides

_HEAD_START_SECONDS = 0.3
_VIEWS = {"flow": "Control flow", "origins": "Where findings begin", "history": "Tensor history"}


@dataclass
class _Survey:
    timeline: Timeline
    job: Job[tuple[float, Message]]


def show() -> None:
    chosen = link.choose_linked_graph()
    link.write(chosen)
    run = chosen.run
    timeline = Timeline(run, api.check)
    if not timeline.passes and not run.program:
        safe.heading(chosen.source.title, _("has no passes"))
        text = (
            "This page needs a compiler output folder or its archive. Open one, or the sample “Sizes read from data”."
        )
        safe.notice("note", _(text))
        return
    if session.view().shows_culprit and _show_culprit(chosen):
        return
    results = results_of(chosen)
    survey = chosen.source.jobs.get(("survey", run), lambda: _Survey(timeline, Job(timeline.work())))
    is_done = all([results.job.advance(_HEAD_START_SECONDS), survey.job.advance(_HEAD_START_SECONDS)])
    with st.container(horizontal=True, vertical_alignment="center"):
        safe.heading(chosen.source.title, counted(len(timeline.passes), "pass"))
        for name, graph in landmarks(run, near=chosen.graph.entry.name).items():
            st.button(
                _("{kind} graph").format(kind=name.title()),
                on_click=_open,
                args=(chosen, graph.stage.name, graph.entry.name),
            )
    if refusal := run_html.refusal(run, timeline.passes):
        with st.container(key="run_refusal"):
            safe.notice("error", refusal)
    if finding := results.progression.finding:
        banner(chosen, finding)
    left, right = st.columns((5, 4), gap="medium")
    every = None if is_done else POLL_SECONDS
    with left.container(gap="xsmall"):
        st.fragment(_timeline, run_every=every)(chosen, survey, results, (is_done, bool(finding)), session.view())
    with right.container(gap="xsmall"):
        view = st.segmented_control(
            _("View"), _VIEWS, required=True, format_func=lambda view: _(_VIEWS[view]), label_visibility="collapsed",
            **bound.choice("run_panel", _VIEWS, "run_view", default="origins" if refusal else "flow"),
        )  # fmt: skip
        with st.container(key="run_pane_right", height=500, border=False):
            if view == "flow":
                _control_flow(chosen)
            elif view == "origins":
                st.fragment(_origins, run_every=every)(chosen, survey)
            else:
                _history(chosen)


def _open(chosen: Chosen, stage: str, function: str, tensor: TensorId | None = None, call: int | None = None) -> None:
    show_graph(replace(chosen.name.at(chosen.run.choose(stage, function)), call=call))
    session.current().wanted = None if tensor is None else Subject(NodeKind.TENSOR, tensor)
    page_switch.open_page("Graph")


def _show_culprit(chosen: Chosen) -> bool:
    """Whether there is one."""
    from tilescope.ui.miscompile import culprit

    try:
        with st.spinner(_("Checking…")):
            found = findings.pending_check(chosen)[1]()
    except InputError:
        return False  # The timeline says why.
    if finding := next((each for each in found if isinstance(each, Miscompiled)), None):
        culprit.show(chosen, finding)
    else:
        session.change(shows_culprit=False)
    return finding is not None


def _timeline(chosen: Chosen, survey: _Survey, results: Results, was: tuple[bool, bool], view: View) -> None:
    """`was` says whether the work was done, and whether it had found a miscompile, when the page was drawn."""
    page_switch.leave_fragment()
    passes, progression, was_done = survey.timeline.passes, results.progression, was[0]
    now = all([survey.job.advance(), results.job.advance()]), bool(progression.finding)
    if now != was or (session.view().shows_culprit, session.view().changed_only) != (False, view.changed_only):
        st.rerun()  # Only a whole rerun ends the polling, and writes the address.
    with st.container(horizontal=True, vertical_alignment="center", wrap=False, key="run_progress"):
        if was_done:
            idle = Message("{n} of them changed nothing.", n=sum(found.changed_files == 0 for found in passes))
            safe.caption(sentences(idle, run_html.results_text(progression)))
        elif survey.job.advance():
            safe.caption(f"{_('Running each pass')}… {results.job.latest or 0:.0%}")
        else:
            share, doing = survey.job.latest or (0.0, _("Reading"))
            safe.caption(f"{doing}… {share:.0%}")
        changed_only = st.toggle(_("Only those that change"), width="content", **bound.to("changed_only"))

    def open_pass(number: int) -> None:
        stage = passes[number].stages[-1]
        entry = lookup.counterpart(stage, chosen.graph.entry.name) or stage.main
        _open(chosen, stage.name, entry.name)

    with st.container(key="run_pane_left", height=500, border=False):
        html = run_html.timeline_html(passes, chosen.graph.stage, progression, changed_only=changed_only)
        actions = {"diff": lambda n: sides.compare(chosen, passes[n].stages), "culprit": lambda _n: show_culprit()}
        sheet.show("timeline", html, {"pass": open_pass, **actions})


def _control_flow(chosen: Chosen) -> None:
    program = chosen.run.program
    if program is None:
        safe.notice("note", _("The loops are in program.json, which this run lacks. The compiler writes it last."))
        return

    def open_function(magic: int) -> None:
        name = program.document.by_magic[magic].name
        _open(chosen, stage_with(chosen.graph, name).name, name)

    html = session.current().views.get(
        ("flow", program, language.current()), lambda: run_html.control_flow_html(chosen.run, program.steps)
    )
    sheet.show("flow", html, {"function": open_function})


def _origins(chosen: Chosen, survey: _Survey) -> None:
    page_switch.leave_fragment()
    is_done, found = survey.job.advance(), list(survey.timeline.appearances.values())

    def reveal(number: int) -> None:
        finding = found[number].finding
        if finding.place.operation is None:
            _open(chosen, found[number].first.name, found[number].first.main.name)
        else:
            findings.reveal(chosen, finding)
            page_switch.open_page("Graph")

    sheet.show(
        "origins", run_html.appearances_html(chosen.run, survey.timeline, found, is_done=is_done), {"finding": reveal}
    )


def _history(chosen: Chosen) -> None:
    tensors, selected = chosen.inspection.function.tensors, chosen.focus.selected
    ids = list(tensors)
    if not ids:
        safe.notice("note", _("This function has no tensors. Choose another in the sidebar."))
        return
    first = ids.index(selected.id) if selected and selected.kind is NodeKind.TENSOR and selected.id in tensors else 0

    def select(tensor: TensorId) -> None:
        navigation.reveal(chosen, Subject(NodeKind.TENSOR, tensor))

    tensor = st.selectbox(
        _("Tensor of the graph chosen in the sidebar"),
        ids,
        format_func=lambda id: f"{wording.short_title(tensors[id])}  {wording.static_text(tensors[id].shape)}",
        **bound.showing(ids[first], chosen.name.key("history"), select),
    )
    try:
        with st.spinner(_("Following it through the passes…")):
            moments = session.current().views.get(
                ("history", chosen.name, tensor), lambda: history(chosen.graph, tensor, chosen.name.call or 0)
            )
    except InputError as error:
        safe.diagnostic(error.diagnostic)
        return

    def open_moment(number: int) -> None:
        moment = moments[number]
        _open(chosen, moment.stage.name, moment.function, moment.tensors[0].id, moment.call)

    sheet.show("history", run_html.history_html(moments), {"moment": open_moment})
