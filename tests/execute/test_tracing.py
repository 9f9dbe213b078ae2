"""What made an element. The oracle is the run itself: an input element matters if changing it changes the output."""

import numpy as np
import pytest

import tilescope
from graphs import SAMPLES, op, run_of, tile
from tilescope.diagnostics import InputError
from tilescope.execute.probing import tape
from tilescope.execute.probing.capture import Visit
from tilescope.execute.probing.experiment import Experiment
from tilescope.execute.probing.tracing import trace_output, trace_tensor


def used(trace):
    return {name: np.argwhere(mask).tolist() for name, mask in trace.inputs.items()}


def opcodes(trace):
    return [found.event.operation.opcode for found in trace.contributions]


def sample(name, stage=None):
    return tilescope.load(SAMPLES / name).choose(stage)


@pytest.mark.parametrize("stage", ["tensor", "tile", "last"])
def test_an_elementwise_result_comes_from_one_element_in_one_iteration(stage):
    trace = trace_output(Experiment(sample("three_tiles.tar.xz", stage), {"x.shape[0]": 71}), "y", (70, 5))
    assert used(trace) == {"x": [[70, 5]]}
    assert [name for name in opcodes(trace) if name in ("MULS", "EXP")] == ["MULS", "EXP"]
    assert {found.event.location.iteration["i"] for found in trace.contributions} == {1}


@pytest.mark.parametrize("stage", ["tensor", "tile", "last"])
def test_a_running_sum_is_followed_through_loops_and_branches(stage):
    given = {"x": np.ones((60, 32)), "starts": np.array([0, 7]), "counts": np.array([7, 37]), "y": np.zeros((2, 32))}
    trace = trace_output(Experiment(sample("ragged_sums.tar.xz", stage), {}, given), "y", (1, 3))
    assert used(trace) == {"x": [[row, 3] for row in range(7, 44)]}
    assert {found.event.location.iteration["k"] for found in trace.contributions} == {0, 1, 2}


def test_a_product_with_a_split_k_reads_one_row_of_each_factor():
    trace = trace_output(Experiment(sample("dense_relu.json"), {"x.shape[0]": 40, "i": 1}), "y", (35, 9))
    assert used(trace) == {"x": [[35, k] for k in range(128)], "w": [[9, k] for k in range(128)]}


def one(opcode, given, output, **attrs):
    dtypes = {name: "INT32" if array.dtype.kind == "i" else "FP32" for name, array in given.items()}
    tensors = {name: tile(list(array.shape), dtype=dtypes[name]) for name, array in given.items()}
    run = run_of(tensors | {"y": tile(output, dtype="FP32")}, [op(opcode, " ".join(given), "y", **attrs)])
    return Experiment(run, {}, given)


def numbers(*shape):
    return np.random.default_rng(len(shape)).uniform(1, 2, shape).astype(np.float32)


@pytest.mark.parametrize(
    "experiment",
    [
        lambda: one("ADD", {"a": numbers(3, 4), "b": numbers(1, 4)}, [3, 4]),
        lambda: one("ROWSUMLINE", {"a": numbers(3, 4)}, [1, 4], axis=0),
        lambda: one("CUM_SUM", {"a": numbers(3, 4)}, [3, 4], axis=1),
        lambda: one("A_MUL_B", {"a": numbers(3, 4), "b": numbers(4, 2)}, [3, 2]),
        lambda: one("PRELU", {"a": -numbers(3, 4), "b": numbers(4)}, [3, 4], axis=1),
        lambda: one("RESHAPE", {"a": numbers(3, 4)}, [2, 6]),
        lambda: one("PERMUTE", {"a": numbers(2, 3, 4)}, [3, 4, 2], perm=[1, 2, 0]),
        lambda: one("VIEW", {"a": numbers(4, 4)}, [2, 2], offset=[1, 2]),
        lambda: one("GATHER", {"a": numbers(5, 2), "at": np.array([4, 0, 4])}, [3, 2], axis=0),
    ],
)
def test_exactly_the_traced_elements_change_the_output(experiment):
    experiment = experiment()
    before = experiment.execution().outputs["y"]
    changes = {}
    for name in [name for name in "ab" if name in experiment.arrays]:
        array = experiment.arrays[name]
        for element in np.ndindex(array.shape):
            kept, array[element] = array[element], 50
            changes[name, element] = experiment.execute().outputs["y"] != before
            array[element] = kept
    for target in np.ndindex(before.shape):
        found = used(trace_output(experiment, "y", target))
        traced = {(name, tuple(element)) for name in "ab" for element in found.get(name, ())}
        assert traced == {source for source, changed in changes.items() if changed[target]} != set()


def test_a_later_write_hides_an_earlier_one():
    tensors = {"a": tile([4]), "b": tile([2]), "y": tile([4])}
    run = run_of(tensors, [op("ASSEMBLE", "a", "y", offset=[0]), op("ASSEMBLE", "b", "y", offset=[2])])
    assert [used(trace_output(Experiment(run, {}), "y", (k,))) for k in (1, 3)] == [{"a": [[1]]}, {"b": [[1]]}]


def test_a_scatter_is_followed_to_the_value_that_landed_there():
    given = {"a": numbers(4, 1), "at": np.array([[3], [1]]), "b": numbers(2, 1)}
    experiment, indices = one("SCATTER", given, [4, 1], axis=0), [[0, 0], [1, 0]]
    assert used(trace_output(experiment, "y", (1, 0))) == {"at": indices, "b": [[1, 0]]}
    assert used(trace_output(experiment, "y", (0, 0))) == {"at": indices, "a": [[0, 0]]}


def test_a_tensor_inside_the_graph_is_traced_in_the_chosen_iteration():
    run = sample("three_tiles.tar.xz", "tensor")
    halve = next(operation for operation in run.function.operations if operation.opcode == "MULS")
    experiment, visit = Experiment(run, {"x.shape[0]": 100}), Visit(run.function.name, (("i", 1),))
    trace = trace_tensor(experiment, visit, halve.outputs[0], (2, 3))
    assert used(trace) == {"x": [[50, 3]]}
    assert opcodes(trace)[-1] == "MULS"
    padding = trace_tensor(experiment, visit._replace(indices=(("i", 2),)), halve.outputs[0], (4, 0))
    assert not padding.contributions


def test_a_run_that_is_too_long_to_trace_is_refused(monkeypatch):
    monkeypatch.setattr(tape, "MAX_EVENTS", 10)
    with pytest.raises(InputError, match="more than 10 operations"):
        trace_output(Experiment(sample("three_tiles.tar.xz"), {"x.shape[0]": 500}), "y", (0, 0))
