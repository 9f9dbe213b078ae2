"""The checker against brute force, on random small kernels of which about half are wrong."""

import random

import pytest

import tilescope
from graphs import op, run_of, tile
from tilescope.execute.replay.executor import replay
from tilescope.kernel.whole import read_kernel

SIZES = range(1, 14)


def random_kernel(rng):
    def choice(right, *wrong):
        return rng.choice(wrong) if rng.random() < 0.12 else right

    axis, rank = (0, 2) if rng.random() < 0.5 else (rng.randrange(3), 3)

    def on_axis(size, other=2):
        return [size if d == axis else other for d in range(rank)]

    tail = "min(n - 4*i, 4)"
    tensors = {"x": tile(on_axis("n")), "y": tile(on_axis("n"))} | {name: tile(on_axis(4)) for name in "abcdef"}
    tensors["c"]["valid"] = on_axis(4)
    steps = [
        op(
            "VIEW",
            "x",
            "a",
            offset=on_axis(choice("4*i", "4*i + 1", "4*i - 1"), 0),
            valid_shape=on_axis(choice(tail, 4, "min(n, 4)")),
        ),
        op("EXP", "a", "b"),
        op("ASSEMBLE", "b", "c", offset=on_axis(0, 0)),
        op("VIEW", "c", "d", valid_shape=on_axis(choice(tail, 4, "min(n - 4*i + 1, 4)"))),
        op("ROWSUM_SINGLE", "d", "sums", axis=rng.randrange(rank)),
        op("SUB", "b sums", "e"),
        op("ASSEMBLE", "e", "y", offset=on_axis(choice("4*i", 0, "5*i", "3*i"), 0)),
    ]
    return run_of(tensors, steps, loops=[{"index": "i", "end": choice("(n + 3) / 4", "n / 4")}], outputs=["y"])


@pytest.mark.parametrize("seed", range(30))
def test_check_finds_a_fault_exactly_where_a_replay_shows_one(seed):
    run = random_kernel(random.Random(seed))
    failing = [n for n in SIZES if next(replay(read_kernel(run), {"n": n}), None)]
    findings = tilescope.check(run)
    assert "undecided" not in {finding.code for finding in findings}
    assert min((finding.witness["n"] for finding in findings), default=None) == min(failing, default=None)
