"""What spares the solver and the loops over pairs, each against brute force."""

import random
from itertools import combinations, product

from graphs import op, run_of, tile
from tilescope.checks.solving.shortcuts import is_contradictory
from tilescope.kernel.boxes import overlapping_pairs
from tilescope.kernel.joining import joined
from tilescope.kernel.whole import read_kernel
from tilescope.symbolic import Evaluator, all_of, evaluate, parse, simplify


def test_overlapping_pairs_are_those_that_share_a_cell():
    rng, total = random.Random(0), 0
    for _ in range(100):
        boxes = [[(at := rng.randrange(8), at + rng.randrange(4)) for _ in range(2)] for _ in range(rng.randrange(9))]
        cells = [set(product(*(range(*side) for side in box))) for box in boxes]
        expected = [(a, b) for a, b in combinations(range(len(boxes)), 2) if cells[a] & cells[b]]
        assert sorted(overlapping_pairs(boxes)) == expected
        total += len(expected)
    assert total > 20


def test_a_claim_that_is_called_contradictory_never_holds():
    rng, refuted = random.Random(0), 0

    def relation():
        return f"{rng.choice([-2, -1, 1, 3])}*(n - 2*i) {rng.choice(['<', '>=', '<=', '=='])} {rng.randrange(-6, 7)}"

    for _ in range(300):
        a, b, c = relation(), relation(), relation()
        claim = parse(rng.choice([f"{a} && {b}", f"{a} && {b} || {b} && {c}", f"{a} && {c} && !({a} && {b})"]))
        if is_contradictory(simplify(claim)):
            refuted += 1
            assert not any(evaluate(claim, {"n": n, "i": 4}) for n in range(17))
    assert refuted > 20


def test_a_claim_need_not_be_simplified():
    def claim(*parts):
        return all_of(*map(parse, parts))

    assert not is_contradictory(claim("n + n >= 4", "n <= 3"))
    assert not is_contradictory(claim("5 + n >= 7", "n <= 2"))
    assert is_contradictory(claim("n + n >= 7", "n <= 3"))


def test_joined_tiles_touch_the_same_elements():
    def touched(moves, n):
        value = Evaluator({"n": n})
        return {cell for _, m in moves for cell in product(*map(range, value.shape(m.offset), value.shape(m.end)))}

    rng, saved = random.Random(0), 0
    for _ in range(40):
        operations = []
        for k, (row, column) in enumerate(product((0, 2, 4, rng.randrange(7)), (0, 2))):
            rows = rng.choice([f"clamp(n - {row}, 0, 2)"] * 5 + [1, 2, "min(n, 2)"])
            operations.append(op("VEC_DUP", "", f"t{k}", valid_shape=[rows, 2]))
            operations.append(op("ASSEMBLE", f"t{k}", "y", offset=[row, column]))
        tensors = {"y": tile([8, 4])} | {f"t{k}": tile([2, 2]) for k in range(8)}
        (moves,) = read_kernel(run_of(tensors, operations, outputs=["y"])).writes.values()
        fewer = joined(moves)
        assert all(touched(fewer, n) == touched(moves, n) for n in range(9))
        saved += len(moves) - len(fewer)
    assert saved > 100
