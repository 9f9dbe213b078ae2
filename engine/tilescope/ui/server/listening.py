"""Starts the server of `tilescope serve`."""

import signal
import sys
import threading
import webbrowser
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from importlib.resources import files

import streamlit as st
from starlette.middleware import Middleware

from tilescope.ui.server import housekeeping, read_ahead


def listen(settings: Mapping[str, object], arguments: Sequence[str], page_to_open: str | None) -> None:
    """Returns when the server is stopped. The script finds `arguments` in `sys.argv`."""

    @asynccontextmanager
    async def lifespan(app: st.App) -> AsyncIterator[None]:
        housekeeping.start()
        if page_to_open:
            # A browser that runs in the terminal would not return, and the server would never answer it.
            threading.Thread(target=webbrowser.open, args=[page_to_open], daemon=True).start()
        yield

    script = str(files("tilescope.ui.launch") / "script.py")
    sys.argv = [script, *arguments]
    # The server shuts down on Ctrl+C or SIGTERM, and then raises the signal again. Both are a normal end.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        st.App(script, lifespan=lifespan, middleware=[Middleware(read_ahead.watching)]).run(config=settings)
