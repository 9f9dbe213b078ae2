"""Reads cases, one JSON object to a line. A broken line does not hide the others."""

from collections.abc import Iterator

import msgspec

from tilescope.cann.case import Case
from tilescope.diagnostics import InputError, Message, Place, phrases
from tilescope.formats.io import json_text, limits

_ONE_LINE = Message("A case is one JSON object on one line.")


def read_cases(data: bytes, file: str = "") -> Iterator[Case | InputError]:
    """One item for each line that is not blank."""
    try:
        limits.check_size(len(data), limits.MAX_TYPED_BYTES)
        lines = json_text.as_utf8(data).splitlines()
    except InputError as error:
        raise error.in_file(file) from None
    for number, line in enumerate(lines, 1):
        # Files that were joined keep a byte order mark at the start of each part.
        if text := line.decode().removeprefix("\ufeff").strip():
            try:
                yield read_case(text, Place(file, within=Message("line {number}", number=number)))
            except InputError as error:
                yield error


def read_case(text: str, place: Place) -> Case:
    try:
        return msgspec.convert(json_text.read_typed(text, place, _ONE_LINE), Case)
    except msgspec.ValidationError as error:
        field, cause = json_text.mismatch(error)
        raise InputError(place._replace(within=phrases(place.within, field)), cause) from None
