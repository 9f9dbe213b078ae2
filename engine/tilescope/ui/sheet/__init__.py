"""Our own markup, where `st.html` will not do: SVG in the page's colours, and hundreds of buttons that run Python."""

from collections.abc import Callable, Mapping
from importlib.resources import files

import streamlit as st

_PARTS = {part: (files(__name__) / f"sheet.{part}").read_text("utf-8") for part in ("css", "js")}


def show(key: str, html: str, actions: Mapping[str, Callable[[int], object]] | None = None) -> None:
    """`html` must be escaped already. A button whose action is `name:N` calls `actions[name](N)`."""

    def clicked() -> None:
        name, _, number = str(st.session_state[key].get("clicked")).partition(":")
        if actions and name in actions and number.isdecimal():
            actions[name](int(number))

    mount = st.components.v2.component(
        "tilescope_sheet", html='<div class="sheet"></div>', css=_PARTS["css"], js=_PARTS["js"]
    )
    mount(key=key, data={"html": html}, on_clicked_change=clicked)
