"""Markup that `st.html` cannot show: SVG in the page's colours, and rows that report a click."""

from collections.abc import Callable
from importlib.resources import files

import streamlit as st

_ASSETS = files("tilescope.ui.inspector")
_CSS, _SCRIPT, PAGE_STYLE = ((_ASSETS / name).read_text("utf-8") for name in ("pane.css", "pane.js", "page.css"))


def show(markup: str, key: str, on_click: Callable[[str], None] = lambda _: None) -> None:
    """`markup` is not sanitised. `on_click` gets the `data-pick` of what was clicked."""

    def picked() -> None:
        if pick := st.session_state[key].get("picked"):
            on_click(pick)

    mount = st.components.v2.component("tilescope_pane", html='<div class="pane"></div>', css=_CSS, js=_SCRIPT)
    mount(key=key, data=markup, on_picked_change=picked)
