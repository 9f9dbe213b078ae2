"""What the inspector keeps for one browser."""

from dataclasses import dataclass, field
from typing import cast

import streamlit as st

from tilescope.analysis.what_if.draft import Draft
from tilescope.diagnostics import Diagnostic
from tilescope.graph.run import Run
from tilescope.render.scene import Subject
from tilescope.ui.session import Recent, Source

_KEY = "inspector_memory"


@dataclass
class Memory:
    lit: dict[str, frozenset[Subject]] = field(default_factory=dict)
    """By `Chosen.key`."""
    drafts: dict[tuple[Run, str], Draft] = field(default_factory=dict)
    """By the run too: editing a graph's text makes a new run under the old key."""
    refusals: dict[str, Diagnostic] = field(default_factory=dict)
    """By the key of the form whose edit was refused."""
    kernels: dict[tuple[Source, str], list[str]] = field(default_factory=dict)
    """Uploaded source text, by the path that the dump records."""
    originals: dict[Source, Source] = field(default_factory=dict)
    """What each edited graph was made from."""
    worked_out: Recent = field(default_factory=lambda: Recent(16))

    def original(self, source: Source) -> Source:
        return self.originals.get(source, source)


def current() -> Memory:
    if _KEY not in st.session_state:
        st.session_state[_KEY] = Memory()
    return cast("Memory", st.session_state[_KEY])
