"""The sidebar's choice of graph: which source, run, pass, function and call, under which policy."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar, cast

import streamlit as st

from tilescope.diagnostics import InputError, Message, Place, sentences
from tilescope.formats.runs import OPEN_ALONE
from tilescope.graph.calls import scopes_of
from tilescope.graph.model import Function, Version
from tilescope.graph.run import Entry, Run, Stage, some_names
from tilescope.graph.scope import Scope
from tilescope.inference.driver import infer_function
from tilescope.inference.result import Policy
from tilescope.language import N_, _
from tilescope.render.function_names import call_title, entry_title
from tilescope.render.run_html import stage_title
from tilescope.shapes.inspection import Inspection
from tilescope.ui.explorer import opening
from tilescope.ui.state import bound, lookup, resolving, session
from tilescope.ui.state.graph_name import GraphName
from tilescope.ui.state.session import Focus, Source
from tilescope.ui.widgets import safe

T = TypeVar("T")

_POLICY_HELP = N_("""When a rule's result replaces the valid shape that the file declares.

- **keep**: only where there is none, and for COPY_OUT and ASSEMBLE, as in PyPTO 9.1.0 and master.
- **overwrite**: always, as in PyPTO 0.2.0.
- **derive**: every shape is worked out from the inputs and the kernel's own views, so a change travels downstream.""")


class _WhenAsked:
    """The field `inspection`. Unless it is given, it is inferred when first read, so a picture can be sent before."""

    def __set__(self, chosen: "Chosen", given: "Inspection | _WhenAsked") -> None:
        vars(chosen)["_given"] = None if given is self else given

    def __get__(self, chosen: "Chosen | None", _owner: type) -> Inspection:
        if chosen is None:
            return cast("Inspection", self)  # A dataclass asks its class for the default.
        function, scope, policy, version = chosen.function, chosen.scope, chosen.policy, chosen.version
        given: Inspection | None = vars(chosen)["_given"]
        return given or session.current().inspections.get(
            (function, chosen.name, policy, version),
            lambda: Inspection(infer_function(function, scope, policy, version)),
        )


@dataclass(frozen=True, eq=False, repr=False)
class Chosen:
    source: Source
    run: Run
    function: Function
    scope: Scope
    policy: Policy
    version: Version | None
    focus: Focus
    name: GraphName
    graph: Run
    """The run, with this pass and function chosen."""
    inspection: _WhenAsked = _WhenAsked()


def choose_source(*, with_sidebar: bool = True) -> tuple[Source, Run, GraphName]:
    """The source, its chosen run, and the run's name."""
    state = session.current()
    opening.finish()
    source = resolving.source(state.view.graph)
    if source is None:
        state.go((source := state.sources[0]).address)
    runs, asked = source.open(), state.view.graph
    name = GraphName(source.number, run_name := resolving.run_name(source, asked.run))
    session.change(graph=replace(source.address_of(name), stage=asked.stage, function=asked.function, call=asked.call))
    run = runs[run_name]
    if with_sidebar:
        with st.sidebar:
            select(_("Graph"), state.sources, lambda source: source.title, source, "source", state.show)
            opening.controls()
            select(
                _("Run"), list(runs), str, run_name, GraphName(source.number).key("run"), partial(state.show, source)
            )
            if run.unopened:
                cause = Message("These archives inside it were not opened: {names}.", names=some_names(run.unopened))
                safe.notice("warning", sentences(cause, OPEN_ALONE))
    return source, run, name


