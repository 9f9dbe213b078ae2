"""Poison, accesses outside a tensor, and what is said about them."""

import numpy as np
import pytest

import tilescope
from graphs import op, run_of
from tilescope.execute import seeding
from tilescope.execute.executable import Executable
from tilescope.execute.seeding import seeded_inputs

BLOCKS = [{"index": "i", "end": "(n + 3) / 4"}]


def blocks(*operations, dtype="FP32", loops=BLOCKS, **tensors):
    whole = {"shape": ["n", 2], "dtype": dtype}
    lines = [operation | {"line": line} for line, operation in enumerate(operations, 1)]
    return run_of({"x": whole, "y": whole, "t": {"shape": [4, 2]}} | tensors, lines, loops=loops, source="k.py")


def view(**attrs):
    return op("VIEW", "x", "t", **{"offset": ["4*i", 0]} | attrs)


def store(source="t", **attrs):
    return op("ASSEMBLE", source, "y", **{"offset": ["4*i", 0]} | attrs)


def codes(execution):
    return [str(problem.code) for problem in execution.problems]


@pytest.mark.parametrize("pass_name", ["tensor", "tile", "last"])
def test_a_finding_shows_at_its_witness_and_the_mended_kernel_has_none(kernel, pass_name):
    (finding,) = [found for found in tilescope.check(kernel("lost_tail")) if found.severity == "error"]
    execution = tilescope.run(kernel("lost_tail"), bind=finding.witness, pass_name=pass_name)
    assert (codes(execution), execution.ok) == (["poisoned-output"], False)
    assert execution.problems[0].cause.location.iteration == {"i": 0}
    assert tilescope.run(kernel("kept_tail"), bind=finding.witness, pass_name=pass_name).problems == []


def test_padding_can_hold_a_number_and_then_wins_the_maximum(kernel):
    executable = Executable(kernel("lost_tail"))
    execution = executable.run(*seeded_inputs(executable, {"x.shape[0]": 11}), padding=9.0)
    assert (execution.outputs["y"][1] == 9).all()
    assert execution.poison("y").all(1).tolist() == [False, True]


@pytest.mark.parametrize("pass_name", ["tensor", "last"])
def test_a_valid_shape_larger_than_its_tile(kernel, pass_name):
    assert codes(tilescope.run(kernel("too_tall"), bind={"x.shape[0]": 9}, pass_name=pass_name)) == ["exceeds-tile"]
    assert codes(tilescope.run(kernel("too_tall"), bind={"x.shape[0]": 8}, pass_name=pass_name)) == []


@pytest.mark.parametrize("dtype", ["FP32", "INT32"])
def test_padding_that_reaches_an_output_is_reported_for_integers_too(dtype):
    widen = op("VIEW", "doubled", "wide", valid_shape=[4, 2])
    operations = view(), op("MULS", "t", "doubled", scalar=2), widen, store("wide")
    run = blocks(*operations, dtype=dtype, wide={"shape": [4, 2]}, y={"shape": [8, 2], "dtype": dtype})
    execution = tilescope.run(run, {"x": np.ones((6, 2))})
    (problem,) = execution.problems
    assert str(problem) == (
        "k.py:4, operation 3 (ASSEMBLE), i = 1: 4 elements of y depend on memory that holds no data: rows 6 to 7"
    )
    assert (execution.outputs["y"][:6] == 2).all()
    assert execution.poison("y").any(1).tolist() == [False] * 6 + [True] * 2


def test_accesses_outside_a_tensor_name_the_operation_the_line_and_the_iteration():
    execution = tilescope.run(blocks(view(valid_shape=[4, 2]), store()), {"x": np.ones((6, 2))})
    assert list(map(str, execution.problems)) == [
        "k.py:1, operation 0 (VIEW), i = 1: it reads 4 to 7 on axis 0 of x, whose size there is 6",
        "k.py:2, operation 1 (ASSEMBLE), i = 1: it writes 4 to 7 on axis 0 of y, whose size there is 6",
    ]
    assert (execution.outputs["y"] == 1).all()


def test_a_negative_offset_does_not_wrap_around():
    execution = tilescope.run(blocks(view(offset=["4*i - 1", 0], valid_shape=[4, 2]), store()), {"x": np.ones((4, 2))})
    assert codes(execution) == ["read-outside", "poisoned-output", "unread-tail"]
    assert execution.poison("y")[:, 0].tolist() == [True, False, False, False]


def test_a_scalar_read_outside_its_tensor(kernel):
    inputs = {"x": np.ones((9, 32)), "starts": [0], "counts": [2, 3], "y": np.zeros((2, 32))}
    (problem,) = tilescope.run(kernel("ragged_sums"), inputs).problems
    assert str(problem.message) == "it reads starts[1], but starts has the shape [1]"
    assert problem.location.iteration == {"g": 1, "k": 0}


def test_an_index_outside_the_tensor_that_it_updates(kernel):
    inputs = {"rows": np.ones((2, 32)), "places": [[1], [5]], "cache": np.zeros((5, 32))}
    execution = tilescope.run(kernel("cache_update"), inputs)
    assert codes(execution) == ["write-outside"]
    assert execution.outputs["cache"][:, 0].tolist() == [0, 2, 0, 0, 0]


