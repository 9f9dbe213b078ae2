"""Where PyPTO 9.1.0 has formulas of its own, and where it has master's."""

import pytest

import tilescope
from graphs import op, outputs_of, run_of, shapes, tile
from tilescope.inference.registry import temporary_rules

ROWS = tile([16, 64], "n; m", dtype="FP32")


@pytest.mark.parametrize(
    ("opcode", "inputs", "outputs", "attributes", "in_9_1", "on_master"),
    [
        ("ADD", [tile([16, 64], "16; m"), ROWS], [{}], {}, "[16, m]", "[16, m]"),  # 0.2.0 gives [n, m].
        ("ATANH", [ROWS], [{}, {}], {}, "[n, m] [4*m]", "[n, m] [5*m]"),
        ("RESHAPE", [ROWS], [tile([1024], "k")], {}, "[1024]", "[k]"),
        ("LOGICALNOT", [tile([8], dtype="INT32")], [{}, {}], {}, "[8] [6288]", "[8] [2048]"),
        ("RADIX_SELECT", [ROWS], [{}, {}, tile([7])], {"kvalue": 4}, "[n, 4] [n, 4] [2944]", "[n, 4] [n, 4] [7]"),
        (
            "QUANT_MX", [tile([64, 64], dtype="FP16")], [{}] * 4, {"mx_quant_axis": 0},
            "[64, 64] [64, 2] [128] [128]", "[64, 64] [1, 128] [2, 64] [2, 64]",
        ),
    ],
)  # fmt: skip
def test_a_formula_in_each_later_version(opcode, inputs, outputs, attributes, in_9_1, on_master):
    found = [outputs_of(opcode, inputs, outputs, version=version, **attributes) for version in ("9.1.0", "master")]
    assert found == [in_9_1, on_master]


def test_a_rule_for_9_1_0_leaves_the_other_versions_alone():
    with temporary_rules():
        tilescope.rule("EXP", version="9.1.0")(lambda op: [1, 1])
        found = [outputs_of("EXP", [ROWS], version=version) for version in ("0.2.0", "9.1.0", "master")]
    assert found == ["[n, m]", "[1, 1]", "[n, m]"]


def shifted(block_rows="min(n, 16)"):
    """x less its row maxima, as 9.1.0 tiles it: the BRCB declares the width of the SUB."""
    rows = {"dtype": "FP32", "memory": "UB"}
    tensors = {
        "x": tile([16, 64], "min(n, 16); 64", **rows),
        "top": tile([16, 1], **rows),
        "block": tile([16, 8], f"{block_rows}; 64", **rows),
        "y": tile([16, 64], **rows),
    }
    operations = [op("ROWMAX_SINGLE", "x", "top", axis=1), op("BRCB", "top", "block"), op("SUB", "x block", "y")]
    return run_of(tensors, operations, pypto="9.1.0")


def test_a_brcb_that_declares_its_consumers_width_is_no_fault():
    assert [found.code for found in tilescope.check(shifted()) if found.severity != "note"] == []
    result = tilescope.infer(shifted())
    row = tilescope.table(result, {"n": 4}).loc["block"]
    assert (row["inferred"], row["differs"], row["share"]) == ("[min(n, 16), 64]", "", 0.25)
    assert shapes(tilescope.infer(shifted(), "overwrite"))["block"] == "[min(n, 16), 8]"


@pytest.mark.parametrize(("rows", "code"), [("min(n, 16) - 1", "declared-differs"), ("20", "exceeds-tile")])
def test_the_rows_of_a_brcb_are_still_checked(rows, code):
    assert code in [found.code for found in tilescope.check(shifted(rows))]
