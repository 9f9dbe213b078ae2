"""What a first visit sees above the graph: one sentence, and the way to the first lesson."""

import streamlit as st

from tilescope.language import _
from tilescope.ui.state import page_switch, reader
from tilescope.ui.widgets import safe

_IS_NEW = "is_new_here"
FIRST_LESSON_WANTED = "first_lesson_wanted"


def show(*, is_home: bool) -> None:
    """Whoever follows a link to one view, or has been to another page, has no need of it."""
    state = st.session_state
    state[_IS_NEW] = is_home and state.get(_IS_NEW, st.query_params.keys() <= {"lang"})
    # The container stays when it is empty, so that the canvas below keeps its place and is not mounted anew.
    with st.container(key="welcome", horizontal=True, vertical_alignment="center", gap="small", wrap=False):
        if state[_IS_NEW] and not reader.is_presenting():
            sentence = _("A valid shape is the part of a fixed-size tile that holds real data; the rest is padding.")
            st.html(f'<div class="ts-welcome">{safe.with_terms(sentence)}</div>')
            st.button(_("Start the first lesson"), key="first_lesson", type="primary", on_click=_start)
            st.button(
                _("Close"), key="close_welcome", type="tertiary", on_click=state.__setitem__, args=(_IS_NEW, False)
            )


def _start() -> None:
    st.session_state[FIRST_LESSON_WANTED] = True
    page_switch.open_page("Lessons")
