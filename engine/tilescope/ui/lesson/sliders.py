"""A step's sliders. The picture follows while one is dragged."""

from collections.abc import Callable
from importlib.resources import files

import streamlit as st

from tilescope.ui.lesson.progress import Attempt

_PARTS = {part: (files(__package__) / f"sliders.{part}").read_text("utf-8") for part in ("css", "js")}
_KEY, _HEARD = "sliders", "sliders_heard"


def show(attempt: Attempt, subject: str, translate: Callable[[str], str]) -> None:
    question, values = attempt.slide.step.question, attempt.values
    # A prediction is about the sizes that it names.
    held = {*question.at, question.slider} if question and not attempt.is_revealed else set()
    # A wrong answer may fail only at a size beyond a slider's end.
    ranges = {
        name: range(min(slider.min, values[name]), max(slider.max, values[name]) + 1)
        for name, slider in attempt.slide.sliders.items()
    }

    def moved() -> None:
        move = st.session_state[_KEY].get("move")
        if move and move["subject"] == subject and move["number"] > st.session_state.get(_HEARD, 0):
            st.session_state[_HEARD] = move["number"]
            attempt.move({name: n for name, n in move["values"].items() if n in ranges.get(name, ())})

    sliders = [
        {
            "name": name,
            "label": slider.label and translate(slider.label),
            "min": ranges[name][0],
            "max": ranges[name][-1],
            "value": values[name],
            "disabled": name in held,
        }
        for name, slider in attempt.slide.sliders.items()
    ]
    mount = st.components.v2.component("tilescope_sliders", html="<div></div>", css=_PARTS["css"], js=_PARTS["js"])
    data = {"subject": subject, "sliders": sliders, "heard": st.session_state.get(_HEARD, 0)}
    mount(key=_KEY, data=data, on_move_change=moved)
