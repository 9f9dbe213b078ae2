"""A difference between the last graph and the tensor graph is named at its pass."""

import json
from dataclasses import replace
from math import ceil, log2
from random import Random

import numpy as np
import pytest

import tilescope
from conformance.damage.kinds import KINDS
from conformance.damage.planting import Damage, damaged, plant
from conformance.damage.scoring import Score, changes_an_output
from graphs import SAMPLES
from tilescope.caching import Cache
from tilescope.miscompiles.chain import chain_of
from tilescope.miscompiles.progression import Progression, Result
from tilescope.miscompiles.sides import pairs_of


def miscompile(run, **options):
    (found,) = [finding for finding in tilescope.check(run, **options) if finding.code == "miscompiled"]
    return found


def keeping(run, *words):
    stages = [stage for stage in run.stages if any(word in stage.name for word in (*words, "program"))]
    return replace(run, stages=stages, memo=Cache())


def test_the_finding_has_the_pass_the_line_the_smallest_sizes_and_both_numbers(load, runs):
    run = load("sums_a_prefix")
    found = miscompile(run)
    assert (found.pass_name, found.severity, found.place.opcode) == ("InferParamIndex", "error", "VIEW")
    assert "prefix = pypto.view(" in (runs / "kernels.py").read_text().splitlines()[found.source.line - 1]
    assert found.witness == {"counts.shape[0]": 1, "counts[g]": 1, "g": 0}
    assert str(found.message).startswith("the kernel is right and the compiler is wrong")
    squares = tilescope.run(run, bind=found.bound).inputs["x"][:, 0] ** 2
    assert (found.element.output, found.element.position) == ("y", (0, 0))
    assert (found.element.expected, found.element.found) == pytest.approx((squares[0], squares.sum()))
    details = [(str(d.before), str(d.after)) for change in found.blame.changes for d in change.details]
    assert ("[min(counts[g], 24), 32]", "[24, 32]") in details


def test_the_command_reports_it_as_text_and_as_json(cli):
    status, out, _ = cli("check", SAMPLES / "lost_zeros.tar.xz")
    assert status == 1 and "starting with the pass RemoveRedundantOp, y[12, 0] is 1.96875, and should be 1" in out
    assert "- removed operation ASSEMBLE" in out and "at 1 size, which is a test and not a proof" in out
    report = json.loads(cli("check", SAMPLES / "lost_zeros.tar.xz", "--format", "json")[1])
    (finding,) = report["findings"]
    assert (finding["pass"], finding["miscompile"]["element"]["wrong"]) == ("RemoveRedundantOp", 4 * 32)
    assert report["checked"]["compared"]["sizes"] == 1


def test_an_option_checks_the_tensor_graphs_alone_and_the_verdict_says_so(cli):
    status, out, _ = cli("check", SAMPLES / "lost_zeros.tar.xz", "--tensor-only", "--strict")
    assert status == 0 and "only the tensor graphs were asked for" in out and "Ran the last graph" not in out


def test_a_run_that_lacks_passes_gets_a_range():
    run = tilescope.load(SAMPLES / "lost_zeros.tar.xz")
    found = miscompile(keeping(run, "TensorGraph", "TileGraph", "BlockGraph"))
    assert (found.pass_name, found.is_one_pass) == ("ExpandFunction..InferDynShape", False)
    assert "one of the passes between the one after ExpandFunction and InferDynShape" in str(found.message)
    assert miscompile(keeping(run, "TensorGraph", "RemoveRedundantOp")).pass_name == "RemoveRedundantOp"


def test_a_run_that_ends_early_says_which_passes_were_not_compared():
    run = keeping(tilescope.load(SAMPLES / "kept_zeros.tar.xz"), "TensorGraph", "InferDynShape")
    program = run.find_stage("program")
    bodies = [entry for entry in program.entries if entry.kind != "block graph"]
    run = replace(run, stages=[*run.stages[:-1], replace(program, list_entries=lambda: bodies)])
    left_out = {each.kind: str(each.text) for each in tilescope.check(run).checked.left_out}
    assert "After_026_InferDynShape" in left_out["later-passes"]


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.name)
def test_planted_damage_is_named_at_its_pass_in_few_executions(kind, load):
    run = load("floors_a_sum" if "address" in kind.name else "branches_late")
    right = [tilescope.run(run, pass_name="last", bind={} if "address" in kind.name else {"x.shape[0]": 125})]
    cases = (plant(run, kind, Random(seed)) for seed in range(9))
    planted = next(case for case in cases if changes_an_output(case.run, right))
    found = miscompile(planted.run)
    assert found.pass_name == planted.pass_name
    assert found.executions <= 3 * ceil(log2(len(chain_of(run))))


def test_the_score_counts_damage_by_what_the_check_names():
    score = Score()
    score.add(tilescope.load(SAMPLES / "three_tiles.tar.xz"), 1, 0)
    score.add(tilescope.load(SAMPLES / "lost_tail.tar.xz"), 1, 0)
    assert (score.runs, score.share, score.outcomes["a dropped operation"]) == (1, 1.0, {"named": 1})


def dropping(run, opcode, first):
    (entry,) = run.choose("tile").stage.entries
    operation = next(op for op in entry.load().operations if op.opcode == opcode)
    (edit,) = KINDS[2].edits(entry.load(), operation, Random(0))
    return damaged(run, run.find_stage(first), Damage(entry.name, operation.id, edit))


def repaired_from(broken, whole, stage):
    start = [each.name for each in broken.stages].index(whole.find_stage(stage).name)
    return replace(broken, stages=[*broken.stages[:start], *whole.stages[start:]], memo=Cache())


def test_the_last_graph_decides():
    whole = tilescope.load(SAMPLES / "three_tiles.tar.xz")
    run = repaired_from(dropping(whole, "EXP", "SplitK"), whole, "AxisCombine")
    assert tilescope.check(run).verdict == "passed"
    progression = Progression(run, lambda: tilescope.check(run))
    list(progression.work())
    wrong = [stage for stage, result in progression.results.items() if result is Result.WRONG]
    assert (wrong[0], len(wrong)) == ("After_014_SplitK", 7) and all(map(progression.is_repaired, wrong))


def test_a_fault_that_was_repaired_is_not_taken_for_the_one_that_stays():
    whole = tilescope.load(SAMPLES / "three_tiles.tar.xz")
    early = dropping(whole, "EXP", "SplitK")
    late = dropping(whole, "COPY_OUT", "AddAlloc")
    assert miscompile(repaired_from(early, late, "PadLocalBuffer")).pass_name == "AddAlloc"


def test_the_timeline_marks_each_pass_and_the_first_that_is_wrong():
    run = tilescope.load(SAMPLES / "lost_zeros.tar.xz")
    progression = Progression(run, lambda: tilescope.check(run))
    list(progression.work())
    assert list(progression.results.values()) == [Result.AGREES] * 12 + [Result.WRONG] * 25
    assert progression.first_wrong == "After_012_RemoveRedundantOp"


def test_both_sides_show_the_first_wrong_tensor_and_the_output(load):
    run = load("sums_a_prefix")
    first, *_, output = pairs_of(run, miscompile(run))
    assert (first.before.valid, first.after.valid) == ((1, 32), (24, 32))
    assert np.array_equal(first.differs.any(1), np.arange(24) > 0)
    assert output.output == "y" and output.differs.all()
