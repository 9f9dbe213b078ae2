"""The function that a CALL runs, and the bodies that an operation of a model runs."""

from typing import NamedTuple

from tilescope.graph.bodies import entrances
from tilescope.graph.calls import scopes_of
from tilescope.graph.model import Body, Function, Operation
from tilescope.graph.run import PROGRAM, Entry, Run, Stage
from tilescope.graph.scope import Entrance, Scope


class Callee(NamedTuple):
    stage: Stage
    entry: Entry
    call: int
    """Which of its scopes is this call's, from 0."""


def find_callee(run: Run, stage: Stage, caller: Function, call: Operation) -> Callee | None:
    """In the caller's own pass where that has it, or else in the whole program."""
    wanted = str(call.attributes.get("callee", ""))
    for place in filter(None, (stage, run.find_stage(PROGRAM)) if wanted else ()):
        # A leaf's file is named after its hash, which saves reading the others.
        for entry in sorted(place.entries, key=lambda entry: not entry.name.endswith(wanted)):
            if entry.read_header().hash == wanted:
                sites = [scope.call for scope in scopes_of(run, entry.load())]
                own = (k for k, s in enumerate(sites) if s and (s.caller, s.subgraph) == (caller.name, call.subgraph))
                return Callee(place, entry, next(own, 0))
    return None


def find_body(run: Run, caller: Function, scope: Scope, operation: Operation, body: Body) -> Callee:
    return _reached_by(run, [*entrances(scope), Entrance(caller, scope, operation, body)])


def way_to(run: Run, scope: Scope) -> list[Callee]:
    """The model's main graph, then each body down to this scope's. Empty for a scope that is no body's."""
    steps = entrances(scope)
    return [_reached_by(run, steps[:depth]) for depth in range(len(steps) + 1)] if steps else []


def _reached_by(run: Run, steps: list[Entrance]) -> Callee:
    def path(chain: list[Entrance]) -> list[tuple[int, str]]:
        return [(step.operation.id, step.body.name) for step in chain]

    stage = run.stages[0]
    entry = next(entry for entry in stage.entries if not steps or entry.name == steps[-1].body.name)
    paths = [path(entrances(scope)) for scope in scopes_of(run, entry.load())]
    return Callee(stage, entry, paths.index(path(steps)))
