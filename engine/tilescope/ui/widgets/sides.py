"""The choice of the two graphs that the Diff page compares."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import streamlit as st

from tilescope.compare.timeline import passes_of
from tilescope.graph.run import Entry, Run, Stage
from tilescope.language import _
from tilescope.render.function_names import entry_title
from tilescope.render.run_html import stage_title
from tilescope.ui.explorer.choice import Chosen, choose_source, pick
from tilescope.ui.state import page_switch, session
from tilescope.ui.state.graph_name import GraphName
from tilescope.ui.state.session import Source

_SIDES = ("A", "B")


class Side(NamedTuple):
    name: GraphName
    """It has no function where all functions are compared."""
    graph: Run
    """With its pass and perhaps its function chosen."""


def compare(chosen: Chosen, stages: Sequence[Stage]) -> None:
    """Open the Diff page on two stages of the chosen run. For callbacks."""
    home = chosen.name.whole_run
    for side, stage in zip(_SIDES, stages, strict=True):
        st.session_state[_source_key(side, home)] = session.current().sources.index(chosen.source)
        st.session_state[_run_key(side, home, chosen.source)] = list(chosen.source.open()).index(home.run or "")
        st.session_state[_pass_key(side, home, home)] = chosen.run.stages.index(stage)
        st.session_state[_function_key(side, replace(home, stage=stage.name))] = 0
    page_switch.open_page("Diff")


def choose_sides() -> list[Side]:
    """B starts on the sidebar's graph. A starts on what the person opened before it, or else one pass earlier."""
    home_source, home_run, home = choose_source()
    sources = session.current().sources
    rows = [st.container(horizontal=True, wrap=False) for _side in _SIDES]
    opened = [
        source for source in sources[: sources.index(home_source)] if not source.sample and not home_source.sample
    ]
    whole_runs = []
    for side, row, first in zip(_SIDES, rows, ([home_source, *opened][-1], home_source), strict=True):
        with row:
            source = pick(
                _("Graph {side}").format(side=side), sources, lambda s: s.title, first, _source_key(side, home)
            )
            runs = source.open()
            default = next((name for name, run in runs.items() if run is home_run), max(runs))
            run_name = pick(_("Run {side}").format(side=side), list(runs), str, default, _run_key(side, home, source))
            whole_runs.append(Side(GraphName(source.number, run_name), runs[run_name]))
    found, (a, b) = [], whole_runs
    for side, row, (name, run) in zip(_SIDES, rows, whole_runs, strict=True):
        start = run.default_stage
        if side == "A" and run is b.graph:
            start = next((one.before for one in passes_of(run) if one.after is start and one.before), start)
        with row:
            label = _("Pass {side}").format(side=side)
            stage = pick(label, run.stages, lambda s: stage_title(s.name), start, _pass_key(side, a.name, b.name))
            of_stage = replace(name, stage=stage.name)
            entries: list[Entry | None] = [None, *(stage.entries if len(stage.entries) > 1 else ())]
            entry = pick(
                _("Function {side}").format(side=side),
                entries,
                partial(_title, run),
                None,
                _function_key(side, of_stage),
            )
        function = entry.name if entry else None
        found.append(Side(replace(of_stage, function=function), run.choose(stage.name, function)))
    return found


def _source_key(side: str, home: GraphName) -> str:
    return home.key("diff_source", side)


def _run_key(side: str, home: GraphName, source: Source) -> str:
    return home.key("diff_run", side, source.number)


def _pass_key(side: str, a: GraphName, b: GraphName) -> str:
    return a.key("diff_pass", side, b)


def _function_key(side: str, stage: GraphName) -> str:
    return stage.key("diff_function", side)


def _title(run: Run, entry: Entry | None) -> str:
    return entry_title(run, entry) if entry else _("All functions")
