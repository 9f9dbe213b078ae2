import json
import random
from dataclasses import replace

import pytest
from msgspec import structs

import tilescope
from graphs import SAMPLES, op, operations_of, run_of, run_of_dump, sample_dump, tile
from tilescope.compare.diff import diff_graphs, diff_runs
from tilescope.graph.scope import Scope
from tilescope.inference.driver import infer_function
from tilescope.inference.result import Policy
from tilescope.render.diff import changes as rendering

THREE = SAMPLES / "three_tiles.tar.xz"


def kernel(valid="min(n - 16*i, 16)", offset="16*i", end="(n + 15) / 16", middle=None, **fields):
    tensors = {"x": tile(["n", 64]), "rows": tile([16, 64], f"{valid}; 64"), "y": tile(["n", 64], "n; 64")}
    operations = [
        op("VIEW", "x", "rows", offset=["16*i", 0]),
        *(middle or [op("EXP", "rows", "e"), op("SUB", "e rows", "out")]),
        op("ASSEMBLE", "out", "y", offset=[offset, 0]),
    ]
    return run_of(tensors, operations, loops=[{"index": "i", "end": end}], **fields)


def told(diff):
    return [f"{c.verb} {rendering.change_title(c)}: {', '.join(str(d.name) for d in c.details)}" for c in diff.changes]


@pytest.mark.parametrize(
    "respelled",
    [
        {"valid": "max(0, min(16, n - i*16))"},
        {"valid": "min(n, 16*i + 16) - 16*i"},
        {"offset": "8*(i + i)"},
        {"end": "(n + 31) / 16 - 1"},
    ],
)
def test_another_spelling_is_no_change(respelled):
    assert told(diff_runs(kernel(), kernel(**respelled))) == []


def test_a_real_change_of_valid_shape_has_a_witness_at_which_both_run():
    diff = diff_runs(kernel(), kernel(valid="16"))
    assert told(diff) == [f"changed tensor {name}: valid shape" for name in ("rows", "e", "out", "y")]
    detail = diff.changes[0].details[0]
    left = detail.witness["n"] - 16 * detail.witness["i"]
    assert 0 < left < 16
    assert detail.values == ((left, 64), (16, 64))


def test_a_difference_at_one_large_size_is_found():
    detail = diff_runs(kernel(), kernel(offset="16*i + (n == 7*i + 1001) * (i == 37)")).changes[0].details[0]
    assert (detail.name, detail.witness, detail.values) == ("offset", {"n": 1260, "i": 37}, ((592, 0), (593, 0)))


def test_offsets_below_zero_are_not_all_alike():
    assert told(diff_runs(kernel(offset="-1"), kernel(offset="-2"))) == ["changed operation ASSEMBLE 3: offset"]


def test_loops_and_conditions_are_compared():
    assert told(diff_runs(kernel(), kernel(end="n / 16"))) == ["changed loop i: end"]
    assert told(diff_runs(kernel(), kernel(assume=["i > 0"]))) == ["changed branch: condition"]


def test_scopes_that_never_run_together_do_not_make_everything_equal():
    diff = diff_runs(kernel(assume=["i == 0"]), kernel(valid="16", assume=["i > 0"]))
    assert "changed tensor rows: valid shape" in told(diff)


def test_added_removed_and_rewired_operations():
    longer = kernel(middle=[op("EXP", "rows", "e"), op("ABS", "e", "a"), op("SUB", "a rows", "out")])
    assert told(diff_runs(kernel(), longer)) == [
        "rewired operation SUB 2 → SUB 3: inputs",
        "added operation ABS 2: ",
        "added tensor a: ",
    ]
    assert "removed operation ABS 2: " in told(diff_runs(longer, kernel()))
    swapped = kernel(middle=[op("EXP", "rows", "e"), op("SUB", "rows e", "out")])
    assert told(diff_runs(kernel(), swapped)) == ["rewired operation SUB 2: inputs"]


def test_an_equal_hash_hides_nothing():
    dump = sample_dump()
    operations_of(dump, "A_MUL_B")[0]["op_attr"]["op_attr_added"] = 1
    (change,) = diff_runs(run_of_dump(sample_dump()), run_of_dump(dump)).changes
    assert (change.before.opcode, tuple(map(str, change.details[0][:3]))) == ("A_MUL_B", ("added", "none", "1"))


