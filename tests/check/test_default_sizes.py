"""Default sizes meet the stated preconditions and the inferred ones."""

import json
from dataclasses import replace

import pytest

import tilescope
from blocks import BLOCK, kernel, load, store
from checked_sources import graph_with_source
from graphs import run_of, tile
from tilescope.checks.default_sizes import DefaultSizes
from tilescope.graph.record import Argument, Call, Parameter, Record
from tilescope.health.coverage import Coverage
from tilescope.health.sizes import ReportSizes
from tilescope.shapes.inspection import Inspection
from tilescope.symbolic import parse
from tilescope.symbolic.nearest import nearest


def batched(call=None):
    """Each sequence has `tokens / batch` tokens, and each token takes 16 rows of x and of y."""
    loops = [{"index": "b", "end": "lengths.shape[0]"}, {"index": "t", "end": "q.shape[0] / lengths.shape[0]"}]
    at = "16*(b*(q.shape[0] / lengths.shape[0]) + t)"
    tensors = {"x": tile([-1, 8], "x.shape[0]; 8", dtype="FP32"), "y": tile([-1, 8], "y.shape[0]; 8"), "v": BLOCK}
    run = run_of(tensors, [load("min(lengths[b], 16)", offset=at), store("v", at)], loops=loops, outputs=["y"])
    if call is None:
        return run
    arguments = [Argument((2,), "INT32", (5, 9)), *(Argument((rows, 8), "FP32") for rows in call)]
    parameters = [Parameter("lengths", "INT32", (None,)), *(Parameter(name, "FP32", (None, 8)) for name in "qxy")]
    record = Record(kernel="batched", parameters=tuple(parameters), calls=(Call(None, tuple(arguments)),))
    return replace(run, read_record=lambda: record)


def shown(run, *assume):
    return DefaultSizes(run, assume).of(Inspection(tilescope.infer(run)))


def reported(run, given=()):
    return ReportSizes(Coverage(run, Inspection(tilescope.infer(run))), dict(given)).values


def is_callable(values):
    tokens, last = values["q.shape[0]"], min(values["lengths[b]"], 16)
    return tokens % values["lengths.shape[0]"] == 0 and values["x.shape[0]"] >= 16 * (tokens - 1) + last > 0


def test_defaults_meet_what_is_inferred():
    run = batched()
    assert not is_callable(Inspection(tilescope.infer(run)).defaults)
    assert is_callable(shown(run))
    assert is_callable(reported(run))


def test_a_given_size_stays_and_the_others_follow_it():
    values = reported(batched(), {"lengths.shape[0]": 7})
    assert (values["lengths.shape[0]"], is_callable(values)) == (7, True)


def test_a_recorded_call_is_used_unless_it_breaks_what_is_stated():
    run = batched((4, 64, 64))
    assert reported(run) == {
        "lengths.shape[0]": 2,
        "q.shape[0]": 4,
        "lengths[b]": 9,
        "x.shape[0]": 64,
        "y.shape[0]": 64,
    }
    values = shown(run, "q.shape[0] >= 5; all(lengths < 4)")
    assert (values["q.shape[0]"], values["lengths[b]"], is_callable(values)) == (6, 3, True)


def test_a_report_meets_a_comment(cli, tmp_path):
    source = (
        "# tilescope: requires x.shape[0] % 100 == 0\ndef kernel(x, y):\n    rows = view(x)\n    y.assemble(rows)\n"
    )
    graph = graph_with_source(tmp_path, source)
    assert json.loads(cli("report", graph, "--format", "json")[1])["sums"]["values"] == {"n": 100}


def test_a_run_has_whole_blocks_if_the_kernel_handles_no_tail():
    run = kernel(load("16"), store("v"), loops=[{"index": "i", "end": "n / 16"}])
    assert len(tilescope.run(run).inputs["x"]) % 16 == 0
    assert len(tilescope.run(run, bind={"n": 17}).inputs["x"]) == 17


@pytest.mark.parametrize(
    ("conditions", "moved"),
    [
        (["a >= 1", "b != 3"], {}),
        (["a % 128 == 0"], {"a": 128}),
        (["a <= 64", "b > a"], {"a": 64}),
        (["a == b"], {"b": 70}),
        (["b % a == 0", "b > 70"], {"b": 140}),
        (["a < c", "c < 50"], {"a": 48}),
        (["a < 5", "a > 6", "b < 9"], {"b": 8}),
    ],
)
def test_values_move_as_little_as_they_must(conditions, moved):
    assert nearest(list(map(parse, conditions)), {"a": 70, "b": 80}) == moved
