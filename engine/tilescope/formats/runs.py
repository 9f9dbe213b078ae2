"""Finds compiler runs by the names of their files, and reads a file only when it is needed."""

import hashlib
import os
import re
import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath

from tilescope.diagnostics import InputError, Message, Place
from tilescope.formats.documents import read_document
from tilescope.formats.foreign import named_if_foreign
from tilescope.formats.io.archives import archive_members
from tilescope.formats.io.containers import (
    Member,
    Progress,
    folder_members,
    is_archive,
    is_json,
    is_listing,
    loose_members,
)
from tilescope.formats.io.kernel_source import lines_near
from tilescope.formats.io.streams import STANDARD_INPUT, is_standard_input, read_file, read_standard_input, reading
from tilescope.formats.pypto.layout import Position, may_hold_graphs, position_of, run_around
from tilescope.formats.record import read_record
from tilescope.graph.document import Document
from tilescope.graph.record import RECORD_FILE, Record
from tilescope.graph.run import PROGRAM, Entry, Run, Stage, entries_of, some_names

OPEN_ALONE = Message("Open each of them by itself.")
_NEEDS_DEBUG_MODE = Message("The compiler writes its graphs only with compile_debug_mode set to 1.")
_CACHED_BYTES = 256 * 2**20


def open_path(
    path: Path, name: str | None = None, progress: Progress | None = None, within: Path | None = None
) -> dict[str, Run]:
    """The runs in a file, folder or archive, by name. `-` is standard input. Messages call the path `name`.

    The folder of a pass or a function gives the run around it, with that pass or function chosen, unless that run lies
    outside `within`.
    """
    if is_standard_input(path):
        runs = open_bytes(read_standard_input(), name or STANDARD_INPUT, progress)
    else:
        runs = _open_path(path, name or str(path), progress, within)
    lines = partial(lines_near, enclosing_run(path, within) or path, within)
    return {key: replace(run, source_lines=lines) for key, run in runs.items()}


def _open_path(path: Path, name: str, progress: Progress | None, within: Path | None) -> dict[str, Run]:
    with reading(name):
        if top := enclosing_run(path, within):
            return {".": _run_with_choice(top, path.resolve(), name)}
        if path.is_dir():
            return _runs(folder_members(path), name)
        if not path.is_file():  # A pipe can be read only once.
            return open_bytes(read_file(path), name, progress)
        with named_if_foreign(name):
            members = archive_members(path, progress)
            return {path.name: open_graph(read_file(path), name)} if members is None else _runs(members, name)


def enclosing_run(path: Path, within: Path | None = None) -> Path | None:
    """The real path of the run that a folder is a part of."""
    top = run_around(path.resolve()) if path.is_dir() else None
    return top if top and (within is None or top.is_relative_to(within)) else None


def _run_with_choice(top: Path, part: Path, name: str) -> Run:
    inside = PurePosixPath(part.relative_to(top).as_posix())
    name = os.path.normpath(Path(name, *[".."] * len(inside.parts)))
    members = folder_members(top, may_hold_graphs)
    files = [(at, member) for member in members if (at := position_of(member.path)) and not at.run.parts]
    chosen = [at for at, member in files if member.path.is_relative_to(inside)]
    if not chosen:
        raise InputError(Place(), Message("it holds no compiler run and no JSON file"), _NEEDS_DEBUG_MODE)
    unopened = _archives(member for member in members if inside in member.path.parents)
    library = _Library(name, members)
    run = Run(name, _stages(files, library), unopened=unopened, read_record=library.record(PurePosixPath()))
    if not any(member.path.parent == inside for _at, member in files):  # It is a strategy, or all of them.
        return run
    last = max(chosen, key=lambda at: (at.kind is None, at.order))
    if last.is_of_a_pass:
        return run.choose(last.stage)
    # A function that the compiler refused is missing from the later passes.
    is_finished = any(entry.name == last.function for entry in run.stage.entries)
    return run.choose(None if is_finished else last.stage, last.function)


def open_bytes(data: bytes, name: str, progress: Progress | None = None) -> dict[str, Run]:
    with reading(name), named_if_foreign(name):
        members = archive_members(data, progress)
        return {name: open_graph(data, name)} if members is None else _runs(members, name)


def open_files(files: Mapping[str, bytes], name: str) -> dict[str, Run]:
    """The runs in an uploaded folder."""
    with reading(name):
        return _runs(loose_members(files), name)