def renumbered(function):
    rng = random.Random(0)
    new = dict(zip(function.tensors, rng.sample(list(function.tensors), len(function.tensors)), strict=True))

    def ids(tensors):
        return tuple(map(new.get, tensors))

    shuffled = enumerate(rng.sample(function.operations, len(function.operations)))
    return replace(
        function,
        tensors={new[t.id]: structs.replace(t, id=new[t.id]) for t in function.tensors.values()},
        operations=[structs.replace(o, id=k, inputs=ids(o.inputs), outputs=ids(o.outputs)) for k, o in shuffled],
        incasts=ids(function.incasts),
        outcasts=ids(function.outcasts),
    )


@pytest.mark.parametrize("dropped", [0, 1, 5])
def test_ids_and_order_do_not_matter_among_many_alike_tiles(dropped):
    function = tilescope.load(SAMPLES / "wide_layer.json.gz").function
    other = renumbered(function)
    other = replace(other, operations=other.operations[dropped:])
    changes = diff_graphs(*(infer_function(f, Scope(), Policy.KEEP) for f in (function, other))).changes
    assert [(c.verb, c.noun) for c in changes if c.noun == "operation"] == [("removed", "operation")] * dropped
    assert dropped or not changes


def test_a_long_chain_with_a_change_in_its_middle():
    def chain(odd):
        steps = [op("ADDS", f"t{k}", f"t{k + 1}", scalar=odd if k == 1500 else 1) for k in range(3000)]
        return renumbered(run_of({"t0": tile([8, 8], "n; 8")}, steps).function)

    changes = diff_graphs(*(infer_function(chain(odd), Scope(), Policy.KEEP) for odd in (1, 2))).changes
    assert [change.details[0][:3] for change in changes] == [("scalar", "1", "2")]


@pytest.mark.parametrize("name", ["cann_operators.json", "no_rule.json", "ragged_sums.tar.xz"])
def test_a_graph_equals_its_copy(cli, tmp_path, name):
    (tmp_path / name).write_bytes((SAMPLES / name).read_bytes())
    status, output, _ = cli("diff", SAMPLES / name, tmp_path / name)
    assert (status, output.splitlines()[-1][:14]) == (0, "No differences")


@pytest.mark.parametrize(
    ("options", "status", "expected"),
    [
        ("--pass AutoCast", 0, "+++ {path}, After_001_AutoCast"),
        ("--pass 4", 1, "+ added operation"),
        ("--pass 10", 1, "memory: none → UB"),
        ("--pass 27", 1, "+ added function"),
        ("--pass 28", 0, "No differences"),
        ("--pass-a tile --pass-b 26", 0, "--- {path}, End_TileGraph"),
        ("--pass-a block --pass-b 36 --function LEAF_0 --function-b LEAF_program_id_00", 0, "No differences"),
    ],
)
def test_the_command_compares_passes_of_one_run(cli, options, status, expected):
    found, output, _ = cli("diff", THREE, *options.split())
    assert found == status
    assert expected.format(path=THREE) in output


def test_two_branches_of_one_run_as_json(cli):
    path = SAMPLES / "ragged_sums.tar.xz"
    status, output, _ = cli("diff", path, "--function-a", "PATH0", "--function-b", "PATH1", "--format", "json")
    report = json.loads(output)
    (function,) = report["functions"]
    assert (status, report["differ"], report["compared"]) == (1, True, 1)
    assert ("PATH0" in function["a"], "PATH1" in function["b"]) == (True, True)
    assert function["changes"][0]["what"] == "branch"


def test_a_lone_dump_is_compared_without_loops_and_says_so(cli, ragged_folder):
    dump = next(ragged_folder.glob("Pass_26_*/After*PATH2*.json"))
    status, output, _ = cli("diff", ragged_folder, dump, "--pass", "26")
    assert status == 0
    assert "loops and branches are not compared" in output
    assert "in 1 function" in output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([SAMPLES / "tail_tile.json"], "nothing to compare it with"),
        ([THREE, "missing.json"], "missing.json"),
        ([THREE, THREE, "--pass-b", "99"], "there is no pass 99"),
        ([THREE, "--function-a", "nothing"], "there is no function nothing"),
    ],
)
def test_bad_input(cli, arguments, message):
    status, output, errors = cli("diff", *arguments)
    assert (status, output) == (2, "")
    assert message in errors


def test_names_stay_text_in_a_terminal():
    odd = kernel(middle=[op("EXP", "rows", "\x1b[31m"), op("SUB", "\x1b[31m rows", "out"), op("ABS", "out", "\x1b[2J")])
    text = rendering.as_text(diff_runs(kernel(), odd), kernel(), odd)
    assert "\x1b" not in text
    assert "\\x1b[2J" in text
