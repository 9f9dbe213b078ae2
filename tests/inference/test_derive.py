"""Policy derive, and the comparison of its shapes with the declared ones."""

import pytest

import tilescope
from graphs import SAMPLES, op, operations_of, outputs_of, run_of, run_of_dump, sample_dump, shapes, tile
from tilescope.shapes.inspection import Inspection
from tilescope.symbolic import Evaluator

AT = Evaluator({"x.shape[0]": 64, "y.shape[0]": 64, "i": 1})


def marked(result):
    inspection = Inspection(result)
    return {tensor for tensor in result.shapes if inspection.is_marked(tensor)}


def downstream(function, tensor):
    found = {tensor}
    for reader in function.readers.get(tensor, ()):
        found.update(*(downstream(function, output) for output in reader.outputs))
    return found


@pytest.mark.parametrize("name", ["three_tiles.tar.xz", "rms_norm.json", "dense_relu.json", "wide_layer.json.gz"])
def test_nothing_is_marked_in_a_correct_kernel(name):
    assert marked(tilescope.infer(tilescope.load(SAMPLES / name))) == set()


def test_narrowing_a_view_narrows_all_that_is_computed_from_it():
    dump = sample_dump("rms_norm.json")
    before = tilescope.infer(run_of_dump(dump), "derive")
    view = next(view for view in operations_of(dump, "VIEW") if "line" in view)
    view["attr"][-2] = [0, 3]
    after = tilescope.infer(run_of_dump(dump), "derive")
    narrower = {t for t in after.shapes if AT(after.shapes[t].valid[0]) < AT(before.shapes[t].valid[0])}
    assert narrower == downstream(after.function, view["ooperands"][0])
    assert len(narrower) == 9
    assert marked(tilescope.infer(run_of_dump(dump), "keep")) == {
        t for t in narrower if after.function.readers.get(t)
    } | set(after.function.outcasts)


def test_a_change_crosses_subgraphs_through_their_copies():
    dump = sample_dump()
    (load,) = [copy for copy in operations_of(dump, "COPY_IN") if "ARG_x" in str(copy["attr"][:15])]
    load["attr"][-3] = [0, 20]
    result = tilescope.infer(run_of_dump(dump), "derive")
    assert sorted(shapes(result)[relu["ooperands"][0]] for relu in operations_of(dump, "RELU")) == [
        "[16, 32]",
        "[4, 32]",
    ]


def test_a_view_that_asks_for_its_own_shape_does_not_follow_its_source():
    tensors = {"x": tile([16, 64], "n; 64"), "stale": tile([16, 64], "16; 64"), "v": tile([16, 64])}
    run = run_of(tensors, [op("EXP", "x", "stale"), op("VIEW", "stale", "v", valid_shape=["m", 64])])
    assert shapes(tilescope.infer(run, "derive"))["v"] == "[m, 64]"


@pytest.mark.parametrize(
    ("source", "valid", "target", "expected"),
    [
        ([8, 2, 32], "min(n, 8); 2; 32", [8, 64], "[min(n, 8), 64]"),
        ([8, 2, 32], "min(n, 8); 2; 32", [16, 32], "[min(2*n, 16), 32]"),
        ([64], "min(n, 64)", [1, 64, 1], "[1, min(n, 64), 1]"),
        ([8, 4], "8; min(n, 4)", [32], "[32]"),
    ],
)
def test_a_reshape_carries_the_tail_where_it_stays_one_block(source, valid, target, expected):
    assert outputs_of("RESHAPE", [tile(source, valid)], [tile(target)], policy="derive") == expected


@pytest.mark.parametrize(
    ("declared", "agreement"),
    [
        ("16 - max(16 - n, 0)", "same"),
        ("min(2*(n / 2) + n % 2, 16)", "same"),
        ("min(n, 15)", "differs"),
        ("min(n, 16) + (n == 1234*m + 777)*(m > 5)", "differs"),
        ("args[8]", "undecided"),
    ],
)
def test_shapes_are_compared_by_value(declared, agreement):
    run = run_of({"x": tile([16], "min(n, 16)"), "y": tile([16], declared)}, [op("EXP", "x", "y")])
    comparison = Inspection(tilescope.infer(run)).compare("y")
    assert comparison.agreement == agreement
    if agreement == "differs":
        at = Evaluator({"n": 0, "m": 0} | comparison.witness)
        assert at(tilescope.parse(declared)) != at(comparison.derived[0])


def test_a_piece_that_is_missing_leaves_the_others_of_an_output():
    tensors = {"x": tile([16], "n"), "y": tile([64], "m")}
    operations = [op("ASSEMBLE", "absent", "y", offset=[0]), op("ASSEMBLE", "x", "y", offset=[16])]
    result = tilescope.infer(run_of(tensors, operations), "derive")
    assert [found.code for found in result.diagnostics] == ["missing-tensor"]
