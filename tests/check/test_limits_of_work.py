"""Large and awkward graphs, and what a check says when it is cut short. Work is counted here, never timed."""

import json

import pytest

import tilescope
from graphs import op, tile
from tilescope.checks.checker import check_kernel
from tilescope.checks.solving import budget as budgets
from tilescope.checks.solving.budget import Budget
from tilescope.checks.suspicions import MAX_CAUSES
from tilescope.execute.replay import body
from tilescope.execute.replay.limits import Allowance
from tilescope.formats.runs import open_graph
from tilescope.kernel.whole import read_kernel
from tilescope.symbolic import parse
from tilescope.symbolic.solve import Translation, UndecidedError

TAIL, TOO_MUCH = "min(n - 16*i, 16)", "min(n, 16)"
BLOCK = tile([16, 8], dtype="FP32")


def graph(tiles, operations, height=16):
    tensors = {"x": tile(["n", 8]), "y": tile(["n", 8])} | dict.fromkeys(tiles, BLOCK)
    loops = [{"index": "i", "end": f"(n + {height - 1}) / {height}"}]
    return {"tilescope": 1, "tensors": tensors, "operations": operations, "loops": loops, "outputs": ["y"]}


def between_load_and_store(steps, valid=TAIL):
    """The steps lead from t0 to the last one's output."""
    load = op("VIEW", "x", "t0", offset=["16*i", 0], valid_shape=[valid, 8])
    store = op("ASSEMBLE", steps[-1]["out"][0], "y", offset=["16*i", 0])
    return graph(["t0", *(step["out"][0] for step in steps)], [load, *steps, store])


def chain(length, valid=TAIL):
    return between_load_and_store([op("EXP", f"t{k}", f"t{k + 1}") for k in range(length)], valid)


def leaking_chain(length):
    steps = [op("ADD", f"t{k} t{k}", f"t{k + 1}") for k in range(2, length)]
    return between_load_and_store([op("EXP", "t0", "t1"), op("VIEW", "t1", "t2", valid_shape=[16, 8]), *steps])


def doubling(length, valid=TAIL):
    """Each step cuts a tile at two places and joins the pieces, so its size holds the one before twice."""
    steps = []
    for k in range(length):
        first, second = f"cuts[{k % 3}]", f"cuts[{3 + k % 2}]"
        steps += [
            op("VIEW", f"t{k}", f"a{k}", offset=[first, 0]),
            op("VIEW", f"t{k}", f"b{k}", offset=[second, 0]),
            op("ASSEMBLE", f"a{k}", f"t{k + 1}", offset=[second, 0]),
            op("ASSEMBLE", f"b{k}", f"t{k + 1}", offset=[1, 0]),
        ]
    return between_load_and_store(steps, valid)


def side_by_side(count, valid="clamp(n - {start}, 0, 16)", left_out=None):
    operations = []
    for k in range(count):
        start = f"({16 * count}*i + {16 * k})"
        operations.append(op("VIEW", "x", f"t{k}", offset=[start, 0], valid_shape=[valid.format(start=start), 8]))
        operations += [op("ASSEMBLE", f"t{k}", "y", offset=[start, 0])] * (k != left_out)
    return graph([f"t{k}" for k in range(count)], operations, 16 * count)


def opened(described):
    return open_graph(json.dumps(described).encode(), "test.json")


def checked(described, budget=None):
    return [(found.code, str(found.message)) for found in check_kernel(read_kernel(opened(described)), budget=budget)]


def saved(folder, *graphs):
    paths = [folder / f"{number}.json" for number in range(len(graphs))]
    for path, described in zip(paths, graphs, strict=True):
        path.write_text(json.dumps(described))
    return paths


def test_a_chain_deeper_than_pythons_stack_goes_through_every_command(cli, tmp_path):
    right, wrong, leaking = saved(tmp_path, chain(1500), chain(1500, TOO_MUCH), leaking_chain(1500))
    assert cli("check", right)[1].startswith("0 errors, 0 warnings, 0 notes\npassed: Checked 1,502 operations")
    assert cli("check", wrong)[1].startswith("error[read-outside]")
    assert cli("check", leaking)[1].startswith("error[padding-leak]")
    assert "1 operation changed, 1,502 tensors changed" in cli("diff", right, wrong)[1]
    assert "1,502" in cli("report", right)[1]


