"""How this browser's reader wants the app: in which language, and whether for a projector."""

import streamlit as st

from tilescope import language

_LANGUAGE, _PRESENTING = "lang", "present"


def apply_language() -> None:
    """A fragment that reruns alone, or a callback, may be in a new thread, which knows no language."""
    language.choose(st.session_state.get(_LANGUAGE, language.ENGLISH))


def address() -> dict[str, list[str]]:
    """What every page's address must keep."""
    chosen = st.session_state.get(_LANGUAGE, language.ENGLISH)
    wishes = {_LANGUAGE: chosen if chosen != language.ENGLISH else "", _PRESENTING: "1" * is_presenting()}
    return {name: [value] for name, value in wishes.items() if value}


def is_presenting() -> bool:
    return bool(st.session_state.get(_PRESENTING))
