"""Child processes for library calls that have no timeout of their own. One that overruns is killed."""

import atexit
import marshal
import subprocess
import sys
import threading
from contextlib import suppress
from typing import IO, Any, cast

_IDLE = 2
_CALLS_IN_A_LIFE = 200
"""A child is replaced now and then, since a C library may leak."""

_LOOP = """
import faulthandler, marshal, sys
while size := int.from_bytes(sys.stdin.buffer.read(8)):
    seconds, arguments = marshal.loads(sys.stdin.buffer.read(size))
    faulthandler.dump_traceback_later(seconds + 1, exit=True)  # For the case that the parent has died.
    try:
        reply = True, answer(*arguments)
    except Exception as error:
        reply = False, str(error)
    faulthandler.cancel_dump_traceback_later()
    data = marshal.dumps(reply)
    sys.stdout.buffer.write(len(data).to_bytes(8) + data)
    sys.stdout.buffer.flush()
"""


class ChildError(Exception):
    """The call raised, or its process died."""


class _Child:
    def __init__(self, program: str) -> None:
        # -P keeps the working directory, which may hold anyone's files, off the child's import path.
        command = [sys.executable, "-P", "-c", program + _LOOP]
        self.process = subprocess.Popen(command, -1, None, subprocess.PIPE, subprocess.PIPE, subprocess.DEVNULL)
        self._requests, self._replies = cast("IO[bytes]", self.process.stdin), cast("IO[bytes]", self.process.stdout)
        self.calls = 0

    def ask(self, arguments: tuple[Any, ...], seconds: float) -> tuple[bool, Any]:
        self.calls += 1
        is_late = threading.Event()

        def stop() -> None:
            is_late.set()
            self.process.kill()

        request, timer = marshal.dumps((seconds, arguments)), threading.Timer(seconds, stop)
        timer.start()
        try:
            self._requests.write(len(request).to_bytes(8) + request)
            self._requests.flush()
            return cast("tuple[bool, Any]", marshal.loads(self._replies.read(int.from_bytes(self._replies.read(8)))))
        except (OSError, EOFError, ValueError):
            if is_late.is_set():
                raise TimeoutError from None
            raise ChildError(f"exit status {self.process.wait()}") from None
        finally:
            timer.cancel()

    def end(self) -> None:
        self.process.kill()
        with suppress(OSError):
            self._requests.close()
        self._replies.close()
        self.process.wait()


class Children:
    """Calls the function `answer` that `program` defines, with plain values. No call waits for another thread's."""

    def __init__(self, program: str) -> None:
        self._program = program
        self._idle: list[_Child] = []
        self._lock = threading.Lock()
        self._stays_warm = False
        atexit.register(self.end)

    def warm_up(self) -> None:
        """From now on, have a child started before it is needed. It returns at once."""
        with self._lock:
            self._stays_warm = True
            if not self._idle:
                self._idle.append(_Child(self._program))

    def call(self, *arguments: object, seconds: float) -> Any:
        """Raises TimeoutError or ChildError."""
        if seconds <= 0:
            raise TimeoutError
        child = self._take()
        try:
            has_answered, value = child.ask(arguments, seconds)
        except BaseException:
            self._replace(child)
            raise
        with self._lock:
            if is_kept := len(self._idle) < _IDLE and child.calls < _CALLS_IN_A_LIFE:
                self._idle.append(child)
        if not is_kept:
            self._replace(child)
        if not has_answered:
            raise ChildError(value)
        return value

    def end(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop().end()

    def _take(self) -> _Child:
        with self._lock:
            while self._idle:
                if (child := self._idle.pop()).process.poll() is None:
                    return child
                child.end()
        return _Child(self._program)

    def _replace(self, child: _Child) -> None:
        child.end()
        if self._stays_warm:
            self.warm_up()
