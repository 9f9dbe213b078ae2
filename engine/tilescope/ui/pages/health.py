"""The health report."""

from collections.abc import Mapping

import pandas as pd
import streamlit as st

from tilescope.diagnostics import InputError, Place
from tilescope.graph.chips import CAPACITY, DEFAULT_CHIP
from tilescope.health.coverage import Coverage, Extent
from tilescope.health.report import Health
from tilescope.health.sizes import values_as_shown
from tilescope.health.sweep import Sweep, checked_range, default_range
from tilescope.language import N_, _
from tilescope.render.function_names import graph_caption
from tilescope.render.health import sections as graph
from tilescope.render.health import sums
from tilescope.render.health.plots import chart_spec
from tilescope.render.text import printable
from tilescope.ui.explorer.added_lines import first_sizes
from tilescope.ui.explorer.choice import Chosen
from tilescope.ui.explorer.sizes import choose_sizes
from tilescope.ui.state import bound, link, session
from tilescope.ui.state.lookup import LARGEST
from tilescope.ui.widgets import numbers, safe

_PANELS = (N_("Padding and traffic"), N_("Memory and subgraphs"), N_("Operations"), N_("Contiguity"))
_EXTENTS = {Extent.KERNEL: "Whole kernel", Extent.FUNCTION: "This function", Extent.CALL: "This iteration"}
_ROW_PIXELS, _SHOWN_ROWS = 28, 12


def show() -> None:
    chosen = link.choose_linked_graph()
    names = choose_sizes(chosen).names
    link.write(chosen)
    heading = st.container(gap="xxsmall")
    with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
        panel = st.segmented_control(
            _("Panel"), _PANELS, required=True, format_func=_, label_visibility="collapsed",
            **bound.choice("health_panel", _PANELS),
        )  # fmt: skip
        extent = _choose_extent(chosen) if panel == _PANELS[0] else Extent.CALL
        chip = _choose_chip() if panel == _PANELS[1] else DEFAULT_CHIP
    with st.spinner(_("Measuring…")):
        health = _health(chosen, extent)
        with heading:
            _heading(chosen, health)
        if panel == _PANELS[0]:
            _padding(chosen, health, names)
        elif panel == _PANELS[1]:
            for section in (graph.memory_section(health, chip), *graph.overflow_sections(health, chip)):
                _section(section)
            _section(graph.groups_section(health))
        elif panel == _PANELS[2]:
            _operations(health)
        else:
            _contiguity(chosen, health, names)


def _choose_extent(chosen: Chosen) -> Extent:
    if not chosen.inspection.result.scope.has_ranges:
        return Extent.FUNCTION
    options = list(_EXTENTS)[chosen.run.program is None :]
    if session.view().extent == Extent.KERNEL and Extent.KERNEL not in options:
        session.change(extent="")  # It was chosen for another run.
    extent: Extent = st.segmented_control(
        _("Sum over"), options, required=True, format_func=lambda extent: _(_EXTENTS[extent]),
        label_visibility="collapsed", **bound.choice("extent", options, f"health_extent:{len(options)}"),
    )  # fmt: skip
    return extent


def _choose_chip() -> str:
    st.selectbox(_("Chip"), list(CAPACITY), label_visibility="collapsed", width=180, **bound.to("chip"))
    return session.view().chip


def _health(chosen: Chosen, extent: Extent) -> Health:
    views, shown, typed = session.current().views, chosen.inspection, chosen.source.values
    coverage = views.get(("coverage", shown, extent), lambda: Coverage(chosen.run, shown, extent))
    given = values_as_shown(coverage, first_sizes(chosen), typed, hold_indices=extent is Extent.CALL)
    return views.get(("health", coverage, *given.items()), lambda: Health(coverage, given))


def _heading(chosen: Chosen, health: Health) -> None:
    safe.heading(chosen.source.title, graph.summary(health))
    safe.caption(graph_caption(chosen.graph, chosen.scope, chosen.name.call or 0))
    if errors := chosen.inspection.result.errors:
        safe.diagnostic(errors[0])


