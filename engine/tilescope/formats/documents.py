"""Tells one graph file's format from its content, and reads it."""

import gzip
import io
import zlib
from typing import IO, Any

import msgspec

from tilescope.diagnostics import InputError, Message, Place
from tilescope.formats import dump_schema, json_text, native_schema
from tilescope.formats.dump import read_dump
from tilescope.formats.limits import MAX_FILE_BYTES
from tilescope.formats.native import read_native
from tilescope.graph.document import Document

_EXPECTED = Message('A PyPTO dump is an object with "functions", and a Tilescope graph one with "tilescope": 1.')
_CHUNK = 2**24
_ONNX_START = b"\x08"
"""The tag of a model's first field, ir_version. No JSON starts with it."""


class _Envelope(msgspec.Struct):
    tilescope: Any = None
    version: Any = None
    functions: list[dump_schema.FunctionRecord] | None = None


_ENVELOPE = msgspec.json.Decoder(_Envelope)


def too_large() -> InputError:
    return InputError(Place(), Message("it is larger than the limit of {limit} GiB", limit=MAX_FILE_BYTES // 2**30))


def read_limited(stream: IO[bytes] | gzip.GzipFile) -> bytes:
    content = io.BytesIO()
    while chunk := stream.read(_CHUNK):
        if content.write(chunk) and content.tell() > MAX_FILE_BYTES:
            raise too_large()
    return content.getvalue()


def read_document(data: bytes) -> Document:
    """Errors name no file: the caller adds it."""
    data = _unzipped(data)
    if data.startswith(_ONNX_START):
        from tilescope.formats.onnx_model import read_onnx

        return read_onnx(data)
    content = json_text.as_utf8(data)
    try:
        envelope = json_text.decode(content, _ENVELOPE)
    except msgspec.ValidationError as error:
        within, cause = json_text.mismatch(error)
        raise InputError(Place(within=within or "top level"), cause, _EXPECTED) from None
    if envelope.tilescope is not None:
        _check_version("tilescope", envelope.tilescope, native_schema.VERSION)
        return read_native(content)
    if envelope.functions is None:
        raise InputError(Place(within="top level"), Message("this JSON is not a graph"), _EXPECTED)
    _check_version("version", envelope.version, dump_schema.VERSION)
    if not envelope.functions:
        raise InputError(Place(within="functions"), Message("the dump holds no function"))
    return read_dump(envelope.functions, content)


def _check_version(field: str, found: object, known: object) -> None:
    if found != known:
        shown = [msgspec.json.encode(version).decode()[:40] for version in (found, known)]
        cause = Message("format version {found} is unknown; this release reads {known}", found=shown[0], known=shown[1])
        raise InputError(Place(within=field), cause)


def _unzipped(data: bytes) -> bytes:
    if not data.startswith(b"\x1f\x8b"):
        return data
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as stream:
            return read_limited(stream)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(Place(), Message("the gzip data is damaged or cut off: {cause}", cause=error)) from None
