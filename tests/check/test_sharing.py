"""Work that is shared between sites, queries and checks must not change an answer."""

from dataclasses import replace

import pytest

import tilescope
from blocks import kernel, load, store
from graphs import op, tile
from tilescope.caching import sharing_work
from tilescope.checks.solving.budget import Budget
from tilescope.checks.solving.rolling import Rolling
from tilescope.checks.solving.solver import Solver
from tilescope.kernel.elements import Pinning
from tilescope.kernel.whole import read_kernel
from tilescope.symbolic import integer, parse, readable, symbol

NEST = [{"index": "i", "end": "(n + 15) / 16"}, {"index": "j", "end": "m"}]


def nested():
    return read_kernel(kernel(load(), store("v"), loops=NEST))


def stand_ins(branches, term="16*i"):
    """For sites that run under these conditions, and all use the term."""
    whole = nested()
    (site,) = whole.sites
    scopes = [replace(site.result.scope, conditions=(parse(branch),)) for branch in branches]
    sites = [replace(site, result=replace(site.result, scope=scope)) for scope in scopes]
    rolling = Rolling(replace(whole, sites=sites), Solver(whole, Budget()))
    return set(rolling.sites([(each, (parse(term),)) for each in sites]))


def test_branches_of_which_one_runs_whenever_the_loop_does_become_one_site():
    (site,) = stand_ins(["j == 0 && m == 1", "j == 0 && m == 2", "j == m - 1 && m > 2"])
    assert [loop.index for loop in site.result.scope.loops] == ["i"]


@pytest.mark.parametrize(
    ("branches", "term"),
    [
        (["j == 0 && m == 1", "j == 0 && m == 2", "j == m - 1 && m > 3"], "16*i"),
        (["j == 1", "j == 2", "j > 2"], "16*i"),
        (["j == 0 && m == 1", "j == 0 && m == 2", "j == m - 1 && m > 2"], "16*i + j"),
    ],
)
def test_branches_that_leave_out_a_count_or_differ_by_turn_stay_apart(branches, term):
    assert len(stand_ins(branches, term)) == 3


def test_a_query_keeps_nothing_of_the_layers_that_it_does_not_repeat():
    solver = Solver(nested(), Budget())
    queries = ["n > 9; n < 5", "n > 9; n < 11", "n > 9", "n < 5", "n < 5; m > n; m < 2", "n < 5; m > n", "m < 2"]
    answers = [solver.may_hold(*([parse(layer)] for layer in query.split(";"))) for query in queries]
    assert answers == [False, True, True, True, False, True, True]


def test_answers_are_shared_only_within_one_job_and_for_the_same_indices():
    def ask(whole):
        solver = Solver(whole, budget := Budget())
        return solver.may_hold([parse("j < 1")]), budget.steps < Budget().steps

    with sharing_work():
        assert ask(nested()) == (True, True)
        assert ask(nested()) == (True, False)
        # Here j is a size, and so at least 1.
        assert ask(read_kernel(kernel(load(), store("v")))) == (False, True)
    assert ask(nested()) == (True, True)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("i > 0 && n > 4", "0"),
        ("i == 0 && n > 4", "n > 4"),
        ("i == 0 || n > 4", "1"),
        ("lengths[i] + i", "lengths[i] + 0"),
    ],
)
def test_pinning_an_index_decides_what_it_can_and_leaves_an_element_its_name(text, expected):
    assert readable(Pinning({symbol("i"): integer(0)})(parse(text))) == expected


@pytest.mark.parametrize(("second_at", "rows", "leaks"), [(8, 8, False), (9, 8, True), (8, "min(lengths[i], 8)", True)])
def test_pages_that_are_put_side_by_side_leave_a_hole_only_where_they_lie_apart_or_one_is_short(second_at, rows, leaks):
    operations = [
        op("VIEW", "x", "a", offset=["8*table[i, j, 0]", 0], valid_shape=[rows, 8]),
        op("VIEW", "x", "b", offset=["8*table[i, j, 1]", 0]),
        op("ASSEMBLE", "a", "both", offset=[0, 0]),
        op("ASSEMBLE", "b", "both", offset=[second_at, 0]),
        op("ROWSUM_SINGLE", "both", "sum", axis=0),
        store("sum", "4*i + j"),
    ]
    page = tile([8, 8], dtype="FP32")
    tensors = {"a": page, "b": page, "both": tile([second_at + 8, 8], dtype="FP32"), "x": tile(["cache", 8])}
    found = tilescope.check(kernel(*operations, loops=[NEST[0], {"index": "j", "end": 4}], y="rows", **tensors))
    assert [each.code for each in found if each.code != "needs"] == ["padding-leak"] * leaks
