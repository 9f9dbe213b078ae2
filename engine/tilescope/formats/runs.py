"""Finds compiler runs by the names of their files, and reads a file only when it is needed."""

import hashlib
import re
import threading
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from tilescope.diagnostics import InputError, Message, Place
from tilescope.formats.documents import read_document
from tilescope.formats.io.archives import archive_members
from tilescope.formats.io.containers import Member, Progress, folder_members, loose_members
from tilescope.formats.io.streams import read_file, reading
from tilescope.graph.document import Document
from tilescope.graph.model import GraphKind
from tilescope.graph.run import PROGRAM, Entry, Run, Stage, entries_of

_CACHED_BYTES = 256 * 2**20
_PASS_FILE = re.compile(r"(Before|After)_([0-9]{1,9})_([^_]+)_(.+)\.json(?:\.gz)?", re.IGNORECASE)
_GRAPH_FILE = re.compile(r"(Begin|End)_(Tensor|Tile|Block)Graph(_\d+)?\.json(?:\.gz)?", re.IGNORECASE)
_GRAPHS = ["Tensor", "Tile", "Block"]


def open_path(path: Path, name: str | None = None, progress: Progress | None = None) -> dict[str, Run]:
    """The runs in a file, folder or archive, by name. Messages call the path `name`."""
    name = name or str(path)
    with reading(name):
        members = folder_members(path) if path.is_dir() else archive_members(path, progress) if path.is_file() else None
        return {path.name: open_graph(read_file(path), name)} if members is None else _runs(members, name)


def open_bytes(data: bytes, name: str, progress: Progress | None = None) -> dict[str, Run]:
    with reading(name):
        members = archive_members(data, progress)
        return {name: open_graph(data, name)} if members is None else _runs(members, name)


def open_files(files: Mapping[str, bytes], name: str) -> dict[str, Run]:
    """The runs in an uploaded folder."""
    with reading(name):
        return _runs(loose_members(files), name)


def open_graph(data: bytes, name: str) -> Run:
    with reading(name):
        document = replace(read_document(data), file=name)
    return Run(name, [Stage("file", partial(entries_of, lambda: document))], is_single_file=True)


class _Library:
    """Reads equal files once, and forgets the oldest when it holds too much."""

    def __init__(self, name: str) -> None:
        self._name = name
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

    def _make_room(self) -> None:
        while self._cached_bytes > _CACHED_BYTES:
            self._cached_bytes -= len(self._documents.pop(next(iter(self._documents))).content)


class _Position(NamedTuple):
    """Where a file belongs: in which run, at which stage, and as which function."""

    run: PurePosixPath
    order: tuple[int, int, str, bool]
    stage: str
    function: str
    kind: GraphKind | None


def _position(path: PurePosixPath) -> _Position | None:
    if found := _PASS_FILE.fullmatch(path.name):
        side, number, name, function = found[1].title(), found[2], found[3], found[4]
        kind = (
            GraphKind.LEAF if "_LEAF_" in function
            else GraphKind.ROOT if function.endswith("_ROOT")
            else GraphKind.CONTROL if function == "PROGRAM_ENTRY"
            else None
        )  # fmt: skip
        order = (0, int(number), name, side == "After")
        return _Position(path.parent.parent, order, f"{side}_{number}_{name}", function, kind)
    if found := _GRAPH_FILE.fullmatch(path.name):
        side, graph, leaf = found[1].title(), found[2].title(), found[3]
        function = (path.parent.name or "main") + (f"_LEAF{leaf}" if leaf else "")
        order = (1, _GRAPHS.index(graph), "", side == "End")
        return _Position(path.parent.parent, order, f"{side}_{graph}Graph", function, GraphKind.LEAF if leaf else None)
    if path.name.lower() in ("program.json", "program.json.gz"):
        return _Position(path.parent, (2, 0, "", False), PROGRAM, "", None)
    return None


def _runs(members: list[Member], name: str) -> dict[str, Run]:
    library = _Library(name)
    by_run: dict[PurePosixPath, list[tuple[_Position, Member]]] = {}
    for member in members:
        if position := _position(member.path):
            by_run.setdefault(position.run, []).append((position, member))
    runs = {
        str(folder): Run(name if len(by_run) == 1 else f"{name}/{folder}", _stages(files, library))
        for folder, files in sorted(by_run.items())
    }
    for member in () if runs else sorted(members, key=lambda member: member.path):
        stage = Stage("file", partial(entries_of, partial(library.read, member)))
        runs[str(member.path)] = Run(f"{name}/{member.path}", [stage], is_single_file=True)
    if not runs:
        hint = Message("The compiler writes its graphs only with compile_debug_mode set to 1.")
        raise InputError(Place(name), Message("it holds no compiler run and no JSON file"), hint)
    return runs


def _natural(text: str) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", text)]


def _stages(files: Iterable[tuple[_Position, Member]], library: _Library) -> list[Stage]:
    entries: dict[str, list[Entry]] = {}
    for position, member in sorted(files, key=lambda file: (file[0].order, _natural(file[0].function))):
        entry = Entry(position.function, position.kind, partial(library.read, member), weight=member.size)
        entries.setdefault(position.stage, []).append(entry)
    return [
        Stage(name, partial(entries_of, found[0].read) if name == PROGRAM else found.copy)
        for name, found in entries.items()
    ]
