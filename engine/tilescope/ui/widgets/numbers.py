"""Fields for numbers. A browser's own number field drops the keys that it dislikes, so `2*35` would become 235."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import streamlit as st

from tilescope.diagnostics import InputError, Message, sentences
from tilescope.language import _
from tilescope.ui.state import bound
from tilescope.ui.state.typed_numbers import read_real, read_whole
from tilescope.ui.widgets import safe

T = TypeVar("T")


def whole(
    label: str, value: int, allowed: range, key: str, take: Callable[[int], object], width: int | None = None
) -> None:
    """`take` gets each usable number. Anything else gets a message, and the field shows `value` again."""

    def step(by: int) -> None:
        # Text that was typed just before the click has been taken already.
        latest = st.session_state.pop(f"{key} taken", value)
        st.session_state.pop(f"{key} refused", None)
        take(latest + by if latest + by in allowed else latest)

    with st.container(gap="xxsmall", width=width or "stretch"):
        with st.container(key=f"number {key}", horizontal=True, vertical_alignment="bottom", gap=None, wrap=False):
            _field(label, str(value), key, partial(read_whole, allowed=allowed), take)
            for sign, by in (("−", -1), ("\\+", 1)):
                st.button(sign, f"{key} {by}", on_click=step, args=(by,), disabled=value + by not in allowed)
        _refusal(key, str(value))


def real(
    label: str, value: float | None, key: str, take: Callable[[float | None], object], empty: str = "",
    least: float | None = None,
) -> None:  # fmt: skip
    """With `empty`, which says what that means, the field may be left empty."""

    def read(typed: str) -> float | None:
        return None if empty and not typed.strip() else read_real(typed, least)

    text = "" if value is None else repr(value).removesuffix(".0")
    with st.container(gap="xxsmall"):
        _field(
            label,
            text,
            key,
            lambda typed: None if empty and not typed.strip() else read_real(typed, least),
            take,
            empty,
        )
        _refusal(key, text)


def _field(
    label: str, text: str, key: str, read: Callable[[str], T], take: Callable[[T], object], placeholder: str = ""
) -> None:
    def typed(given: str) -> None:
        try:
            number = st.session_state[f"{key} taken"] = read(given)
        except InputError as error:
            st.session_state[f"{key} refused"] = text, error.diagnostic.message
        else:
            st.session_state.pop(f"{key} refused", None)
            take(number)

    st.session_state.pop(f"{key} taken", None)
    st.text_input(label, placeholder=placeholder, autocomplete="off", **bound.showing(text, key, typed))


def _refusal(key: str, text: str) -> None:
    """It is shown for as long as the value that stayed is."""
    stayed, cause = st.session_state.get(f"{key} refused", (None, None))
    if stayed == text:
        kept = _("The value stays {value}.").format(value=text) if text else ""
        safe.notice("error", sentences(Message("{sentence}.", sentence=cause), kept))
    else:
        st.session_state.pop(f"{key} refused", None)
