import tempfile
from pathlib import Path

import pytest

from sources import write_source
from tilescope.cli import sources
from tilescope.compile.interpreter import Interpreter
from tilescope.compile.session import Job, run_source
from tilescope.compile.source import TENSOR_GRAPHS, Source


@pytest.fixture(scope="session")
def interpreter(compiler_python):
    """Shared, because importing torch takes longer than most of these tests."""
    with Interpreter(compiler_python) as started:
        yield started


@pytest.fixture
def compiled(interpreter, tmp_path):
    """Writes `kernel.py` from parts, and runs it with its kernels compiled."""

    def run(*parts, test="", dumps=TENSOR_GRAPHS, timeout=120, compute=None):
        job = Job(Source(write_source(tmp_path, *parts), test), dumps, timeout)
        return run_source(interpreter, job, Path(tempfile.mkdtemp(dir=tmp_path)), compute)

    return run


@pytest.fixture
def warm_cli(cli, interpreter, monkeypatch):
    """`cli`, with the shared interpreter."""
    monkeypatch.setattr(sources, "interpreter", lambda options: interpreter)
    return cli
