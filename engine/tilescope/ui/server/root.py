"""The one folder under which the server reads the paths that come from a browser or from inside a dump."""

import os
from pathlib import Path

import streamlit as st

from tilescope.diagnostics import InputError, Message, Place
from tilescope.ui.server.settings import is_loopback

_given: Path | None = None


def confine_to(folder: Path | None) -> None:
    """`tilescope serve` calls this before it listens."""
    global _given
    _given = folder.resolve() if folder else None


def current() -> Path | None:
    """None where others can reach the server and it was given no folder."""
    return _given or (Path.cwd().resolve() if is_loopback(st.get_option("server.address")) else None)


def resolve(text: str) -> Path:
    """The real path, from an absolute one or one relative to the root. It need not exist."""
    root = current()
    if root is None:
        hint = Message("Upload the file, or start the server with --root DIR.")
        raise InputError(Place(text), Message("this server opens no paths"), hint)
    try:
        path = Path(os.path.realpath(root / Path(text).expanduser()))
    except (OSError, ValueError, RuntimeError):
        raise InputError(Place(text), Message("it is not a path")) from None
    if not path.is_relative_to(root):
        hint = Message("Upload it, or start the server with a --root that holds it.")
        raise InputError(Place(text), Message("it lies outside {root}, the server's root", root=root), hint)
    return path
