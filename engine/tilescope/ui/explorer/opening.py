"""The sidebar's ways to open something: upload a file or a folder, or give a path on the server."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import streamlit as st

from tilescope.diagnostics import InputError, Message, Place
from tilescope.formats.io.containers import Progress
from tilescope.formats.io.streams import reading
from tilescope.formats.runs import enclosing_run, open_bytes
from tilescope.graph.run import Run
from tilescope.language import _
from tilescope.ui.server import root, run_cache
from tilescope.ui.server.settings import Start
from tilescope.ui.state import session, trial
from tilescope.ui.state.session import Source
from tilescope.ui.state.view import GraphAddress
from tilescope.ui.widgets import safe, uploads

_PENDING, _OPENED = "opening", "opened"


def follow_path(text: str) -> Source:
    """For a path in the address. Raises InputError."""
    with _progress_bar() as progress:
        return _open_path(text, progress, keeps_old=False)


def _open_path(text: str, progress: Progress, *, keeps_old: bool) -> Source:
    """The source that is open already, unless its files have changed. Its edits and uploads then stay with it."""
    state, path = session.current(), root.resolve(text)
    known = state.find(GraphAddress(_relative(path)))
    with reading(text):
        stamp = run_cache.stamp(path)
    if known and known.stamp == stamp:
        known.is_current = True
        return known
    source = replace(path_source(text, progress), stamp=stamp)
    if known:
        source.values, source.names = dict(known.values), dict(known.names)
        state.close(known)
    if known and keeps_old:
        state.keep(replace(known, path=""))  # To compare the new with.
    state.keep(source)
    return source


def _relative(path: Path) -> str:
    return path.relative_to(root.current() or path).as_posix()


def path_source(text: str, progress: Progress | None = None) -> Source:
    path = root.resolve(text)
    if path.exists() and not path.is_file() and not path.is_dir():  # Reading a pipe might never end.
        raise InputError(Place(text), Message("it is neither a file nor a folder"))
    runs, jobs = run_cache.asked_for(path, text, progress)
    start = None
    if top := enclosing_run(path, root.current()):
        # A pass's folder only says where to start: the sidebar offers the whole run.
        ((name, run),) = runs.items()
        start = Start(str(top), name, run.stage.name, run.entry.name)
        runs = {name: replace(run, chosen_pass=None, chosen_function=None)}
    return replace(_source((top or path).name or text, runs), path=_relative(path), jobs=jobs, start=start)


def _source(title: str, runs: dict[str, Run]) -> Source:
    if len(runs) == 1:
        next(iter(runs.values())).entry.load()  # What cannot be shown must not replace what is.
    return Source(title, lambda: runs)


@contextmanager
def _progress_bar() -> Iterator[Progress]:
    bar, shown = st.progress(0, _("Reading…")), [0]

    def progress(share: float) -> None:
        if (percent := min(int(100 * share), 100)) > shown[0]:  # An archive reports each of thousands of files.
            shown[0] = percent
            bar.progress(percent, _("Reading…"))

    try:
        yield progress
    finally:
        bar.empty()


def finish() -> None:
    """Open what was asked for. Call it before the widget that chooses the source."""
    state = session.current()
    trial.take_back()
    if read := st.session_state.get(_PENDING):
        source = None
        try:
            with _progress_bar() as progress:
                source = read(progress)
        except InputError as error:
            state.upload_error = error.diagnostic, state.shown
        del st.session_state[_PENDING]  # Not sooner: a click may interrupt the reading.
        if source:
            state.add(source)
            st.session_state[_OPENED] = st.session_state.get(_OPENED, 0) + 1
    if state.upload_error and state.upload_error[1] is not state.shown:
        state.upload_error = None
    if state.upload_error:
        safe.notice("error", f"{state.upload_error[0]}\n" + _("The graph that was open is still shown."))


def controls() -> None:
    text = _("A dump (.json or .json.gz), a zip or tar of an output folder, an ONNX model or a Tilescope graph.")
    st.file_uploader(_("Open your own"), key="upload", on_change=_ask_for_file, help=text)
    # A new key empties the field, so that a path can be opened afresh.
    path_key = f"path_{st.session_state.get(_OPENED, 0)}"
    with st.popover(_("Open a folder or path"), width="stretch"), st.container(width=380):
        if folder := root.current():
            ask = partial(_ask_for_path, path_key)
            st.text_input(_("Path on the server"), key=path_key, placeholder="output/", on_change=ask)
            safe.caption(Message("A run, a folder of runs, an archive or a graph, under {folder}", folder=folder))
        uploads.folder_button(_("Upload an output folder"))
    uploads.folder_receiver(_ask_for_upload)


def _ask(read: Callable[[Progress], Source] | None) -> None:
    session.current().upload_error = None
    st.session_state[_PENDING] = read


def _ask_for_file() -> None:
    file = st.session_state["upload"]
    _ask(file and (lambda progress: _source(file.name, open_bytes(file.getvalue(), file.name, progress))))


def _ask_for_path(key: str) -> None:
    text = st.session_state[key].strip().strip("'\"")
    _ask(partial(_open_path, text, keeps_old=True) if text else None)


def _ask_for_upload(name: str, content: bytes) -> None:
    _ask(lambda progress: _source(name, open_bytes(content, name, progress)))
