"""Runs of PyPTO 9.1.0 and master."""

import json
import shutil

import pytest

import tilescope
from formats.later_layout import STRATEGY, later_run
from graphs import shapes
from tilescope.caching import sharing_work
from tilescope.formats.runs import open_files
from tilescope.graph.calls import scopes_of, uses_call_parameters
from tilescope.symbolic import parse, readable, runtime, simplify


@pytest.fixture(scope="module")
def later(tmp_path_factory):
    return later_run("ragged_sums", tmp_path_factory.mktemp("later"))


def test_the_folder_is_one_run_with_its_strategies_in_order(later):
    run = tilescope.load(later)
    names = [stage.name for stage in run.stages if stage.name.startswith("After")]
    assert names[:3] == ["After_000_LoopUnroll", "After_000_InferTensorFormat", "After_001_RemoveRedundantReshape"]
    assert run.stage.name == "After_027_InferDynShape"


@pytest.mark.parametrize("report", ["OoO_Memory_Trace", "Block_Graph_Health_Report", "TileGraphHealthReport"])
def test_the_report_of_a_pass_is_not_taken_for_a_function(report):
    graph = f"{STRATEGY}/Pass_32_OoOSchedule/After_032_OoOSchedule_F_LEAF_program_id_00_1"
    (run,) = open_files({f"{graph}.json": b"", f"{graph}_{report}.json": b""}, "run").values()
    assert [entry.name for entry in run.entries] == ["F_LEAF_program_id_00_1"]


def test_an_archive_of_several_such_runs_lists_each_once(tmp_path, cli):
    for name in ("lost_tail", "kept_tail"):
        later_run(name, tmp_path / "output" / name)
    archive = shutil.make_archive(tmp_path / "runs", "tar", tmp_path / "output")
    assert [line.split()[0] for line in cli("list", archive)[1].splitlines()] == ["run", "kept_tail", "lost_tail"]
    assert [cli("check", archive, "--run", name)[0] for name in ("lost", "kept")] == [1, 0]


@pytest.mark.parametrize("pass_name", ["tensor", "InferDynShape", "block", "execute"])
def test_shapes_read_as_those_of_0_2_0(later, ragged_folder, pass_name):
    runs = [tilescope.load(path, pass_name=pass_name) for path in (later, ragged_folder)]
    new, old = (tilescope.infer(run, function=run.entries[-1].name) for run in runs)
    assert (shapes(new), new.scope.loops) == (shapes(old), old.scope.loops)
    assert (new.version, old.version) == ("9.1.0", "0.2.0")


def test_files_that_share_their_decoded_scalars_are_read_and_spelled_as_each_alone(later, ragged_folder):
    def sizes():
        runs = [tilescope.load(path, pass_name="InferDynShape") for path in (later, ragged_folder)]
        functions = [entry.load() for run in runs for entry in run.entries]
        return [(n, f.as_written(n)) for f in functions for tensor in f.tensors.values() for n in tensor.declared or ()]

    alone = sizes()
    with sharing_work():
        assert sizes() == alone
    assert any(size is not written for size, written in alone)


def test_every_leaf_is_followed_back_to_the_kernel(later):
    run = tilescope.load(later, pass_name="block")
    functions = [entry.load() for entry in run.entries]
    assert all(map(uses_call_parameters, functions))
    assert not any(uses_call_parameters(scope.specialise(f)) for f in functions for scope in scopes_of(run, f))


def test_bind_and_assume_take_the_kernels_names(later, cli):
    binds = [f"--bind={size}" for size in ("counts[g]=37", "k=2", "x.shape[0]=99")]
    status, output, _ = cli("infer", later, "--function", "PATH1", *binds, "--format", "json")
    (function,) = json.loads(output)["functions"]
    assert (status, function["pypto_version"]) == (0, "9.1.0")
    assert [5, 32] in [tensor["value"] for tensor in function["tensors"]]
    raw_text = str([tensor["declared_raw"] for tensor in function["tensors"]])
    assert "RUNTIME_GetInputData(ARG_counts, RUNTIME_int32_t, loop_idx_g)" in raw_text
    assert cli("check", later, "--assume", "counts[g] >= 1")[0] == 0


