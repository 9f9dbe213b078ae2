import shutil
from collections import Counter

import pytest

import tilescope
from graphs import SAMPLES, shapes
from tilescope.formats import runs
from tilescope.formats.io import containers
from tilescope.graph.calls import scopes_of, uses_call_parameters
from tilescope.graph.model import GraphKind
from tilescope.symbolic import Printer

THREE = SAMPLES / "three_tiles.tar.xz"


@pytest.mark.parametrize("packing", ["zip", "tar", "gztar"])
def test_an_archive_reads_as_its_folder_does(ragged_folder, tmp_path, packing):
    archive = shutil.make_archive(tmp_path / "运行", packing, ragged_folder.parent, ragged_folder.name)
    results = [tilescope.infer(tilescope.load(path, function="PATH2")) for path in (archive, ragged_folder)]
    assert shapes(results[0]) == shapes(results[1])
    assert [loop.index for loop in results[0].scope.loops if not loop.runs_once] == ["g", "k"]


@pytest.mark.parametrize(
    ("name", "stage"),
    [
        (None, "After_026_InferDynShape"),
        ("26", "After_026_InferDynShape"),
        ("before:inferdynshape", "Before_026_InferDynShape"),
        ("Pass_04_ExpandFunction", "After_004_ExpandFunction"),
        ("0", "After_000_RemoveRedundantReshape"),
        ("tensor", "Begin_TensorGraph"),
        ("Begin_TileGraph.json", "Begin_TileGraph"),
        ("program", "program"),
    ],
)
def test_choosing_a_pass(name, stage):
    assert tilescope.load(THREE, pass_name=name).stage.name == stage


@pytest.mark.parametrize(
    ("choice", "kind"),
    [
        ({"pass_name": "execute"}, GraphKind.ROOT),
        ({"pass_name": "block"}, GraphKind.LEAF),
        ({"pass_name": "27", "function": "leaf"}, GraphKind.LEAF),
        ({"pass_name": "27", "function": "hiddenfunc0_root"}, GraphKind.ROOT),
        ({"pass_name": "27", "function": "blocks"}, GraphKind.TILE),
        ({"pass_name": "program", "function": "three_tiles"}, GraphKind.CONTROL),
    ],
)
def test_choosing_a_function(choice, kind):
    assert tilescope.load(THREE, **choice).function.kind is kind


@pytest.mark.parametrize(
    ("choice", "message"),
    [({"pass_name": "99"}, "no pass 99"), ({"function": "PATH"}, "more than one"), ({"function": "zz"}, "PATH3")],
)
def test_a_wrong_choice_says_what_there_is(ragged_folder, choice, message):
    with pytest.raises(tilescope.InputError, match=message):
        tilescope.infer(tilescope.load(ragged_folder, **choice))


def test_a_folder_of_several_runs_lists_them(ragged_folder, tmp_path, cli):
    for name in ("monday", "tuesday"):
        shutil.copytree(ragged_folder / "Pass_26_InferDynShape", tmp_path / name / "Pass_26_InferDynShape")
    with pytest.raises(tilescope.InputError, match=r"(?s)holds 2 runs.*monday.*tuesday"):
        tilescope.load(tmp_path)
    assert "tuesday" in tilescope.load(tmp_path, run="tue").function.file
    assert [line.split()[0] for line in cli("list", tmp_path)[1].splitlines()] == ["run", "monday", "tuesday"]


def test_a_run_that_stopped_halfway_opens_on_its_last_graph(ragged_folder, tmp_path):
    for folder in ragged_folder.glob("Pass_0[0-5]*"):
        shutil.copytree(folder, tmp_path / folder.name)
    run = tilescope.load(tmp_path)
    assert (run.stage.name, tilescope.infer(run).scope.has_ranges) == ("After_005_MergeViewAssemble", False)


def test_files_are_read_when_needed_and_equal_ones_once(ragged_folder, monkeypatch):
    read, parsed = [], []
    read_file, read_document = containers.read_file, runs.read_document
    monkeypatch.setattr(containers, "read_file", lambda path: read.append(path.name) or read_file(path))
    monkeypatch.setattr(runs, "read_document", lambda data: parsed.append(data) or read_document(data))
    run = tilescope.load(ragged_folder, function="PATH0")
    assert read == []
    tilescope.infer(run)
    assert (len(read), read[-1]) == (2, "program.json")
    twins = [run.choose(name).function for name in ("after:25", "before:26")]
    assert (len(read), len(parsed)) == (4, len(set(parsed)))
    assert twins[0].tensors is twins[1].tensors
    assert twins[0].file != twins[1].file


def test_every_graph_of_a_run_infers_in_the_kernels_own_terms(ragged_folder):
    run = tilescope.load(ragged_folder)
    for stage in run.stages[::3]:
        for entry in stage.entries:
            for call in range(1, len(scopes_of(run, entry.load())) + 1):
                result = tilescope.infer(run, "derive", pass_name=stage.name, function=entry.name, call=call)
                assert result.diagnostics == ()
                assert not uses_call_parameters(result.specialised)


@pytest.mark.parametrize("pass_name", ["27", "28", "block"])
@pytest.mark.parametrize("policy", ["keep", "overwrite", "derive"])
def test_each_call_of_a_leaf_has_the_shapes_of_its_subgraph(pass_name, policy):
    run = tilescope.load(THREE)
    tiles = tilescope.infer(run)
    for call in (1, 2, 3):
        leaf = tilescope.infer(run, policy, pass_name=pass_name, function="leaf", call=call)
        used = {t for op in tiles.order if op.subgraph == leaf.scope.call.subgraph for t in (*op.inputs, *op.outputs)}
        assert Counter(shapes(leaf).values()) == Counter(shapes(tiles)[tensor] for tensor in used)


def test_a_late_tile_graph_is_followed_back_too():
    run = tilescope.load(THREE)
    assert shapes(tilescope.infer(run, pass_name="program")) == shapes(tilescope.infer(run))


def test_a_branch_is_an_assumption(ragged_folder):
    result = tilescope.infer(tilescope.load(ragged_folder, function="PATH2"))
    assert Printer()(result.simplify(tilescope.parse("k == 0"))) == "1"
