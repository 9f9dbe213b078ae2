"""A new graph is on trial until a page has been drawn with it. If that fails, the graph before it comes back."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from tilescope.diagnostics import Diagnostic, InputError, Message, Place
from tilescope.ui.state import session


@contextmanager
def watching() -> Iterator[None]:
    """Put it around a page."""
    try:
        yield
    except InputError as error:
        fail(error.diagnostic)
        raise
    except Exception as error:
        if _open_trial():
            logging.getLogger(__name__).exception("A new graph could not be shown")
            cause = Message("Tilescope failed on it, with {kind}: {error}", kind=type(error).__name__, error=str(error))
            fail(InputError(Place(), cause).diagnostic)
        raise
    if (trial := session.current().trial) and not trial.failure:
        session.current().trial = None


def fail(cause: Diagnostic) -> None:
    """Starts the page again, unless the graph that is shown is not on trial."""
    if trial := _open_trial():
        trial.failure = cause
        st.rerun()


def take_back() -> None:
    """Undo a trial that failed. Call it before any widget that shows the source."""
    state = session.current()
    if (trial := state.trial) and trial.failure:
        state.trial = None
        trial.undo(trial.failure)


def _open_trial() -> session.Trial | None:
    state = session.current()
    return state.trial if state.trial and not state.trial.failure and state.trial.source is state.shown else None
