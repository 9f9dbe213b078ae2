"""Checks a run beside the page as soon as it is opened, and brings its findings forward."""

from collections.abc import Iterator

import streamlit as st

from tilescope.checks.verdict import Findings
from tilescope.diagnostics import InputError, Severity
from tilescope.graph.chips import DEFAULT_CHIP
from tilescope.graph.run import Run
from tilescope.language import _
from tilescope.ui.explorer.added_lines import with_source
from tilescope.ui.explorer.choice import Chosen
from tilescope.ui.explorer.findings import before_ignores, findings_of
from tilescope.ui.server.background import POLL_SECONDS, Job
from tilescope.ui.state import session

_HEAD_START_SECONDS = 1.5


def findings_title(chosen: Chosen) -> str:
    """Call it after the graph is drawn, and before the widget that chooses the panel."""
    run = chosen.run
    if run.is_single_file:
        return _("Findings")
    try:
        source = with_source(chosen)
        job = chosen.source.jobs.get(("check", source), lambda: Job(_check(source.run)))
        if not job.advance(_HEAD_START_SECONDS):
            with st.sidebar:
                _await(job)
            return _("Findings ({count})").format(count="…")
        # The panel's own check, with nothing assumed, would be this one again.
        session.current().findings.get((source, (), DEFAULT_CHIP, None), lambda: job.latest)
        count = sum(finding.severity is not Severity.NOTE for finding in findings_of(chosen))
    except InputError:
        return _("Findings")  # The panel says what is wrong.
    if not st.session_state.get(greeted := chosen.name.whole_run.key("checked")):
        st.session_state[greeted] = True
        if count and chosen.focus.selected is None and not session.view().panel:
            session.change(panel="findings")
    return _("Findings ({count})").format(count=count)


def _check(run: Run) -> Iterator[Findings]:
    yield before_ignores(run)


@st.fragment(run_every=POLL_SECONDS)
def _await(job: Job[Findings]) -> None:
    try:
        if not job.advance():
            return
    except InputError:
        pass  # The whole page deals with it.
    st.rerun()
