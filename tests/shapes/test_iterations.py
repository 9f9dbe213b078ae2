import itertools
import random

import pytest

import tilescope
from graphs import SAMPLES, op, run_of, tile
from tilescope.formats.samples import samples
from tilescope.render.table import TensorTable
from tilescope.shapes.defaults import settle_indices
from tilescope.shapes.inspection import Inspection
from tilescope.shapes.iterations import flattened
from tilescope.symbolic import Evaluator


def inspect(valid, loops, assume=()):
    loops = [dict(zip(("index", "end", "begin", "step"), loop, strict=False)) for loop in loops]
    run = run_of({"x": tile([16, 128], valid)}, [op("EXP", "x", "y")], loops=loops, assume=list(assume))
    return Inspection(tilescope.infer(run))


TAIL = ("clamp(n - 32*i, 0, 16); 128", [("i", "(n + 31) / 32")])


@pytest.mark.parametrize(
    ("graph", "values", "expected"),
    [
        (TAIL, {"n": 70}, "i = 0…1: 16 × 128; i = 2: 6 × 128"),
        (TAIL, {"n": 32 * 10**12 + 1}, "i = 0…999999999999: 16 × 128; i = 1000000000000: 1 × 128"),
        (TAIL, {"n": 0}, "does not run"),
        (TAIL, {}, ""),
        ((*TAIL, ["i != 1"]), {"n": 96}, "i = 0: 16 × 128; i = 2: 16 × 128"),
        (("min(n - i, 16); 1", [("i", "n", 0, 16)]), {"n": 40}, "i = 0…16 step 16: 16 × 1; i = 32: 8 × 1"),
        (
            ("min(len[s] - 16*p, 16); 1", [("s", 3), ("p", "(len[s] + 15) / 16")]),
            {"len[s]": 16, "len[2]": 20},
            "s = 0…1, p = 0: 16 × 1; s = 2, p = 0: 16 × 1; s = 2, p = 1: 4 × 1",
        ),
        (("i % 2; 1", [("i", "n")]), {"n": 10**6}, "it changes too often to list"),
    ],
)
def test_iterations_are_grouped(graph, values, expected):
    assert TensorTable(inspect(*graph), values).iterations("y") == expected


def test_groups_agree_with_running_every_iteration():
    rng = random.Random(0)
    loops = [("i", "(n + 7) / 8"), ("j", "m + i", 1, 2)]
    inspection = inspect("clamp(n - 8*i - 3, 0, 4); min(m - j, 5) + i % 2", loops, ["i + j != 4"])
    shape = inspection.result.shapes["y"].valid
    for _ in range(30):
        sizes = {"n": rng.randint(0, 50), "m": rng.randint(0, 12)}
        expected = {
            (i, j): Evaluator(sizes | {"i": i, "j": j}).shape(shape)
            for i in range((sizes["n"] + 7) // 8)
            for j in range(1, sizes["m"] + i, 2)
            if i + j != 4
        }
        groups = flattened(inspection.iterations.group(shape, sizes))
        assert {
            at: value for spans, value in groups for at in itertools.product(*(s.values for s in spans))
        } == expected


def test_an_index_is_held_inside_its_loop_and_branch():
    iterations = inspect(*TAIL, ["i != 1"]).iterations
    assert settle_indices(iterations, {"n": 128}, {}) == ({"i": 3}, {"i": range(4)})
    assert [settle_indices(iterations, {"n": 128}, {"i": i})[0]["i"] for i in (0, 1, 9)] == [0, 0, 3]


def shows_a_partial_tile(result):
    inspection = Inspection(result)
    table = TensorTable(inspection, inspection.defaults)
    shares = [share for share in map(table.share, result.shapes) if share is not None]
    return table.runs and max(shares) <= 1 and any(0 < share < 1 for share in shares)


WITH_A_TAIL = [sample for sample in samples() if "cann" not in sample.file and "zeros" not in sample.file]


@pytest.mark.parametrize("sample", WITH_A_TAIL, ids=lambda sample: sample.file)
def test_the_defaults_show_a_partial_tile(sample):
    assert shows_a_partial_tile(tilescope.infer(tilescope.load(sample.path)))


@pytest.mark.parametrize("branch", ["PATH1", "PATH2", "PATH3"])
def test_the_defaults_reach_each_branch(ragged_folder, branch):
    inspection = Inspection(tilescope.infer(tilescope.load(ragged_folder, function=branch)))
    assert inspection.runs_at(inspection.defaults)


def test_variables_have_roles():
    variables = Inspection(tilescope.infer(tilescope.load(SAMPLES / "ragged_sums.tar.xz"))).variables
    assert [(v.name, v.role.name) for v in variables[:4]] == [
        ("counts.shape[0]", "SIZE"), ("counts[g]", "DATA"), ("g", "INDEX"), ("k", "INDEX"),
    ]  # fmt: skip
