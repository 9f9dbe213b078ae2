"""Bytes to text, for every file that people type or save."""

import json

from tilescope.diagnostics import InputError, Message, Place


def as_text(data: bytes) -> str:
    """UTF-8 with or without a byte order mark, UTF-16 or UTF-32. Errors name no file: the caller adds it."""
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        read = error.object[: error.start].decode(error.encoding, errors="ignore")
        cause = Message("the text is not valid {encoding}", encoding=error.encoding.upper())
        raise InputError(place_after(read), cause, Message("Save it as UTF-8.")) from None


def place_after(text: str) -> Place:
    line, column = text.count("\n") + 1, len(text) - text.rfind("\n")
    return Place(within=Message("line {line}, column {column}", line=line, column=column))
