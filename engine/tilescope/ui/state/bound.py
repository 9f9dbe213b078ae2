"""Ties a widget to a field of the `View`, so that the widget follows the address and the address follows the widget."""

import re
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import streamlit as st

from tilescope.ui.state import parameters, session
from tilescope.ui.state.view import View

T = TypeVar("T")


def to(field: str, key: str | None = None) -> dict[str, Any]:
    """The keyword arguments for a widget whose value is the field's: `st.toggle(label, **bound.to("fit"))`."""
    return showing(getattr(session.view(), field), key or field, lambda value: session.change(**{field: value}))


def choice(field: str, options: Iterable[T], key: str | None = None, default: T | None = None) -> dict[str, Any]:
    """As `to`, for a choice among options that the `View` does not know. By default it is the first.

    The field holds the option's English text as one word, such as `why-this-shape`.
    """
    by_word, held = {word(option): option for option in options}, getattr(session.view(), field)
    if held and held not in by_word:
        name = parameters.parameters_of(View)[field].name or field
        session.current().refuse(parameters.unknown_word(name, held, by_word))
        session.change(**{field: ""})
    shown = by_word.get(held, default or next(iter(by_word.values())))
    return showing(shown, key or field, lambda option: session.change(**{field: word(option)}))


def showing(value: object, key: str, take: Callable[[Any], object]) -> dict[str, Any]:
    """The keyword arguments for a widget that shows `value`, and gives `take` what the person chooses."""
    # Set on every run: a browser that missed one, as by changing pages early, would send back the default.
    st.session_state[key] = value
    return {"key": key, "on_change": lambda: take(st.session_state[key])}


def word(option: object) -> str:
    return "-".join(re.findall(r"\w+", str(option).lower()))
