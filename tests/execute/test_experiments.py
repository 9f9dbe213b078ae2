import numpy as np
import pytest

import tilescope
from graphs import SAMPLES
from tilescope.diagnostics import InputError
from tilescope.execute.probing import capture as capturing
from tilescope.execute.probing import experiment as experiments
from tilescope.execute.probing.capture import Visit, capture
from tilescope.execute.probing.experiment import Experiment, without_following_sizes
from tilescope.graph.calls import scopes_of
from tilescope.graph.model import GraphKind


@pytest.fixture(scope="module")
def run():
    return tilescope.load(SAMPLES / "three_tiles.tar.xz").choose("tensor")


def result_of(function, opcode):
    return next(operation.outputs[0] for operation in function.operations if operation.opcode == opcode)


def test_one_run_gives_the_tensors_of_the_chosen_iteration(run):
    experiment, function = Experiment(run, {"x.shape[0]": 100}), run.function
    half, x = result_of(function, "MULS"), experiment.arrays["x"]
    for i, rows in ((0, 48), (2, 4)):
        found = capture(experiment, Visit(function.name, (("i", i),)), half)
        assert found.snapshots[half].valid == (rows, 64)
        assert np.array_equal(found.snapshots[half].valid_part.data, x[48 * i : 48 * i + rows] / 2)
        assert found.has(result_of(function, "EXP"))
        output = next(tensor for tensor, name in found.parameters.items() if name == "y")
        assert [access[2:] for access in found.accesses[output]] == [((48 * i, 0), (rows, 64))]
    assert capture(experiment, Visit(function.name, (("i", 3),)), half).location is None


def test_past_the_limit_only_the_wanted_tensor_is_kept(run, monkeypatch):
    monkeypatch.setattr(capturing, "MAX_BYTES", 0)
    wanted = result_of(run.function, "EXP")
    assert [*capture(Experiment(run, {}), Visit(run.function.name), wanted).snapshots] == [wanted]


def test_a_tensor_that_no_output_needs_has_numbers_too(run):
    function, experiment = run.function, Experiment(run, {"x.shape[0]": 5})
    dead = next(t for t in function.writers if t not in function.readers and t not in function.outcasts)
    assert capturing.is_dead(experiment, function.name, dead)
    found = capture(experiment, Visit(function.name), dead).snapshots[dead]
    assert np.array_equal(found.values[:5], experiment.arrays["x"] / 2)


def test_each_call_of_a_leaf_has_its_own_numbers(run):
    last = run.choose("block")
    leaf = next(entry.load() for entry in last.stage.entries if entry.kind is GraphKind.LEAF)
    experiment, half = Experiment(last, {"x.shape[0]": 48}), result_of(leaf, "MULS")
    calls = [scope.call.subgraph for scope in scopes_of(last, leaf)]
    firsts = {capture(experiment, Visit(leaf.name, (), call), half).snapshots[half].values.tobytes() for call in calls}
    assert firsts == {(experiment.arrays["x"][at : at + 16] / 2).tobytes() for at in (0, 16, 32)}


def test_given_arrays_decide_the_sizes_and_the_values():
    given = {"x": np.ones((9, 32)), "starts": np.array([0, 4]), "counts": np.array([4, 5]), "unused": np.ones(1)}
    bound = {"x.shape[0]": 100, "counts.shape[0]": 2, "counts[g]": 20, "g": 1}
    experiment = Experiment(tilescope.load(SAMPLES / "ragged_sums.tar.xz"), bound, given)
    assert experiment.execution().outputs["y"][:, 0].tolist() == [4, 5]
    assert experiment.differing(bound) == {"x.shape[0]": 9, "counts[g]": 5}
    assert (experiment.ignored, experiment.seeded) == (["unused"], [])


def test_a_default_size_does_not_make_a_correct_kernel_look_wrong():
    run = tilescope.load(SAMPLES / "kept_tail.tar.xz")
    experiment = Experiment(run, without_following_sizes(run, {"x.shape[0]": 19, "y.shape[0]": 19}))
    assert (experiment.arrays["y"].shape, experiment.execution().problems) == ((3, 64), [])


def test_one_iteration_of_a_single_dump_is_not_blamed_for_a_gap(run):
    alone = Experiment(tilescope.load(SAMPLES / "rms_norm.json"), {"x.shape[0]": 38, "y.shape[0]": 38, "i": 2})
    assert (alone.is_one_iteration, alone.problems()) == (True, [])
    whole = Experiment(run, {"x.shape[0]": 38, "y.shape[0]": 40})
    assert [problem.code for problem in whole.problems()] == ["output-gap"]


@pytest.mark.parametrize(
    ("bound", "given", "cause"),
    [
        ({"x.shape[0]": 10**12}, {}, "the limit is 1 GiB"),
        ({}, {"z": np.ones(1)}, "the kernel has no parameter z"),
        ({}, {"x": np.ones((3, 5))}, r"x has the shape \[3, 5\]"),
        ({}, {"x": np.full((3, 64), 1e300)}, "does not fit in FP32"),
    ],
)
def test_what_cannot_be_run_is_refused_before_the_run(run, bound, given, cause):
    with pytest.raises(InputError, match=cause):
        Experiment(run, bound, given)


def test_a_long_run_reports_its_progress_and_is_stopped(run, monkeypatch):
    ticks, reports = iter(range(10**6)), []
    monkeypatch.setattr(experiments, "monotonic", lambda: next(ticks))
    with pytest.raises(InputError, match="stopped at the limit of 60 seconds"):
        Experiment(run, {"x.shape[0]": 4800}).execute(report=reports.append)
    assert reports == sorted(reports)
    assert 0 < reports[-1] < 1
