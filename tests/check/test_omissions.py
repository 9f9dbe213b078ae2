"""What a kernel or a typed graph leaves out or gets wrong before any size matters."""

from pathlib import Path

import pytest

import tilescope
from blocks import BLOCK, BLOCKS, alarms, kernel, load, store
from graphs import op, run_of, tile
from tilescope.graph.edits import Relink, edited
from tilescope.graph.scope import Scope
from tilescope.inference.driver import infer_function

RUNS = Path(__file__).with_name("runs")


def compiled(name, **choice):
    return tilescope.load(RUNS / f"{name}.tar.xz", **choice)


def faults(run):
    return [finding for finding in tilescope.check(run) if finding.severity != "note"]


@pytest.mark.parametrize(
    ("name", "code", "text"),
    [
        ("renames_its_output", "no-output", "y = pypto.abs(x)"),
        ("forgets_the_roots", "unused-result", "roots = pypto.sqrt(block)"),
        ("scales_by_nothing", "no-producer", "* scales"),
        ("never_starts_its_sum", "no-producer", "total + "),
    ],
)
def test_an_omission_is_found_at_its_line(name, code, text):
    (finding,) = faults(compiled(name))
    assert finding.code == code
    assert text in (RUNS / "kernels.py").read_text().splitlines()[finding.source.line - 1]


@pytest.mark.parametrize("name", ["one_branch_uses_it", "computes_a_width", "three_products", "split_k"])
@pytest.mark.parametrize("pass_name", [None, "4", "25", "26"])
def test_a_correct_kernel_is_not_blamed(name, pass_name):
    findings = tilescope.check(compiled(name, pass_name=pass_name))
    # Late passes clear the output of a split K through a second tensor, which the checks do not follow.
    verdict = "undecided" if name == "split_k" and pass_name in ("25", "26") else "passed"
    assert findings.verdict == verdict, [str(finding.message) for finding in findings]


def test_the_pieces_of_a_split_k_have_a_rule():
    result = tilescope.infer(compiled("split_k", pass_name="tensor"), "derive")
    (total,) = (each.outputs[0] for each in result.order if each.opcode == "REDUCE_ACC")
    assert [tilescope.evaluate(n, {"a.shape[0]": 40, "i": 1}) for n in result.shapes[total].valid] == [8, 32]


@pytest.mark.parametrize(("name", "names"), [("scales_by_nothing", "x y"), ("three_products", "a y b")])
def test_the_reader_tells_parameters_from_local_tensors(name, names):
    assert [parameter.name for parameter in compiled(name).parameters.tensors] == names.split()


def test_only_the_end_of_an_unused_chain_is_reported():
    (finding,) = faults(kernel(load(), op("EXP", "v", "e"), op("ABS", "e", "a"), store("v")))
    assert (finding.code, finding.place.opcode) == ("unused-result", "ABS")


@pytest.mark.parametrize(
    ("operation", "shapes", "cause"),
    [
        (op("A_MUL_B", "a b", "c"), ([16, 32], [16, 16]), "K is 32 in the left factor, and 16"),
        (op("A_MUL_B", "a b", "c", trans_b=True), ([16, 32], [32, 16]), "K is 32 in the left factor, and 16"),
        (op("A_MUL_B", "a b", "c"), ([2, 16, 16], [3, 16, 16]), "differ on axis 0"),
        (op("ADD", "a b", "c"), ([16, 8], [8, 8]), "differ on axis 0"),
        (op("WHERE_TS", "a b", "c"), ([16, 8], [16, 24]), "differ on axis 1"),
        (op("RESHAPE", "a", "b"), ([16, 8], [16, 16]), "128 elements"),
        (op("A_MUL_B", "a b", "c", trans_b=True), ([16, 32], [16, 32]), None),
        (op("ADD", "a b", "c"), ([16, 8], [1, 8]), None),
    ],
)
def test_static_shapes_must_fit(operation, shapes, cause):
    found = faults(run_of(dict(zip("ab", map(tile, shapes), strict=True)), [operation]))
    assert [(each.code, cause in str(each.message)) for each in found] == [("shape-mismatch", True)] * bool(cause)


def test_an_edit_of_a_dump_must_fit_too():
    function = compiled("three_products", pass_name="tensor").function
    product = next(each for each in function.operations if each.opcode == "A_MUL_B")
    wrong = edited(function, Relink(product.id, 1, product.inputs[0]))
    found = infer_function(wrong, Scope(), tilescope.Policy.KEEP).diagnostics
    assert [(each.code, each.place.operation) for each in found] == [("shape-mismatch", product.id)]


@pytest.mark.parametrize(("typed", "meant"), [("valid", "valid_shape"), ("ofset", "offset"), ("Offsets", "offset")])
def test_an_unknown_attribute_gets_the_nearest_name(typed, meant):
    view = op("VIEW", "x", "v", offset=["16*i", 0], **{typed: [16, 8]})
    (finding,) = faults(kernel(view, store("v")))
    assert (finding.code, str(finding.fix)) == ("unknown-attribute", f"Did you mean {meant}?")


@pytest.mark.parametrize(
    ("operation", "cause"),
    [
        (op("VIEW", "x", "v", offset=16, valid_shape=[1, 8]), "must be a list of sizes"),
        (op("ADD", "x", "v"), "1 input"),
    ],
)
def test_a_wrong_type_or_count_is_bad_input(operation, cause):
    (finding,) = faults(kernel(operation, store("v")))
    assert (finding.code, cause in str(finding.message)) == ("bad-input", True)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("add exp", "ADD EXP"), ("add reducesum", "Add ReduceSum"), ("Add log1P", "Add Log1p"), ("nothing", "nothing")],
)
def test_an_opcode_can_be_typed_in_any_case(typed, meant):
    run = run_of({}, [op(name, "", "") for name in typed.split()])
    assert [each.opcode for each in run.function.operations] == meant.split()


def test_a_size_has_one_name(cli, tmp_path):
    run = kernel(load(16), store("v"), loops=[{"index": "i", "end": "(x.shape[0] + 15) / 16"}])
    assert alarms(run) == [("read-outside", {"n": 1, "i": 0})]
    assert alarms(run, assume=["x.shape[0] % 16 == 0"]) == []
    (tmp_path / "graph.json").write_bytes(run.entry.read().content)
    assert "70 × 8" in cli("infer", tmp_path / "graph.json", "--bind", "x.shape[0]=70")[1]
    assert tilescope.table(tilescope.infer(run), {"x.shape[0]": 70}).loc["x", "value"] == "70 × 8"


def test_a_parameter_of_unknown_size_is_still_checked():
    early = op("VIEW", "x", "v", offset=["16*i - 1", 0], valid_shape=[16, 8])
    run = run_of({"x": tile([-1, 8]), "v": BLOCK}, [early], loops=BLOCKS)
    assert [code for code, _ in alarms(run)] == ["read-outside"]