def test_sizes_that_double_at_each_step_go_through_every_command(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(budgets, "CHECK_STEPS", 0)
    monkeypatch.setattr("tilescope.compare.values.SPARE_TERMS", 0)
    first, second = doubling(40), doubling(40, TOO_MUCH)
    assert tilescope.infer(opened(first)).shapes["t40"].valid[0].size > 2**30
    paths = saved(tmp_path, first, second)
    status, out, _ = cli("check", paths[0])
    assert (status, "the check reached its limit of work" in out) == (0, True)
    status, out, _ = cli("diff", *paths)
    assert (status, "comparisons undecided" in out, len(out) < 10**7) == (1, True, True)
    assert cli("report", paths[0])[0] == 0


def test_more_tiles_take_no_more_queries(monkeypatch):
    asked, satisfy = [], Translation.satisfy
    monkeypatch.setattr(Translation, "satisfy", lambda *args, **more: asked.append(1) or satisfy(*args, **more))
    counts = []
    for tiles in (4, 40):
        asked.clear()
        assert checked(side_by_side(tiles)) == []
        counts.append(len(asked))
    assert 0 < counts[1] <= counts[0]


def test_one_missing_tile_among_many_is_found():
    assert checked(side_by_side(40, left_out=23)) == [("output-gap", "no iteration writes y[368, 0]")]


def test_a_mistake_in_every_tile_is_listed_only_so_often():
    found = checked(side_by_side(MAX_CAUSES + 2, valid="16"))
    assert [code for code, _ in found].count("read-outside") == MAX_CAUSES
    assert ("undecided", f"read-outside has more than {MAX_CAUSES} findings, so the rest is undecided") in found


def test_a_query_that_runs_out_of_steps_is_undecided_and_no_alarm():
    found = checked(chain(1, TOO_MUCH), Budget(query_steps=300))
    assert {code for code, _ in found} == {"undecided"}
    assert ("undecided", "read-outside is undecided here: the solver ran out of time") in found


def test_the_solver_itself_stops_at_its_steps():
    translation = Translation(least_size=0)
    hard = translation.truth(parse("a*a*a + b*b*b == c*c*c && a > 0 && b > 0"))
    with pytest.raises(UndecidedError):
        translation.solve(hard, 20_000)
    assert 20_000 <= translation.steps < 200_000
    assert translation.solve(translation.truth(parse("a > 3")), 20_000) is not None


@pytest.mark.parametrize("limit", [{"steps": 1}, {"seconds": 0}])
def test_a_check_that_is_cut_short_names_what_is_left(limit):
    found = checked(chain(1, TOO_MUCH), Budget(**limit))
    assert {code for code, _ in found} == {"undecided"}
    assert any("limit of work" in text and "read-outside" in text and "output-gap" in text for _, text in found)


def test_the_same_check_takes_the_same_steps():
    first, second = Budget(), Budget()
    assert checked(leaking_chain(3), first) == checked(leaking_chain(3), second)
    assert first.steps == second.steps < Budget().steps


def has_picture(described, budget=None):
    (finding,) = check_kernel(read_kernel(opened(described)), budget=budget)
    assert finding.code == "padding-leak"
    return finding.picture is not None


def test_a_fault_stays_an_error_when_its_replay_runs_out_of_steps():
    assert has_picture(leaking_chain(50))
    assert not has_picture(leaking_chain(50), Budget(replays=Allowance(20)))


@pytest.mark.parametrize(("tiles_held", "is_replayed"), [(4, True), (1, False)])
def test_a_replay_holds_only_the_tensors_that_are_still_needed(monkeypatch, tiles_held, is_replayed):
    monkeypatch.setattr(body, "MAX_HELD", tiles_held * 16 * 8)
    assert has_picture(leaking_chain(50)) == is_replayed


def test_a_check_tells_how_far_it_is():
    told = []
    check_kernel(read_kernel(opened(chain(1))), progress=lambda done, total: told.append((done, total)))
    assert told == [(done, len(tilescope.Code)) for done in range(len(tilescope.Code))]
