"""Counting like iterations, against visiting each one."""

from collections import Counter
from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st

import tilescope
from graphs import op, run_of, tile
from tilescope.health import counting
from tilescope.shapes.iterations import Iterations
from tilescope.symbolic import evaluate, parse

SIZES = ["max(min(n - 4*i - j, 4), 0)", "min(n + 100*j, 9 - i)", "(i + j) % 3", "i * j / 5", "(i == j) + 1"]


def iterations(loops):
    run = run_of({"a": tile([2])}, [op("EXP", "a", "b")], loops=loops)
    return Iterations(tilescope.infer(run).scope)


@given(st.sampled_from(SIZES), st.sampled_from(["3", "i", "n - 2*i"]), st.integers(1, 20), st.integers(1, 3))
def test_the_counts_are_those_of_a_visit(size, end, n, step):
    loops = iterations([{"index": "i", "end": "n", "step": step}, {"index": "j", "end": end}])
    visits = [
        {"n": n, "i": i, "j": j} for i in range(0, n, step) for j in range(evaluate(parse(end), {"n": n, "i": i}))
    ]
    expected = Counter((evaluate(parse(size), at),) for at in visits)
    assert counting.ShapeCounter(loops, (parse(size),))({"n": n}) == expected


def test_one_more_loop_costs_two_more_boxes():
    depth = 14
    loops = iterations([{"index": f"j{k}", "end": 2} for k in range(depth)])
    size = parse(f"max(min(n - ({' + '.join(f'{16 * 2**k}*j{k}' for k in range(depth))}), 16), 0)")
    with patch.object(counting, "_MAX_BOXES", 2 * depth + 1):
        counts = counting.ShapeCounter(loops, (size,))({"n": 16 * 5461 + 7})
    assert counts == {(16,): 5461, (7,): 1, (0,): 2**depth - 5462}


def test_a_count_is_repeated_only_where_a_value_that_it_uses_changes():
    count = counting.ShapeCounter(iterations([{"index": "i", "end": 2}]), (parse("min(lengths[i] - m, 4)"),))
    values = {"lengths[0]": 3, "lengths[1]": 9, "m": 1, "other": 1}
    assert count(values) == {(2,): 1, (4,): 1}
    steps = count.steps
    assert (count(values | {"other": 2}), count.steps) == ({(2,): 1, (4,): 1}, steps)
    assert count(values | {"lengths[1]": 3}) == {(2,): 2}
    assert count(values | {"i": 1}) == {(4,): 1}
