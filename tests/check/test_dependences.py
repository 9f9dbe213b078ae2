"""Padding is followed by each opcode's record, whatever its shape rule is."""

import json

import pytest

import tilescope
from blocks import BLOCK, TAIL, kernel, load, store
from graphs import SAMPLES, op, tile
from tilescope.inference.opcodes import all_opcodes, find_opcode
from tilescope.inference.registry import temporary_rules

WIDE = [load(), op("EXP", "v", "e"), op("VIEW", "e", "wide", valid_shape=[16, 8])]
TENSORS = {
    "wide": BLOCK, "out": BLOCK, "zeros": BLOCK, "eight": tile([8]), "sixteen": tile([16]), "each": tile([16, 8]),
    "r": BLOCK, "places": BLOCK,
}  # fmt: skip
SUMMED = [op("ROWSUMLINE", "r", "s", axis=0), op("ADD", "v s", "t"), store("t")]
NARROWED = [op("VIEW", "r", "out", valid_shape=[TAIL, 8]), store("out")]
ROW_BY_ROW = {
    "gather": op("GATHER", "wide eight", "r", axis=1),
    "gather by padding": op("GATHER", "eight wide", "r", axis=0),
    "gather elements": op("GATHER_ELEMENT", "wide each", "r", axis=1),
    "scatter into": op("SCATTER_ELEMENT", "wide each", "r", axis=1),
    "scatter of": op("SCATTER", "zeros each wide", "r", axis=1),
    "index add": op("INDEX_ADD", "zeros wide eight", "r", axis=1),
    "scan across": op("CUM_SUM", "wide", "r", axis=1),
    "scan down": op("CUM_SUM", "wide", "r", axis=0),
    "sort": op("SORTUB", "wide", "r places", axis=1),
    "places of a sort": op("TOPK", "wide", "places r", axis=1, kvalue=8),
}


def checked(*operations):
    return tilescope.check(kernel(*WIDE, *operations, **TENSORS))


@pytest.mark.parametrize("name", ROW_BY_ROW)
def test_padding_rows_stay_padding_rows(name):
    (leak,) = checked(ROW_BY_ROW[name], *SUMMED)
    assert (leak.code, leak.witness["n"], "reaches ROWSUMLINE" in str(leak.message)) == ("padding-leak", 1, True)
    assert leak.picture, "the replay must have seen it too"
    assert checked(ROW_BY_ROW[name], *NARROWED) == []


@pytest.mark.parametrize(
    "operation",
    [
        op("SORTUB", "wide", "r places", axis=0),
        op("SCATTER", "zeros each wide", "r", axis=0),
        op("INDEX_PUT", "zeros wide sixteen", "r"),
        op("INDEX_OUTCAST", "wide each zeros", "r"),
    ],
)
def test_padding_that_is_moved_among_the_data_cannot_be_cut_off(operation):
    assert [finding.code for finding in checked(operation, *NARROWED)] == ["padding-leak"]


def test_a_gather_along_the_padded_axis_is_undecided():
    findings = checked(op("GATHER", "wide sixteen", "r", axis=0), *NARROWED)
    assert (findings.verdict, "values of its indices" in str(findings[0].message)) == ("undecided", True)


def test_padding_is_followed_into_a_narrower_result():
    halved = op("GATHER_MASK", "wide", "half", pattern_mode=2)
    rest = op("ROWSUMLINE", "half", "s", axis=0), op("ROWSUM_SINGLE", "s", "u", axis=1), op("ADD", "v u", "t")
    assert "padding-leak" in [finding.code for finding in checked(halved, *rest, store("t")) if finding.picture]


def test_a_users_rule_replaces_the_shape_rule_alone(cli):
    def outputs():
        lost = SAMPLES / "lost_tail.tar.xz"
        return [json.loads(cli(command, lost, "--format", "json")[1]) for command in ("check", "report")]

    before = outputs()
    with temporary_rules():
        for name in ("RESHAPE", "VIEW", "ROWMAX_SINGLE", "MULS"):
            built_in = find_opcode(name).rules[0].function
            tilescope.rule(name)(lambda op, built_in=built_in: built_in(op))
        assert outputs() == before
    assert before[0]["findings"][0]["code"] == "padding-leak"


def test_every_tile_opcode_is_declared():
    tiled = [opcode for opcode in all_opcodes().values() if any(rule.is_tiled for rule in opcode.rules)]
    assert len(tiled) > 200
    assert [opcode.name for opcode in tiled if None in (opcode.operands, opcode.attributes, opcode.core)] == []
