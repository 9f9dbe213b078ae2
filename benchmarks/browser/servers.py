"""Start a server on loopback, and watch the processor time of the benchmark's own processes."""

import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

from benchmarks.processes import ROOT, Command

HOST = "127.0.0.1"
_PATIENCE_SECONDS = 120
_QUIET_SECONDS = 0.25
_QUIET_SHARE = 0.1


@contextmanager
def serving(command: Command) -> Iterator[str]:
    """Gives the server's address once it listens. The port is added to the command as its last argument."""
    with socket.create_server((HOST, 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryFile("w+") as log:
        server = psutil.Popen([*map(str, command), str(port)], cwd=ROOT, stdout=log, stderr=subprocess.STDOUT)
        try:
            deadline = time.monotonic() + _PATIENCE_SECONDS
            while not _listens(port):
                if server.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise RuntimeError(f"the server did not start: {log.read()[-500:]}")
                time.sleep(0.05)
            yield f"http://{HOST}:{port}"
        finally:
            with suppress(psutil.NoSuchProcess):
                for process in [*server.children(recursive=True), server]:
                    with suppress(psutil.NoSuchProcess):
                        process.kill()
            server.wait()


def _listens(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex((HOST, port)) == 0


def processor_seconds() -> float:
    """Of the server, the browser and all that they have started."""
    total = 0.0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            times = process.cpu_times()
            total += times.user + times.system + times.children_user + times.children_system
    return total


def wait_until_idle() -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        before = processor_seconds()
        time.sleep(_QUIET_SECONDS)
        if processor_seconds() - before < _QUIET_SECONDS * _QUIET_SHARE:
            return
    raise RuntimeError("the server or the browser never came to rest")
