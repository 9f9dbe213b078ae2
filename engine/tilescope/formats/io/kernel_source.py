"""Finds a kernel's source file and reads it as text. It is never run."""

import os
from collections.abc import Callable, Iterable
from importlib.util import decode_source
from pathlib import Path, PureWindowsPath

from tilescope.diagnostics import InputError, Message, Place

MAX_SOURCE_BYTES = 2**22


def file_name(recorded: str) -> str:
    """The last part of a path from any system."""
    return PureWindowsPath(recorded).name


def source_lines(data: bytes, name: str) -> list[str]:
    """Line 1 comes first, counted as Python counts. Raises InputError for what is no source text."""
    if len(data) > MAX_SOURCE_BYTES:
        raise InputError(Place(name), Message("it is larger than {limit} MiB", limit=MAX_SOURCE_BYTES // 2**20))
    try:
        return decode_source(data).removesuffix("\n").split("\n")
    except (SyntaxError, ValueError, LookupError) as error:
        raise InputError(Place(name), Message("it is not Python source text: {cause}", cause=error)) from None


def places_to_look(recorded: str, opened: Path | None) -> list[Path]:
    """The path in the dump and, for a run from another machine, a file of that name in or beside what was opened."""
    folders = [opened, opened.parent] if opened else []
    return [Path(recorded), *(folder / file_name(recorded) for folder in folders)]


def find_source(paths: Iterable[Path], allow: Callable[[str], Path]) -> tuple[Path, list[str]] | None:
    """The first that is a Python file. `allow` gives the real path, or raises InputError for one not to be read."""
    for path in paths:
        try:
            real = allow(str(path))
            if real.suffix != ".py" or not real.is_file():
                continue
            with real.open("rb") as stream:
                data = stream.read(MAX_SOURCE_BYTES + 1)
        except (InputError, OSError, ValueError):
            continue
        return path, source_lines(data, path.name)
    return None


def lines_near(opened: Path, within: Path | None, recorded: str) -> list[str] | None:
    """The source that a dump names, for what was opened at this path. With `within`, only a file under that folder."""
    paths = (Path(os.path.realpath(path)) for path in places_to_look(recorded, opened))
    try:
        found = find_source((path for path in paths if within is None or path.is_relative_to(within)), Path)
    except (InputError, ValueError):
        return None
    return found[1] if found else None
