"""Imports the compiler once, and forks for each job. It talks to Tilescope in lines of JSON over a socket."""

from __future__ import annotations

import gc
import json
import os
import select
import signal
import socket
import sys
import threading

from . import Event, import_compiler, missing_packages
from .forks import fork

_POLL_MILLISECONDS = 5


class _Channel:
    def __init__(self, descriptor: int) -> None:
        self.socket = socket.socket(fileno=descriptor)
        self.socket.set_inheritable(False)
        self._lines = self.socket.makefile("rb")
        self._lock = threading.Lock()

    def send(self, event: Event) -> None:
        self.socket.sendall(json.dumps(event, ensure_ascii=False).encode(errors="replace") + b"\n")

    def receive(self) -> Event:
        line = self._lines.readline()
        if not line:
            os._exit(1)  # Tilescope has ended.
        event: Event = json.loads(line)
        return event

    def ask(self, event: Event) -> Event:
        with self._lock:
            self.send(event)
            return self.receive()


def serve(descriptor: int, home: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the job and for Tilescope.
    channel = _Channel(descriptor)
    missing = missing_packages()
    if missing:
        return channel.send({"type": "Unusable", "missing": missing})
    try:
        import_compiler(home)
        from .job import run_job
    except Exception as error:
        return channel.send({"type": "Unusable", "reason": f"{type(error).__name__}: {error}"})
    sys.dont_write_bytecode = True  # Nothing is left in the user's folder.
    os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
    gc.freeze()  # A collection in a fork would walk all of torch, and copy its memory.
    while True:
        job = channel.receive()
        pid = fork(lambda: run_job(job, channel.ask))  # noqa: B023
        channel.send({"type": "Ended", "status": _wait(pid, channel)})


def _wait(pid: int, channel: _Channel) -> int:
    """The job's exit status, or minus its signal. If Tilescope hangs up first, the host ends, and the job with it."""
    hang_up = select.poll()
    hang_up.register(channel.socket, select.POLLHUP)
    while not hang_up.poll(_POLL_MILLISECONDS):
        ended, status = os.waitpid(pid, os.WNOHANG)
        if ended:
            return os.waitstatus_to_exitcode(status)
    os._exit(1)
