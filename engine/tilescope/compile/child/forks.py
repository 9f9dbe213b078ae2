"""Runs a function in a copy of this process."""

from __future__ import annotations

import ctypes
import faulthandler
import os
import resource
import signal
import sys
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Callable

_PR_SET_PDEATHSIG = 1


def fork(work: Callable[[], int]) -> int:
    """The ID of a process that runs `work` and exits with its result. It is killed when this process ends."""
    flush()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # The copy uses none of this process's threads.
        pid = os.fork()
    if pid:
        return pid
    status = 1
    try:
        if sys.platform == "linux":
            ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        status = work()
    except BaseException:
        traceback.print_exc()
    finally:
        flush()
        os._exit(status)


def flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError, AttributeError):
            stream.flush()
    ctypes.CDLL(None).fflush(None)


def send_output_to(log: Path) -> None:
    descriptor = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    os.dup2(descriptor, 1)
    os.dup2(descriptor, 2)
    os.close(descriptor)


@contextmanager
def output_to(log: Path) -> Iterator[None]:
    flush()
    saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    send_output_to(log)
    try:
        yield
    finally:
        flush()
        for descriptor, copy in saved.items():
            os.dup2(copy, descriptor)
            os.close(copy)


def write_stack_on_crash(file: Path) -> None:
    faulthandler.enable(os.open(file, os.O_WRONLY | os.O_CREAT), all_threads=False)
