"""The JSON files inside a zip or a tar. Nothing is unpacked to disk, and a link leads nowhere outside the archive.

Of two members with one name the later counts, as it would after unpacking.
"""

import bz2
import hashlib
import io
import os
import stat
import tarfile
import threading
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, TypeAlias, cast

from tilescope.diagnostics import InputError, Message, Place
from tilescope.formats.io import limits
from tilescope.formats.io.containers import Member, Progress, is_archive, is_readable, member_path, unopened
from tilescope.formats.io.streams import CHUNK, damaged, read_stream, unpacking

Source: TypeAlias = Path | bytes

_ZIP_ENTRY = b"PK\x01\x02"
_MAX_ZIP_INDEX_BYTES = 2**26
_ENCRYPTED, _UTF_8 = 1, 0x800
_UNIX = 3
_BAD_HEADER = Message("a header cannot be read")
_MAX_NAME_LENGTH = 4096


def archive_members(source: Source, progress: Progress | None = None) -> list[Member] | None:
    """None where the source is no archive."""
    with _opened(source) as stream:
        start = unpacking(stream).read(tarfile.BLOCKSIZE)
    with _bad_headers():
        if start[257:262] == b"ustar" or _is_tar_header(start):
            return _tar_members(source, progress)
        return _zip_members(source) if start.startswith(b"PK") else None


def _opened(source: Source) -> IO[bytes]:
    return io.BytesIO(source) if isinstance(source, bytes) else source.open("rb")


@contextmanager
def _bad_headers() -> Iterator[None]:
    """zipfile and tarfile let these through where a header is damaged."""
    try:
        yield
    except (ValueError, IndexError, OverflowError, RuntimeError) as error:
        raise damaged(error) from None


def _zip_members(source: Source) -> list[Member]:
    with _opened(source) as stream:
        # ZipFile makes an object of every entry before it can be asked how many there are.
        stream.seek(max(stream.seek(0, os.SEEK_END) - _MAX_ZIP_INDEX_BYTES, 0))
        limits.check_files(sum(chunk.count(_ZIP_ENTRY) for chunk in iter(partial(stream.read, CHUNK), b"")))
    archive = zipfile.ZipFile(io.BytesIO(source) if isinstance(source, bytes) else source)
    entries = archive.infolist()
    limits.check_files(len(entries))
    limits.check_unpacked_size(sum(info.file_size for info in entries), limits.MAX_ARCHIVE_BYTES)
    lock = threading.Lock()

    def read(info: zipfile.ZipInfo) -> bytes:
        limits.check_unpacked_size(info.file_size, limits.MAX_FILE_BYTES)
        if info.flag_bits & _ENCRYPTED:
            raise InputError(Place(), Message("it is encrypted"), Message("Unpack the archive, and open its folder."))
        with lock, _bad_headers():
            return _read_zip_entry(archive, info)

    return [
        unopened(path) if is_archive(path) else Member(path, info.file_size, partial(read, info))
        for path, info in dict(zip(map(member_path, _zip_names(entries)), entries, strict=True)).items()
        if (is_readable(path) or is_archive(path)) and not info.is_dir() and not stat.S_ISLNK(info.external_attr >> 16)
    ]


def _zip_names(entries: list[zipfile.ZipInfo]) -> list[str]:
    """A name that is not marked as UTF-8 is GBK from Chinese Windows, and UTF-8 from macOS and Linux.

    zipfile has read it as code page 437, which loses nothing. Its `metadata_encoding` refuses an archive of the other
    kind, and cannot be told after the entries have shown which system wrote them.
    """
    is_from_windows = any(info.create_system != _UNIX for info in entries)
    for encoding in ("gbk", "utf-8") if is_from_windows else ("utf-8", "gbk"):
        with suppress(UnicodeError):
            return [
                info.filename if info.flag_bits & _UTF_8 else info.orig_filename.encode("cp437").decode(encoding)
                for info in entries
            ]
    return [info.filename for info in entries]