def choose_graph(*, with_sidebar: bool = True) -> Chosen:
    """The graph that the view names. Without the sidebar no widget is made."""
    state = session.current()
    source, run, name = choose_source(with_sidebar=with_sidebar)
    graph, call = _asked_graph(source, run, name), state.view.graph.call - 1
    name = replace(name.at(graph), call=call)
    session.change(graph=source.address_of(name))
    if with_sidebar:
        with st.sidebar:
            _choose_function(graph, name)
    with st.spinner(_("Reading the graph…")):
        function = graph.function
        scopes = state.views.get(("scopes", function), lambda: scopes_of(run, function))
    if call not in range(len(scopes)):
        state.refuse(InputError(Place(), Message("there is no call {call}", call=call + 1)))
        name = replace(name, call=(call := 0))
        session.change(graph=source.address_of(name))
    if with_sidebar:
        with st.sidebar:
            select(
                _("Call (of {count:,})").format(count=len(scopes)), range(len(scopes)),
                lambda k: call_title(run, graph.entry.name, scopes[k], k), call,
                replace(name, call=None).key("call"),
                lambda k: show_graph(replace(name, call=k)),
            )  # fmt: skip
            st.segmented_control(_("Policy"), list(Policy), required=True, help=_(_POLICY_HELP), **bound.to("policy"))
    view, focus = state.view, state.focus.get(name, Focus)
    return Chosen(source, run, function, scopes[call], view.policy, view.version, focus, name, graph)


def _asked_graph(source: Source, run: Run, name: GraphName) -> Run:
    asked = session.view().graph
    start = source.start if source.start and name.run == source.start.run else None
    stage = resolving.stage(run, asked.stage, run.choose(start.stage).stage if start else run.stage)
    # A pass's nickname can choose a function too, as `execute` chooses the root.
    graph = run.choose(asked.stage if run.find_stage(asked.stage) is stage else stage.name)
    first = next((entry for entry in stage.entries if start and entry.name == start.function), None)
    entry = resolving.entry(graph, asked.function) or first or graph.entry
    return run.choose(stage.name, entry.name)


def _choose_function(graph: Run, name: GraphName) -> None:
    def go_to_stage(stage: Stage) -> None:
        entry = lookup.counterpart(stage, graph.entry.name) or stage.main
        is_same = entry.name == graph.entry.name and 0 < (name.call or 0) < _calls(graph, entry)
        show_graph(replace(name, stage=stage.name, function=entry.name, call=name.call if is_same else None))

    select(_("Pass"), graph.stages, lambda s: stage_title(s.name), graph.stage, name.whole_run.key("pass"), go_to_stage)
    select(
        _("Function"), graph.stage.entries, partial(entry_title, graph), graph.entry,
        replace(name, function=None, call=None).key("function"),
        lambda entry: show_graph(replace(name, function=entry.name, call=None)),
    )  # fmt: skip


def _calls(run: Run, entry: Entry) -> int:
    try:
        return len(scopes_of(run, entry.load()))
    except InputError:  # The page says what is wrong with the file.
        return 0


def go_to(chosen: Chosen, pass_name: str, function: str) -> None:
    """Show another graph of the same run. For callbacks, which run before the sidebar is drawn."""
    show_graph(chosen.name.at(chosen.run.choose(pass_name, function)))


def show_graph(name: GraphName) -> None:
    """Go to a graph of any source. A source or a run alone is shown at the graph where it was left."""
    state = session.current()
    source = state.source_of(name)
    if name.stage is None:
        state.show(source, name.run)
    else:
        state.go(source.address_of(name))


def choose_version(chosen: Chosen) -> None:
    implied = _("as the file implies: {version}").format(version=chosen.function.version)
    versions, label = [None, *Version], _("PyPTO version of the rules")
    select(label, versions, lambda v: v or implied, chosen.version, "version", lambda v: session.change(version=v))


def select(
    label: str, options: Sequence[T], title: Callable[[T], str], shown: T, key: str, take: Callable[[T], object]
) -> None:
    """A choice whose value is kept elsewhere. It is shown only where there is one to make."""
    if len(options) > 1:
        listed, titles = list(options), list(map(title, options))
        tie = bound.showing(listed.index(shown), key, lambda position: take(listed[position]))
        st.selectbox(label, range(len(titles)), format_func=titles.__getitem__, **tie)


def pick(label: str, options: Sequence[T], title: Callable[[T], str], default: T, key: str) -> T:
    """A choice that is shown only where there is one to make."""
    if len(options) == 1:
        return options[0]
    titles = list(map(title, options))
    # Set on every run: a browser that missed the first one, as by changing pages early, would send back 0.
    position = st.session_state.get(key, len(options))
    st.session_state[key] = position if position < len(options) else options.index(default)
    return options[
        st.selectbox(label, range(len(titles)), format_func=titles.__getitem__, key=key, persist_state="session")
    ]
