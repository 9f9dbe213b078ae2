"""Tells one graph file's format from its content, and reads it."""

from functools import cache
from pathlib import PurePosixPath
from typing import Any

import msgspec

from tilescope.diagnostics import InputError, Message, Place
from tilescope.formats.io import json_text, limits, sizing
from tilescope.formats.io.containers import is_archive
from tilescope.formats.io.streams import unpacked
from tilescope.formats.registry import BinaryFormat, JsonFormat, formats_of
from tilescope.graph.document import Document

_EXPECTED = Message('A PyPTO dump is an object with "functions", and a Tilescope graph one with "tilescope": 1.')
_FETCH_AGAIN = Message("Copy or download it again. In a Git repository, `git lfs pull` fetches large files.")


def read_document(data: bytes, name: str = "") -> Document:
    """Errors name no file: the caller adds it. `name` serves only to explain content that is of no format."""
    data = unpacked(data)
    limits.check_size(len(data), limits.MAX_FILE_BYTES)
    for binary in formats_of(BinaryFormat):
        if data.startswith(binary.start):
            return sizing.with_limits(binary.read(data))
    try:
        return sizing.with_limits(_read_json(data))
    except InputError:
        if data and (cause := _damage(name)):
            raise InputError(Place(), cause, _FETCH_AGAIN) from None
        raise


def _damage(name: str) -> Message | None:
    if is_archive(PurePosixPath(name)):
        return Message("by its name this is an archive, but it is damaged and does not start like one")
    plain = name.lower().removesuffix(".gz")
    return next((binary.damaged for binary in formats_of(BinaryFormat) if plain.endswith(binary.suffix)), None)


def _read_json(data: bytes) -> Document:
    content = json_text.as_utf8(data)
    for known in _json_formats():
        content = known.prepare(content)
    try:
        top = _top_level(content)
    except InputError:
        if content.isascii() or len(content) > limits.MAX_TYPED_BYTES:
            raise
        content = json_text.with_plain_punctuation(content.decode()).encode()
        top = _top_level(content)
    found = _format_of(top)
    if found:
        _check_version(found.version_key, getattr(top, found.version_key), found.version)
    if found is None or any(getattr(top, key) is None for key in found.fields):
        raise InputError(Place(within=Message("top level")), Message("this JSON is not a graph"), _EXPECTED)
    return found.read(content, top)


def _json_formats() -> list[JsonFormat]:
    """A file of any format may have a key "version", so the format that has no other mark is tried last."""
    return sorted(formats_of(JsonFormat), key=lambda known: known.version_key == "version")


def _format_of(top: object) -> JsonFormat | None:
    for known in _json_formats():
        if any(getattr(top, key, None) is not None for key in (known.version_key, *known.fields)):
            return known
    return None


@cache
def _decoder(*, with_fields: bool) -> msgspec.json.Decoder[Any]:
    """For an object with every format's version key. What a file lacks is None."""
    types: dict[str, Any] = {known.version_key: Any for known in _json_formats()}
    for known in _json_formats() if with_fields else ():
        types |= {key: kind | None for key, kind in known.fields.items()}
    return msgspec.json.Decoder(msgspec.defstruct("TopLevel", [(key, kind, None) for key, kind in types.items()]))


def _top_level(content: bytes) -> object:
    try:
        return json_text.decode(content, _decoder(with_fields=True))
    except msgspec.ValidationError as error:
        within, cause = json_text.mismatch(error)
    for known in _json_formats():
        if within.startswith(tuple(known.fields)):  # Another version may well have other fields.
            _check_stated_version(content, known)
    raise InputError(Place(within=within or Message("top level")), cause, _EXPECTED)


def _check_stated_version(content: bytes, likely: JsonFormat) -> None:
    try:
        top = json_text.decode(content, _decoder(with_fields=False))
    except msgspec.ValidationError:
        return
    found = _format_of(top) or likely
    _check_version(found.version_key, getattr(top, found.version_key), found.version)


def _check_version(field: str, found: object, known: object) -> None:
    if limits.is_too_deep(found):
        raise limits.too_deep(Place(within=field))
    stated, wanted = (msgspec.json.encode(version).decode()[:40] for version in (found, known))
    if found is None:
        cause = Message("the file states no format version; this release reads {known}", known=wanted)
        raise InputError(Place(within=field), cause, _EXPECTED)
    if found != known:
        cause = Message("format version {found} is unknown; this release reads {known}", found=stated, known=wanted)
        raise InputError(Place(within=field), cause, _EXPECTED)
