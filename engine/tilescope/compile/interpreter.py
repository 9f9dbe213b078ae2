"""The Python process that holds the compiler. It is started once, and runs each job in a fork."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import Self

import msgspec

from tilescope.compile.events import Ended, JobEvent, Reply, Started, Unusable
from tilescope.diagnostics import InputError, Message, Place
from tilescope.extras import install_command

COMPILER_VERSION = "0.2.0"
_SECONDS_TO_WRITE_STACK = 2.0
_DECODER: msgspec.json.Decoder[JobEvent | Started | Ended | Unusable] = msgspec.json.Decoder(
    JobEvent | Started | Ended | Unusable
)
# The package is loaded by its path, so that neither Tilescope nor the working folder is on the child's import path.
_BOOTSTRAP = """
import sys
sys.path[:] = [entry for entry in sys.path if entry]
import importlib, importlib.util
spec = importlib.util.spec_from_file_location("tilescope_child", sys.argv[1])
sys.modules[spec.name] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules[spec.name])
importlib.import_module("tilescope_child.host").serve(int(sys.argv[2]), sys.argv[3])
"""


class Interpreter:
    """It starts at once, so that torch loads while the caller does other work. One job runs at a time."""

    def __init__(self, python: str | None = None) -> None:
        self._python = _executable(python)
        self._process: subprocess.Popen[bytes] | None = None
        self._start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def run(self, job: Mapping[str, object], handle: Callable[[JobEvent], Reply], seconds: float) -> int:
        """The job's exit status, or minus its signal. Raises TimeoutError. Loading the compiler does not count."""
        if self._process is None:
            self._start()
        try:
            return self._converse(job, handle, seconds)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.wait()
            self._process = None
        self._lines.close()
        self._socket.close()
        self._home.cleanup()

    def _start(self) -> None:
        self._socket, theirs = socket.socketpair()
        self._lines = self._socket.makefile("rb")
        self._home = tempfile.TemporaryDirectory(prefix="tilescope-", ignore_cleanup_errors=True)
        package = Path(__file__).parent / "child" / "__init__.py"
        with theirs:
            command = [self._python, "-c", _BOOTSTRAP, str(package), str(theirs.fileno()), self._home.name]
            try:
                self._process = subprocess.Popen(command, pass_fds=[theirs.fileno()])
            except OSError as error:
                self.close()
                raise InputError(Place(self._python), Message("it cannot be started: {cause}", cause=error)) from None

    def _converse(self, job: Mapping[str, object], handle: Callable[[JobEvent], Reply], seconds: float) -> int:
        self._send(job)
        pid, deadline = None, 0.0
        while True:
            self._socket.settimeout(max(deadline - monotonic(), 1e-3) if pid else None)
            try:
                event = self._receive()
            except TimeoutError:
                self._abort(pid)
                raise
            match event:
                case Unusable():
                    raise unusable(event, self._python)
                case Ended():
                    return event.status
                case Started():
                    pid, deadline = event.pid, monotonic() + seconds
                    self._send(Reply())
                case _:
                    self._send(handle(event))

    def _send(self, value: object) -> None:
        """An argument can hold bytes that are not UTF-8, which only the standard library's JSON lets through."""
        with suppress(ConnectionError):  # The next read tells why.
            self._socket.sendall(json.dumps(msgspec.to_builtins(value)).encode() + b"\n")

    def _receive(self) -> JobEvent | Started | Ended | Unusable:
        with suppress(ConnectionError):
            if line := self._lines.readline():
                return _DECODER.decode(line)
        status = self._process.wait() if self._process else None
        cause = Message("it ended with exit status {status} before the job was done", status=status)
        raise InputError(Place(self._python), cause, Message("It must be Python 3.9 or later."))

    def _abort(self, pid: int | None) -> None:
        """On this signal the job writes its stack, which tells where it was."""
        with suppress(OSError):
            if pid:
                os.kill(pid, signal.SIGABRT)
                self._socket.settimeout(_SECONDS_TO_WRITE_STACK)
                self._socket.recv(1)


def unusable(event: Unusable, python: str, *, has_choice: bool = True) -> InputError:
    if not event.missing:
        return InputError(Place(python), Message("the compiler cannot be loaded: {cause}", cause=event.reason))
    packages = [f"pypto=={COMPILER_VERSION}" if name == "pypto" else name for name in event.missing]
    cause = Message("a kernel's file needs {names}, which this Python does not have", names=", ".join(event.missing))
    command = install_command(*packages, python=python)
    if has_choice:
        hint = Message(
            "Install with: {command}\nOr name another environment's Python with --python PATH.", command=command
        )
        return InputError(Place(python), cause, hint)
    return InputError(Place(python), cause, Message("Install it with: {command}", command=command))


def _executable(python: str | None) -> str:
    """A path, a name on PATH, or an environment's folder. Links are kept, since they choose the environment."""
    if sys.platform != "linux":
        cause = Message("the compiler runs only on Linux, so a kernel's file cannot be run here")
        raise InputError(Place(), cause, Message("Use WSL or a container, or open a run that was saved with --keep."))
    if python is None:
        return sys.executable
    path = Path(python).expanduser()
    found = shutil.which(path / "bin" / "python" if path.is_dir() else str(path) if "~" in python else python)
    if found is None:
        raise InputError(Place(python, within="--python"), Message("there is no such program"))
    return str(Path(found).absolute())
