"""The canvas: a component with no build step that pans, zooms and selects over Graphviz's SVG."""

from collections.abc import Callable, Mapping
from importlib.resources import files

import streamlit as st

_ASSETS = files(__name__)
_PARTS = {part: (_ASSETS / f"canvas.{part}").read_text("utf-8") for part in ("html", "css", "js")}
_KEY = "canvas"


def show(data: Mapping[str, object], on_click: Callable[[str], None]) -> None:
    """`data` is described in canvas.js. `on_click` gets the ID of a node, or an empty one for the background."""

    def clicked() -> None:
        if click := st.session_state[_KEY].get("clicked"):
            on_click(click["id"])

    # Each server keeps a registry of its own, and registering the same parts again is free.
    mount = st.components.v2.component("tilescope_canvas", html=_PARTS["html"], css=_PARTS["css"], js=_PARTS["js"])
    mount(key=_KEY, data=dict(data), on_clicked_change=clicked)
