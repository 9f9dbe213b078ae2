import os
import socket
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from hypothesis import settings

from tilescope.cli import main
from tilescope.formats.samples import FOLDER

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Every test that drives a browser or the compiler is slow. This runs before `-m` chooses."""
    for item in items:
        if {"browser", "compiler_python"}.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def shared():
    """The corpus of real dumps, cases and scorers, which is not part of this repository."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "corpus").is_dir():
        pytest.skip("the corpus is not in ../shared")
    return folder


@pytest.fixture(scope="session")
def compiler_python():
    """A Python that has pypto and torch: the one that COMPILER_PYTHON names, or that of `make compiler`."""
    python = Path(os.environ.get("COMPILER_PYTHON") or Path(__file__).parents[1] / ".venv-conformance/bin/python")
    if not python.exists():
        (pytest.fail if os.environ.get("REQUIRE_COMPILER") else pytest.skip)("the compiler is missing: `make compiler`")
    return str(python)


@pytest.fixture
def cli(capsys):
    """Runs the command in this process, and gives its exit status, output and errors."""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def ragged_folder(tmp_path_factory):
    """A run with nested loops and branches, as the compiler left it."""
    folder = tmp_path_factory.mktemp("run")
    with tarfile.open(FOLDER / "ragged_sums.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return next(folder.iterdir())


@pytest.fixture
def serve_without_listening():
    """Like `cli` for `serve`, but it stops where the server would start. It has a process, since it changes globals."""
    program = "import streamlit; streamlit.App.run = lambda *_, **__: None; import tilescope.__main__"

    def run(*arguments):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            address = ["--host", "127.0.0.1", "--port", str(probe.getsockname()[1])]
        done = subprocess.run([sys.executable, "-c", program, *arguments, *address], capture_output=True, text=True)
        return done.returncode, done.stdout, done.stderr

    return run
