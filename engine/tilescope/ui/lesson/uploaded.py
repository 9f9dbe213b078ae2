"""Lessons that a teacher uploads. Only the browser that sent them has them."""

import streamlit as st

from tilescope.diagnostics import InputError, Message, listed
from tilescope.language import _
from tilescope.lessons.folder import UploadedLesson, read_upload
from tilescope.ui.state import session
from tilescope.ui.widgets import safe

MAX_KEPT = 20
_FILES, _ERROR = "lesson_files", "lesson_upload_error"


def lessons() -> dict[str, UploadedLesson]:
    """By name."""
    return session.current().browser.kept.get("uploaded lessons", dict)


def show_box() -> None:
    with st.expander(_("For teachers: upload a lesson"), key="lesson_upload"):
        safe.caption(
            _(
                "Download a lesson with File, change it, and upload it with any graph files that it names. Only this "
                "browser has it. To give it to a class, start the server with --lessons FOLDER."
            )
        )
        # A new key empties the box, so that a corrected file does not lie beside the wrong one.
        key = f"{_FILES}_{st.session_state.get(_FILES, 0)}"
        st.file_uploader(_("Lesson files"), accept_multiple_files=True, key=key, on_change=_take, args=(key,))
        if error := st.session_state.get(_ERROR):
            safe.diagnostic(error)
        elif lessons():
            names = listed(lesson.path.name for lesson in lessons().values())
            safe.notice("note", Message("The list above has your {names}.", names=names))


def _take(key: str) -> None:
    st.session_state[_ERROR] = None
    try:
        for lesson in read_upload({file.name: file.getvalue() for file in st.session_state[key]}):
            lessons().pop(lesson.name, None)
            lessons()[lesson.name] = lesson
    except InputError as error:
        st.session_state[_ERROR] = error.diagnostic
    for name in list(lessons())[:-MAX_KEPT]:
        del lessons()[name]
    st.session_state[_FILES] = st.session_state.get(_FILES, 0) + 1
