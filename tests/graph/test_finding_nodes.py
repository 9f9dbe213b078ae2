import pytest

import tilescope
from graphs import SAMPLES, op, run_of, tile
from tilescope.checks.blame import findings_by_operation
from tilescope.graph import reach
from tilescope.graph.callees import find_callee
from tilescope.graph.calls import scopes_of
from tilescope.graph.search import search

# a → EXP → b → ADD → d → NEG → e, with a → ABS → c → ADD beside it, and b → SQRT → f to one side.
DIAMOND = [op("EXP", "a", "b"), op("ABS", "a", "c"), op("ADD", "b c", "d"), op("NEG", "d", "e"), op("SQRT", "b", "f")]


@pytest.fixture(scope="module")
def three_tiles():
    return tilescope.load(SAMPLES / "three_tiles.tar.xz")


@pytest.mark.parametrize(
    ("walk", "arguments", "opcodes"),
    [
        (reach.producers, ("e", 1), "NEG"),
        (reach.producers, ("e", None), "NEG ADD EXP ABS"),
        (reach.consumers, ("b", 1), "ADD SQRT"),
        (reach.between, ("a", "d"), "EXP ABS ADD"),
        (reach.between, ("e", "b"), "ADD NEG"),
        (reach.between, ("f", "e"), ""),
    ],
)
def test_reach(walk, arguments, opcodes):
    function = run_of({"a": tile([4])}, DIAMOND).function
    assert [function.operation_by_id[found].opcode for found in walk(function, *arguments)] == opcodes.split()


@pytest.mark.parametrize(
    ("query", "count"),
    [
        ("muls", 3),
        ("halve", 3),
        ("exp copy", 6),
        ("#119", 1),
        ("119", 1),
        ("#11", 0),
        ("/^COPY_(IN|OUT)$/", 6),
        ("(", 0),
    ],
)
def test_search(three_tiles, query, count):
    assert len(search([three_tiles.entry], query).hits) == count


def test_search_by_source_line(three_tiles):
    line = next(op.source for op in three_tiles.function.operations if op.opcode == "MULS")
    for query in (str(line), f":{line.line}"):
        assert {hit.node.source for hit in search([three_tiles.entry], query).hits} == {line}


def test_a_pattern_that_would_backtrack_for_ever_is_answered():
    assert search([run_of({"a" * 80 + "!": tile([4])}, []).entry], "/^(a|aa)+$/") == ([], 0)


@pytest.mark.parametrize("query", ["/(/", r"/(a)\1/", "/((a{999}){999}){999}/", "x" * 201])
def test_a_query_that_cannot_be_used_is_refused(three_tiles, query):
    with pytest.raises(tilescope.InputError):
        search([three_tiles.entry], query)


def test_a_search_that_runs_out_of_time_says_so(three_tiles):
    assert search([three_tiles.entry], "muls", seconds=0).unsearched == 1


@pytest.mark.parametrize("pass_name", ["execute", "program"])
def test_each_call_finds_its_own_call_of_the_leaf(three_tiles, pass_name):
    stage = three_tiles.find_stage(pass_name)
    root = next(entry for entry in stage.entries if entry.kind == "execute graph").load()
    callees = {op.subgraph: find_callee(three_tiles, stage, root, op) for op in root.operations if op.is_call}
    found = {k: scopes_of(three_tiles, c.entry.load())[c.call].call.subgraph for k, c in callees.items()}
    assert found == {0: 0, 1: 1, 2: 2}


@pytest.mark.parametrize("pass_name", ["tensor", "InferDynShape"])
def test_a_finding_reaches_its_operation_in_any_pass(pass_name):
    run = tilescope.load(SAMPLES / "lost_tail.tar.xz", pass_name=pass_name)
    errors = [finding for finding in tilescope.check(run) if finding.severity == "error"]
    blamed = findings_by_operation(run.function, run.stage.name, errors)
    assert [run.function.operation_by_id[operation].opcode for operation in blamed] == ["RESHAPE"]
