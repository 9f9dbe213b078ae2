"""Reads the dump that a page's address names while the browser is still starting, which takes it half a second."""

import threading
from contextlib import suppress
from urllib.parse import parse_qs

from starlette.types import ASGIApp, Receive, Scope, Send

from tilescope.diagnostics import InputError
from tilescope.graph.folding import structure_of
from tilescope.ui.explorer import opening
from tilescope.ui.server import root

_DELAY_SECONDS = 0.15
"""Decoding holds the GIL, so the page's scripts are sent first."""
_reading = threading.Lock()


def watching(app: ASGIApp) -> ASGIApp:
    """A middleware, since Streamlit runs no script until the browser has connected."""

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        await app(scope, receive, send)
        if scope["type"] == "http":
            text = parse_qs(scope["query_string"].decode(errors="replace")).get("path", [""])[-1]
            # An archive waits for the page, which shows its progress.
            if text.lower().endswith(".json") and _reading.acquire(blocking=False):
                timer = threading.Timer(_DELAY_SECONDS, _read, [text])
                timer.daemon = True
                timer.start()

    return serve


def _read(text: str) -> None:
    try:
        with suppress(InputError):  # The page will meet it too, and say so.
            if not root.resolve(text).is_file():
                return
            for run in opening.path_source(text).open().values():
                structure_of(run.function)
    finally:
        _reading.release()
