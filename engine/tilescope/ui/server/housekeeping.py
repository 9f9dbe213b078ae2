"""Gives back the memory of closed browsers and closed graphs, between clicks and not after each."""

import ctypes
import gc
import sys
import threading
import time

import streamlit as st

from tilescope.render.graph import layout
from tilescope.ui.server import run_cache, streamlit_internals

_GROWTH = 1.5
_started = threading.Lock()
_has_garbage = threading.Event()


def start() -> None:
    """Only the first call does anything."""
    if _started.acquire(blocking=False):
        streamlit_internals.stay_offline()
        streamlit_internals.keep_downloads_apart()
        layout.warm_up()
        threading.Thread(target=_keep_house, name="housekeeping", daemon=True).start()


def collect_soon() -> None:
    _has_garbage.set()


def _keep_house() -> None:
    """Graphs lie in reference cycles, and the app's high threshold leaves Python's own full collections very rare."""
    known: set[str] = set()
    blocks = sys.getallocatedblocks()
    while True:
        time.sleep(max(st.get_option("server.disconnectedSessionTTL") / 4, 0.5))
        before, staying = known, streamlit_internals.drop_expired_sessions()
        if staying is not None and not (known := staying):
            run_cache.forget_asked_for()
        if before - known or _has_garbage.is_set() or sys.getallocatedblocks() > _GROWTH * blocks:
            _has_garbage.clear()
            _collect()
            blocks = sys.getallocatedblocks()


def _collect() -> None:
    gc.collect()
    # A session that has just been collected leaves downloads, which go at the second call, and they hold graphs.
    streamlit_internals.drop_orphaned_downloads()
    gc.collect()
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)  # glibc keeps what each thread has freed, and each click has a thread of its own.
