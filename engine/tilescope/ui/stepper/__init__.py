"""Back, next and play, for the pointer, the arrow keys and a presenter's clicker."""

from collections.abc import Callable
from importlib.resources import files

import streamlit as st

from tilescope.language import _

_PARTS = {part: (files(__name__) / f"stepper.{part}").read_text("utf-8") for part in ("css", "js")}
_KEY, _HEARD = "stepper", "stepper_heard"


def show(subject: str, position: int, last: int, go: Callable[[int], None], *, onward: str = "") -> None:
    """Positions run from 0 to `last`. With `onward`, the label of a button that leads past the last, nothing plays."""

    def moved() -> None:
        move = st.session_state[_KEY].get("move")
        if move and move["subject"] == subject and move["number"] > st.session_state.get(_HEARD, 0):
            st.session_state[_HEARD] = move["number"]
            go(max(0, min(int(move["position"]), last + bool(onward))))

    words = {
        "back": _("Back"),
        "next": _("Next"),
        "play": _("Play"),
        "pause": _("Pause"),
        "step": _("Step"),
        "keys": _("The arrow keys also step."),
        "onward": onward,
    }
    data = {"subject": subject, "position": position, "last": last, "heard": st.session_state.get(_HEARD, 0)}
    mount = st.components.v2.component("tilescope_stepper", html="<nav></nav>", css=_PARTS["css"], js=_PARTS["js"])
    mount(key=_KEY, data=data | {"words": words}, on_move_change=moved)
