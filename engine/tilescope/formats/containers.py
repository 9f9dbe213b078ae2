"""The JSON files inside a folder, a zip or a tar. Nothing is unpacked to disk, and links are not followed."""

import hashlib
import io
import lzma
import os
import tarfile
import threading
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple, TypeAlias, TypeVar

from tilescope.diagnostics import InputError, Message, Place
from tilescope.formats.documents import read_limited, too_large
from tilescope.formats.limits import MAX_ARCHIVE_BYTES, MAX_FILE_BYTES, MAX_FILES

T = TypeVar("T")
Progress: TypeAlias = Callable[[float], object]
"""Is told the share of some work that is done."""
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile, RuntimeError)


class Member(NamedTuple):
    path: PurePosixPath
    size: int
    read: Callable[[], bytes]


@contextmanager
def reading(file: str) -> Iterator[None]:
    """Names the file in whatever goes wrong while it is read."""
    try:
        yield
    except InputError as error:
        raise error if error.diagnostic.place.file else error.in_file(file) from None
    except _DAMAGE as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(Place(file), Message("it cannot be read: {cause}", cause=cause)) from None


def read_file(path: Path) -> bytes:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise too_large()
    with path.open("rb") as stream:
        return stream.read() if path.is_file() else read_limited(stream)


def folder_members(folder: Path) -> list[Member]:
    paths = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return [
        Member(PurePosixPath(path.relative_to(folder).as_posix()), path.stat().st_size, partial(read_file, path))
        for path in _counted(paths)
        if _is_json(path.name) and not path.is_symlink() and path.is_file()
    ]


def loose_members(files: Mapping[str, bytes]) -> list[Member]:
    """The files of a folder that a browser sent, by their paths inside it."""
    return [
        Member(PurePosixPath(name.replace("\\", "/")), len(data), partial(bytes, data))
        for name, data in _counted(files.items())
        if _is_json(name)
    ]


def archive_members(source: Path | bytes, progress: Progress | None = None) -> list[Member] | None:
    """None where the source is no archive."""

    def opened() -> IO[bytes]:
        return io.BytesIO(source) if isinstance(source, bytes) else source.open("rb")

    with opened() as stream:
        is_zip = stream.read(2) == b"PK"
        stream.seek(0)
        if not is_zip and not tarfile.is_tarfile(stream):
            return None
        size = stream.seek(0, os.SEEK_END)
    return _zip_members(source) if is_zip else _tar_members(opened, lambda at: progress and progress(at / size))


def _is_json(name: str) -> bool:
    # macOS adds a `._` twin of every file to its archives.
    return name.lower().endswith((".json", ".json.gz")) and not PurePosixPath(name).name.startswith("._")


def _counted(items: Iterable[T]) -> Iterator[T]:
    remaining = iter(items)
    yield from islice(remaining, MAX_FILES)
    if next(remaining, None) is not None:
        raise InputError(Place(), Message("it holds more than the limit of {limit:,} files", limit=MAX_FILES))


def _zip_members(source: Path | bytes) -> list[Member]:
    archive = zipfile.ZipFile(io.BytesIO(source) if isinstance(source, bytes) else source)
    lock = threading.Lock()

    def read(info: zipfile.ZipInfo) -> bytes:
        if info.file_size > MAX_FILE_BYTES:
            raise too_large()
        with lock, archive.open(info) as stream:
            return read_limited(stream)

    return [
        Member(PurePosixPath(info.filename.replace("\\", "/")), info.file_size, partial(read, info))
        for info in _counted(archive.infolist())
        if _is_json(info.filename)
    ]


def _tar_members(opened: Callable[[], IO[bytes]], reached: Callable[[int], object]) -> list[Member]:
    """A plain tar is read in place. A compressed one cannot seek, so each distinct file is kept, packed again."""

    def read_in_place(info: tarfile.TarInfo) -> bytes:
        with opened() as stream:
            stream.seek(info.offset_data)
            return stream.read(info.size)

    packed: dict[bytes, bytes] = {}
    members: dict[str, Member] = {}
    with opened() as stream, tarfile.open(fileobj=stream) as archive:
        for info in _counted(archive):
            reached(stream.tell())
            if info.offset_data + info.size > MAX_ARCHIVE_BYTES:
                raise InputError(Place(), Message("it unpacks to more than {n} GiB", n=MAX_ARCHIVE_BYTES // 2**30))
            if info.islnk() and info.linkname in members:
                members[info.name] = members[info.linkname]._replace(path=PurePosixPath(info.name))
            if not info.isfile() or not _is_json(info.name):
                continue
            if info.size > MAX_FILE_BYTES:
                raise too_large()
            read: Callable[[], bytes] = partial(read_in_place, info)
            if archive.fileobj is not stream and (content := archive.extractfile(info)):
                data = content.read()
                if (digest := hashlib.sha256(data).digest()) not in packed:
                    packed[digest] = zlib.compress(data, 1)
                read = partial(zlib.decompress, packed[digest])
            members[info.name] = Member(PurePosixPath(info.name), info.size, read)
    return list(members.values())
