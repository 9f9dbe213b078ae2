"""Moves between pages. A callback cannot do so itself, and the pages must not import each other."""

from collections.abc import Mapping

import streamlit as st

from tilescope.ui.server import streamlit_internals
from tilescope.ui.state import session

_WANTED, _IS_QUIET = "wanted_page", "has_stopped_polling"


def open_page(title: str) -> None:
    st.session_state[_WANTED] = title


def leave_fragment() -> None:
    """A click inside a fragment reruns only the fragment."""
    if _WANTED in st.session_state:
        streamlit_internals.stop_polling()
        st.session_state[_IS_QUIET] = True
        st.rerun()  # It takes up a poll that is waiting already, which would bring this page's widgets to the next.


def follow(pages: Mapping[str, st.Page]) -> None:
    """`pages` are by English title."""
    if not st.session_state.pop(_IS_QUIET, False):
        leave_fragment()
    if title := st.session_state.pop(_WANTED, None):
        # Streamlit writes the parameters into the page that is left, where Back must find them as they were.
        st.switch_page(pages[title], query_params=session.current().written.query)
