import subprocess
import sys

import pytest

import tilescope
from graphs import SAMPLES, infer_one, op, outputs_of, run_of, shapes, tile
from tilescope.inference.registry import temporary_rules

ROWS = tile([16, 64], "n; 64")
STALE = tile([16, 64], "7; 64")


def test_operations_run_in_topological_order_whatever_their_order_in_the_file():
    run = run_of({"x": ROWS}, [op("ROWSUM_SINGLE", "b", "c", axis=1), op("EXP", "a", "b"), op("ABS", "x", "a")])
    assert shapes(tilescope.infer(run)) == {"x": "[n, 64]", "a": "[n, 64]", "b": "[n, 64]", "c": "[n, 1]"}


def test_a_reader_waits_for_every_writer():
    writes = [op("ASSEMBLE", "x", "both", offset=[0, 64 * k]) for k in range(2)]
    run = run_of({"x": ROWS, "both": tile([16, 128])}, [writes[0], op("EXP", "both", "y"), writes[1]])
    assert shapes(tilescope.infer(run))["y"] == "[n, 128]"


@pytest.mark.parametrize(
    ("policy", "opcode", "output", "valid", "origin"),
    [
        ("keep", "EXP", STALE, "[7, 64]", "kept"),
        ("keep", "EXP", tile([16, 64]), "[n, 64]", "rule"),
        ("keep", "ASSEMBLE", STALE, "[max(n, 7), 64]", "rule"),
        ("overwrite", "EXP", STALE, "[n, 64]", "rule"),
        ("overwrite", "COPY_IN", STALE, "[7, 64]", "kept"),
        ("derive", "EXP", STALE, "[n, 64]", "rule"),
    ],
)
def test_write_back(policy, opcode, output, valid, origin):
    result = infer_one(opcode, [ROWS], [output], policy=policy)
    assert (shapes(result)["out0"], result.shapes["out0"].origin) == (valid, origin)
    assert (result.shapes["out0"].declared is not None) == ("valid" in output)


def test_keep_is_the_default_in_every_version():
    run = run_of({"x": ROWS, "y": STALE}, [op("EXP", "x", "y")])
    assert {shapes(tilescope.infer(run, version=version))["y"] for version in (None, "0.2.0", "master")} == {"[7, 64]"}


@pytest.mark.parametrize("policy", ["keep", "overwrite", "derive"])
def test_an_opcode_with_no_rule_warns_and_falls_back(policy):
    result = infer_one("MYSTERY", [ROWS], [STALE, tile([8, -1])], policy=policy)
    assert [shapes(result)[f"out{k}"] for k in range(2)] == ["[7, 64]", "[8, -1]"]
    assert {result.shapes[f"out{k}"].origin for k in range(2)} == {"fallback"}
    assert [(found.severity, found.code, found.place.opcode) for found in result.diagnostics] == [
        ("warning", "no-rule", "MYSTERY")
    ]


def test_a_misspelt_opcode_gets_a_hint():
    assert "Did you mean ROWSUM_SINGLE?" in str(infer_one("rowsum_singel", [ROWS]).warnings[0])


@pytest.mark.parametrize("opcode", ["CALL", "UB_ALLOC", "SYNC_SRC", "CV_SYNC_DST", "BAR.V", "PHASE1"])
def test_calls_allocations_and_synchronisation_need_no_rule(opcode):
    assert outputs_of(opcode, [], [STALE]) == "[7, 64]"


def test_an_allocation_does_not_take_the_place_of_the_real_writer():
    run = run_of({"x": ROWS, "y": tile([16, 64])}, [op("UB_ALLOC", "", "y"), op("EXP", "x", "y")])
    assert shapes(tilescope.infer(run))["y"] == "[n, 64]"


def test_registering_again_replaces():
    with temporary_rules():
        tilescope.rule("EXP")(lambda op: [1, 2])
        assert outputs_of("EXP", [ROWS]) == "[1, 2]"
        tilescope.rule("EXP", "ADD")(lambda op: op.valid(0)[::-1])
        assert outputs_of("EXP", [ROWS]) == outputs_of("ADD", [ROWS], version="master") == "[64, n]"
    assert outputs_of("EXP", [ROWS]) == "[n, 64]"


@pytest.mark.parametrize(("rule", "cause"), [(lambda op: 1 // 0, "ZeroDivisionError"), (lambda op: None, "no shape")])
def test_a_faulty_rule_is_an_error_of_its_operation(rule, cause):
    with temporary_rules():
        tilescope.rule("EXP")(rule)
        result = infer_one("EXP", [ROWS], [STALE])
    assert cause in str(result.errors[0])
    assert shapes(result)["out0"] == "[7, 64]"


@pytest.mark.parametrize(
    ("tensors", "bad", "cause"),
    [
        ({}, [op("EXP", "ghost", "z")], "operation 1 (EXP): there is no tensor ghost"),
        ({"z": tile([16])}, [op("EXP", "x", "z")], "rank mismatch: the valid shape has rank 2, and the static shape"),
        ({"z": tile([16], "1; 2")}, [], "tensor z: rank mismatch"),
        ({}, [op("ADD", "x q", "p"), op("EXP", "p", "q"), op("ABS", "q", "r")], "ADD 1 → p → EXP 2 → q → ADD 1"),
        ({}, [op("EXP", "p", "p")], "cycle: EXP 1 → p → EXP 1"),
    ],
)
def test_one_bad_operation_does_not_hide_the_rest(tensors, bad, cause):
    result = tilescope.infer(run_of({"x": ROWS, **tensors}, [op("EXP", "x", "y"), *bad]))
    assert [cause in str(error) and "test.json" in str(error) for error in result.errors] == [True]
    assert shapes(result)["y"] == "[n, 64]"
    assert result.shapes.keys() == result.function.tensors.keys()


def test_a_call_that_reads_back_what_it_writes_is_no_cycle():
    run = run_of({"x": ROWS, "spill": STALE}, [op("EXP", "spill", "y"), op("CALL", "x spill", "spill")])
    result = tilescope.infer(run)
    assert (result.diagnostics, [operation.opcode for operation in result.order]) == ((), ["CALL", "EXP"])


def test_the_library_imports_nothing_heavy():
    program = (
        "import sys, tilescope; tilescope.rule('X')(print); tilescope.infer(tilescope.load(sys.argv[1]));"
        "print(sorted({'streamlit', 'pandas', 'z3', 'numpy', 'onnx', 'pygraphviz'} & sys.modules.keys()))"
    )
    assert subprocess.check_output([sys.executable, "-c", program, SAMPLES / "dense_relu.json"], text=True) == "[]\n"
