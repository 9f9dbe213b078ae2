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
    return [(each.witness["lengths[s]"], str(each.message)) for each in found if each.severity != "note"]


@pytest.mark.parametrize(
    ("change", "length", "cause"),
    [
        ({"count": ROUNDED_DOWN}, 17, "reads 16 positions of x, but the length is 17"),
        ({"count": f"{ROUNDED_UP} - 1"}, 17, "reads 16 positions of x, but the length is 17"),
        ({"valid": "min(lengths[s], 16)"}, 17, "is 16, but a length of 17 leaves 1"),
        ({"valid": "min(lengths[s] - 8*p, 16)"}, 17, "is 9, but a length of 17 leaves 1"),
        ({"valid": "clamp(lengths[s] - 8*p, 0, 16)", "offset": "starts[s] + 16*p"}, 17, "is 9, but"),
        ({"valid": "min(lengths[s] - 16*p - 1, 16)"}, 1, "is 0, but a length of 1 leaves 1"),
        ({"valid": "min(lengths[s] - 16*p + 1, 16)"}, 1, "is 2, but a length of 1 leaves 1"),
        ({"valid": f"min(lengths[s] - 16*({ROUNDED_UP} - 1 - p) - 1, 16)"}, 1, "is 0, but a length of 1 leaves 1"),
        ({"offset": "64*s + 8*p"}, 17, "takes 16 positions, but moves by 8 on axis 0 of x"),
        ({"offset": "64*s + 32*p"}, 17, "takes 16 positions, but moves by 32 on axis 0 of x"),
        ({"offset": "16*table[s, 2*p]"}, 17, "moves on by 2 entries of table, but reads 1"),
        (
            {"valid": f"min(lengths[s] - 16*({ROUNDED_UP} - 1 - p), 16)", "offset": f"8*({ROUNDED_UP} - 1 - p)"},
            17,
            "by 8",
        ),
        ({"offset": "8*table[s, p]"}, 9, "the pages of x lie 8 apart"),
    ],
)
def test_the_blocks_must_add_up_to_the_length(change, length, cause):
    ((found, message),) = mismatches(paged(**change))
    assert found == length and cause in message


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"count": f"min({ROUNDED_UP}, 2)"},
        {"count": "(lengths[s] + 7) / 8", "valid": "min(lengths[s] - 8*p, 16)", "offset": "8*p"},
        {"count": "(lengths[s] + 31) / 32", "valid": "min(lengths[s] - 32*p, 16)", "offset": "32*p"},
        {"valid": "min(lengths[s], 16)", "offset": "16*s"},
        {"valid": f"min(lengths[s] - 16*({ROUNDED_UP} - 1 - p), 16)"},
        {"count": "(lengths[s] - 1) / 16 + 1"},
        {"count": "lengths[s] / 16 + 1"},
        {"valid": "min(lengths[s] - 16*p - 1, 16)", "offset": "64*s + 16*p + 1"},
    ],
    ids=[
        "plain", "at most two pages", "sliding window", "first halves", "view that stays", "last to first",
        "other way to round up", "one empty block more", "next positions",
    ],
)  # fmt: skip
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
    assert [each for each in alarms(run) if each[0] != "unread-tail"] == [("element-outside", witness)] * bool(witness)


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


def test_the_last_length_of_a_list_must_be_read():
    loops = [{"index": "s", "end": "lengths.shape[0] - 1"}, {"index": "p", "end": ROUNDED_UP}]
    run = run_of({"x": tile(["rows", 8]), "v": BLOCK}, [load(REST, offset="16*table[s, p]")], loops=loops)
    assert alarms(run) == [("unread-tail", {"lengths.shape[0]": 2})]


@pytest.mark.parametrize("count", [ROUNDED_UP, ROUNDED_DOWN])
def test_whole_blocks_with_no_tail_anywhere_need_a_stated_precondition(count):
    (warning,) = [each for each in tilescope.check(paged(count, valid=16)) if each.severity != "note"]
    assert (warning.code, warning.severity) == ("unstated-precondition", "warning")
    assert str(warning.fix).endswith("# tilescope: requires lengths[s] % 16 == 0")
    assert tilescope.check(paged(count, valid=16), assume=[str(warning.claim)]).verdict == "passed"


def stepped(end, length, start):
    loops = [{"index": "s", "end": "starts.shape[0] - 1"}, {"index": "at", "end": end, "step": 16}]
    view = load(f"min({length} - at, 16)", offset=f"{start} + at")
    return [code for code, _ in alarms(run_of({"x": tile(["rows", 8]), "v": BLOCK}, [view], loops=loops))]


def test_a_packed_sequence_is_taken_from_its_start_to_the_next():
    length = "(starts[s + 1] - starts[s])"
    assert stepped(length, length, "starts[s]") == []
    assert stepped(f"{length} / 16 * 16", length, "starts[s]") == ["length-mismatch"]
    assert stepped("starts[s + 1]", "starts[s + 1]", "starts[s]") == ["length-mismatch"]
