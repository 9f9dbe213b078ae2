"""The JSON files inside a folder. Links are not followed."""

import os
import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple, TypeAlias

from tilescope.diagnostics import InputError, Message, Place
from tilescope.formats.io import limits
from tilescope.formats.io.streams import read_file

Progress: TypeAlias = Callable[[float], object]
"""Is told the share of some work that is done."""
_JSON, _LISTING = (".json", ".json.gz"), ".tifwkgr"
READ_SUFFIXES = (*_JSON, _LISTING)
_ARCHIVE_NAME = re.compile(
    r"(?!\._).+\.(zip|7z|rar|tar(\.(gz|xz|bz2|zst|lz4|lzma))?|tgz|txz|tbz2?|tzst)", re.IGNORECASE
)


class Member(NamedTuple):
    path: PurePosixPath
    """Only a name: nothing is ever opened by it."""
    size: int
    read: Callable[[], bytes]


def member_path(name: str) -> PurePosixPath:
    """Without the `..` and the leading slash, as tar would unpack it."""
    printable = name.replace("\\", "/").encode(errors="backslashreplace").decode()
    return PurePosixPath("/".join(part for part in printable.split("/") if part not in ("", "..")))


def is_json(path: PurePosixPath) -> bool:
    # macOS adds a `._` twin of every file to its archives.
    return path.name.lower().endswith(_JSON) and not path.name.startswith("._")


def is_listing(path: PurePosixPath) -> bool:
    return path.suffix.lower() == _LISTING


def is_readable(path: PurePosixPath) -> bool:
    """Whether it is a JSON file, or the text listing that the compiler writes beside one."""
    return is_json(path) or is_listing(path)


def is_archive(path: PurePosixPath) -> bool:
    return _ARCHIVE_NAME.fullmatch(path.name) is not None


def unopened(path: PurePosixPath) -> Member:
    """An archive inside a folder or another archive. It is listed, so that the user can be told, and never read."""
    return Member(path, 0, bytes)


def folder_members(folder: Path, enters: Callable[[PurePosixPath], bool] | None = None) -> list[Member]:
    """`enters` says which folders to look into, by their paths inside `folder`."""
    members, count = [], 0
    waiting = [(str(folder.resolve()), "")]
    while waiting:
        parent, prefix = waiting.pop()
        try:
            entries = os.scandir(parent)
        except PermissionError:
            if prefix:
                continue
            raise
        with entries:
            for entry in entries:
                limits.check_files(count := count + 1)
                if entry.is_dir(follow_symlinks=False):
                    if enters is None or enters(PurePosixPath(prefix + entry.name)):
                        waiting.append((entry.path, f"{prefix}{entry.name}/"))
                elif is_archive(path := member_path(prefix + entry.name)):
                    members.append(unopened(path))
                elif entry.is_file(follow_symlinks=False) and is_readable(path):
                    members.append(Member(path, entry.stat().st_size, partial(_read_listed, entry.path)))
    return members


def _read_listed(real_path: str) -> bytes:
    """A file is read long after it was listed, and may have been replaced since."""
    if os.path.realpath(real_path) != real_path:
        raise InputError(Place(), Message("it has become a link, and links are not followed"))
    return read_file(Path(real_path))


def loose_members(files: Mapping[str, bytes]) -> list[Member]:
    """The files of a folder that a browser sent, by their paths inside it."""
    limits.check_files(len(files))
    archives = filter(is_archive, map(member_path, files))
    members = (Member(member_path(name), len(data), partial(bytes, data)) for name, data in files.items())
    return [member for member in members if is_readable(member.path)] + list(map(unopened, archives))
