"""Each faulty kernel against its fixed twin."""

import json

import pytest

VALID = {("changed", "operation", "valid_shape"), ("changed", "tensor", "valid shape")}
REWIRED = {("rewired", "operation", "inputs"), ("changed", "tensor", "valid shape")}
TWINS = {
    "dropped_tail": {("changed", "loop", "end")},
    "unread_tail": {("changed", "loop", "end")},
    "stuck_offset": {("changed", "operation", "offset")},
    "reshape_loses_tail": {("changed", "tensor", "valid shape")},
    "larger_than_tile": VALID,
    "matmul_k": VALID,
    "operands_disagree": VALID,
    "read_past_end": VALID,
    "write_past_end": VALID,
    "scratch_loses_tail": REWIRED | {("added", "operation", None), ("added", "tensor", None)},
    "view_widens": REWIRED | {("removed", "operation", None), ("removed", "tensor", None)},
}


@pytest.mark.parametrize("kernel", TWINS)
def test_the_diff_shows_the_fix_and_nothing_else(cli, shared, kernel):
    faulty, fixed = (shared / "corpus" / "faults" / f"{kernel}_{twin}.tar.xz" for twin in ("faulty", "fixed"))
    status, output, _ = cli("diff", faulty, fixed, "--format", "json")
    changes = [change for function in json.loads(output)["functions"] for change in function["changes"]]
    found = {(c["change"], c["what"], detail.get("name")) for c in changes for detail in c["details"] or [{}]}
    assert (status, found) == (1, TWINS[kernel])
    for detail in (detail for change in changes for detail in change["details"] if detail["name"] != "inputs"):
        assert detail["witness"]
        assert detail["values"][0] != detail["values"][1]
