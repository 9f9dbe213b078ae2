"""Reads files and packed data within the limits, and turns whatever goes wrong into an error that names the file."""

import bz2
import gzip
import io
import lzma
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

from tilescope.diagnostics import InputError, Message, Place
from tilescope.formats.io import limits

CHUNK = 2**20
KEPT_BYTES = 2**28
STANDARD_INPUT = "<stdin>"
_UNPACKERS: dict[bytes, Callable[[IO[bytes]], Any]] = {b"\x1f\x8b": gzip.open, b"\xfd7zXZ": lzma.open, b"BZh": bz2.open}
_DAMAGE = (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile, tarfile.TarError, zipfile.BadZipFile)


@contextmanager
def reading(file: str) -> Iterator[None]:
    """Names the file in whatever goes wrong while it is read."""
    try:
        yield
    except InputError as error:
        raise error if error.diagnostic.place.file else error.in_file(file) from None
    except _DAMAGE as error:
        raise damaged(error).in_file(file) from None
    except OSError as error:
        raise InputError(Place(file), Message("it cannot be read: {cause}", cause=error.strerror or error)) from None
    except MemoryError:
        raise InputError(Place(file), limits.OUT_OF_MEMORY) from None


def damaged(cause: object) -> InputError:
    return InputError(Place(), Message("the packed data is damaged or cut off: {cause}", cause=cause))


def read_file(path: Path, limit: int = limits.MAX_FILE_BYTES) -> bytes:
    limits.check_size(path.stat().st_size, limit)
    with path.open("rb") as stream:
        return stream.read() if path.is_file() else read_stream(stream, limit)


def read_stream(stream: IO[bytes], limit: int = limits.MAX_FILE_BYTES, step: int = CHUNK) -> bytes:
    content = io.BytesIO()
    while chunk := stream.read(step):
        limits.check_size(content.tell() + len(chunk), limit)
        content.write(chunk)
    return content.getvalue()


def is_standard_input(path: Path) -> bool:
    return str(path) == "-"


def read_standard_input() -> bytes:
    if sys.stdin is None or sys.stdin.isatty():
        hint = Message("Send it a file, as in `tilescope check - < run.tar.gz`.")
        raise InputError(Place(STANDARD_INPUT), Message("nothing is sent to it"), hint)
    with reading(STANDARD_INPUT):
        return _read_once(sys.stdin.buffer)


@lru_cache(maxsize=1)
def _read_once(stream: IO[bytes]) -> bytes:
    """A server opens its path again for the first browser."""
    return read_stream(stream)


def unpacking(stream: IO[bytes]) -> IO[bytes]:
    """What a gzip, xz or bzip2 stream holds, and any other stream itself."""
    start = stream.read(8)
    stream.seek(0)
    return next((unpack(stream) for magic, unpack in _UNPACKERS.items() if start.startswith(magic)), stream)


def unpacked(data: bytes) -> bytes:
    """A large result is measured before it is kept, so that refusing it takes little memory."""
    if not data.startswith(tuple(_UNPACKERS)):
        return data
    with unpacking(io.BytesIO(data)) as stream:
        content, size = io.BytesIO(), 0
        while chunk := stream.read(CHUNK):
            size += len(chunk)
            limits.check_unpacked_size(size, limits.MAX_FILE_BYTES)
            if size <= KEPT_BYTES:
                content.write(chunk)
        if size > KEPT_BYTES:
            stream.seek(content.tell())
            while chunk := stream.read(CHUNK):
                content.write(chunk)
    return content.getvalue()
