"""Follows the saves of the kernel's file: shows the new runs in the same view, and says what changed."""

from dataclasses import replace
from typing import TYPE_CHECKING

import streamlit as st

from tilescope.checks.findings import Finding
from tilescope.diagnostics import InputError, Message, labelled
from tilescope.graph.run import Run
from tilescope.language import _
from tilescope.render import verdicts
from tilescope.render.graph.part import exists
from tilescope.ui.explorer.choice import Chosen, choose_graph, show_graph
from tilescope.ui.server import watched
from tilescope.ui.server.background import Job
from tilescope.ui.state import session
from tilescope.ui.state.graph_name import GraphName
from tilescope.ui.widgets import safe

if TYPE_CHECKING:
    from tilescope.compile.watching import Build, Watch

_POLL_SECONDS = 2
"""The server announces a finished build by itself. Polling shows that one has begun."""
_SEEN = "build"
_LISTED = 5


def follow(*, with_sidebar: bool) -> None:
    """Call it before the page."""
    if (watch := watched.current) is None:
        return
    state, build = session.current(), watch.latest
    source = state.sources[0]
    if source.open() is not build.runs:
        _replace_runs(source, build)
    st.session_state[_SEEN] = build.number
    for name, run in build.runs.items():
        findings = build.by_kernel[name]
        source.jobs.get(("check", run), lambda: Job(iter([findings])))  # noqa: B023
    if with_sidebar and state.shown is source:
        with st.sidebar, st.container(key="saves", gap="xsmall"):
            _report(build)
            _poll(watch, state.page)


def _replace_runs(source: session.Source, build: "Build") -> None:
    state = session.current()
    shown = state.shown
    state.show(source)
    try:
        before = choose_graph(with_sidebar=False)
    except InputError:  # The browser is so far behind that its run has been deleted.
        before = None
    state.forget_results()
    source.jobs.clear()
    source.open, source.start = lambda: build.runs, session.start_in(build.runs, source.start)
    if before and before.name.run in build.runs:
        _keep_view(before, build.runs[before.name.run])
    else:
        state.go(source.address)
    state.forget_views_of(source)
    state.show(shown)


def _keep_view(before: Chosen, run: Run) -> None:
    """A function's name ends in a number, which an edit can change."""
    stage = next((stage for stage in run.stages if stage.name == before.name.stage), run.stage)
    old = before.graph.entry.name
    alike = [entry for entry in stage.entries if entry.name.rpartition("_")[0] == old.rpartition("_")[0]]
    entry = next((entry for entry in alike if entry.name == old), alike[0] if alike else stage.main)
    name: GraphName = replace(before.name, stage=stage.name, function=entry.name, call=None)
    show_graph(name)
    function, focus = entry.load(), before.focus
    kept = session.current().focus.get(replace(name, call=0), session.Focus)
    kept.part, kept.lit, kept.path_from = focus.part.within(function), frozenset(), None
    kept.selected = focus.selected if alike and focus.selected and exists(function, focus.selected) else None


def _report(build: "Build") -> None:
    time = f"{build.time:%H:%M:%S}"
    if build.is_stale:
        safe.caption(_("{time}: nothing compiled. The graph is from an earlier save.").format(time=time))
    else:
        safe.caption(_("Checked at {time}: {verdict}").format(time=time, verdict=verdicts.title(build.findings)))
    for problem in build.problems[:_LISTED]:
        safe.diagnostic(replace(problem, place=problem.place._replace(file=problem.place.file.rpartition("/")[2])))
    for finding in build.new[:_LISTED]:
        safe.notice(finding.severity, Message("New: {finding}", finding=_brief(finding)))
    for finding in build.gone[:_LISTED]:
        safe.notice("note", Message("Gone: {finding}", finding=_brief(finding)))
    if more := sum(len(each[_LISTED:]) for each in (build.problems, build.new, build.gone)):
        safe.caption(_("{count} more").format(count=more))
    if build.number > 1 and not (build.new or build.gone or build.problems):
        safe.caption(_("No finding is new, and none is gone."))


def _brief(finding: Finding) -> str:
    return labelled(f"{finding.code}, {finding.source}" if finding.source else finding.code, finding.message)


def _poll(watch: "Watch", page: str | None) -> None:
    def poll() -> None:
        _await_save(watch)

    # Streamlit knows a fragment by its name. If all pages shared it, a late poll of the last would wipe this one.
    poll.__qualname__ += f" {page}"
    st.fragment(poll, run_every=_POLL_SECONDS)()


def _await_save(watch: "Watch") -> None:
    if watch.latest.number != st.session_state[_SEEN]:
        st.rerun()
    if watch.is_busy:
        safe.caption(_("Compiling…"))
    elif watch.job.dumps.passes is not None:
        text = _("To be quick, only the passes that the checks read are dumped.")
        st.button(_("Dump all passes"), on_click=watch.dump_all_passes, help=text, width="stretch")
