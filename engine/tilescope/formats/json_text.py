"""JSON as people and tools save it, and errors that say where it is broken."""

import json
import re
from typing import TypeVar

import msgspec

from tilescope.diagnostics import InputError, Message, Place

T = TypeVar("T")


def as_utf8(data: bytes) -> bytes:
    encoding = json.detect_encoding(data)
    if encoding == "utf-8" and data.isascii():
        return data
    try:
        return data.decode(encoding).encode()
    except UnicodeDecodeError as error:
        cause = Message("the text is not valid {encoding}", encoding=encoding.upper().removesuffix("-SIG"))
        raise InputError(_position(data, error.start), cause, Message("Save it as UTF-8.")) from None


def decode(text: bytes, decoder: msgspec.json.Decoder[T]) -> T:
    """Raises InputError for broken JSON, and leaves a ValidationError to the caller, who knows what was expected."""
    try:
        return decoder.decode(text)
    except msgspec.ValidationError:
        raise
    except RecursionError:
        raise InputError(Place(), Message("the JSON is nested too deeply")) from None
    except msgspec.DecodeError as error:
        if not text.strip():
            raise InputError(Place(), Message("the file is empty")) from None
        found = re.fullmatch(r"JSON is malformed: (.*) \(byte (\d+)\)", str(error))
        if not found:
            cause = Message("the JSON stops before it is complete")
            raise InputError(_position(text, len(text)), cause, Message("The file may be cut off.")) from None
        at = int(found[2])
        near = repr(text[at : at + 24].decode(errors="ignore"))
        cause = Message("this is not JSON: {reason} at {near}", reason=found[1], near=near)
        raise InputError(_position(text, at), cause) from None


def mismatch(error: msgspec.ValidationError, root: str = "") -> tuple[str, Message]:
    """The path of the field that has the wrong type or is missing, and what is wrong with it."""
    cause, _, path = str(error).partition(" - at ")
    where = (root + path.strip("`").removeprefix("$")).lstrip(".")
    return where, Message("{cause}", cause=cause[:1].lower() + cause[1:])


def _position(text: bytes, offset: int) -> Place:
    line = text.count(b"\n", 0, offset) + 1
    column = len(text[text.rfind(b"\n", 0, offset) + 1 : offset].decode(errors="ignore")) + 1
    return Place(within=f"line {line}, column {column}")
