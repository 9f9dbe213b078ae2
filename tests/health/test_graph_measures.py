"""Counts, topology, memory and contiguity, on graphs small enough to work out by hand."""

import random
from dataclasses import replace
from itertools import product

import pytest
from msgspec import structs

import tilescope
from graphs import SAMPLES, op, run_of, tile
from tilescope.diagnostics import InputError
from tilescope.graph.scope import Scope
from tilescope.health.contiguity import check_contiguity, read_tensors
from tilescope.health.cores import count_cores, count_opcodes
from tilescope.health.memory import measure_memory
from tilescope.health.topology import measure_topology
from tilescope.inference.driver import infer_function
from tilescope.inference.result import Policy


def ub(rows):
    """1 KiB for each row."""
    return tile([rows, 256], dtype="FP32", memory="UB")


def inferred(tensors, operations, **changes):
    """`changes` gives tensors the fields that only a dump has."""
    function = run_of(tensors, [{"subgraph": 0} | operation for operation in operations]).function
    changed = {name: structs.replace(tensor, **changes.get(name, {})) for name, tensor in function.tensors.items()}
    return infer_function(replace(function, tensors=changed), Scope(), Policy.KEEP, None)


def peaks(result):
    return [(peak.subgraph, peak.memory, peak.bytes / 1024, peak.from_addresses) for peak in measure_memory(result)[0]]


def test_the_attribute_decides_the_core_and_else_the_family():
    operations = [op("COPY_IN", "a", "b", is_cube=True), op("COPY_IN", "a", "c"), op("A_MUL_B", "b c", "d")]
    result = inferred({"a": ub(256)}, [*operations, op("EXP", "d", "e"), op("EXP", "e", "f"), op("MYSTERY", "f", "g")])
    counts = count_opcodes(result.function)
    assert counts == [
        ("EXP", "vector", 2, False),
        ("A_MUL_B", "cube", 1, False),
        ("COPY_IN", "cube", 1, True),
        ("COPY_IN", "neither", 1, False),
        ("MYSTERY", "neither", 1, False),
    ]
    assert count_cores(counts) == {"cube": 2, "vector": 2, "neither": 2}


def test_the_critical_path_takes_the_long_side_of_a_diamond():
    operations = [op("ABS", "a", "b"), op("NEG", "a", "c"), op("EXP", "a", "d"), op("LN", "d", "e")]
    found = measure_topology(
        inferred({"a": ub(1)}, [*operations, op("ADD", "b e", "f"), op("UB_ALLOC", "", "f")]).order
    )
    assert [step.opcode for step in found.critical_path] == ["EXP", "LN", "ADD"]
    assert (found.width, found.inputs.edges, found.writers.edges, found.readers) == (3, 2, 1, (3, ["a"]))


def test_a_reader_waits_for_the_deepest_writer():
    writers = [op("ASSEMBLE", "b", "y", offset=[0, 0]), op("ASSEMBLE", "a", "y", offset=[1, 0])]
    result = inferred({"a": ub(1), "y": ub(2)}, [op("EXP", "a", "b"), *writers, op("LN", "y", "z")])
    found = measure_topology(result.order)
    assert [step.opcode for step in found.critical_path] == ["EXP", "ASSEMBLE", "LN"]
    assert found.writers == (2, ["y"])


def test_a_long_chain_needs_no_recursion():
    result = inferred({f"t{k}": ub(1) for k in range(1501)}, [op("EXP", f"t{k}", f"t{k + 1}") for k in range(1500)])
    assert len(measure_topology(result.order).critical_path) == 1500
    assert peaks(result) == [(0, "UB", 2, False)]


CHAIN = [op("EXP", "a", "b"), op("LN", "b", "c"), op("ADD", "a c", "d")]


def test_a_buffer_lives_until_its_last_reader():
    assert peaks(inferred({name: ub(4) for name in "abcd"}, CHAIN)) == [(0, "UB", 12, False)]


def test_windows_on_one_raw_tensor_count_once():
    views = [op("VIEW", "a", "b", offset=[0, 0]), op("VIEW", "a", "c", offset=[2, 0]), op("ADD", "b c", "d")]
    shared = {name: {"buffer": 7, "buffer_shape": (4, 256)} for name in "abc"}
    result = inferred({"a": ub(4), "b": ub(2), "c": ub(2), "d": ub(2)}, views, **shared)
    assert peaks(result) == [(0, "UB", 6, False)]


def test_addresses_replace_the_estimate_and_shared_ones_count_once():
    places = {"a": (0, 4096), "b": (8192, 12288), "c": (8192, 12288), "d": (0, 4096)}
    result = inferred({n: ub(4) for n in "abcd"}, CHAIN, **{n: {"address": place} for n, place in places.items()})
    assert peaks(result) == [(0, "UB", 8, True)]


def test_the_estimate_does_not_load_everything_first():
    loads = [op("COPY_IN", "x", f"a{k}") for k in range(3)]
    stores = [op("COPY_OUT", f"a{k}", "y", offset=[k, 0]) for k in range(3)]
    whole = tile([3, 256], dtype="FP32", memory="DDR")
    result = inferred({"x": whole, "y": whole} | {f"a{k}": ub(1) for k in range(3)}, loads + stores)
    assert peaks(result) == [(0, "UB", 1, False)]


def test_each_subgraph_has_its_own_peak_and_unsized_tensors_are_counted():
    operations = [op("EXP", "a", "b"), op("EXP", "c", "d") | {"subgraph": 1}]
    result = inferred({"a": ub(1), "b": ub(1), "c": ub(5), "d": ub(5), "e": tile([1], memory="UB")}, operations)
    assert peaks(result) == [(0, "UB", 2, False), (1, "UB", 10, False)]
    assert measure_memory(result).unsized == 1


