"""The sidebar's choice of graph: which source, run, pass, function and call, under which policy."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar, cast

import streamlit as st

from tilescope.diagnostics import Message, sentences
from tilescope.formats.runs import OPEN_ALONE
from tilescope.graph.calls import scopes_of
from tilescope.graph.model import Function, Version
from tilescope.graph.run import Run, some_names
from tilescope.graph.scope import Scope
from tilescope.inference.driver import infer_function
from tilescope.inference.result import Policy
from tilescope.language import N_, _
from tilescope.render.function_names import call_title, entry_title
from tilescope.render.run_html import stage_title
from tilescope.shapes.inspection import Inspection
from tilescope.ui.explorer import opening
from tilescope.ui.state import session
from tilescope.ui.state.graph_name import GraphName
from tilescope.ui.state.session import Focus, Source
from tilescope.ui.widgets import safe

T = TypeVar("T")

_CHOICES = ("run", "pass", "function", "call")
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
    choose = _in_sidebar if with_sidebar else _as_remembered
    source = choose(_("Graph"), state.sources, lambda source: source.title, state.sources[0], session.SOURCE)
    if with_sidebar:
        with st.sidebar:
            opening.controls()
    runs = source.open()
    default = source.start.run if source.start else max(runs)
    name = choose(_("Run"), list(runs), str, default, _run_key(GraphName(source.number)))
    if with_sidebar and runs[name].unopened:
        cause = Message("These archives inside it were not opened: {names}.", names=some_names(runs[name].unopened))
        with st.sidebar:
            safe.notice("warning", sentences(cause, OPEN_ALONE))
    return source, runs[name], GraphName(source.number, name)


def choose_graph(*, with_sidebar: bool = True) -> Chosen:
    """Without the sidebar no widget is made, and each choice is the one last made, or else the default."""
    state, choose = session.current(), _in_sidebar if with_sidebar else _as_remembered
    source, run, name = choose_source(with_sidebar=with_sidebar)
    start = source.start if source.start and name.run == source.start.run else None
    default = run.choose(start.stage).stage if start else run.stage
    stage = choose(_("Pass"), run.stages, lambda stage: stage_title(stage.name), default, _pass_key(name))
    name = replace(name, stage=stage.name)
    main = next((entry for entry in stage.entries if start and entry.name == start.function), stage.main)
    entry = choose(_("Function"), stage.entries, partial(entry_title, run), main, _function_key(name))
    name = replace(name, function=entry.name)
    with st.spinner(_("Reading the graph…")):
        function = entry.load()
        scopes = state.views.get(("scopes", function), lambda: scopes_of(run, function))
    label = _("Call (of {count:,})").format(count=len(scopes))
    call = choose(label, range(len(scopes)), lambda k: call_title(run, scopes[k], k), 0, _call_key(name))
    scope, name = scopes[call], replace(name, call=call)
    policy = st.session_state["policy"] = st.session_state.get("policy") or Policy.KEEP  # A link may have set it.
    if with_sidebar:
        st.sidebar.segmented_control(
            _("Policy"), list(Policy), required=True, key="policy", help=_(_POLICY_HELP), persist_state="session"
        )
    version, focus = st.session_state.get("version"), state.focus.get(name, Focus)
    graph = run.choose(stage.name, entry.name)
    return Chosen(source, run, function, scope, policy, version, focus, name, graph)


def go_to(chosen: Chosen, pass_name: str, function: str) -> None:
    """Show another graph of the same run. For callbacks, which run before the sidebar is drawn."""
    show_graph(chosen.name.at(chosen.run.choose(pass_name, function)))


def show_graph(name: GraphName) -> None:
    """Set the sidebar to a graph of any source. A part that the name leaves out stays as it was last chosen."""
    source = session.current().source_of(name)
    session.current().show(source)
    if name.run is None:
        return
    runs = source.open()
    st.session_state[_run_key(name)] = list(runs).index(name.run)
    stages = runs[name.run].stages
    if name.stage is None:
        return
    position = st.session_state[_pass_key(name)] = [stage.name for stage in stages].index(name.stage)
    if name.function is not None:
        st.session_state[_function_key(name)] = [entry.name for entry in stages[position].entries].index(name.function)
    if name.call is not None:
        choose_call(name)


def forget_choices(source: Source) -> None:
    """The choices are positions in lists, and the source's runs are about to change."""
    prefixes = tuple(GraphName(source.number).key(purpose).partition("[")[0] for purpose in _CHOICES)
    for key in [key for key in st.session_state if str(key).startswith(prefixes)]:
        del st.session_state[key]


def choose_call(name: GraphName) -> None:
    st.session_state[_call_key(name)] = name.call


def _run_key(name: GraphName) -> str:
    """Each choice is remembered for what it lies in, so that coming back to a run finds its pass again."""
    return GraphName(name.source).key("run")


def _pass_key(name: GraphName) -> str:
    return name.whole_run.key("pass")


def _function_key(name: GraphName) -> str:
    return replace(name, function=None, call=None).key("function")


def _call_key(name: GraphName) -> str:
    return replace(name, call=None).key("call")


def choose_version(chosen: Chosen) -> None:
    implied = _("as the file implies: {version}").format(version=chosen.function.version)
    st.selectbox(
        _("PyPTO version of the rules"), [None, *Version], format_func=lambda version: version or implied,
        key="version", persist_state="session",
    )  # fmt: skip


def open_path_source(text: str) -> Source:
    """Add the path as a source and show it. Call it before the sidebar is drawn. Raises InputError."""
    source = opening.path_source(text)
    session.current().add(source)
    return source


def _in_sidebar(label: str, options: Sequence[T], title: Callable[[T], str], default: T, key: str) -> T:
    with st.sidebar:
        return pick(label, options, title, default, key)


def _as_remembered(label: str, options: Sequence[T], title: Callable[[T], str], default: T, key: str) -> T:
    return options[int(st.session_state[key])] if key in st.session_state else default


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
