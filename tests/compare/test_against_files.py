"""Every pass's diff against its two files. The oracle reads the JSON itself, and shares no code with the diff."""

import json
import operator
import shutil
import tarfile

import pytest

import tilescope
from graphs import SAMPLES
from tilescope.compare.diff import diff_runs
from tilescope.compare.timeline import passes_of

TOLD_AS = {
    "ioperands": ["inputs"], "ooperands": ["outputs"], "subgraphid": ["subgraph"], "shape": ["static shape"],
    "dynvalidshape": ["valid shape"], "dynoffset": ["dynamic offset"], "mem_type": ["memory", "mem_type"],
    "mem_range": ["address"], "storage": ["bytes of workspace", "storage"], "rawshape": ["raw shape"],
    "symbol": ["name", "symbol"], "datatype": ["dtype"], "rawmagic": ["rawtensor"], "semantic_label": ["label"],
    "validshape": ["static shape", "validshape"], "static": ["in_param_loc", "out_param_loc", "sync_queue", "static"],
}  # fmt: skip
EXPRESSIONS = {"dynvalidshape", "dynoffset", "attr"}
"""A pass may write these in another way and keep their values."""
OF_NEIGHBOURS = {"shares storage with", "shares memory with", "role", "inputs", "outputs"}
"""These can change while the node's own record does not."""
ARITHMETIC = {3: operator.add, 4: operator.sub, 5: operator.mul, 6: lambda a, b: int(a / b), 14: min, 15: max}


def records(function):
    raws = {raw["rawmagic"]: raw for raw in function["rawtensors"]}
    tensors = {("tensor", t["magic"]): raws[t["rawtensor"]] | t for t in function["tensors"]}
    return tensors | {("operation", op["opmagic"]): op for op in function["operations"]}


def value(tokens, size):
    """In the first iteration, with every input `size` long. Raises KeyError for a call's parameters and for data."""
    kind, payload = next(tokens), next(tokens)
    if kind == 0:
        return payload - 2**64 * (payload >= 2**63)
    if kind == 1:
        return payload if payload.startswith(("RUNTIME_", "ARG_")) else {"i": 0, "loop_idx_i": 0}[payload]
    if payload not in (16, 17, 18):
        return ARITHMETIC[payload](value(tokens, size), value(tokens, size))
    operands = [value(tokens, size) for _ in range(next(tokens))]
    if payload != 16:
        return (min if payload == 17 else max)(operands)
    calls = {
        "RUNTIME_GetInputShapeDim": lambda *_: size,
        "RUNTIME_GetViewValidShapeDim": lambda valid, offset, tile: max(0, min(valid - offset, tile)),
    }
    return calls[operands[0]](*operands[1:])


def surely_differ(before, after):
    if not (before and after):
        return True
    try:
        a, b = ([max(value(iter(axis), n), 0) for axis in shape for n in (1, 5, 19, 70)] for shape in (before, after))
    except KeyError:
        return False
    return a != b


def check_node(before, after, change):
    """Gives the number of fields that were only respelled."""
    told = {str(detail.name).partition(".")[0] for detail in change.details} if change else set()
    changed = {name for name in before | after if before.get(name) != after.get(name)}
    if changed == set():
        assert told <= OF_NEIGHBOURS
    assert "valid shape" not in told or "dynvalidshape" in changed
    assert ("opcode" in told) == ("opcode" in changed)
    untold = {name for name in changed if not told.intersection(TOLD_AS.get(name, [name]))}
    if told - OF_NEIGHBOURS:
        untold -= {"attr", "op_attr"}  # Their parts have names of their own.
    assert untold <= EXPRESSIONS
    if "dynvalidshape" in untold:
        assert not surely_differ(before.get("dynvalidshape"), after.get("dynvalidshape"))
    return len(untold)


def check_function(functions, changes):
    before, after = map(records, functions)
    nodes = [change for change in changes if change.is_of_node]
    by_before = {(str(c.noun), c.before.id): c for c in nodes if c.before}
    by_after = {(str(c.noun), c.after.id): c for c in nodes if c.after}
    assert before.keys() - after.keys() == by_before.keys() - after.keys()
    assert after.keys() - before.keys() == by_after.keys() - before.keys()
    respelled = 0
    for key in before.keys() & after.keys():
        assert by_before.get(key) is by_after.get(key), "a node that keeps its ID is one change"
        respelled += check_node(before[key], after[key], by_before.get(key))
    told = {str(d.name).partition(".")[0] for c in changes if not c.is_of_node for d in c.details}
    orders = [
        [key for key in own if key in before and key in after and key[0] == "operation"] for own in (before, after)
    ]
    assert ("order of operations" in told) == (orders[0] != orders[1])
    own = {name for name in functions[0] | functions[1] if functions[0].get(name) != functions[1].get(name)}
    ignored = {"tensors", "rawtensors", "operations", "_funcid", "_opseed", "_rawid", "static", "order of operations"}
    assert told - ignored == own - ignored
    return respelled


