"""Keeps each result on disk as soon as it is known, so that an interrupted hunt goes on where it stopped."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import msgspec

from conformance.compiler import COMPILER_VERSION

VERSION = 1
Result = TypeVar("Result")


def remembered(folder: Path, kind: type[Result], source: str, work: Callable[[], Result]) -> Result:
    """What `work` gives for a kernel's source."""
    digest = hashlib.sha256(f"{VERSION} {COMPILER_VERSION}\n{source}".encode()).hexdigest()[:16]
    file = folder / kind.__name__.lower() / f"{digest}.json"
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        partial = file.with_suffix(".partial")
        partial.write_bytes(msgspec.json.encode(work()))
        partial.rename(file)
    return msgspec.json.decode(file.read_bytes(), type=kind)