def test_a_lost_tail_leaves_the_outputs_first_content_and_is_a_warning():
    run = blocks(view(), store(), loops=[{"index": "i", "end": "n / 4"}])
    execution = tilescope.run(run, {"x": np.ones((6, 2)), "y": np.full((6, 2), 5)})
    assert (codes(execution), execution.ok) == (["output-gap", "unread-tail"], True)
    assert execution.outputs["y"][:, 0].tolist() == [1, 1, 1, 1, 5, 5]
    assert (execution.writer("y", (3, 0)).iteration, execution.writer("y", (4, 0))) == ({"i": 0}, None)


def test_a_loop_can_run_backwards_and_the_last_write_stays():
    run = blocks(view(), store(offset=[0, 0]), loops=[{"index": "i", "begin": 1, "end": -1, "step": -1}])
    execution = tilescope.run(run, {"x": np.arange(16).reshape(8, 2)})
    assert (execution.outputs["y"][0, 1], execution.writer("y", (0, 0)).iteration) == (1, {"i": 0})


def test_an_atomic_add_adds_to_what_is_there():
    run = blocks(view(), store(offset=[0, 0], atomic_add=1), y={"shape": [4, 2]})
    execution = tilescope.run(run, {"x": np.ones((6, 2)), "y": np.full((4, 2), 10)})
    assert execution.outputs["y"][:, 0].tolist() == [12, 12, 11, 11]


@pytest.mark.parametrize("exact", [False, True])
def test_a_view_as_another_dtype_keeps_the_bytes(exact):
    tensors = {"x": {"shape": [1, 2], "dtype": "FP32"}, "y": {"shape": [1, 4], "dtype": "INT16"}}
    x = np.array([[1.5, -3]], np.float32)
    execution = tilescope.run(run_of(tensors, [op("VIEW_TYPE", "x", "y")]), {"x": x}, exact=exact)
    assert np.array_equal(execution.outputs["y"], x.view(np.int16))


def test_snapshots_hold_one_iteration_with_its_valid_part_and_poison():
    executable = Executable(blocks(view(), op("MULS", "t", "doubled", scalar=2), store("doubled")))
    arrays = {"x": np.arange(12).reshape(6, 2), "y": np.zeros((6, 2))}
    found = executable.snapshots(arrays, "main", {"i": 1})["doubled"]
    assert (found.valid, found.values[:2].tolist()) == ((2, 2), [[16, 18], [20, 22]])
    assert found.poison[:, 0].tolist() == [False, False, True, True]
    assert executable.snapshots(arrays, "main", {"i": 2}) == {}


def test_an_observer_sees_each_call_of_a_leaf(kernel):
    executable, stores = Executable(kernel("three_tiles").choose("last")), []

    def observe(executed):
        if executed.operation.opcode == "COPY_OUT":
            window = executed.output_window()
            stores.append((window.parameter, window.origin[0], window.valid[0], executed.call is not None))

    executable.run(*seeded_inputs(executable, {"x.shape[0]": 20}), observer=observe)
    assert sorted(stores) == [("y", 0, 16, True), ("y", 16, 4, True), ("y", 32, 0, True)]


def test_progress_counts_the_outermost_loop(kernel):
    executable, told = Executable(kernel("ragged_sums")), []
    executable.run(*seeded_inputs(executable, {"counts.shape[0]": 3}), progress=lambda *count: told.append(count))
    assert told == [(0, 3), (1, 3), (2, 3)]


def test_seeded_numbers_stay_in_the_domain_of_a_logarithm_and_follow_the_seed():
    run = blocks(view(), op("LN", "t", "logs"), store("logs"))
    first, again, other = (tilescope.run(run, seed=seed).outputs["y"] for seed in (1, 1, 2))
    assert np.isfinite(first).all()
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_bound_elements_are_in_the_seeded_inputs(kernel):
    execution = tilescope.run(kernel("ragged_sums"), bind={"counts.shape[0]": 3, "counts[g]": 17, "counts[1]": 2})
    assert (execution.inputs["counts"].tolist(), execution.problems) == ([17, 2, 17], [])


def test_a_size_of_minus_one_is_that_of_the_array():
    run = blocks(view(), store(), loops=[{"index": "i", "end": 2}], x={"shape": [-1, 2]}, y={"shape": [-1, 2]})
    execution = tilescope.run(run, {"x": np.ones((6, 2)), "y": np.zeros((6, 2))})
    assert (execution.problems, execution.outputs["y"].sum()) == ([], 12)


def test_a_kernel_that_writes_nothing_says_so():
    run = run_of({"x": {"shape": [2]}}, [op("EXP", "x", "e")], outputs=[])
    assert list(map(str, tilescope.run(run).problems)) == ["the kernel writes no output"]


def test_a_division_by_zero_is_named():
    with pytest.raises(tilescope.CannotRunError, match="division by zero"):
        tilescope.run(blocks(view(), store(), loops=[{"index": "i", "end": "n / (n - n)"}]))


def test_a_large_seeded_array_has_no_two_rows_alike(kernel, monkeypatch):
    monkeypatch.setattr(seeding, "_PERIOD", 1009)
    x = seeded_inputs(Executable(kernel("lost_tail")), {"x.shape[0]": 1009}).arrays["x"]
    assert x.size > 2 * 1009 and x.flat[5] == x.flat[5 + 1009]
    assert len({row.tobytes() for row in x}) == 1009
