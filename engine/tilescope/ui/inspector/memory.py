"""What the inspector keeps for one tab."""

from dataclasses import dataclass, field
from typing import cast

import streamlit as st

from tilescope.caching import Cache
from tilescope.diagnostics import Diagnostic
from tilescope.graph.run import Run
from tilescope.render.graph.scene import Subject
from tilescope.ui.state import session
from tilescope.ui.state.graph_name import GraphName
from tilescope.ui.state.session import Source
from tilescope.what_if.draft import Draft

_KEY = "inspector_memory"


@dataclass
class Memory:
    lit: dict[GraphName, frozenset[Subject]] = field(default_factory=dict)
    refusals: dict[str, Diagnostic] = field(default_factory=dict)
    """By the key of the form whose edit was refused."""
    worked_out: Cache = field(default_factory=lambda: Cache(16))

    def forget(self, source: Source) -> None:
        self.lit = {name: lit for name, lit in self.lit.items() if name.source != source.number}
        self.refusals = {key: refusal for key, refusal in self.refusals.items() if not source.owns(key)}
        self.worked_out.clear()


def drafts(source: Source) -> dict[tuple[Run, GraphName], Draft]:
    """By the run too: editing a graph's text makes a new run under the old name. They outlive a reload."""
    return source.kept.get("drafts", dict)


def forget_drafts(source: Source, but: Run) -> None:
    for run, name in list(drafts(source)):
        if run is not but:
            del drafts(source)[run, name]


def current() -> Memory:
    if _KEY not in st.session_state:
        memory = st.session_state[_KEY] = Memory()
        session.current().on_close.append(memory.forget)
    return cast("Memory", st.session_state[_KEY])
