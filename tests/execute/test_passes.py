"""Real runs give NumPy's results, as each pass left them."""

import ml_dtypes
import numpy as np
import pytest

import tilescope

PASSES = ["tensor", "ExpandFunction", "InferDynShape", "SubgraphToFunction", "last", "program"]
MARKER = 77


def some(*shape):
    return np.random.default_rng(shape).integers(-64, 65, shape) / 64


def computed_index(n):
    x, ids = some(64, 32), np.arange(n) * 7 % 32
    return {"x": x, "ids": ids}, {"y": x[2 * ids] + 1}


def reshaped_input(n):
    x = some(n, 4, 32)
    return {"x": x}, {"y": x.sum(1)}


def reshaped_output(n):
    x = some(4 * n, 32)
    return {"x": x}, {"y": 2 * x.reshape(n, 4, 32)}


def two_loops(n):
    x = some(n, 32)
    return {"x": x}, {"y": ((x * 3).astype(ml_dtypes.bfloat16).astype(float) + 1).astype(ml_dtypes.bfloat16)}


def outer_view(n):
    x = some(n, 32)
    return {"x": x}, {"y": 3 * x}


def triangle(_n):
    x = some(16, 32)
    return {"x": x}, {"y": np.triu(x, 1), "counts": np.arange(3, 43)}


def two_products(_n):
    a, b, c = some(3, 64, 32)
    return {"a": a, "b": b, "c": c}, {"y": (a @ b.T).astype(np.float16) @ c}


def swapped_heads(n):
    x = some(n, 4, 32)
    return {"x": x}, {"y": 2 * x.swapaxes(0, 1)}


def cache_update(n):
    rows, places, cache = some(n, 32), np.arange(n)[:, None] * 3 % 50, some(50, 32)
    updated = cache.copy()
    updated[places[:, 0]] = 2 * rows
    return {"rows": rows, "places": places, "cache": cache}, {"cache": updated}


def spilled(_n):
    a = (x := some(16, 1024)) + 1
    return {"x": x}, {"y": (a**6 - a**4) * a**2 + a}


def kept_tail(n):
    x = some(n, 2, 32)
    return {"x": x}, {"y": np.stack([(-x[at : at + 8]).reshape(-1, 64).max(0) for at in range(0, n, 8)])}


def ragged_sums(n):
    counts = 1 + np.arange(n) * 13 % 40
    starts, x = np.cumsum(counts) - counts, some(counts.sum(), 32)
    return {"x": x, "starts": starts, "counts": counts}, {"y": np.add.reduceat(x, starts)}


REFERENCES = [
    computed_index, reshaped_input, reshaped_output, two_loops, outer_view, triangle, two_products, swapped_heads,
    cache_update, spilled, kept_tail, ragged_sums,
]  # fmt: skip


@pytest.mark.parametrize("reference", REFERENCES, ids=lambda reference: reference.__name__)
def test_every_pass_gives_the_result_of_numpy(kernel, reference):
    for pass_name in PASSES:
        for n in (1, 21):
            inputs, outputs = reference(n)
            given = {name: np.full(array.shape, MARKER) for name, array in outputs.items()} | inputs
            execution = tilescope.run(kernel(reference.__name__), given, pass_name=pass_name)
            assert list(map(str, execution.problems)) == [], pass_name
            assert execution.outputs.keys() == outputs.keys()
            for name, want in outputs.items():
                got = execution.outputs[name].astype(float)
                np.testing.assert_allclose(got, want.astype(float), rtol=1e-4, atol=1e-4, err_msg=pass_name)


@pytest.mark.parametrize("reference", REFERENCES, ids=lambda reference: reference.__name__)
def test_seeded_inputs_meet_the_preconditions_and_are_the_same_for_every_pass(kernel, reference):
    first, last = (tilescope.run(kernel(reference.__name__), pass_name=name) for name in ("tensor", "last"))
    assert list(map(str, [*first.problems, *last.problems])) == []
    assert all(np.array_equal(array, last.inputs[name]) for name, array in first.inputs.items())
    assert [found.count for found in last.compare(first.outputs)] == [0] * len(first.outputs)


