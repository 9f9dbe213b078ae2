"""Moves between pages. A callback cannot do so itself, and the pages must not import each other."""

from collections.abc import Mapping

import streamlit as st

from tilescope.ui.state import address

_WANTED = "wanted_page"


def open_page(title: str) -> None:
    st.session_state[_WANTED] = title


def leave_fragment() -> None:
    """A click inside a fragment reruns only the fragment."""
    if _WANTED in st.session_state:
        st.rerun()


def follow(pages: Mapping[str, st.Page]) -> None:
    """`pages` are by English title."""
    if title := st.session_state.pop(_WANTED, None):
        # Streamlit writes the parameters into the page that is left, where Back must find them as they were.
        st.switch_page(pages[title], query_params=address.current())