def check_run(archive, folder):
    """Gives the number of files that some pass changed."""
    with tarfile.open(archive) as packed:
        packed.extractall(folder, filter="data")
    run, checked = tilescope.load(folder), 0
    dumps = [file for file in folder.rglob("*.json") if not file.stem.endswith(("Memory_Trace", "Report"))]
    for found in passes_of(run):
        if len(found.stages) < 2:
            continue
        diff = diff_runs(*(run.choose(stage.name) for stage in found.stages))
        changes, respelled = {graph.names[0]: graph.changes for graph in diff.graphs}, 0
        files = [
            {file.stem.removeprefix(f"{stage.name}_"): file for file in dumps if file.name.startswith(stage.name)}
            for stage in found.stages
        ]
        assert {graph.names[1] for graph in diff.graphs if not graph.names[0]} == files[1].keys() - files[0].keys()
        for name in files[0].keys() & files[1].keys():
            functions = [json.loads(side[name].read_bytes())["functions"][0] for side in files]
            respelled += check_function(functions, changes.get(name, []))
            checked += functions[0] != functions[1]
        assert not respelled or any("written in another way" in str(note) for note in diff.notes)
    return checked


@pytest.mark.parametrize("name", ["three_tiles", "ragged_sums"])
def test_every_pass_of_a_sample(name, tmp_path):
    assert check_run(SAMPLES / f"{name}.tar.xz", tmp_path) > 20


@pytest.mark.slow
@pytest.mark.parametrize("name", ["softmax", "attention", "merge_heads", "paged_sum"])
@pytest.mark.parametrize("version", ["runs", "pypto_9.1/runs"])
def test_every_pass_of_the_corpus(shared, version, name, tmp_path):
    assert check_run(shared / "corpus" / version / f"{name}.tar.xz", tmp_path) > 20


def test_two_files_of_a_pass_give_the_diff_of_the_pass(cli, ragged_folder, tmp_path):
    files = [next(ragged_folder.glob(f"Pass_19_*/{side}*PATH0*.json")) for side in ("Before", "After")]
    status, output, _ = cli("diff", *(shutil.copy(file, tmp_path) for file in files))
    assert status == 1
    assert "opcode: VIEW → COPY_IN" in output
    assert "removed" not in output


def test_only_a_policy_brings_in_inferred_shapes(cli, ragged_folder, tmp_path):
    dump = json.loads(next(ragged_folder.glob("Pass_26_*/After*PATH0*.json")).read_bytes())
    (tmp_path / "a.json").write_text(json.dumps(dump))
    function = dump["functions"][0]
    computed = next(op for op in function["operations"] if op["opcode"].startswith("ROW"))["ooperands"][0]
    del next(tensor for tensor in function["tensors"] if tensor["magic"] == computed)["dynvalidshape"]
    (tmp_path / "b.json").write_text(json.dumps(dump))
    assert "] → none" in cli("diff", tmp_path / "a.json", tmp_path / "b.json")[1]
    assert cli("diff", tmp_path / "a.json", tmp_path / "b.json", "--policy", "keep")[0] == 0


def test_a_leaf_that_differs_only_in_a_later_call(cli, tmp_path):
    with tarfile.open(SAMPLES / "three_tiles.tar.xz") as packed:
        packed.extractall(tmp_path, filter="data")
    tiled = json.loads(next(tmp_path.rglob("Before_027_*.json")).read_bytes())["functions"][0]
    before = next(tmp_path.rglob("Before_030_*LEAF*.json"))
    dump = json.loads(before.read_bytes())
    tensor = next(t for t in dump["functions"][0]["tensors"] if t["dynvalidshape"][0][0] == 1 and t["nodetype"] == 0)
    tensor["dynvalidshape"] = next(t for t in tiled["tensors"] if t["magic"] == tensor["magic"])["dynvalidshape"]
    before.with_name(before.name.replace("Before", "After")).write_text(json.dumps(dump))
    status, output, _ = cli("diff", tmp_path, "--pass", "30", "--function", "LEAF_program_id_00")
    assert status == 1
    assert f"changed tensor #{tensor['magic']}\n    valid shape: " in output
    assert "in call 2, at " in output
