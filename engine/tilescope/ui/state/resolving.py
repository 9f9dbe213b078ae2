"""From the parts of a `GraphAddress` to what is open. A part that names nothing is reported, and gives way."""

from tilescope import api
from tilescope.diagnostics import InputError, Message, Place
from tilescope.graph.run import Entry, Run, Stage
from tilescope.ui.explorer import opening
from tilescope.ui.state import session
from tilescope.ui.state.session import Source
from tilescope.ui.state.view import GraphAddress

_ONLY_ITS_BROWSER = Message(
    "An upload or an edit opens only in the browser that made it, until two minutes after its last tab has closed."
)


def source(address: GraphAddress) -> Source | None:
    """A path is opened if it is not open yet."""
    state = session.current()
    found = state.find(address)
    try:
        if address.path and not (found and found.is_current):
            return opening.follow_path(address.path)
        if found is None and address.upload:
            raise InputError(Place(), Message("this browser does not have that upload"), _ONLY_ITS_BROWSER)
        if found is None:
            raise InputError(Place(), Message("there is no sample {name}", name=address.sample))
    except InputError as error:
        state.refuse(error)
        return None
    return found


def run_name(of: Source, text: str) -> str:
    runs = of.open()
    default = of.start.run if of.start else max(runs)
    try:
        return text if text in runs else api.chosen_run_name(runs, text or default, "")
    except InputError as error:
        session.current().refuse(error)
        return default


def stage(run: Run, text: str, default: Stage) -> Stage:
    if found := text and (next((one for one in run.stages if one.name == text), None) or run.find_stage(text)):
        return found
    if text:
        session.current().refuse(InputError(Place(run.name), Message("there is no pass {name}", name=text)))
    return default


def entry(graph: Run, text: str) -> Entry | None:
    """In the pass that `graph` has chosen."""
    try:
        exact = next((one for one in graph.stage.entries if one.name == text), None)
        return exact or (graph.choose(function=text).entry if text else None)
    except InputError as error:
        session.current().refuse(error)
        return None
