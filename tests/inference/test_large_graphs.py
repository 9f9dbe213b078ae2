"""Graphs that recursion, or writing an expression out, could not survive."""

import csv
import io
import json

import pytest

import tilescope
from graphs import op, run_of, tile
from tilescope.inference.result import Policy
from tilescope.shapes.comparison import Agreement
from tilescope.shapes.inspection import Inspection
from tilescope.symbolic import evaluate
from tilescope.symbolic.printing import MAX_TEXT

LENGTH = 100_000
DOUBLINGS = 80


def saved(folder, tensors, operations):
    path = folder / "graph.json"
    path.write_text(json.dumps({"tilescope": 1, "tensors": tensors, "operations": operations}))
    return path


def inferred_sizes(cli, path, form, *options):
    """Each tensor's inferred shape as the command prints it."""
    status, out, err = cli("infer", path, "--format", form, *options)
    assert (status, err) == (0, "")
    if form == "json":
        return [str(tensor["inferred"]) for tensor in json.loads(out)["functions"][0]["tensors"]]
    if form == "csv":
        return [row["inferred"] for row in csv.DictReader(io.StringIO(out))]
    return [line for line in out.splitlines() if line[0] in "t#" and line[1].isdigit()]


def chain_dump(length):
    """Listed from its end, so that the order is worked out too."""
    tensors = [{"magic": k, "rawtensor": 0, "shape": [16]} for k in range(length + 1)]
    tensors[0]["dynvalidshape"] = [[1, "rows"]]
    operations = [{"opmagic": k, "opcode": "EXP", "ioperands": [k], "ooperands": [k + 1]} for k in range(length)]
    function = {
        "funcmagic": 1, "func_magicname": "chain", "graphtype": 1, "incasts": [0], "outcasts": [length],
        "rawtensors": [{"rawmagic": 0, "datatype": 7, "rawshape": [16]}],
        "tensors": tensors, "operations": operations[::-1],
    }  # fmt: skip
    return json.dumps({"version": "2.0", "functions": [function]})


@pytest.mark.slow
def test_a_long_chain_is_inferred_and_written_back(tmp_path, cli):
    (path := tmp_path / "chain.json").write_text(chain_dump(LENGTH))
    status, out, _ = cli("infer", path, "--format", "dump", "--policy", "derive")
    assert status == 0
    assert out.count('"dynvalidshape":[[1,"rows"]]') == LENGTH + 1


@pytest.mark.slow
def test_a_long_chain_gets_a_table(tmp_path, cli):
    operations = [op("EXP", f"t{k}", f"t{k + 1}") for k in range(LENGTH)]
    found = inferred_sizes(cli, saved(tmp_path, {"t0": tile([16], "rows")}, operations), "csv")
    assert found == ["[rows]"] * (LENGTH + 1)


@pytest.mark.parametrize("form", ["table", "json"])
def test_a_chain_deeper_than_pythons_stack_is_printed(tmp_path, cli, form):
    """Each view wraps the last one's size in another clamp."""
    tensors = {"t0": tile([16], "min(rows, 16)")} | {f"t{k + 1}": tile([16]) for k in range(1500)}
    operations = [op("VIEW", f"t{k}", f"t{k + 1}", offset=[0]) for k in range(1500)]
    found = inferred_sizes(cli, saved(tmp_path, tensors, operations), form, "--policy", "overwrite")
    assert len(found) == len(tensors)
    assert all("min(rows, 16)" in text for text in found)


def doubling():
    """An assemble ends at `(size + offset)*(size != 0)`, which spells its input's size twice."""
    tensors = {"t0": tile([4096], "n")} | {f"t{k + 1}": tile([4096]) for k in range(DOUBLINGS)}
    return tensors, [op("ASSEMBLE", f"t{k}", f"t{k + 1}", offset=[f"a{k % 3}"]) for k in range(DOUBLINGS)]


@pytest.mark.parametrize("policy", Policy)
def test_a_size_that_doubles_at_each_step_has_the_right_value(policy):
    (size,) = tilescope.infer(run_of(*doubling()), policy).shapes[f"t{DOUBLINGS}"].valid
    offsets = {"a0": 1, "a1": 2, "a2": 3}
    assert size.size > 10**9
    assert evaluate(size, {"n": 5, **offsets}) == 5 + sum(k % 3 + 1 for k in range(DOUBLINGS))
    assert evaluate(size, {"n": 0, **offsets}) == 0


@pytest.mark.parametrize("form", ["table", "csv", "json"])
def test_a_size_that_doubles_at_each_step_is_printed_cut_short(tmp_path, cli, form):
    last = inferred_sizes(cli, saved(tmp_path, *doubling()), form)[-1]
    assert "…" in last
    assert len(last) < 2 * MAX_TEXT


def test_only_the_first_huge_sizes_are_searched_for_a_difference():
    tensors, operations = doubling()
    result = tilescope.infer(run_of(dict.fromkeys(tensors, tile([4096], "n")), operations))
    inner = list(tensors)[1:-1]
    found = [comparison.agreement for comparison in map(Inspection(result).compare, inner)]
    assert (found[0], found[-1]) == (Agreement.DIFFERS, Agreement.UNDECIDED)
    assert Inspection(result).compare(inner[-1]).agreement is Agreement.DIFFERS


def test_a_size_that_doubles_at_each_step_is_not_written_into_a_dump(tmp_path, cli):
    dump = json.loads(chain_dump(DOUBLINGS))
    for operation in dump["functions"][0]["operations"]:
        operation |= {"opcode": "ASSEMBLE", "attr": [0, 1, 0, 1, [1, f"a{operation['opmagic'] % 3}"]]}
    (path := tmp_path / "doubling.json").write_text(json.dumps(dump))
    status, out, err = cli("infer", path, "--format", "dump", "--policy", "derive")
    assert (status, out) == (2, "")
    assert "nodes when it is written out" in err
