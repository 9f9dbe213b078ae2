"""JSON as people and tools save it, and errors that say where it is broken."""

import json
import re
from collections import Counter
from typing import Any, TypeVar

import msgspec

from tilescope.diagnostics import InputError, Message, Place
from tilescope.formats.io import limits
from tilescope.formats.io.text import as_text, place_after
from tilescope.symbolic.parsing import half_width

T = TypeVar("T")

# The closing quote is optional, so that an open string is passed once and not once for each quote in it.
_STRING_OR_WIDE = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[“”＂](?P<curly>[^"“”＂]*+)[“”＂"]|(?P<wide>[^\x00-\x7f])')


def as_utf8(data: bytes) -> bytes:
    is_plain = data.isascii() and b"\0" not in data[:4]
    return data if is_plain else as_text(data).encode()


def with_plain_punctuation(text: str) -> str:
    """Outside its strings, where a Chinese keyboard gives `［16，64］` and curly quotes."""

    def plain(found: re.Match[str]) -> str:
        if found["curly"] is not None:
            return f'"{found["curly"]}"'
        return half_width(found["wide"]) if found["wide"] else found[0]

    return text if text.isascii() else _STRING_OR_WIDE.sub(plain, text)


def decode(text: bytes, decoder: msgspec.json.Decoder[T]) -> T:
    """Raises InputError for broken JSON, and leaves a ValidationError to the caller, who knows what was expected."""
    try:
        return decoder.decode(text)
    except msgspec.ValidationError:
        raise
    except RecursionError:
        raise limits.too_deep(Place()) from None
    except msgspec.DecodeError as error:
        if not text or text.isspace():
            raise InputError(Place(), Message("the file is empty")) from None
        found = re.fullmatch(r"JSON is malformed: (.*) \(byte (\d+)\)", str(error))
        if not found:
            cause = Message("the JSON stops before it is complete")
            raise InputError(_position(text, len(text)), cause, Message("The file may be cut off.")) from None
        at = int(found[2])
        near = repr(text[at : at + 24].decode(errors="ignore"))
        cause = Message("this is not JSON: {reason} at {near}", reason=found[1], near=near)
        raise InputError(_position(text, at), cause) from None


def read_typed(text: str, place: Place, hint: Message | None = None) -> Any:
    """JSON that a person wrote, in which a key given twice is a mistake."""

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            key = Counter(key for key, _ in pairs).most_common(1)[0][0]
            raise InputError(place, Message("the key {key} is given twice in one object", key=key))
        return found

    try:
        value = json.loads(text := with_plain_punctuation(text), object_pairs_hook=without_repeats)
        if "\\u" in text:
            msgspec.json.encode(value)  # It refuses half of a surrogate pair, which nothing could print.
    except json.JSONDecodeError as error:
        near = repr(text[error.pos : error.pos + 24]) if error.pos < len(text) else Message("its end")
        cause = Message("this is not JSON: {reason} at {near}", reason=error.msg.removesuffix(" at"), near=near)
        raise InputError(place, cause, hint) from None
    except RecursionError:
        raise limits.too_deep(place) from None
    except ValueError as error:
        raise InputError(place, Message("the JSON cannot be read: {cause}", cause=error)) from None
    if limits.is_too_deep(value):
        raise limits.too_deep(place)
    return value


def mismatch(error: msgspec.ValidationError, root: str = "") -> tuple[str, Message]:
    """The path of the field that has the wrong type or is missing, and what is wrong with it."""
    cause, _, path = str(error).partition(" - at ")
    where = (root + path.strip("`").removeprefix("$")).lstrip(".")
    if cause == f"Expected `array` of length <= {limits.MAX_RANK}":
        return where, limits.TOO_MANY_AXES
    return where, Message("{cause}", cause=cause[:1].lower() + cause[1:])


def _position(text: bytes, offset: int) -> Place:
    return place_after(text[:offset].decode(errors="ignore"))
