"""The runs that browsers share, so that a class reads a file once. All are from the server's disk: never an upload."""

from pathlib import Path
from typing import NamedTuple

from tilescope.caching import Cache
from tilescope.formats.io.containers import Progress
from tilescope.formats.io.streams import reading
from tilescope.formats.runs import open_path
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
    with reading(name):
        found = path.stat()

    def read() -> Opened:
        return Opened(open_path(path, name, progress, within=root.current() or path), Cache())

    if path.is_dir():
        return read()
    version = found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
    return _asked_for.get((path, name, version), read)


def forget_asked_for() -> None:
    _asked_for.clear()
