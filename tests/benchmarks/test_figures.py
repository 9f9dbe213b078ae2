"""Verdicts, repeats and tables."""

import sys

import pytest

from benchmarks import report
from benchmarks.comparison import AtMost, Comparison, Faster
from benchmarks.processes import Cost, run
from benchmarks.running import run_rows
from benchmarks.sampling import Sampler

MET = Comparison("Draw", [1.0], "Peer", [6.0], Faster(5))
MISSED = MET._replace(theirs=[4.0])


@pytest.mark.parametrize(
    ("ours", "theirs", "target", "ratio", "is_met"),
    [
        ([1], [5], Faster(5), "5.00× faster", True),
        ([1], [4.9], Faster(5), "4.90× faster", False),
        ([2], [2], Faster(), "1.00× faster", False),
        ([3], [2], Faster(), "1.50× slower", False),
        ([1, 100, 2], [0.1, 10, 11], Faster(5), "5.00× faster", True),
        ([3], [2], AtMost(1.5), "1.50×", True),
        ([3.1], [2], AtMost(1.5), "1.55×", False),
        ([1], [0], AtMost(1), "inf×", False),
        ([0], [0], AtMost(0), "", True),
        ([1], [3], AtMost(0), "", False),
        ([1], [], Faster(), "", None),
    ],
)
def test_the_medians_decide(ours, theirs, target, ratio, is_met):
    found = Comparison("", ours, "", theirs, target)
    assert (found.ratio, found.is_met) == (ratio, is_met)


def test_a_slow_measurement_is_repeated_less_but_taken_once():
    assert Sampler(3, patience=60).repeat(iter(range(9)).__next__) == [0, 1, 2]
    assert Sampler(3, patience=0).repeat(iter(range(9)).__next__) == [0]


def test_a_peer_that_is_left_out_is_not_run():
    assert Sampler(3, 60, with_peers=False).repeat_peer(pytest.fail) == []


def test_either_clock_can_be_read():
    costs = [Cost(elapsed=2, processor=3)]
    assert (Sampler(1, 1).seconds(costs), Sampler(1, 1, by_processor=True).seconds(costs)) == ([2], [3])


def test_markdown_has_medians_repeats_and_verdicts():
    memory = Comparison("Memory", [1200.4], "itself", [2.5], AtMost(12), "MB")
    assert report.as_markdown([MET._replace(ours=[0.25, 0.2, 9]), memory]).splitlines()[2:] == [
        "| Draw | 250 ms (3) | Peer | 6.00 s (1) | 24.00× faster | 5× faster | yes |",
        "| Memory | 1,200 MB (1) | itself | 2.5 MB (1) | 480.16× | at most 12× | NO |",
    ]


def test_a_failing_row_keeps_what_it_had_and_stops_no_other(capsys):
    def failing():
        yield MISSED
        raise RuntimeError("the server did not start")

    outcome = run_rows({"first": failing, "second": lambda: [MET]}, [])
    assert (*outcome, outcome.status) == ([MISSED, MET], ["first"], 2)
    assert "the server did not start" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("wanted", "found", "status"), [(["load-5"], [MET], 0), (["load"], [MET, MISSED], 1), (["start"], [], 0)]
)
def test_rows_are_chosen_by_name_or_group(wanted, found, status):
    outcome = run_rows({"load-5": lambda: [MET], "load-50": lambda: [MISSED], "start": list}, wanted)
    assert (outcome.comparisons, outcome.status) == (found, status)


@pytest.mark.parametrize("program", ["raise SystemExit(2)", "1 / 0"])
def test_a_command_that_fails_gives_no_figure(program):
    with pytest.raises(RuntimeError, match="exited with"):
        run([sys.executable, "-S", "-c", program], statuses=(0, 1))
