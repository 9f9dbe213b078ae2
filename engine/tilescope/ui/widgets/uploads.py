"""Upload widgets that empty themselves. Streamlit would keep the files of one that has left the page."""

from collections.abc import Callable
from importlib.resources import files

import streamlit as st

from tilescope.formats.io.containers import READ_SUFFIXES
from tilescope.formats.io.limits import MAX_FILES
from tilescope.language import _
from tilescope.ui.server import streamlit_internals

_FOLDER_HTML = '<section><button></button><small></small><input type="file" webkitdirectory hidden></section>'
_FOLDER_PARTS = {part: (files(__package__) / f"folder_upload.{part}").read_text("utf-8") for part in ("css", "js")}
_PACKED = "packed_folder"


def file(label: str, key: str, take: Callable[[str, bytes], None]) -> None:
    """`take` gets the file's name and content."""
    counter = f"{key}_uploads"
    turn = st.session_state.get(counter, 0)
    widget = f"{key}_{turn}"

    def changed() -> None:
        if sent := st.session_state[widget]:
            take(sent.name, sent.getvalue())
            st.session_state[counter] = turn + 1
            streamlit_internals.forget_uploads([sent.file_id])

    st.file_uploader(label, key=widget, on_change=changed)


def folder_button(label: str) -> None:
    """The browser packs the folder into one archive, and gives that to the `folder_receiver`."""
    texts = {
        "label": label,
        "drop": _("or drop it here"),
        "packing": _("Packing the folder: {done} of {count} files"),
        "waiting": _("The folder is packed. Go to the Graph page to open it."),
        "failed": _("The folder was not uploaded."),
        "empty": _("It is empty."),
        "tooMany": _("It holds more than the limit of {limit:,} files.").format(limit=MAX_FILES),
        "close": _("Close"),
    }
    data = {"texts": texts, "suffixes": READ_SUFFIXES, "uploader": f"st-key-{_PACKED}", "mostFiles": MAX_FILES}
    mount = st.components.v2.component(
        "tilescope_folder", html=_FOLDER_HTML, css=_FOLDER_PARTS["css"], js=_FOLDER_PARTS["js"]
    )
    mount(key="folder_button", data=data)


def folder_receiver(take: Callable[[str, bytes], None]) -> None:
    """`take` gets the folder's name and its archive. It shows only while a folder is sent. Put it in no menu."""
    with st.container(key=_PACKED):
        file(_("Sending the folder"), "folder", lambda name, data: take(name.removesuffix(".tar.gz"), data))
