"""Brings a row or a card into view, which Streamlit does not do by itself."""

import json
from importlib.resources import files

import streamlit as st

_SCRIPT = (files("tilescope.ui.widgets") / "scrolling.js").read_text("utf-8")


def to_row(container: str, row: int, height: int, cause: object) -> None:
    """Of the table in the container with this key. It happens again only for another `cause`."""
    _run({"selector": f".st-key-{container} .dvn-scroller", "row": row, "height": height}, cause)


def to_container(container: str, cause: object) -> None:
    _run({"selector": f".st-key-{container}"}, cause)


def _run(target: dict[str, object], cause: object) -> None:
    with st.container(key="scrolling"):
        argument = json.dumps(target | {"cause": hash(cause)})
        st.html(f"<script>{{{_SCRIPT}\nbringIntoView({argument});}}</script>", unsafe_allow_javascript=True)
