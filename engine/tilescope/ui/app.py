"""The app's frame: its look and its pages."""

import gc
from functools import cache
from importlib import import_module
from importlib.resources import files

import streamlit as st

from tilescope.diagnostics import InputError
from tilescope.language import N_, _
from tilescope.ui.explorer import saves, welcome
from tilescope.ui.server import housekeeping, streamlit_internals
from tilescope.ui.state import address, page_switch, reader, session, trial
from tilescope.ui.state.view import Page
from tilescope.ui.widgets import safe, streamlit_words

_PAGES = {
    N_("Graph"): Page.GRAPH,
    N_("Steps"): Page.STEPS,
    N_("Run"): Page.RUN,
    N_("Diff"): Page.DIFF,
    N_("Health"): Page.HEALTH,
    N_("Playground"): Page.PLAYGROUND,
    N_("Rules"): Page.RULES,
    N_("Lessons"): Page.LESSONS,
}


@cache
def _asset(name: str) -> str:
    return (files("tilescope.ui") / name).read_text("utf-8")


def _page(title: str, module: Page) -> st.Page:
    def show() -> None:
        import_module(f"tilescope.ui.pages.{module}").show()  # No page waits for another's imports.

    return st.Page(show, title=_(title), url_path=module.value, default=module is Page.GRAPH)


def _is_arriving_at_home() -> bool:
    """That run sends the picture alone and then starts another, so the page bar can wait too."""
    is_first = session.current().page is None
    return is_first and (st.context.url or "").rstrip("/").rpartition("/")[2] not in _PAGES.values()


def _notices() -> None:
    state = session.current()
    view = state.view
    place = state.page, view.graph, view.spot, view.sizes, view.step, view.a, view.b, view.lesson
    if notices := state.notices_at(place):
        safe.notice("warning", "\n".join(notices))


def main() -> None:
    housekeeping.start()
    reader.arrive()
    gc.set_threshold(200_000)  # Graphs are many objects with no cycles.
    st.set_page_config("Tilescope", _asset("icon.svg"), layout="wide", initial_sidebar_state=270)
    st.logo(_asset("logo.svg"), icon_image=_asset("icon.svg"))
    styles = ["app.css", "run.css", "teaching.css", *["presenting.css"] * reader.is_presenting()]
    st.html(f"<style>{''.join(map(_asset, styles))}{safe.NO_BUILT_IN_CSV}</style>")
    pages = {title: _page(title, module) for title, module in _PAGES.items()}
    is_bare = _is_arriving_at_home()
    page = st.navigation(list(pages.values()), position="hidden" if is_bare else "top")
    page_switch.follow(pages)
    with st.container(key="frame"):
        with st.container(key="script_arrival"):
            address.read(Page(page.url_path or Page.GRAPH))
        address.prepare_browser()
        if not is_bare:
            safe.script("numbers", _asset("widgets/numbers.js"))
            reader.controls()
            streamlit_words.translate()
    welcome.show(is_home=not page.url_path)
    notices = st.container(key="notices")
    try:
        with trial.watching():
            saves.follow(with_sidebar=not is_bare)
            page.run()
    except InputError as error:
        safe.diagnostic(error.diagnostic)
    with notices:
        _notices()
    address.write()
    streamlit_internals.forget_old_widgets()
