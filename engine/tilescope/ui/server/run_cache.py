"""The runs that browsers share, so that a class reads a file once. All are from the server's disk: never an upload."""

from pathlib import Path
from typing import NamedTuple

from tilescope.caching import Cache
from tilescope.formats.io.containers import Progress, folder_members
from tilescope.formats.io.streams import reading
from tilescope.formats.pypto.layout import may_hold_graphs
from tilescope.formats.runs import enclosing_run, open_path
from tilescope.formats.samples import samples
from tilescope.graph.run import Run
from tilescope.ui.server import root

_fixed = Cache(len(samples()) + 1)
_asked_for = Cache(2)
fixed_jobs = Cache()
"""The background work on the runs that `fixed` gives."""


class Opened(NamedTuple):
    runs: dict[str, Run]
    jobs: Cache
    """The background work on them. Browsers that share the runs share it too."""


def fixed(path: Path, name: str) -> dict[str, Run]:
    """A sample, or what the server was started on."""
    return _fixed.get((path, name), lambda: open_path(path, name, within=path))


def asked_for(path: Path, name: str, progress: Progress | None = None) -> Opened:
    """What is at the path now. A folder is listed afresh, since the compiler may still be writing into it."""

    def read() -> Opened:
        return Opened(open_path(path, name, progress, within=root.current() or path), Cache())

    if path.is_dir():
        return read()
    with reading(name):
        version = stamp(path)
    return _asked_for.get((path, name, version), read)


def stamp(path: Path) -> int:
    """It changes when a file at the path, or one that would be read from under it, is written, added or removed."""
    top = enclosing_run(path, root.current())
    members = folder_members(top, may_hold_graphs) if top else folder_members(path) if path.is_dir() else None
    files = [path] if members is None else filter(Path.exists, ((top or path) / member.path for member in members))
    found = map(Path.stat, files)
    return hash(frozenset((one.st_ino, one.st_size, one.st_mtime_ns, one.st_ctime_ns) for one in found))


def forget_asked_for() -> None:
    _asked_for.clear()
