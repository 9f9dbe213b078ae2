"""The baseline file: the findings that a team has accepted."""

from collections.abc import Iterable
from pathlib import Path

import msgspec

from tilescope.diagnostics import InputError, Message, Place
from tilescope.formats.io import json_text
from tilescope.formats.io.streams import read_file, reading
from tilescope.formats.io.text import as_text

VERSION = 1
_KEY = "tilescope_baseline"
_MAX_BYTES = 2**25
_WRITE_ONE = Message("Write one with `tilescope check PATH --write-baseline FILE`.")


class Entry(msgspec.Struct, frozen=True, order=True):
    """A finding, with no line number and no folder, since those change."""

    file: str
    function: str
    statement: str
    """It and `function` are empty where the source was not at hand."""
    code: str
    message: str


class _Baseline(msgspec.Struct):
    findings: list[Entry]


def read_baseline(path: Path) -> list[Entry]:
    place = Place(str(path))
    if not path.exists():
        raise InputError(place, Message("there is no such file"), _WRITE_ONE)
    with reading(str(path)):
        content = json_text.read_typed(as_text(read_file(path, _MAX_BYTES)), place, _WRITE_ONE)
    if not isinstance(content, dict) or _KEY not in content:
        raise InputError(place, Message("it is not a baseline"), _WRITE_ONE)
    if content[_KEY] != VERSION:
        found = repr(content[_KEY])[:40]
        cause = Message("format version {found} is unknown; this release reads {known}", found=found, known=VERSION)
        raise InputError(place._replace(within=_KEY), cause)
    try:
        return msgspec.convert(content, _Baseline).findings
    except msgspec.ValidationError as error:
        where, cause = json_text.mismatch(error)
        raise InputError(place._replace(within=where), cause) from None


def baseline_bytes(entries: Iterable[Entry]) -> bytes:
    """Sorted, so that a change to the file is a small diff."""
    return msgspec.json.format(msgspec.json.encode({_KEY: VERSION, "findings": sorted(entries)})) + b"\n"
