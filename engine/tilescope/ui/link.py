"""The page's address holds the view. It is read once, when a browser arrives, and written on every run."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from tilescope import api
from tilescope.analysis.bindings import read_values
from tilescope.diagnostics import InputError, Message, Place
from tilescope.formats.samples import samples
from tilescope.graph.calls import scopes_of
from tilescope.inference.result import Policy
from tilescope.render.colours import ColourBy
from tilescope.render.scene import NodeKind, Subject
from tilescope.ui import moves, session
from tilescope.ui.choice import Chosen, choose_graph, open_path_source, show_graph
from tilescope.ui.sizes import LARGEST

_FOLLOWED = "link_followed"


def choose_linked_graph() -> Chosen:
    """As `choose_graph`, starting from the address. What cannot be used is said, and the rest is still used."""
    if st.session_state.get(_FOLLOWED):
        return choose_graph()
    st.session_state[_FOLLOWED] = True
    is_found = _attempt(_seed_graph)
    _attempt(_seed_policy)
    _attempt(_seed_colours)
    chosen = choose_graph()
    if is_found:
        _attempt(lambda: _select(chosen))
        for text in st.query_params.get_all("size"):
            _attempt(partial(_set_size, chosen, text))
    return chosen


def write(chosen: Chosen) -> None:
    source, state = chosen.source, session.current()
    sample = next((sample.file for sample in samples() if sample.title == source.title), "")
    view = {"path": [source.path]} if source.path else {"sample": [sample]}
    # An upload or an edit exists in this browser's session alone.
    view = view | _view(chosen) if source.path or sample or source.start else {}
    view["colour"] = [state.colour_by.name.lower()] * (state.colour_by is not ColourBy.SUBGRAPH)
    view = {name: values for name, values in view.items() if any(values)}
    if view != {name: st.query_params.get_all(name) for name in st.query_params}:
        st.query_params.from_dict(view)


def _view(chosen: Chosen) -> dict[str, list[str]]:
    stage, entry, result = chosen.graph.stage, chosen.graph.entry, chosen.inspection.result
    call = int(chosen.key.rpartition(":")[2])
    values, selected = chosen.source.values, chosen.focus.selected
    view = {
        "run": [chosen.run_key.partition(":")[2]] * (len(chosen.source.open()) > 1),
        "pass": [stage.name] * (len(chosen.run.stages) > 1),
        "function": [entry.name] * (len(stage.entries) > 1),
        "call": [str(call + 1)] * bool(call),
        "policy": [result.policy.value] * (result.policy is not Policy.KEEP),
        "size": [f"{v.name}={values[v.name]}" for v in chosen.inspection.variables if v.name in values],
    }
    return view | ({selected.kind.value: [str(selected.id)]} if selected else {})


def _attempt(step: Callable[[], None]) -> bool:
    try:
        step()
    except InputError as error:
        found = error.diagnostic
        where = f"{found.place.file}: " if found.place.file else ""
        session.current().notify(f"Part of this link cannot be used: {where}{found.message}.")
        return False
    return True


def _refusal(text: str, **values: object) -> InputError:
    return InputError(Place(), Message(text, **values))


def _seed_graph() -> None:
    given, sources = st.query_params, session.current().sources
    if not given.keys() & {"path", "sample", "run", "pass", "function", "call"}:
        return
    number = 0
    if "path" in given:
        number = sources.index(open_path_source(given["path"]))
    elif "sample" in given:
        title = next((sample.title for sample in samples() if sample.file == given["sample"]), None)
        if title is None:
            raise _refusal("there is no sample {name}", name=given["sample"])
        number = st.session_state[session.SOURCE] = [source.title for source in sources].index(title)
    runs, start = sources[number].open(), sources[number].start
    name = api.chosen_run_name(runs, given.get("run") or (start.run if start else max(runs)), "")
    st.session_state[f"run:{number}"] = list(runs).index(name)
    run, run_key = runs[name].choose(given.get("pass"), given.get("function")), f"{number}:{name}"
    if "pass" in given or "function" in given:
        show_graph(sources[number], name, run)
    if "call" in given:
        calls = [str(call + 1) for call in range(len(scopes_of(run, run.function)))]
        if given["call"] not in calls:
            raise _refusal("there is no call {call}", call=given["call"])
        moves.choose_call(run_key, run.stage, run.entry, calls.index(given["call"]))


def _seed_policy() -> None:
    if name := st.query_params.get("policy"):
        if name not in list(Policy):
            raise _refusal("there is no policy {name}", name=name)
        st.session_state["policy"] = Policy(name)


def _seed_colours() -> None:
    if name := st.query_params.get("colour"):
        if name.upper() not in ColourBy.__members__:
            raise _refusal("there is no colouring by {name}", name=name)
        session.current().colour_by = ColourBy[name.upper()]


def _select(chosen: Chosen) -> None:
    function = chosen.inspection.function
    for kind, ids in ((NodeKind.OPERATION, function.operation_by_id), (NodeKind.TENSOR, function.tensors)):
        if text := st.query_params.get(kind.value):
            found = next((known for known in ids if str(known) == text), None)
            if found is None:
                raise _refusal("there is no {kind} {id}", kind=kind, id=text)
            moves.reveal(chosen, Subject(kind, found))


def _set_size(chosen: Chosen, text: str) -> None:
    known = {variable.name: variable for variable in chosen.inspection.variables}
    values = read_values([text], known, {})
    if any(abs(value) > LARGEST for value in values.values()):
        raise _refusal("{size} is too large", size=text)
    chosen.source.values.update(values)
