"""A line on the terminal that shows how long work is getting on."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import time

DELAY_SECONDS = 1.0
_REFRESH_SECONDS = 0.2
_UNCOUNTED = "{desc}… {elapsed}"
_COUNTED = "{desc}… {elapsed} |{bar:20}| {n_fmt}/{total_fmt}"

_drawing = threading.RLock()


@contextmanager
def progress(doing: str) -> Iterator[Callable[[int, int], None]]:
    """Shows `doing` and the time taken, and gives a `report(done, total)` that adds a bar.

    The line appears only where stderr is a terminal, only after a moment, and is wiped at the end of the block.
    Inside the block, print with `say` alone.
    """
    line = _Line(doing)
    if sys.stderr.isatty() and os.environ.get("TERM") != "dumb":
        line.start()
    try:
        yield line.report
    finally:
        line.finished.set()
        if line.is_alive():
            line.join()


@contextmanager
def line_wiped() -> Iterator[None]:
    """Makes room for a message while work goes on."""
    with _drawing:
        for line in threading.enumerate():
            if isinstance(line, _Line):
                line.wipe()
        yield


@contextmanager
def line_still() -> Iterator[None]:
    """For a fork, in which a lock that the line's thread holds for an import would never be freed."""
    with _drawing:
        yield


class _Line(threading.Thread):
    """A thread, so that the clock runs during a step that reports nothing, and quick work never imports tqdm."""

    def __init__(self, doing: str) -> None:
        super().__init__(daemon=True)
        self._doing, self._began, self._count = doing, time(), (0, 0)
        self.finished = threading.Event()
        self.wipe: Callable[[], None] = lambda: None

    def report(self, done: int, total: int) -> None:
        self._count = done, total

    def run(self) -> None:
        if self.finished.wait(DELAY_SECONDS):
            return
        with _drawing:
            from tqdm import tqdm

            tqdm.set_lock(_drawing)
            tqdm.monitor_interval = 0
            bar = tqdm(desc=self._doing, bar_format="{desc}…", leave=False, dynamic_ncols=True)
            bar.start_t, self.wipe = self._began, bar.clear
        with bar:
            while not self.finished.is_set():
                bar.n, bar.total = self._count
                bar.bar_format = _COUNTED if bar.total else _UNCOUNTED
                bar.refresh()
                self.finished.wait(_REFRESH_SECONDS)