def _read_zip_entry(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> bytes:
    """Only for deflate does zipfile bound what one read unpacks, and an entry can understate its size."""
    if info.compress_type != zipfile.ZIP_BZIP2:
        with archive.open(info) as stream:
            return read_stream(stream, step=4096 if info.compress_type == zipfile.ZIP_LZMA else CHUNK)
    packed = zipfile.ZipInfo(info.orig_filename)
    packed.header_offset = info.header_offset
    packed.file_size = packed.compress_size = info.compress_size
    with archive.open(packed) as stream, bz2.open(stream) as content:
        return content.read(info.file_size)


def _is_tar_header(block: bytes) -> bool:
    """The oldest tars have no signature, only a checksum."""
    try:
        tarfile.TarInfo.frombuf(block, "utf-8", "surrogateescape")
    except tarfile.HeaderError:
        return False
    return True


class _TarStream:
    """Guards against two habits of tarfile: it reads a header of any size, and takes a damaged one for the end."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self.seek, self.tell, self.seekable = stream, stream.seek, stream.tell, stream.seekable
        self.last_read = b""

    def read(self, size: int) -> bytes:
        if not 0 <= size <= CHUNK:
            raise damaged(_BAD_HEADER)
        self.last_read = self._stream.read(size)
        return self.last_read


class _PackedAgain:
    """A compressed tar cannot seek, so each distinct piece of its files is kept, packed by itself."""

    def __init__(self) -> None:
        self._pieces: dict[bytes, bytes] = {}

    def keep(self, content: IO[bytes]) -> Callable[[], bytes]:
        pieces = []
        while piece := content.read(CHUNK):
            if (digest := hashlib.sha256(piece).digest()) not in self._pieces:
                self._pieces[digest] = zlib.compress(piece, 1)
            pieces.append(self._pieces[digest])
        return partial(_joined, pieces)


def _joined(pieces: list[bytes]) -> bytes:
    content = io.BytesIO()
    content.writelines(map(zlib.decompress, pieces))
    return content.getvalue()


def _read_in_place(source: Source, info: tarfile.TarInfo) -> bytes:
    with _opened(source) as stream:
        stream.seek(info.offset_data)
        return stream.read(info.size)


def _tar_members(source: Source, progress: Progress | None) -> list[Member]:
    members: dict[PurePosixPath, Member] = {}
    packed_again, unpacked_size = _PackedAgain(), 0
    with _opened(source) as file:
        file_size = file.seek(0, os.SEEK_END)
        file.seek(0)
        stream = unpacking(file)
        guarded = _TarStream(stream)
        archive = tarfile.TarFile(fileobj=cast(IO[bytes], guarded), encoding="utf-8")
        for count, info in enumerate(iter(archive.next, None), 1):
            archive.members.clear()  # type: ignore[attr-defined]  # It would keep every header.
            if info.size < 0 or len(info.name) > _MAX_NAME_LENGTH:
                raise damaged(_BAD_HEADER)
            unpacked_size += info.size
            limits.check_files(count)
            limits.check_unpacked_size(max(unpacked_size, archive.offset), limits.MAX_ARCHIVE_BYTES)
            if progress:
                progress(file.tell() / file_size)
            path = member_path(info.name)
            target = members.get(member_path(info.linkname)) if info.islnk() else None
            members.pop(path, None)
            if target and is_readable(path):
                members[path] = target._replace(path=path)
            elif is_archive(path) and not info.isdir():
                members[path] = unopened(path)
            elif info.isfile() and is_readable(path):
                limits.check_unpacked_size(info.size, limits.MAX_FILE_BYTES)
                content = archive.extractfile(info) if stream is not file or info.issparse() else None
                read = packed_again.keep(content) if content else partial(_read_in_place, source, info)
                members[path] = Member(path, info.size, read)
        if guarded.last_read.strip(b"\0"):
            raise damaged(_BAD_HEADER)
        stream.read(CHUNK)  # Reaching the end of compressed data checks its sum.
    return list(members.values())
