"""A folder inside a run, and an archive inside what was opened."""

import shutil
import zipfile

import pytest

import tilescope
from formats.later_layout import later_run
from graphs import SAMPLES
from tilescope.formats.runs import open_files, open_path


@pytest.fixture(scope="module", params=["0.2.0", "9.1.0"])
def top(request, ragged_folder, tmp_path_factory):
    return ragged_folder if request.param == "0.2.0" else later_run("ragged_sums", tmp_path_factory.mktemp("later"))


def test_a_pass_folder_gives_the_run_with_that_pass_chosen(top, cli):
    folder = next(top.rglob("Pass_*_ExpandFunction"))
    run = tilescope.load(folder)
    assert (run.name, run.stage.name[:5], run.stage.name[10:]) == (str(top), "After", "ExpandFunction")
    for command in ("check", "infer", "diff"):
        assert cli(command, folder) == cli(command, top, "--pass", run.stage.name)
    assert tilescope.load(folder, pass_name="tensor").stage.name == "Begin_TensorGraph"


def test_a_function_folder_gives_the_run_with_that_function_chosen(top, monkeypatch):
    folder = next(path for path in top.rglob("TENSOR_*PATH2*") if path.is_dir())
    monkeypatch.chdir(folder)
    run = tilescope.load(".")
    assert [entry.name for entry in run.entries] == [folder.name]
    assert tilescope.infer(run).scope.has_ranges


def test_nothing_outside_the_limit_is_read(top):
    folder = next(top.rglob("Pass_*_InferDynShape"))
    (alone,), (whole,) = (open_path(folder, within=limit).values() for limit in (folder, top))
    assert (len(alone.stages), alone.program) == (2, None)
    assert whole.program is not None


def test_a_pass_folder_that_was_copied_out_stays_alone(ragged_folder, tmp_path):
    folder = shutil.copytree(ragged_folder / "Pass_26_InferDynShape", tmp_path / "Pass_26_InferDynShape")
    shutil.copytree(ragged_folder / "Pass_04_ExpandFunction", tmp_path / "unrelated")
    assert len(tilescope.load(folder).stages) == 2


def test_the_pass_that_refused_a_kernel_opens_on_the_graph_before_it(ragged_folder, tmp_path):
    for folder in ragged_folder.glob("Pass_0[0-5]*"):
        shutil.copytree(folder, tmp_path / folder.name, ignore=shutil.ignore_patterns("After_005*"))
    run = tilescope.load(tmp_path / "Pass_05_MergeViewAssemble")
    assert (run.stages[0].name, run.stage.name) == ("Before_000_LoopUnroll", "Before_005_MergeViewAssemble")


@pytest.mark.parametrize("packing", [None, "zip", "gztar"])
def test_an_inner_archive_is_recorded_and_listed(tmp_path, packing, cli):
    path = tmp_path / "outer"
    path.mkdir()
    for name in ("lost_tail.tar.xz", "tail_tile.json"):
        shutil.copy(SAMPLES / name, path)
    path = shutil.make_archive(path, packing, path) if packing else path
    assert tilescope.load(path).unopened == ("lost_tail.tar.xz",)
    assert "not opened\nlost_tail.tar.xz" in cli("list", path)[1]


def test_an_archive_in_one_run_is_not_held_against_another():
    files = dict.fromkeys(["a/program.json", "a/old.ZIP", "b/program.json", "c.tgz", "._c.tgz"], b"")
    assert [run.unopened for run in open_files(files, "output").values()] == [("c.tgz", "a/old.ZIP"), ("c.tgz",)]


def test_an_archive_of_archives_names_them(tmp_path):
    with zipfile.ZipFile(tmp_path / "outer.zip", "w") as archive:
        archive.write(SAMPLES / "lost_tail.tar.xz", "lost_tail.tar.xz")
    with pytest.raises(tilescope.InputError, match=r"only other archives.*lost_tail\.tar\.xz\. Open each"):
        tilescope.load(tmp_path / "outer.zip")


def test_the_source_beside_a_run_is_found_from_its_pass_folder(tmp_path, cli):
    shutil.copy(SAMPLES / "kernels.py", tmp_path)
    folder = next(later_run("lost_tail", tmp_path / "run").rglob("Pass_*_AutoCast"))
    assert "pypto.reshape(block * -1.0, [8, 64])" in cli("check", folder)[1]