def open_graph(data: bytes, name: str) -> Run:
    with reading(name):
        document = replace(read_document(data, name), file=name)
    return Run(name, [Stage("file", partial(entries_of, lambda: document))], is_single_file=True)


class _Library:
    """Reads equal files once, and forgets the oldest when it holds too much."""

    def __init__(self, name: str, members: list[Member]) -> None:
        self._name = name
        self._listings = {_stem(member.path): member for member in members if is_listing(member.path)}
        self._records = {member.path.parent: member for member in members if member.path.name == RECORD_FILE}
        self._digests: dict[PurePosixPath, bytes] = {}
        self._documents: dict[bytes, Document] = {}
        self._cached_bytes = 0
        self._lock = threading.Lock()

    def read(self, member: Member) -> Document:
        file = f"{self._name.rstrip('/')}/{member.path}"
        with self._lock, reading(file):
            if self._digests.get(member.path) not in self._documents:
                data = member.read()
                digest = self._digests[member.path] = hashlib.sha256(data).digest()
                if digest not in self._documents:
                    self._make_room()
                    self._documents[digest] = read_document(data)
                    self._cached_bytes += len(self._documents[digest].content)
            return replace(self._documents[self._digests[member.path]], file=file)

    def listing(self, member: Member) -> bytes | None:
        if (found := self._listings.get(_stem(member.path))) is None:
            return None
        with self._lock, reading(f"{self._name.rstrip('/')}/{found.path}"):
            return found.read()

    def record(self, run: PurePosixPath) -> Callable[[], Record] | None:
        return partial(read_record, self._records[run], self._name) if run in self._records else None

    def _make_room(self) -> None:
        while self._cached_bytes > _CACHED_BYTES:
            self._cached_bytes -= len(self._documents.pop(next(iter(self._documents))).content)


def _stem(path: PurePosixPath) -> str:
    return str(path).lower().removesuffix(".gz").rpartition(".")[0]


def _runs(members: list[Member], name: str) -> dict[str, Run]:
    library = _Library(name, members)
    by_run: dict[PurePosixPath, list[tuple[Position, Member]]] = {}
    for member in members:
        if position := position_of(member.path):
            by_run.setdefault(position.run, []).append((position, member))
    # An archive in one run's folder is no concern of the other runs.
    archives: dict[PurePosixPath | None, list[Member]] = {}
    for member in members:
        if is_archive(member.path):
            archives.setdefault(next((up for up in member.path.parents if up in by_run), None), []).append(member)
    shared = _archives(archives.get(None, ()))
    runs = {
        str(folder): Run(
            name if len(by_run) == 1 else f"{name}/{folder}",
            _stages(files, library),
            unopened=shared + _archives(archives.get(folder, ())),
            read_record=library.record(folder),
        )
        for folder, files in sorted(by_run.items())
    }
    for member in () if runs else sorted(members, key=lambda member: member.path):
        if is_json(member.path) and member.path.name != RECORD_FILE:
            stage = Stage("file", partial(entries_of, partial(library.read, member)))
            runs[str(member.path)] = Run(f"{name}/{member.path}", [stage], is_single_file=True, unopened=shared)
    if runs:
        return runs
    if shared:
        cause = Message("it holds only other archives, which are not opened: {names}", names=some_names(shared))
        raise InputError(Place(name), cause, OPEN_ALONE)
    raise InputError(Place(name), Message("it holds no compiler run and no JSON file"), _NEEDS_DEBUG_MODE)


def _archives(members: Iterable[Member]) -> tuple[str, ...]:
    return tuple(sorted(str(member.path) for member in members if is_archive(member.path)))


def _natural(text: str) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", text)]


def _stages(files: Iterable[tuple[Position, Member]], library: _Library) -> list[Stage]:
    entries: dict[str, list[Entry]] = {}
    for position, member in sorted(files, key=lambda file: (file[0].order, _natural(file[0].function))):
        read, listing = partial(library.read, member), partial(library.listing, member)
        entry = Entry(position.function, position.kind, read, weight=member.size, listing=listing)
        entries.setdefault(position.stage, []).append(entry)
    return [
        Stage(name, partial(entries_of, found[0].read) if name == PROGRAM else found.copy)
        for name, found in entries.items()
    ]
