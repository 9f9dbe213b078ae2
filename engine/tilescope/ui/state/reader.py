"""How this browser's reader wants the app: in which language, and whether for a projector."""

import streamlit as st

from tilescope import language
from tilescope.language import ENGLISH, LANGUAGES, _
from tilescope.ui.server import streamlit_internals

_LANGUAGE, _PRESENTING = "lang", "present"
"""In the session's state and in the address alike."""
_TYPED = ":typed"
"""Ends the key of a text field in a form. Only the browser has its text, which setting it would wipe."""


def arrive() -> None:
    """Read the address, or else the browser's own language, the first time that a browser is here."""
    language.ask_with(_chosen_language)
    if _LANGUAGE not in st.session_state:
        st.session_state[_LANGUAGE] = _nearest(st.query_params.get(_LANGUAGE)) or _browsers_language()
        st.session_state[_PRESENTING] = st.query_params.get(_PRESENTING, "0").lower() not in ("0", "false", "no")


def _chosen_language() -> str:
    """Asked for each text, since callbacks and fragments run in threads that the page's script never enters."""
    return ENGLISH if streamlit_internals.is_outside_a_page() else str(st.session_state.get(_LANGUAGE, ENGLISH))


def _nearest(locale: str | None) -> str | None:
    return next((known for known in LANGUAGES if known[:2] == (locale or "")[:2].lower()), None)


def _browsers_language() -> str:
    return _nearest(st.context.locale) or ENGLISH


def is_presenting() -> bool:
    return bool(st.session_state.get(_PRESENTING))


def address() -> dict[str, list[str]]:
    """What every page's address must keep."""
    chosen = language.current()
    is_implied = chosen == ENGLISH == _browsers_language()
    wishes = {_LANGUAGE: "" if is_implied else chosen, _PRESENTING: "1" * is_presenting()}
    return {name: [value] for name, value in wishes.items() if value}


def controls() -> None:
    with st.container(key="reader", horizontal=True, width="content", gap="small", wrap=False):
        for name, title in LANGUAGES.items():
            if name != language.current():
                with language.speaking(name):
                    tip = _("The translation is model-made.") if name != ENGLISH else None
                st.button(title, key=f"speak_{name}", type="tertiary", help=tip, on_click=_speak, args=(name,))
        label = _("Stop presenting") if is_presenting() else _("Present")
        tip = None if is_presenting() else _("Large type and no sidebar, for a projector")
        st.button(label, key="presenting", type="tertiary", help=tip, on_click=_toggle_presenting)


def _toggle_presenting() -> None:
    st.session_state[_PRESENTING] = not is_presenting()


def _speak(name: str) -> None:
    # A browser reports a choice by its label, which is about to change. Setting the choice sends it the new one.
    for key, value in st.session_state.to_dict().items():
        is_unsent = isinstance(value, str) and str(key).endswith(_TYPED)
        if isinstance(value, str | int) and not isinstance(value, bool) and not is_unsent:
            st.session_state[key] = value
    st.session_state[_LANGUAGE] = name
