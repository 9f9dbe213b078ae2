import shutil

import pytest

import tilescope
from graphs import SAMPLES
from tilescope import language
from tilescope.graph.calls import scopes_of
from tilescope.graph.run import Entry, Run, Stage
from tilescope.render.function_names import call_title, entry_title, function_title, graph_caption

RAGGED = SAMPLES / "ragged_sums.tar.xz"


def titles(run):
    return [entry_title(run, entry) for entry in run.entries]


def test_a_branch_is_named_by_the_iterations_that_take_it():
    run = tilescope.load(RAGGED)
    assert titles(run) == [f"chunks, {where} iteration" for where in ("middle", "last", "first", "first and last")]
    with language.speaking("zh_CN"):
        assert titles(run)[1] == "chunks，最后一次迭代"


def test_a_leaf_and_a_root_have_one_title_in_every_pass():
    run = tilescope.load(RAGGED)
    by_magic = {}
    for name in ("27", "36", "block", "program"):
        for entry in run.choose(name).entries:
            by_magic.setdefault(entry.load().magic, set()).add(entry_title(run, entry))
    assert all(len(found) == 1 for found in by_magic.values())
    everything = [found.pop() for found in by_magic.values()]
    assert len(set(everything)) == len(everything)
    assert {"leaf 0 of chunks, first iteration", "root of chunks, first iteration"} < set(everything)


def test_calls_are_numbered_from_one_and_the_caption_repeats_the_sidebar():
    run = tilescope.load(SAMPLES / "three_tiles.tar.xz", pass_name="block")
    scope = scopes_of(run, run.function)[1]
    call = call_title(run, run.entry.name, scope, 1)
    assert call == f"call 2: subgraph {scope.call.subgraph}"
    assert graph_caption(run, scope, 1) == f"{entry_title(run, run.entry)} · {call} · {run.entry.name}"


def test_names_alone_give_the_loop_its_unrolling_and_its_path():
    expected = {
        "TENSOR_LOOP_s2_Unroll8_PATH1_hiddenfunc0_22": "LOOP_s2 × 8, path 1",
        "TENSOR_LOOP_s2_Unroll1_PATH0_hiddenfunc0_50": "LOOP_s2 × 1, path 0",
        "TENSOR_rows_LoopUnroll4_Unroll1_PATH0_hiddenfunc0_8": "rows × 4",
        "TENSOR__LoopUnroll2_Unroll1_PATH0_hiddenfunc0_9": "unnamed loop × 2",
        "TENSOR_default_loop_1_Unroll1_PATH0_hiddenfunc1_30": "top-level code, part 2",
        "TENSOR_default_loop_1_Unroll1_PATH0_hiddenfunc0_5": "top-level code, part 1",
        "TENSOR_行_{0}_Unroll1_PATH0_hiddenfunc0_7_LEAF_program_id_03_99": "leaf 3 of 行_{0}",
        "main": "main",
    }
    run = Run("run", [Stage("After_001_X", lambda: [Entry(name, None, None) for name in expected])])
    assert {name: function_title(run, name) for name in expected} == expected


def test_a_damaged_program_leaves_the_names(ragged_folder, tmp_path):
    shutil.copytree(ragged_folder / "Pass_26_InferDynShape", tmp_path / "Pass_26_InferDynShape")
    (tmp_path / "program.json").write_text("{")
    assert titles(tilescope.load(tmp_path)) == [f"chunks, path {n}" for n in range(4)]


def test_the_list_gives_both_names(cli):
    (line,) = (line for line in cli("list", RAGGED, "--pass", "26")[1].splitlines() if "PATH1" in line)
    assert "chunks, last iteration" in line


@pytest.mark.parametrize("version", ["runs", "pypto_9.1/runs"])
def test_an_unrolled_loop_of_the_corpus(shared, version):
    run = tilescope.load(shared / "corpus" / version / "paged_sum.tar.xz")
    assert function_title(run, "TENSOR_pages_Unroll2_PATH1_hiddenfunc0_13") == "pages × 2, last iteration"
    assert len(set(titles(run))) == 8


def test_a_leaf_that_another_branch_calls_says_which(shared):
    run = tilescope.load(shared / "corpus/runs/paged_sum.tar.xz", pass_name="block")
    calls = [call_title(run, e.name, s, k) for e in run.entries for k, s in enumerate(scopes_of(run, e.load()))]
    assert any(" of pages × " in call for call in calls)
