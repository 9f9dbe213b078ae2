"""A control of our own that keeps moving while the server draws. It numbers its moves, and is told the last heard."""

from collections.abc import Callable, Mapping
from functools import cache
from importlib.resources import files
from typing import Any

import streamlit as st


@cache
def _asset(package: str, name: str) -> str:
    return (files(package) / name).read_text("utf-8")


def show(package: str, name: str, subject: str, data: Mapping[str, object], on_move: Callable[[Any], None]) -> None:
    """Mounts `name`.js and .css on a `section`. A move that was made for another `subject` is dropped."""
    heard = f"{name}_heard"

    def moved() -> None:
        move = st.session_state[name].get("move")
        if move and move["number"] > st.session_state.get(heard, 0):
            st.session_state[heard] = move["number"]
            if move["subject"] == subject:
                on_move(move["value"])

    css, script = (_asset(package, f"{name}.{suffix}") for suffix in ("css", "js"))
    mount = st.components.v2.component(f"tilescope_{name}", html="<section></section>", css=css, js=script)
    mount(key=name, data={**data, "subject": subject, "heard": st.session_state.get(heard, 0)}, on_move_change=moved)
