"""Keeps the page's address and the tab's `View` alike.

The address is read on arrival, and after Back or Forward. At other times it lags behind the clicks, so it is written.
"""

import json
from functools import cache
from importlib.resources import files

import streamlit as st

from tilescope.ui.server import streamlit_internals
from tilescope.ui.state import browser, parameters, reader, session
from tilescope.ui.state.view import Page, View


def read(page: Page) -> None:
    """Call it before the page."""
    state = session.current()
    state.follow_other_tabs()
    before, state.page = state.page, page
    if before is None or streamlit_internals.is_back_or_forward():
        # What this page's address does not hold stays as it was, if it is about the same run.
        graph = parameters.read(current(), page, state.view, lambda _error: None).graph
        state.go(graph)
        state.view = parameters.read(current(), page, state.view, state.refuse)
        state.is_arriving, state.wanted = True, None
    elif before is not page:
        write()  # The page bar has emptied the address, and the page may be long in coming.


def write() -> None:
    state = session.current()
    state.browser.last_view = state.view
    wanted = parameters.write(state.view, state.page or Page.GRAPH) | reader.address()
    if wanted != current():
        st.query_params.from_dict(wanted)


def current() -> dict[str, list[str]]:
    return {name: st.query_params.get_all(name) for name in st.query_params}


def prepare_browser() -> None:
    """Tell the browser which changes Back should undo, and how to be known again after a reload."""
    settings = {
        "places": {page: list(parameters.places(View, page)) for page in Page},
        "home": Page.GRAPH,
        "cookie": f"{browser.COOKIE}={session.current().browser.token}",
    }
    with st.container(key="address"):
        st.html(
            f"<div hidden></div><script>({_script()})({json.dumps(settings)})</script>", unsafe_allow_javascript=True
        )


@cache
def _script() -> str:
    return (files(__package__) / "address.js").read_text("utf-8")
