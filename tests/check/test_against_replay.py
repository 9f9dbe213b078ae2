"""The checker against brute force, on random small kernels of which about a third are wrong."""

import random
from functools import cache

import pytest

import tilescope
from graphs import op, run_of, tile
from tilescope.execute.replay.executor import replay
from tilescope.kernel.whole import read_kernel

SIZES = range(1, 14)
SEEDS = range(30)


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


@cache
def replayed(seed):
    """The kernel, and the sizes at which its replay shows a fault."""
    run = random_kernel(random.Random(seed))
    return run, [n for n in SIZES if next(replay(read_kernel(run), {"n": n}), None)]


def test_the_seeds_hold_faults_of_several_kinds_and_correct_kernels():
    """A checker and a replay that both find nothing would agree on every seed."""
    faulty = [run for run, failing in map(replayed, SEEDS) if failing]
    assert len(SEEDS) / 4 <= len(faulty) <= len(SEEDS) * 3 / 4
    assert any(failing[0] > 1 for _, failing in map(replayed, SEEDS) if failing)
    codes = {finding.code for run in faulty for finding in tilescope.check(run)}
    assert codes >= {"read-outside", "padding-leak", "output-gap", "operands-disagree", "unread-tail"}


@pytest.mark.parametrize("seed", SEEDS)
def test_check_finds_a_fault_exactly_where_a_replay_shows_one(seed):
    run, failing = replayed(seed)
    findings = tilescope.check(run)
    assert "undecided" not in {finding.code for finding in findings}
    assert min((finding.witness["n"] for finding in findings), default=None) == min(failing, default=None)
