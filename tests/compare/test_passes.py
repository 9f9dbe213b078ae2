import json
import shutil

import pytest

import tilescope
from graphs import SAMPLES, operations_of
from tilescope.compare.history import history
from tilescope.compare.timeline import Timeline, landmarks
from tilescope.diagnostics import InputError
from tilescope.graph.calls import scopes_of

THREE = SAMPLES / "three_tiles.tar.xz"


def worked(run, check=lambda run: []):
    timeline = Timeline(run, check)
    shares = [share for share, _ in timeline.work()]
    assert shares == sorted(shares)
    return timeline


def test_counts_and_passes_that_changed_nothing():
    run, checked = tilescope.load(THREE), []
    passes = {found.name: found for found in worked(run, lambda run: checked.append(run) or []).passes}
    tensor, tiled = (len(run.choose(name).function.operations) for name in ("3", "4"))
    assert (passes["AutoCast"].changed_files, passes["AutoCast"].growth) == (0, 0)
    assert (passes["ExpandFunction"].counts.operations, passes["ExpandFunction"].growth) == (tiled, tiled - tensor)
    assert passes["ExpandFunction"].changed_files == 1
    assert len(checked) <= 1 + sum(found.changed_files > 0 for found in passes.values())


def test_a_fault_of_the_kernel_is_there_from_the_start():
    (found,) = worked(tilescope.load(SAMPLES / "lost_tail.tar.xz"), tilescope.check).appearances.values()
    assert (found.finding.code, found.is_from_start) == ("padding-leak", True)


def test_a_fault_that_a_pass_brings_in_and_a_damaged_file(ragged_folder, tmp_path):
    for name in ("Pass_01_AutoCast", "Pass_02_InferMemoryConflict", "Pass_03_RemoveUndrivenView", "Pass_14_SplitK"):
        shutil.copytree(ragged_folder / name, tmp_path / name)
    file = next(tmp_path.glob("Pass_02_*/After*PATH0*.json"))
    dump = json.loads(file.read_bytes())
    view = operations_of(dump, "VIEW")[0]
    view["ioperands"] = view["ooperands"]
    file.write_text(json.dumps(dump))
    next(tmp_path.glob("Pass_14_*/After*.json")).write_text("{")
    timeline = worked(tilescope.load(tmp_path), tilescope.check)
    cycle = next(found for (code, _), found in timeline.appearances.items() if code == "cycle")
    assert (cycle.first.name, cycle.is_from_start) == ("After_002_InferMemoryConflict", False)
    assert cycle.last is cycle.first
    assert [bool(found.problem) for found in timeline.passes] == [False, False, False, True]


def test_shortcuts_lead_to_the_four_graphs():
    kinds = {name: run.function.kind for name, run in landmarks(tilescope.load(THREE)).items()}
    assert kinds == {name: f"{name} graph" for name in ("tensor", "tile", "block", "execute")}


def test_a_tensor_is_followed_into_its_tiles_and_a_tile_back_to_its_tensor():
    run = tilescope.load(THREE, pass_name="tensor")
    computed = next(op for op in run.function.operations if op.opcode not in ("VIEW", "ASSEMBLE")).outputs[0]
    moments = {moment.stage.name: moment for moment in history(run, computed)}
    tiles = [tensor.id for tensor in moments["After_004_ExpandFunction"].tensors]
    assert len(tiles) == 3
    assert list(map(str, moments["After_010_AssignMemoryType"].details[0][1:3])) == ["none", "UB"]
    assert "After_001_AutoCast" not in moments
    assert [tensor.id for tensor in history(run.choose("26"), tiles[-1])[0].tensors] == [computed]


def test_a_history_ends_where_a_pass_removes_the_tensor():
    run = tilescope.load(THREE, pass_name="4")
    later = run.choose("26").function.tensors
    gone = next(t.id for t in run.function.tensors.values() if t.id not in later and t.has_own_name)
    assert history(run, gone)[-1].tensors == ()


def test_each_call_of_a_leaf_leads_back_to_its_own_tile_and_forth_again():
    run = tilescope.load(THREE, pass_name="36", function="LEAF_program_id_00")
    tiled = run.choose("26", "hiddenfunc").function
    copied = next(op for op in run.function.operations if op.opcode == "COPY_IN").outputs[0]
    tiles = set()
    for call, scope in enumerate(scopes_of(run, run.function)):
        moments = history(run, copied, call)
        at = [moment.stage.name for moment in moments].index("After_027_SubgraphToFunction")
        (tile,) = moments[at - 1].tensors
        assert tiled.writers[tile.id][0].subgraph == scope.call.subgraph
        assert {(moment.valid, moment.call) for moment in moments[at:]} == {(moments[at - 1].valid, call)}
        assert moments[0].stage.name < "Before_005"
        assert history(run.choose("26", "hiddenfunc"), tile.id) == moments
        tiles.add((tile.id, moments[-1].valid))
    assert len(tiles) == len({valid for _, valid in tiles}) == 3


@pytest.mark.parametrize("damage", [lambda text: text[:900], lambda text: text.replace('"magic"', '"lost"', 3)])
def test_a_history_passes_over_a_damaged_file(ragged_folder, tmp_path, damage):
    shutil.copytree(ragged_folder, tmp_path, dirs_exist_ok=True)
    whole = tilescope.load(ragged_folder, function="PATH0")
    tensor = next(op for op in whole.function.operations if op.opcode == "COPY_IN").outputs[0]
    file = next(tmp_path.glob("Pass_14_*/After*PATH0*.json"))
    file.write_text(damage(file.read_text()))
    moments = history(tilescope.load(tmp_path, function="PATH0"), tensor)
    assert [m.stage.name for m in moments if m.problem] == ["After_014_SplitK"]
    assert [m.stage.name for m in moments if not m.problem] == [m.stage.name for m in history(whole, tensor)]


def test_a_lone_graph_has_no_history():
    with pytest.raises(InputError, match="no pass holds this graph"):
        history(tilescope.load(SAMPLES / "tail_tile.json"), "x")
