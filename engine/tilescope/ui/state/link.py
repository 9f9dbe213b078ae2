"""The parts of the view that have a meaning only beside a loaded graph: sizes, short names and the spot."""

from collections.abc import Iterator
from contextlib import contextmanager

from tilescope.diagnostics import InputError, Message, Place
from tilescope.shapes.bindings import read_names
from tilescope.shapes.defaults import settle_indices
from tilescope.ui.explorer.added_lines import first_sizes
from tilescope.ui.explorer.choice import Chosen, choose_graph
from tilescope.ui.state import lookup, navigation, session
from tilescope.ui.state.view import Spot, View


def choose_linked_graph(*, with_sidebar: bool = True) -> Chosen:
    """As `choose_graph`, with what the address says of it. What cannot be used is said, and the rest is still used."""
    chosen, state = choose_graph(with_sidebar=with_sidebar), session.current()
    if state.is_arriving:
        _take_spot(chosen, state.view.spot)
        _take_sizes(chosen, state.view)
        session.current().is_arriving = False  # Not sooner: a click may interrupt the inference.
    return chosen


def write(chosen: Chosen) -> None:
    """Put them into the view."""
    source, focus = chosen.source, chosen.focus
    own = [variable.name for variable in chosen.inspection.variables]
    values = source.values | _held_indices(chosen)
    session.change(
        names=tuple(f"{source.names[name]}={name}" for name in own if name in source.names),
        sizes=tuple(f"{name}={values[name]}" for name in own if name in source.values),
        spot=lookup.spot_of(chosen.function, focus.part, focus.selected),
    )


@contextmanager
def _attempt() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        session.current().refuse(error)


def _take_spot(chosen: Chosen, spot: Spot) -> None:
    focus, function = chosen.focus, chosen.function
    focus.selected, focus.path_from = None, None
    focus.part = lookup.part(function, Spot(spot.is_folded))
    with _attempt():
        focus.part = lookup.part(function, spot)
    with _attempt():
        focus.selected = lookup.selection(function, spot)
    if focus.selected and spot.fold is None and not (spot.isolate or spot.collapsed):
        navigation.reveal(chosen, focus.selected)


def _take_sizes(chosen: Chosen, view: View) -> None:
    source = chosen.source
    if not (view.sizes or view.names or source.values or source.names):
        return  # So that a picture can be sent before inference.
    variables = chosen.inspection.variables
    for variable in variables:
        source.values.pop(variable.name, None)
        source.names.pop(variable.name, None)
    usable: list[str] = []
    for text in view.names:
        with _attempt():
            source.names |= read_names([*usable, text], {variable.name: variable for variable in variables})
            usable.append(text)
    for text in view.sizes:
        with _attempt():
            source.values |= lookup.size(text, variables, source.names)
    for index, held in _held_indices(chosen).items():
        if (asked := source.values[index]) != held:
            cause = "at these sizes the graph does not run at {index} = {asked}, so {index} = {held} is shown"
            session.current().refuse(InputError(Place(), Message(cause, index=index, asked=asked, held=held)))


def _held_indices(chosen: Chosen) -> dict[str, int]:
    """For each loop index that the person has set, the nearest value at which the graph runs."""
    inspection, typed = chosen.inspection, chosen.source.values
    if not any(loop.index in typed for loop in chosen.scope.loops):
        return {}
    held, _ranges = settle_indices(inspection.iterations, first_sizes(chosen), typed)
    return {index: value for index, value in held.items() if index in typed}