def test_bind_takes_the_files_own_spelling_too(later, cli):
    written = ["RUNTIME_GetInputData(ARG_counts, RUNTIME_int32_t, loop_idx_g)=37", "loop_idx_k=2"]
    first, second = (
        cli("infer", later, *(f"--bind={size}" for size in sizes)) for sizes in (written, ["counts[g]=37", "k=2"])
    )
    assert (first[0], first) == (0, second)


def test_a_dump_is_written_back_in_its_own_spelling(later, cli):
    file = next(later.rglob("Before_027*PATH0*.json"))
    written = json.loads(cli("infer", file, "--format", "dump")[1])
    text = json.dumps([tensor["dynvalidshape"] for tensor in written["functions"][0]["tensors"]])
    assert '"RUNTIME_GetInputData", 1, "ARG_counts", 1, "RUNTIME_int32_t", 1, "loop_idx_g"' in text
    assert "Int32Dim" not in text
    assert '"k"' not in text


@pytest.mark.parametrize("written", ["loop_idx_0", "loop_idx_if", "loop_idx_loop_idx_0", "loop_idx_ARG_x", "n"])
def test_an_index_keeps_its_prefix_where_the_rest_would_mislead(written):
    assert runtime.index_name(written) == written


@pytest.mark.parametrize(("mode", "value"), [(0, "args[8]"), (1, "64"), (2, "args[8]"), (3, "args[8]")])
def test_a_call_parameter_is_the_constant_in_one_mode_only(mode, value):
    assert readable(simplify(parse(f"RUNTIME_COA_GET_PARAM_RAW_SHAPE_MAYBE_CONST({mode}, 64, 2, 2, 1)"))) == value


@pytest.mark.parametrize("version", ["9.1.0", "master"])
def test_a_fault_is_found_and_the_version_is_told_from_the_fields(tmp_path, version):
    run = tilescope.load(later_run("lost_tail", tmp_path, version))
    assert run.function.version == version
    assert [found.code for found in tilescope.check(run) if found.severity == "error"] == ["padding-leak"]


@pytest.mark.parametrize("part", ["computation_graph", STRATEGY])
def test_a_strategy_folder_stands_for_its_run(later, part):
    run = tilescope.load(later / part)
    assert (run.name, run.chosen_pass, run.program is not None) == (str(later), None, True)


def test_list_shows_the_version(later, cli):
    assert cli("list", later)[1].endswith("\nwritten by PyPTO 9.1.0\n")


def without_loops(folder):
    """As master's new front end leaves `program.json`: the kernel's function and the bodies, and no loop."""
    program = json.loads((folder / "program.json").read_text())
    program["functions"] = [function for function in program["functions"] if "dynamic" not in function]
    (folder / "program.json").write_text(json.dumps(program))
    return folder


def test_a_run_of_masters_new_front_end_is_known_to_omit_its_loops(tmp_path):
    folder = later_run("lost_tail", tmp_path, "master")
    assert not tilescope.load(folder).omits_loops
    assert tilescope.load(without_loops(folder)).omits_loops
    (folder / "program.json").unlink()
    assert not tilescope.load(folder).omits_loops


@pytest.mark.parametrize("part", ["", "program.json"])
def test_check_advises_the_older_front_end(tmp_path, cli, part):
    folder = without_loops(later_run("kept_tail", tmp_path, "master"))
    status, output, _ = cli("check", folder / part, "--strict")
    assert status != 0
    assert ("wrote no loops" in output, "jit(new_ir=False)" in output, "refused" in output) == (True, True, False)
    assert "undecided" in output.splitlines()[-1]
