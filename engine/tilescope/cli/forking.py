"""Does one piece of a command's work on another core. The result is the same as without it."""

import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, NamedTuple, TypeVar, cast

from tilescope.checks.checker import Progress
from tilescope.cli.progress import line_still
from tilescope.diagnostics import InputError

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

T = TypeVar("T")


class _Count(NamedTuple):
    done: int
    total: int


def can_fork() -> bool:
    """Windows has no fork, and macOS's own libraries do not survive one."""
    return sys.platform == "linux" and len(os.sched_getaffinity(0)) > 1


@contextmanager
def forked(work: Callable[[Progress], T], progress: Progress) -> Iterator[Callable[[], T]]:
    """Starts the work, and gives a function that waits for its result. The fork ends with the block.

    If the fork dies or fails, that function does the work itself, so no error is lost.
    """
    import multiprocessing

    reader, writer = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=_serve, args=(work, reader, writer))

    def result() -> T:
        with suppress(EOFError, OSError):
            while isinstance(message := reader.recv(), _Count):
                progress(*message)
            if isinstance(message, InputError):
                raise message
            return cast("T", message)
        return work(progress)

    try:
        with writer, line_still(), suppress(OSError):  # The system can refuse another process.
            child.start()
        yield result
    finally:
        reader.close()
        if child.pid:
            child.kill()
            child.join()


def _serve(work: Callable[[Progress], object], reader: "Connection", writer: "Connection") -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl+C ends it with no traceback.
    reader.close()  # If the command is killed, the next message then fails.
    with suppress(Exception):
        try:
            writer.send(work(lambda done, total: writer.send(_Count(done, total))))
        except InputError as error:
            writer.send(error)
