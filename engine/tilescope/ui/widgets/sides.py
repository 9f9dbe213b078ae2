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
from tilescope.ui.explorer.choice import Chosen, choose_source, select
from tilescope.ui.state import lookup, page_switch, resolving, session
from tilescope.ui.state.graph_name import GraphName
from tilescope.ui.state.session import Source
from tilescope.ui.state.view import GraphAddress

_SIDES = ("A", "B")


class Side(NamedTuple):
    name: GraphName
    """It has no function where all functions are compared."""
    graph: Run
    """With its pass and perhaps its function chosen."""


def compare(chosen: Chosen, stages: Sequence[Stage]) -> None:
    """Open the Diff page on two stages of the chosen run. For callbacks."""
    a, b = (replace(chosen.name.whole_run, stage=stage.name) for stage in stages)
    set_sides(a, b)
    page_switch.open_page("Diff")


def set_sides(a: GraphName, b: GraphName, differing: int = 1) -> None:
    session.change(a=_address(a), b=_address(b), differing=differing)


def choose_sides() -> list[Side]:
    """B starts on the sidebar's graph. A starts on what the person opened before it, or else one pass earlier."""
    home_source, _run, home = choose_source()
    state = session.current()
    earlier = state.sources[: state.sources.index(home_source)]
    opened = [source for source in earlier if not source.sample and not home_source.sample]
    b = _side(state.view.b, home_source, home, None)
    a = _side(state.view.a, [home_source, *opened][-1], home, b.name.whole_run)
    set_sides(a.name, b.name, state.view.differing)
    for position, side in enumerate((a, b)):
        with st.container(horizontal=True, wrap=False):
            _controls(side, position)
    return [a, b]


def _address(name: GraphName) -> GraphAddress:
    address = session.current().source_of(name).address_of(name)
    return replace(address, is_served=address.source == GraphAddress())


def _side(address: GraphAddress, first: Source, home: GraphName, later: GraphName | None) -> Side:
    """Where it lies in the run `later`, its default pass is the one before that run's default."""
    state = session.current()
    if address == GraphAddress():
        address = first.address
    elif address.source == GraphAddress() and not address.is_served:
        address = replace(state.shown.address, run=address.run, stage=address.stage, function=address.function)
    source = resolving.source(address)
    if source is None:
        source, address = first, GraphAddress()
    name = GraphName(source.number, resolving.run_name(source, address.run or _default_run(source, home)))
    run = source.open()[name.run or ""]
    start = run.default_stage
    if name == later:
        start = next((one.before for one in passes_of(run) if one.after is start and one.before), start)
    stage = resolving.stage(run, address.stage, start)
    entry = resolving.entry(run.choose(stage.name), address.function)
    function = entry.name if entry and len(stage.entries) > 1 else None
    return Side(replace(name, stage=stage.name, function=function), run.choose(stage.name, function))


def _default_run(source: Source, home: GraphName) -> str:
    return (home.run or "") if source.number == home.source else ""


def _controls(side: Side, position: int) -> None:
    state, letter, (name, run) = session.current(), _SIDES[position], side
    source, own, other = state.source_of(name), letter.lower(), _SIDES[1 - position].lower()

    def move(to: GraphName) -> None:
        # Two runs are best compared at the same pass, so another run starts both sides afresh.
        beside = getattr(session.view(), other)
        if to.whole_run != name.whole_run:
            beside = replace(beside, stage="", function="")
        session.change(**{own: _address(to), other: beside}, differing=1)

    def move_to_stage(stage: Stage) -> None:
        entry = lookup.counterpart(stage, name.function) if name.function else None
        move(replace(name, stage=stage.name, function=entry.name if entry else None))

    def label(text: str) -> str:
        return text.format(side=letter)

    key = partial(name.whole_run.key, "diff", letter)
    select(
        label(_("Graph {side}")), state.sources, lambda s: s.title, source, f"diff_source_{letter}",
        lambda s: move(GraphName(s.number)),
    )  # fmt: skip
    runs, run_key = list(source.open()), GraphName(name.source).key("diff", letter)
    select(label(_("Run {side}")), runs, str, name.run or "", run_key, lambda r: move(GraphName(name.source, r)))
    select(label(_("Pass {side}")), run.stages, lambda s: stage_title(s.name), run.stage, key("pass"), move_to_stage)
    entries: list[Entry | None] = [None, *(run.stage.entries if len(run.stage.entries) > 1 else ())]
    select(
        label(_("Function {side}")), entries, partial(_title, run), run.entry if name.function else None,
        key("function", name.stage), lambda entry: move(replace(name, function=entry.name if entry else None)),
    )  # fmt: skip


def _title(run: Run, entry: Entry | None) -> str:
    return entry_title(run, entry) if entry else _("All functions")
