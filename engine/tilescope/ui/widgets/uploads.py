"""Upload widgets that empty themselves. Streamlit would keep the files of one that has left the page."""

from collections.abc import Callable

import streamlit as st

from tilescope.ui.server import streamlit_internals


def file(label: str, key: str, take: Callable[[str, bytes], None]) -> None:
    """`take` gets the file's name and content."""
    _uploader(label, key, lambda sent: take(*sent.popitem()), is_folder=False)


def folder(label: str, key: str, take: Callable[[dict[str, bytes]], None]) -> None:
    """`take` gets each file's content by its path."""
    _uploader(label, key, take, is_folder=True)


def _uploader(label: str, key: str, take: Callable[[dict[str, bytes]], None], *, is_folder: bool) -> None:
    counter = f"{key}_uploads"
    turn = st.session_state.get(counter, 0)
    widget = f"{key}_{turn}"

    def changed() -> None:
        if value := st.session_state[widget]:
            files = value if is_folder else [value]
            take({sent.name: sent.getvalue() for sent in files})
            st.session_state[counter] = turn + 1
            streamlit_internals.forget_uploads(sent.file_id for sent in files)

    if is_folder:
        st.file_uploader(label, accept_multiple_files="directory", key=widget, on_change=changed)
    else:
        st.file_uploader(label, key=widget, on_change=changed)
