"""One browser's uploaded arrays and settings, and the runs that were made with them."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar, cast

import streamlit as st

from tilescope.caching import Cache
from tilescope.diagnostics import Diagnostic, InputError
from tilescope.execute.probing.capture import Capture, Visit, capture
from tilescope.execute.probing.experiment import USUAL, Experiment, Report, Settings, without_following_sizes
from tilescope.graph.model import TensorId
from tilescope.language import _
from tilescope.render.table import TensorTable
from tilescope.rules.tile.numeric.interface import Array
from tilescope.shapes.bindings import Role
from tilescope.ui.explorer.choice import Chosen
from tilescope.ui.state import session

T = TypeVar("T")

_KEY = "values_workbench"


@dataclass(eq=False)
class Upload:
    name: str
    arrays: dict[str, Array]


@dataclass(eq=False)
class Workbench:
    """For one run of the compiler, whichever of its passes is shown."""

    settings: Settings = USUAL
    inputs: Upload | None = None
    expected: Upload | None = None
    rtol: float | None = None
    atol: float | None = None
    refusal: Diagnostic | None = None
    """Why the last upload was not taken."""


class Pick(NamedTuple):
    subject: Hashable
    element: tuple[int, ...]


@dataclass
class _Memory:
    experiments: Cache = field(default_factory=lambda: Cache(1))
    results: Cache = field(default_factory=lambda: Cache(8))
    """Of the one experiment that is kept, since each can hold large arrays."""
    effects: Cache = field(default_factory=lambda: Cache(64))
    pick: Pick | None = None

    def forget(self, _source: session.Source) -> None:
        self.pick = None
        for cache in (self.experiments, self.results, self.effects):
            cache.clear()


def memory() -> _Memory:
    if _KEY not in st.session_state:
        found = st.session_state[_KEY] = _Memory()
        session.current().on_close.append(found.forget)
    return cast("_Memory", st.session_state[_KEY])


def workbench_of(chosen: Chosen) -> Workbench:
    return chosen.source.kept.get((Workbench, chosen.name.run), Workbench)


@contextmanager
def _progress() -> Iterator[Report]:
    """Each report lets Streamlit end the run, if the person has clicked something else."""
    place, text = st.empty(), _("Running the kernel…")
    with place, st.spinner(text):
        yield lambda done: place.progress(min(max(done, 0.0), 1.0))
    place.empty()


def once(cache: Cache, key: Hashable, work: Callable[[Report], T]) -> T:
    """A refusal is kept too, since it can take a minute to come."""

    def attempt() -> T | InputError:
        with _progress() as report:
            try:
                return work(report)
            except InputError as error:
                return error.with_traceback(None)

    if isinstance(found := cache.get(key, attempt), InputError):
        raise found.with_traceback(None)
    return found


def result(key: Hashable, work: Callable[[Report], T]) -> T:
    """Something that is worked out from the current experiment."""
    return once(memory().results, key, work)


def experiment_of(chosen: Chosen, table: TensorTable) -> Experiment:
    """At the sidebar's sizes. Raises InputError."""
    workbench, indices = workbench_of(chosen), {loop.index for loop in chosen.scope.loops}
    bound = {name: n for name, n in table.bound.items() if name not in indices}
    typed = {name: n for name, n in bound.items() if name in chosen.source.values}

    def prepare(_report: Report) -> Experiment:
        memory().results.clear()
        given = workbench.inputs.arrays if workbench.inputs else {}
        return Experiment(chosen.graph, without_following_sizes(chosen.graph, bound) | typed, given, workbench.settings)

    key = chosen.run, chosen.name.stage, workbench.inputs, workbench.settings, *bound.items(), *typed
    return once(memory().experiments, key, prepare)


def visit_of(chosen: Chosen, table: TensorTable) -> Visit:
    indices = (variable.name for variable in table.inspection.variables if variable.role is Role.INDEX)
    call = chosen.scope.call
    return Visit(chosen.function.name, tuple((name, table.bound[name]) for name in indices), call and call.subgraph)


def capture_of(experiment: Experiment, visit: Visit, tensor: TensorId) -> Capture:
    """One run gives most tensors of the iteration. A dead one, or one of a very large graph, needs its own."""
    shared: list[Capture] = memory().results.get(("captures", visit), list)
    if found := next((known for known in shared if known.has(tensor)), None):
        return found
    found = result(("capture", visit, tensor), lambda report: capture(experiment, visit, tensor, report))
    shared[1:] = [found]
    return found
