"""Keeps the page's address and the tab's `View` alike.

The address is read on arrival, and after Back or Forward. At other times it lags behind the clicks, so it is written.
"""

import json
import time
from functools import cache
from importlib.resources import files
from urllib.parse import urlencode

import streamlit as st

from tilescope.ui.server import streamlit_internals
from tilescope.ui.state import browser, parameters, reader, session
from tilescope.ui.state.parameters import Query
from tilescope.ui.state.session import Written
from tilescope.ui.state.view import Page, View
from tilescope.ui.widgets import safe


def read(page: Page) -> None:
    """Call it before the page."""
    state = session.current()
    state.follow_other_tabs()
    before, given = state.page, _current()
    if before is None or streamlit_internals.is_back_or_forward():
        # What this page's address does not hold stays as it was, if it is about the same run.
        state.go(parameters.read(given, page, state.view, lambda _error: None).graph)
        state.view = parameters.read(given, page, state.view, state.refuse)
        state.page, state.is_arriving, state.wanted = page, True, None
        state.written = Written(before and page, given, is_known=False)
    elif before is not page:
        state.page = page
        # The page bar has emptied the address, and the page may be long in coming.
        state.written = Written(None, _wanted(), is_known=False)
        _write_by_script("early_address", state.written.query)


def write() -> None:
    """Call it after the page."""
    state, wanted = session.current(), _wanted()
    state.browser.last_view = state.view
    is_first = state.written.page is not state.page
    if is_first:
        _write_by_script("first_address", wanted)
    elif wanted != _current() or not state.written.is_known:
        st.query_params.from_dict(wanted)
    state.written = Written(state.page, wanted, is_known=not is_first)


def _wanted() -> dict[str, list[str]]:
    state = session.current()
    return parameters.write(state.view, state.page or Page.GRAPH) | reader.address()


def _write_by_script(name: str, query: Query) -> None:
    """Streamlit's own way could reach the browser before the page does, and change the entry of the page before."""
    given = {
        "query": urlencode(query, doseq=True), "page": session.current().page, "pages": list(Page), "home": Page.GRAPH,
        "serial": time.time(),
    }  # fmt: skip
    _run(name, "first_address.js", given)


def _current() -> dict[str, list[str]]:
    return {name: st.query_params.get_all(name) for name in st.query_params}


def prepare_browser() -> None:
    """Tell the browser which changes Back should undo, and how to be known again after a reload."""
    settings = {
        "places": {page: list(parameters.places(View, page)) for page in Page},
        "home": Page.GRAPH,
        "cookie": f"{browser.COOKIE}={session.current().browser.token}",
    }
    _run("address", "address.js", settings)


def _run(name: str, file: str, argument: object) -> None:
    safe.script(name, f"({_function(file)})({json.dumps(argument)})")


@cache
def _function(file: str) -> str:
    return (files(__package__) / file).read_text("utf-8")
