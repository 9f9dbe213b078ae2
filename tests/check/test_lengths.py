"""Lengths and offsets that are read from tensors. Each faulty kernel here is right at some lucky length."""

import pytest

import tilescope
from blocks import BLOCK, alarms, kernel, load, store
from graphs import op, run_of, tile

SEQUENCES = {"index": "s", "end": "lengths.shape[0]"}
ROUNDED_UP, ROUNDED_DOWN = "(lengths[s] + 15) / 16", "lengths[s] / 16"
REST = "min(lengths[s] - 16*p, 16)"


def paged(count=ROUNDED_UP, valid=REST, offset="16*table[s, p]"):
    loops = [SEQUENCES, {"index": "p", "end": count}]
    return run_of({"x": tile(["rows", 8]), "v": BLOCK}, [load(valid, offset=offset)], loops=loops)


def mismatches(run, **options):
    found = tilescope.check(run, **options)
    return [(each.witness["lengths[s]"], each.message.arguments["read"]) for each in found if each.severity != "note"]


@pytest.mark.parametrize(
    ("change", "length", "read"),
    [
        ({"count": ROUNDED_DOWN}, 17, 16),
        ({"valid": "min(lengths[s], 16)"}, 17, 32),
        ({"valid": "min(lengths[s] - 8*p, 16)"}, 17, 25),
        ({"valid": "clamp(lengths[s] - 8*p, 0, 16)", "offset": "starts[s] + 16*p"}, 17, 25),
    ],
)
def test_the_blocks_must_add_up_to_the_length(change, length, read):
    assert mismatches(paged(**change)) == [(length, read)]


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"count": f"min({ROUNDED_UP}, 2)"},
        {"count": "(lengths[s] + 7) / 8", "valid": "min(lengths[s] - 8*p, 16)", "offset": "8*p"},
        {"count": "(lengths[s] + 31) / 32", "valid": "min(lengths[s] - 32*p, 16)", "offset": "32*p"},
        {"valid": "min(lengths[s], 16)", "offset": "16*s"},
        {"valid": f"min(lengths[s] - 16*({ROUNDED_UP} - 1 - p), 16)"},
    ],
    ids=["plain", "at most two pages", "sliding window", "first halves", "view that stays", "last to first"],
)
def test_other_walks_over_a_length_are_not_blamed(change):
    assert mismatches(paged(**change)) == []


def test_an_assumption_can_rule_the_tail_out():
    assert mismatches(paged(count=ROUNDED_DOWN), assume=["lengths[s] % 16 == 0"]) == []


@pytest.mark.parametrize(
    ("offset", "witness"),
    [
        ("lengths[s + 1]", {"lengths.shape[0]": 1, "s": 0}),
        ("lengths[s - 1]", {"lengths.shape[0]": 1, "s": 0}),
        ("select(s > 0, lengths[s - 1], 0)", None),
        ("lengths[s]", None),
    ],
)
def test_an_element_must_lie_in_its_tensor(offset, witness):
    run = run_of({"x": tile(["rows", 8]), "v": BLOCK}, [load(16, offset=offset)], loops=[SEQUENCES])
    assert alarms(run) == [("element-outside", witness)] * bool(witness)


def multiplied(first, second):
    views = [load(first, offset="16*s"), load(second, target="w", offset="16*s")]
    views.append(op("A_MUL_B", "v w", "product", trans_a=True))
    return alarms(run_of({"x": tile(["rows", 8]), "v": BLOCK, "w": BLOCK}, views, loops=[SEQUENCES]))


def test_a_fault_at_a_short_length_is_an_error_although_a_full_tile_avoids_it():
    ((code, witness),) = multiplied(16, "min(lengths[s], 16)")
    assert (code, witness["lengths[s]"]) == ("operands-disagree", 1)


def test_that_two_lengths_are_equal_is_only_a_precondition():
    assert multiplied("min(others[s], 16)", "min(lengths[s], 16)") == []


@pytest.mark.parametrize(
    ("offset", "found"),
    [("8*i", [("overwritten-result", {"n": 17, "i": 0})]), ("16*i", []), ("min(16*i, max(n - 16, 0))", [])],
)
def test_blocks_of_an_output_must_not_overlap(offset, found):
    codes = alarms(kernel(load(), store("v", offset), y="m"))
    assert [each for each in codes if each[0] == "overwritten-result"] == found
