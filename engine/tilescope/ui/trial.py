"""A new graph is on trial until a page has been drawn with it. If that fails, the graph before it comes back."""

from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from tilescope.diagnostics import Diagnostic, InputError
from tilescope.ui import session


@contextmanager
def watching() -> Iterator[None]:
    """Put it around a page."""
    try:
        yield
    except InputError as error:
        fail(error.diagnostic)
        raise
    if (trial := session.current().trial) and not trial.failure:
        session.current().trial = None


def fail(cause: Diagnostic) -> None:
    """Starts the page again, unless the graph that is shown is not on trial."""
    state = session.current()
    if state.trial and not state.trial.failure and state.trial.source is state.shown:
        state.trial.failure = cause
        st.rerun()


def take_back() -> None:
    """Undo a trial that failed. Call it before any widget that shows the source."""
    state = session.current()
    if (trial := state.trial) and trial.failure:
        state.trial = None
        trial.undo(trial.failure)
