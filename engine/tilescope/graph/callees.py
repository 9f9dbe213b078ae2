"""The function that a CALL runs."""

from typing import NamedTuple

from tilescope.graph.calls import scopes_of
from tilescope.graph.model import Function, Operation
from tilescope.graph.run import PROGRAM, Entry, Run, Stage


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
            if (entry.header or entry.read().headers[0]).hash == wanted:
                sites = [scope.call for scope in scopes_of(run, entry.load())]
                own = (k for k, s in enumerate(sites) if s and (s.caller, s.subgraph) == (caller.name, call.subgraph))
                return Callee(place, entry, next(own, 0))
    return None