def _padding(chosen: Chosen, health: Health, names: Mapping[str, str]) -> None:
    for note in sums.coverage_section(health, names).notes:
        safe.caption(note)
    left, right = st.columns(2, gap="medium")
    with left:
        _section(sums.padding_section(health))
    with right:
        _section(sums.traffic_section(health))
    with st.container(horizontal=True, vertical_alignment="bottom", gap="small"):
        title = st.container(width="stretch")
        try:
            sweep = _choose_sweep(chosen, health, names)
        except InputError as error:
            with title:
                safe.diagnostic(error.diagnostic)
            return
    with title:
        _section(sums.sweep_section(health, sweep, names))
    if sweep and sweep.shares:
        name = sweep.range.name
        st.vega_lite_chart(
            spec=chart_spec(sweep, printable(names.get(name, name)), health.sizes.values[name]), height=260
        )


def _choose_sweep(chosen: Chosen, health: Health, names: Mapping[str, str]) -> Sweep | None:
    if not (free := health.sizes.free):
        return None
    if session.view().varied not in ("", *free):  # It was chosen for another function.
        session.change(varied="", sweep_first=None, sweep_last=None)
    view, key = session.view(), chosen.name.key
    name = view.varied or free[0]
    tie = bound.showing(name, key("vary"), lambda size: session.change(varied=size, sweep_first=None, sweep_last=None))
    st.selectbox(_("Vary"), free, format_func=lambda name: printable(names.get(name, name)), width=190, **tie)
    default, allowed = default_range(health.sizes, name), range(LARGEST + 1)
    first = default.first if view.sweep_first is None else view.sweep_first
    last = min(default.last, LARGEST) if view.sweep_last is None else view.sweep_last
    numbers.whole(_("From"), first, allowed, key("sweep_from"), lambda n: session.change(sweep_first=n), width=160)
    numbers.whole(_("To"), last, allowed, key("sweep_to"), lambda n: session.change(sweep_last=n), width=160)
    over = checked_range(name, first, last, Place())
    return session.current().views.get(("sweep", health, over), lambda: health.sweep(over))


def _operations(health: Health) -> None:
    left, right = st.columns([2, 3], gap="medium")
    with left:
        _section(graph.opcodes_section(health), rows=15)
    with right:
        _section(graph.fans_section(health))
        _section(graph.path_section(health), rows=10)


def _contiguity(chosen: Chosen, health: Health, names: Mapping[str, str]) -> None:
    safe.caption(
        _("Do these tensors fill one stretch of their raw tensor, or one box? The Graph page lists their IDs.")
    )
    text = st.text_input(
        _("Tensors"), placeholder=_("IDs or names, with commas between"), width=420, **bound.to("contiguous"),
    )  # fmt: skip
    if text.strip():
        try:
            _section(graph.contiguity_section(health, health.contiguity(text), names))
        except InputError as error:
            safe.diagnostic(error.diagnostic)


def _section(section: graph.Section, rows: int = _SHOWN_ROWS) -> None:
    with st.container(gap="xsmall"):
        safe.heading(section.title)
        for note in section.notes:
            safe.caption(note)
        if not section.rows:
            return
        frame = pd.DataFrame(section.rows, columns=list(section.header))
        shares = [name for k, name in enumerate(section.header) if any(isinstance(r[k], float) for r in section.rows)]
        bar = st.column_config.ProgressColumn(format="%.1f%%", min_value=0, max_value=100)
        frame[shares] *= 100
        st.dataframe(
            frame.replace("", None).dropna(axis="columns", how="all"),
            height="content" if len(frame) <= rows else (rows + 1) * _ROW_PIXELS,
            row_height=_ROW_PIXELS,
            hide_index=True,
            placeholder="",
            column_config=dict.fromkeys(shares, bar),
        )
