"""The page's address holds the view. It is read once, when a browser arrives, and written on every run."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

import streamlit as st

from tilescope.diagnostics import InputError, Message
from tilescope.inference.result import Policy
from tilescope.render.graph.colours import ColourBy
from tilescope.render.graph.part import Part
from tilescope.ui.explorer.choice import Chosen, choose_call, choose_graph, open_path_source, show_graph
from tilescope.ui.state import navigation, reader, session
from tilescope.ui.state.graph_name import GraphName
from tilescope.ui.state.link_state import VIEWS, Link, read_size

_FOLLOWED = "link_followed"


def is_arriving() -> bool:
    return not st.session_state.get(_FOLLOWED)


def choose_linked_graph(*, with_sidebar: bool = True) -> Chosen:
    """As `choose_graph`, starting from the address. What cannot be used is said, and the rest is still used."""
    if not is_arriving():
        return choose_graph(with_sidebar=with_sidebar)
    st.session_state[_FOLLOWED] = True
    link, state, is_found = Link(_parameters()), session.current(), False
    with _attempt():
        _seed_graph(link)
        is_found = True
    with _attempt():
        if policy := link.policy():
            st.session_state["policy"] = policy
    with _attempt():
        state.colour_by = link.colour_by() or state.colour_by
    chosen = choose_graph(with_sidebar=with_sidebar)
    if is_found:
        with _attempt():
            chosen.focus.part = Part(is_folded=link.is_folded())
        with _attempt():
            if node := link.node(chosen.function):
                navigation.reveal(chosen, node)
        for text in link.sizes:
            with _attempt():
                chosen.source.values.update(read_size(text, chosen.inspection.variables))
    return chosen


def write(chosen: Chosen, further: Mapping[str, object] | None = None) -> None:
    """`further` holds the page's own parameters. One that is None or empty is left out."""
    source, state = chosen.source, session.current()
    view = {"path": [source.path], "sample": [source.sample.file if source.sample else ""]}
    # An upload or an edit exists in this browser's session alone.
    view = view | _view(chosen) if source.path or source.sample or source.start else {}
    view["colour"] = [state.colour_by.name.lower()] * (state.colour_by is not ColourBy.SUBGRAPH)
    view |= {name: [str(value)] for name, value in (further or {}).items() if value is not None}
    view = {name: values for name, values in (view | reader.address()).items() if any(values)}
    if view != _parameters():
        st.query_params.from_dict(view)


def _parameters() -> dict[str, list[str]]:
    return {name: st.query_params.get_all(name) for name in st.query_params}


def _view(chosen: Chosen) -> dict[str, list[str]]:
    stage, entry, result = chosen.graph.stage, chosen.graph.entry, chosen.inspection.result
    call = chosen.name.call or 0
    values, selected = chosen.source.values, chosen.focus.selected
    view = {
        "run": [chosen.name.run or ""] * (len(chosen.source.open()) > 1),
        "pass": [stage.name] * (len(chosen.run.stages) > 1),
        "function": [entry.name] * (len(stage.entries) > 1),
        "call": [str(call + 1)] * bool(call),
        "policy": [result.policy.value] * (result.policy is not Policy.KEEP),
        "view": [name for name, is_folded in VIEWS.items() if is_folded is chosen.focus.part.is_folded],
        "size": [f"{v.name}={values[v.name]}" for v in chosen.inspection.variables if v.name in values],
    }
    return view | ({selected.kind.value: [str(selected.id)]} if selected else {})


@contextmanager
def _attempt() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        found = error.diagnostic
        cause = f"{found.place.file}: {found.message}" if found.place.file else found.message
        session.current().notify(str(Message("Part of this link cannot be used: {cause}.", cause=cause)))


def _seed_graph(link: Link) -> None:
    if not link.names_a_graph:
        return
    state = session.current()
    if path := link.text("path"):
        source = open_path_source(path)
    else:
        sample = link.sample()
        source = next(known for known in state.sources if not sample or known.sample == sample)
        state.show(source)
    runs = source.open()
    run_name, graph = link.graph(runs, source.start.run if source.start else max(runs))
    name = GraphName(source.number, run_name)
    show_graph(name)  # The run is shown even if the pass or the function is not found.
    if link.text("pass") or link.text("function"):
        show_graph(name.at(graph))
    if (call := link.call(graph)) is not None:
        choose_call(replace(name.at(graph), call=call))
