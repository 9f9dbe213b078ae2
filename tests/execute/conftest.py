import json
import tarfile
from functools import cache
from pathlib import Path

import pytest

import tilescope
from tilescope.formats.runs import open_files
from tilescope.formats.samples import FOLDER


@pytest.fixture(scope="session")
def kernels(tmp_path_factory):
    """A folder with a run of each kernel in kernels.py, and of the samples."""
    folder = tmp_path_factory.mktemp("kernels")
    with tarfile.open(Path(__file__).with_name("kernels.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    for name in ("kept_tail", "lost_tail", "ragged_sums", "three_tiles"):
        with tarfile.open(FOLDER / f"{name}.tar.xz") as archive:
            archive.extractall(folder / name, filter="data")
    return folder


@pytest.fixture(scope="session")
def kernel(kernels):
    return cache(lambda name: tilescope.load(kernels / name))


@pytest.fixture
def damaged(kernels):
    """A run in which `change` has edited each function of the files that match a pattern."""

    def load(name, pattern, change):
        files = {str(path.relative_to(kernels)): path for path in (kernels / name).rglob("*.json")}
        contents = {key: path.read_bytes() for key, path in files.items()}
        matches = [key for key, path in files.items() if path.match(pattern)]
        assert matches
        for key in matches:
            dump = json.loads(contents[key])
            for function in dump["functions"]:
                change(function)
            contents[key] = json.dumps(dump).encode()
        (run,) = open_files(contents, name).values()
        return run

    return load
