"""Runs every pass beside the Run page, and says above the timeline what came of it."""

from typing import NamedTuple

import streamlit as st

from tilescope.caching import Cache
from tilescope.diagnostics import Message
from tilescope.language import _
from tilescope.miscompiles.finding import Miscompiled
from tilescope.miscompiles.progression import Progression
from tilescope.render import miscompiles as rendering
from tilescope.ui.explorer import findings
from tilescope.ui.explorer.added_lines import with_source
from tilescope.ui.explorer.choice import Chosen
from tilescope.ui.server.background import Job
from tilescope.ui.state import session
from tilescope.ui.widgets import safe


class Results(NamedTuple):
    progression: Progression
    job: Job[float]


def results_of(chosen: Chosen) -> Results:
    """Under the same preconditions as the Findings panel."""
    key, check = findings.pending_check(chosen)

    def start() -> Results:
        progression = Progression(with_source(chosen).run, check)
        return Results(progression, Job(progression.work()))

    return chosen.source.jobs.get(("results", chosen.run), lambda: Cache(1)).get(key, start)


def show_culprit() -> None:
    session.change(shows_culprit=True)


def banner(chosen: Chosen, finding: Miscompiled) -> None:
    with st.container(horizontal=True, vertical_alignment="center", key="run_miscompiled"):
        safe.notice("error", rendering.headline(finding))
        st.button(_("Show Before and After"), type="primary", on_click=show_culprit)
        export_button(chosen, finding)


def export_button(chosen: Chosen, finding: Miscompiled) -> None:
    run = with_source(chosen).run

    def archive() -> bytes:
        from tilescope.render.bug_report import bug_report

        return bug_report(run, finding)

    about = Message(
        "One archive for the compiler's developers: the two dumps, the inputs, the commands that replay it, a short "
        "text, and the kernel's source file if it was found."
    )
    name = f"miscompiled-{''.join(c if c.isalnum() else '-' for c in finding.pass_name)}.zip"
    st.download_button(_("Export a bug report"), archive, name, "application/zip", help=str(about), on_click="ignore")
