"""What a server may read, and how a browser's files become a run."""

import pytest

from graphs import SAMPLES
from tilescope.diagnostics import InputError
from tilescope.formats.runs import open_files, open_path
from tilescope.ui.explorer import opening
from tilescope.ui.server import root


@pytest.fixture
def inside(tmp_path):
    folder = tmp_path / "root"
    (folder / "sub").mkdir(parents=True)
    (tmp_path / "root2").mkdir()
    (folder / "out").symlink_to(tmp_path)
    (folder / "in").symlink_to(folder / "sub")
    root.confine_to(folder)
    yield folder.resolve()
    root.confine_to(None)


@pytest.mark.parametrize("text", ["sub", "./sub/", "in", "sub/../sub", "{root}/sub"])
def test_paths_under_the_root(inside, text):
    assert root.resolve(text.format(root=inside)) == inside / "sub"


@pytest.mark.parametrize("text", ["..", "../root2", "out", "out/root2/x.json", "{root}2", "sub/../../x", "a\0b"])
def test_links_and_dots_reach_nothing(inside, text):
    with pytest.raises(InputError, match=r"outside|not a path"):
        root.resolve(text.format(root=inside))


def test_without_a_folder_only_a_server_on_loopback_opens_paths(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(root.st, "get_option", lambda _: "127.0.0.1")
    assert root.current() == tmp_path.resolve()
    for address in ("0.0.0.0", None):
        monkeypatch.setattr(root.st, "get_option", lambda _, address=address: address)
        with pytest.raises(InputError, match="opens no paths"):
            root.resolve("x.json")


def test_a_root_must_be_a_folder(cli, tmp_path):
    status, _, errors = cli("serve", "--root", tmp_path / "missing")
    assert (status, "there is no such folder" in errors) == (2, True)


def test_uploaded_files_read_as_their_folder_does(ragged_folder):
    files = {str(path.relative_to(ragged_folder)): path.read_bytes() for path in ragged_folder.rglob("*.json")}
    (uploaded,), (on_disk,) = open_files(files, "run").values(), open_path(ragged_folder).values()
    assert [stage.name for stage in uploaded.stages] == [stage.name for stage in on_disk.stages]
    assert uploaded.function.operations == on_disk.function.operations
    with pytest.raises(InputError, match="no compiler run"):
        open_files({"notes.txt": b""}, "run")


def test_a_compressed_archive_reports_its_progress():
    shares = []
    open_path(SAMPLES / "ragged_sums.tar.xz", progress=shares.append)
    assert shares == sorted(shares)
    assert shares[0] < shares[-1] <= 1


@pytest.mark.parametrize(("part", "has_loops"), [("", True), ("Pass_26_InferDynShape", False)])
def test_the_run_around_a_pass_folder_is_read_only_under_the_root(ragged_folder, part, has_loops):
    root.confine_to(ragged_folder / part)
    try:
        (run,) = opening.path_source(str(ragged_folder / "Pass_26_InferDynShape")).open().values()
    finally:
        root.confine_to(None)
    assert (run.program is not None) is has_loops