def test_a_real_block_graph_uses_the_compilers_addresses():
    run = tilescope.load(SAMPLES / "three_tiles.tar.xz")
    # A tile of 16 × 64 floats is 4 KiB, and the compiler computes in place.
    assert peaks(tilescope.infer(run, pass_name="block")) == [(0, "UB", 4, True)]
    assert peaks(tilescope.infer(run)) == [(k, "UB", 8, False) for k in range(3)]


def placed(windows, **fields):
    """The answers for windows, each an offset and a shape, on one raw tensor of 4 × 8."""
    tensors = {f"t{k}": tile(list(shape)) for k, (_, shape) in enumerate(windows)}
    places = {
        f"t{k}": {"buffer": 1, "buffer_shape": (4, 8), "offset": at} | fields for k, (at, _) in enumerate(windows)
    }
    return check_contiguity(inferred(tensors, [], **places), list(tensors), {})


@pytest.mark.parametrize(
    ("windows", "verdict", "reason"),
    [
        ([((0, 0), (2, 8)), ((2, 0), (2, 8))], True, "they fill elements 0 to 31"),
        ([((2, 4), (2, 4)), ((2, 0), (2, 4))], True, "they fill elements 16 to 31"),
        ([((0, 6), (1, 2)), ((1, 0), (1, 3))], True, "they fill elements 6 to 10"),
        ([((0, 0), (1, 8)), ((2, 0), (1, 8))], False, "8 of the elements from 0 to 23 belong to none"),
        ([((0, 0), (2, 8)), ((1, 4), (2, 4))], False, "tensors t0 and t1 share 4 elements"),
        ([((0, 0), (2, 4)), ((2, 0), (2, 4))], False, "spans 4 of the 8 places on axis 1"),
        ([((0, 6), (1, 4))], False, "tensor t0 passes the end of axis 1"),
    ],
)
def test_contiguity_in_one_raw_tensor(windows, verdict, reason):
    found = placed(windows)
    assert found.is_contiguous is verdict
    assert reason in str(found.reason)


@pytest.mark.parametrize(
    ("windows", "filled", "box", "reason"),
    [
        ([((0, 0), (2, 4)), ((2, 0), (2, 4))], True, ((0, 0), (4, 4)), "each of its elements once"),
        ([((1, 6), (1, 4))], True, ((1, 6), (1, 4)), "each of its elements once"),
        ([((0, 6), (1, 2)), ((1, 0), (1, 3))], False, ((0, 0), (2, 8)), "11 of its 16 elements"),
        # The overlap is as large as the gap, so the volumes alone would agree.
        ([((0, 0), (1, 2)), ((0, 1), (1, 2)), ((0, 4), (1, 1))], False, ((0, 0), (1, 5)), "t0 and t1 share 1"),
        ([((0, 0), (2, 4)), ((-1, 0), (2, 4))], None, (None, None), "the place of tensor t1"),
    ],
)
@pytest.mark.parametrize("format", ["", "NZ"])
def test_whether_tiles_fill_their_bounding_box(windows, filled, box, reason, format):
    found = placed(windows, format=format).box
    assert (found.is_filled, (found.offset, found.shape)) == (filled, box)
    assert reason in str(found.reason)


def test_both_answers_agree_with_a_count_of_the_elements():
    rng, answers = random.Random(0), set()
    for _ in range(300):
        corners = [(rng.randrange(2), 2 * rng.randrange(4)) for _ in range(rng.randint(1, 3))]
        windows = [((r, c), (rng.randint(1, 2), rng.choice([2, 8 - c]))) for r, c in corners]
        cells = [(r + i, c + j) for (r, c), (m, n) in windows for i in range(m) for j in range(n)]
        rows, columns = (range(min(axis), max(axis) + 1) for axis in zip(*cells, strict=True))
        flat = sorted(8 * r + c for r, c in cells)
        expected = flat == list(range(flat[0], flat[-1] + 1)), sorted(cells) == list(product(rows, columns))
        found = placed(windows)
        assert (found.is_contiguous, found.box.is_filled) == expected, windows
        answers.add(expected)
    assert len(answers) == 4


def test_contiguity_without_a_common_raw_tensor():
    tensors = {"a": ub(1), "b": ub(1)}
    apart = check_contiguity(inferred(tensors, [], a={"buffer": 1}, b={"buffer": 2}), ["a", "b"], {})
    assert (apart.is_contiguous, str(apart.reason)) == (False, "they lie in different raw tensors: 1, 2")
    assert apart.box.is_filled is None
    assert check_contiguity(inferred(tensors, []), ["a", "b"], {}).is_contiguous is None
    blocked = inferred(tensors, [], a={"buffer": 1, "buffer_shape": (1, 256), "format": "NZ"})
    assert check_contiguity(blocked, ["a"], {}).is_contiguous is None


def test_tiles_are_placed_by_the_views_that_take_them():
    views = [op("VIEW", "x", "a", offset=["4*i", 0]), op("VIEW", "x", "b", offset=["2*i + 4", 0])]
    result = inferred({"x": tile(["n", 256]), "a": ub(2), "b": ub(2)}, views)
    verdicts = [check_contiguity(result, ["a", "b"], at).is_contiguous for at in ({"i": 0}, {"i": 1}, {})]
    assert verdicts == [False, True, None]


def test_tensors_are_named_by_id_or_by_name():
    function = tilescope.load(SAMPLES / "three_tiles.tar.xz").function
    assert read_tensors("119, #122,x,119", function) == [119, 122, 10]
    for text, cause in (("119,nothing", "there is no tensor nothing"), (" , ", "no tensor is named")):
        with pytest.raises(InputError, match=cause):
            read_tensors(text, function)
