"""Reads cases, one JSON object to a line. A broken line does not hide the others."""

import json
from collections.abc import Iterator

import msgspec

from tilescope.cann.case import Case
from tilescope.diagnostics import InputError, Message, Place
from tilescope.formats import json_text


def read_cases(data: bytes, file: str = "") -> Iterator[Case | InputError]:
    """One item for each line that is not blank."""
    try:
        lines = json_text.as_utf8(data).splitlines()
    except InputError as error:
        raise error.in_file(file) from None
    for number, line in enumerate(lines, 1):
        # Files that were joined keep a byte order mark at the start of each part.
        if text := line.decode().removeprefix("\ufeff").strip():
            try:
                yield read_case(text, Place(file, within=f"line {number}"))
            except InputError as error:
                yield error


def read_case(text: str, place: Place) -> Case:
    try:
        return msgspec.convert(json.loads(text), Case)
    except msgspec.ValidationError as error:
        field, cause = json_text.mismatch(error)
        raise InputError(place._replace(within=", ".join(filter(None, (place.within, field)))), cause) from None
    except json.JSONDecodeError as error:
        where = repr(text[error.pos : error.pos + 24]) if error.pos < len(text) else "its end"
        cause = Message("this is not JSON: {reason} at {where}", reason=error.msg.removesuffix(" at"), where=where)
        raise InputError(place, cause, Message("A case is one JSON object on one line.")) from None
    except (RecursionError, ValueError) as error:
        raise InputError(place, Message("the JSON cannot be read: {cause}", cause=error)) from None