def test_the_callers_arrays_stay_as_they_are(kernel):
    inputs, outputs = cache_update(5)
    inputs["cache"] = inputs["cache"].astype(np.float32)
    before = inputs["cache"].copy()
    execution = tilescope.run(kernel("cache_update"), inputs)
    assert np.array_equal(inputs["cache"], before)
    assert np.array_equal(execution.inputs["cache"], before)
    assert np.array_equal(execution.outputs["cache"], outputs["cache"])


@pytest.mark.parametrize("pass_name", ["tensor", "last"])
def test_an_exact_run_does_not_round(kernel, pass_name):
    x = np.full((3, 32), 1 + 2**-7)
    rounded, exact = (tilescope.run(kernel("two_loops"), {"x": x}, pass_name=pass_name, exact=e) for e in (False, True))
    assert (rounded.outputs["y"].dtype, float(rounded.outputs["y"][0, 0])) == (ml_dtypes.bfloat16, 4.03125)
    assert (exact.outputs["y"].dtype, exact.outputs["y"][0, 0]) == (np.float64, 4 + 3 * 2**-7)


def test_an_attribute_that_only_the_listing_has_is_never_guessed(damaged):
    without_listings = damaged("triangle", "program.json", lambda _function: None)
    with pytest.raises(tilescope.CannotRunError, match="lost the attribute dyn_scalar"):
        tilescope.run(without_listings)


def tensors_of(function, opcode):
    written = {op["ooperands"][0] for op in function["operations"] if op["opcode"] == opcode}
    return [tensor for tensor in function["tensors"] if tensor["magic"] in written]


def test_a_wrongly_reused_buffer_gives_wrong_numbers(damaged, kernel):
    def reuse(leaf):
        """The second load of each pair lands on the first."""
        if len(loads := tensors_of(leaf, "COPY_IN")) == 2:
            loads[1]["mem_range"] = loads[0]["mem_range"]

    inputs, outputs = outer_view(16)
    execution = tilescope.run(damaged("outer_view", "After_036*LEAF*", reuse), inputs, pass_name="last")
    (problem,) = execution.problems
    assert "has the same address" in str(problem.cause.what)
    assert problem.cause.location.place.opcode == "COPY_IN"
    got = execution.outputs["y"]
    assert np.array_equal(got, 2 * inputs["x"]) or np.array_equal(got, 4 * inputs["x"])
    assert not np.array_equal(got, outputs["y"])


def test_a_load_that_the_scheduler_makes_again_keeps_its_sizes(damaged, kernel):
    def load_again(leaf):
        """The tile gets a new ID, and its sizes keep the names of the old one."""
        new = {tensor["magic"]: tensor["magic"] + 9000 for tensor in tensors_of(leaf, "COPY_IN")}
        for tensor in leaf["tensors"]:
            tensor["magic"] = new.get(tensor["magic"], tensor["magic"])
        for operation in leaf["operations"]:
            for side in ("ioperands", "ooperands"):
                operation[side] = [new.get(tensor, tensor) for tensor in operation[side]]

    def valid_shapes(run):
        result = tilescope.infer(run, pass_name="After_CodegenPreproc", function="_8_LEAF", policy="keep")
        return [result.shapes[operation.outputs[0]].valid for operation in result.order if operation.outputs]

    run, (inputs, outputs) = damaged("two_loops", "After_036*LEAF*", load_again), two_loops(21)
    execution = tilescope.run(run, inputs, pass_name="last")
    assert not execution.problems
    assert np.array_equal(execution.outputs["y"], outputs["y"])
    assert valid_shapes(run) == valid_shapes(kernel("two_loops"))


def test_a_leaf_runs_in_its_scheduled_order(damaged):
    def store_first(leaf):
        leaf["operations"].sort(key=lambda operation: operation["opcode"] != "COPY_OUT")

    execution = tilescope.run(damaged("three_tiles", "After_036*LEAF*", store_first), pass_name="last")
    assert execution.poison("y").all()


def test_a_pass_that_lacks_a_function_cannot_run(kernels):
    with pytest.raises(tilescope.CannotRunError, match="has no graph for the function"):
        tilescope.run(tilescope.load(kernels / "kept_tail"), pass_name="LoopUnroll")


def test_seeded_sizes_reach_each_unrolled_body_and_are_no_larger_than_that_needs(kernel):
    execution = tilescope.run(kernel("two_loops"))
    _numbers, writes = execution.writers("y")
    assert len({write.place.function for write in writes}) == 2
    assert 16 < len(execution.inputs["x"]) < 32
