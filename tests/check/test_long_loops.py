import pytest

import tilescope
from blocks import BLOCK, alarms, kernel, load, store
from graphs import op, run_of, tile
from tilescope.execute.replay.limits import Allowance
from tilescope.execute.replay.search import iterations_where
from tilescope.graph.scope import Loop, Scope
from tilescope.symbolic import parse

CAPPED = [{"index": "i", "end": "min((n + 15) / 16, 100000)"}]
BACKWARDS = "16*((n + 15) / 16 - 1 - i)"


def test_a_gap_past_the_replays_limit_is_an_error():
    assert alarms(kernel(load(), store("v"), loops=CAPPED)) == [("output-gap", {"n": 1_600_001})]


def test_an_unread_end_past_the_replays_limit_is_an_error():
    run = run_of({"x": tile(["n", 8]), "v": BLOCK}, [op("VIEW", "x", "v", offset=["16*i", 0])], loops=CAPPED)
    assert alarms(run) == [("unread-tail", {"n": 1_600_001})]


@pytest.mark.parametrize(
    ("limits", "condition", "found"),
    [
        (["0 n 1"], "16*i <= 8000003 && 8000003 < 16*i + 16", [{"i": 500_000}]),
        (["n 0 -3"], "i >= 4 && i <= 7", [{"i": 7}, {"i": 4}]),
        (["0 n 1", "0 4 1"], "4*i + j == 1234567", [{"i": 308_641, "j": 3}]),
        (["0 n 2"], "i == 777777", []),
    ],
)
def test_the_iterations_that_matter_are_found_without_the_others(limits, condition, found):
    scope = Scope(tuple(Loop(index, *map(parse, text.split())) for index, text in zip("ij", limits, strict=False)))
    assert list(iterations_where(scope, parse(condition), {"n": 10**9}, Allowance(50_000))) == [
        {"n": 10**9, **indices} for indices in found
    ]


def test_blocks_can_be_taken_from_last_to_first():
    blocks = load(f"min(n - {BACKWARDS}, 16)", offset=BACKWARDS), store("v", BACKWARDS)
    assert tilescope.check(kernel(*blocks)) == []
    assert alarms(kernel(*blocks, loops=[{"index": "i", "end": "n / 16"}])) == [("output-gap", {"n": 1})]
