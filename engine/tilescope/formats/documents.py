"""Tells one graph file's format from its content, and reads it."""

from typing import Any

import msgspec

from tilescope.diagnostics import InputError, Message, Place
from tilescope.extras import require
from tilescope.formats.io import json_text, limits, sizing
from tilescope.formats.io.streams import unpacked
from tilescope.formats.native import schema as native_schema
from tilescope.formats.native.reader import read_native
from tilescope.formats.pypto import old_dumps
from tilescope.formats.pypto import schema as dump_schema
from tilescope.formats.pypto.reader import read_dump
from tilescope.graph.document import Document

_EXPECTED = Message('A PyPTO dump is an object with "functions", and a Tilescope graph one with "tilescope": 1.')
_ONNX_START = b"\x08"
"""The tag of a model's first field, ir_version. No JSON starts with it."""


class _Versions(msgspec.Struct):
    tilescope: Any = None
    version: Any = None


class _Envelope(_Versions):
    functions: list[dump_schema.FunctionRecord] | None = None


_VERSIONS, _ENVELOPE = msgspec.json.Decoder(_Versions), msgspec.json.Decoder(_Envelope)


def read_document(data: bytes) -> Document:
    """Errors name no file: the caller adds it."""
    data = unpacked(data)
    limits.check_size(len(data), limits.MAX_FILE_BYTES)
    read = _read_model if data.startswith(_ONNX_START) else _read_json
    return sizing.with_limits(read(data))


def _read_model(data: bytes) -> Document:
    sizing.check_model_nodes(data)
    require("onnx")
    from tilescope.formats.onnx.reader import read_onnx

    return read_onnx(data)


def _read_json(data: bytes) -> Document:
    content = json_text.as_utf8(data)
    sizing.check_dump_nodes(content)
    if old_dumps.is_old(content):
        limits.check_size(len(content), limits.MAX_TYPED_BYTES)
        content = old_dumps.upgraded(content)
    try:
        envelope = _envelope(content)
    except InputError:
        if content.isascii() or len(content) > limits.MAX_TYPED_BYTES:
            raise
        content = json_text.with_plain_punctuation(content.decode()).encode()
        envelope = _envelope(content)
    if envelope.tilescope is not None:
        _check_version("tilescope", envelope.tilescope, native_schema.VERSION)
        sizing.check_typed_graph(content)
        return read_native(content)
    if envelope.functions is not None or envelope.version is not None:
        _check_version("version", envelope.version, dump_schema.VERSION)
    if envelope.functions is None:
        raise InputError(Place(within=Message("top level")), Message("this JSON is not a graph"), _EXPECTED)
    if not envelope.functions:
        raise InputError(Place(within="functions"), Message("the dump holds no function"))
    return read_dump(envelope.functions, content)


def _envelope(content: bytes) -> _Envelope:
    try:
        return json_text.decode(content, _ENVELOPE)
    except msgspec.ValidationError as error:
        within, cause = json_text.mismatch(error)
    if within.startswith("functions"):  # Another version may well have other fields.
        _check_stated_version(content)
    raise InputError(Place(within=within or Message("top level")), cause, _EXPECTED)


def _check_stated_version(content: bytes) -> None:
    try:
        stated = json_text.decode(content, _VERSIONS)
    except msgspec.ValidationError:
        return
    if stated.tilescope is None:
        _check_version("version", stated.version, dump_schema.VERSION)
    else:
        _check_version("tilescope", stated.tilescope, native_schema.VERSION)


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
