"""The choice of the two graphs that the Diff page compares."""

from collections.abc import Sequence
from typing import NamedTuple

import streamlit as st

from tilescope.compare.timeline import passes_of
from tilescope.graph.run import Entry, Run, Stage
from tilescope.language import _
from tilescope.render.run_html import stage_title
from tilescope.ui.explorer.choice import Chosen, choose_source, entry_title, pick
from tilescope.ui.state import page_switch, session
from tilescope.ui.state.session import Source

_SIDES = ("A", "B")


class Side(NamedTuple):
    source: Source
    run_name: str
    graph: Run
    """With its pass and perhaps its function chosen."""
    key: str


def compare(chosen: Chosen, stages: Sequence[Stage]) -> None:
    """Open the Diff page on two stages of the chosen run. For callbacks."""
    home = chosen.run_key
    number, _colon, name = home.partition(":")
    for side, stage in zip(_SIDES, stages, strict=True):
        st.session_state[f"diff_source:{side}:{home}"] = session.current().sources.index(chosen.source)
        st.session_state[f"diff_run:{side}:{home}:{number}"] = list(chosen.source.open()).index(name)
        st.session_state[f"diff_pass:{side}:{home}:{home}"] = chosen.run.stages.index(stage)
        st.session_state[f"diff_function:{side}:{home}:{stage.name}"] = 0
    page_switch.open_page("Diff")


def choose_sides() -> list[Side]:
    """B starts on the sidebar's graph. A starts on what the person opened before it, or else one pass earlier."""
    home_source, home_run, home = choose_source()
    sources = session.current().sources
    rows = [st.container(horizontal=True, wrap=False) for _side in _SIDES]
    opened = [
        source for source in sources[: sources.index(home_source)] if not source.sample and not home_source.sample
    ]
    found = []
    for side, row, first in zip(_SIDES, rows, ([home_source, *opened][-1], home_source), strict=True):
        with row:
            source = pick(
                _("Graph {side}").format(side=side), sources, lambda s: s.title, first, f"diff_source:{side}:{home}"
            )
            runs, number = source.open(), source.number
            default = next((name for name, run in runs.items() if run is home_run), max(runs))
            name = pick(_("Run {side}").format(side=side), list(runs), str, default, f"diff_run:{side}:{home}:{number}")
            found.append(Side(source, name, runs[name], f"{number}:{name}"))
    for k, (side, row) in enumerate(zip(_SIDES, rows, strict=True)):
        run, key = found[k].graph, found[k].key
        start = run.default_stage
        if side == "A" and run is found[1].graph:
            start = next((one.before for one in passes_of(run) if one.after is start and one.before), start)
        with row:
            both = ":".join(other.key for other in found)
            stage = pick(
                _("Pass {side}").format(side=side),
                run.stages,
                lambda s: stage_title(s.name),
                start,
                f"diff_pass:{side}:{both}",
            )
            entries: list[Entry | None] = [None, *(stage.entries if len(stage.entries) > 1 else ())]
            entry = pick(
                _("Function {side}").format(side=side),
                entries,
                _title,
                None,
                f"diff_function:{side}:{key}:{stage.name}",
            )
        found[k] = found[k]._replace(graph=run.choose(stage.name, entry.name if entry else None))
    return found


def _title(entry: Entry | None) -> str:
    return entry_title(entry) if entry else _("All functions")
