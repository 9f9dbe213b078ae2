"""What the inspector keeps for one browser."""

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
    drafts: dict[tuple[Run, GraphName], Draft] = field(default_factory=dict)
    """By the run too: editing a graph's text makes a new run under the old name."""
    refusals: dict[str, Diagnostic] = field(default_factory=dict)
    """By the key of the form whose edit was refused."""
    worked_out: Cache = field(default_factory=lambda: Cache(16))

    def forget(self, source: Source) -> None:
        self.lit = {name: lit for name, lit in self.lit.items() if name.source != source.number}
        self.refusals = {key: refusal for key, refusal in self.refusals.items() if not source.owns(key)}
        self.forget_drafts(source)
        self.worked_out.clear()

    def forget_drafts(self, source: Source, but: Run | None = None) -> None:
        for run, name in list(self.drafts):
            if name.source == source.number and run is not but:
                del self.drafts[run, name]


def current() -> Memory:
    if _KEY not in st.session_state:
        memory = st.session_state[_KEY] = Memory()
        session.current().on_close.append(memory.forget)
    return cast("Memory", st.session_state[_KEY])
