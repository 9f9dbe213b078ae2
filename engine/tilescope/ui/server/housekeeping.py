"""Gives back the memory of closed browsers and closed graphs, between clicks and not after each.

It reaches into Streamlit, which has no public way to do this. A Streamlit that is built otherwise costs memory, and
fails the tests, but leaves the app working.
"""

import ctypes
import gc
import sys
import threading
import time
from contextlib import suppress
from typing import Any

import streamlit as st
from streamlit import runtime
from streamlit.runtime.scriptrunner import get_script_run_ctx

from tilescope.render.graph import layout
from tilescope.ui.server import run_cache
from tilescope.ui.server.settings import keep_downloads_apart

_GROWTH = 1.5
_started = threading.Lock()
_has_garbage = threading.Event()


def start() -> None:
    """Only the first call does anything."""
    if _started.acquire(blocking=False):
        keep_downloads_apart()
        layout.warm_up()
        threading.Thread(target=_keep_house, name="housekeeping", daemon=True).start()


def collect_soon() -> None:
    _has_garbage.set()


def forget_old_widgets() -> None:
    """Call it after the page. Streamlit keeps the callbacks of every widget that it has shown, and so their graphs."""
    if context := get_script_run_ctx():
        shown = context.shared.widget_ids_this_run.snapshot()
        with suppress(AttributeError), context.session_state._lock:
            state = context.session_state._state
            widgets = state._new_widget_state
            for gone in widgets.widget_metadata.keys() - shown - widgets.states.keys() - state._old_state.keys():
                del widgets.widget_metadata[gone]


def _keep_house() -> None:
    """Graphs lie in reference cycles, and the app's high threshold leaves Python's own full collections very rare."""
    known: set[str] = set()
    blocks = sys.getallocatedblocks()
    while True:
        time.sleep(max(st.get_option("server.disconnectedSessionTTL") / 4, 0.5))
        if not runtime.exists():
            continue
        before = known
        with suppress(AttributeError):
            if not (known := _reap_sessions()):
                run_cache.forget_asked_for()
        if before - known or _has_garbage.is_set() or sys.getallocatedblocks() > _GROWTH * blocks:
            _has_garbage.clear()
            _collect()
            blocks = sys.getallocatedblocks()


def _reap_sessions() -> set[str]:
    """The IDs of those that stay. Streamlit drops an expired session only when another browser leaves."""
    manager: Any = runtime.get_instance()._session_mgr
    with manager._storage_lock:
        manager._session_storage._cache.expire()
        return {info.session.id for info in manager.list_sessions()}


def _collect() -> None:
    gc.collect()
    # A session that has just been collected leaves downloads, which go at the second call, and they hold graphs.
    runtime.get_instance().media_file_mgr.remove_orphaned_files()
    gc.collect()
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)  # glibc keeps what each thread has freed, and each click has a thread of its own.
