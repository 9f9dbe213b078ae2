"""Programs read our JSON and CSV, so every key and column of a release stays. New keys may be added."""

import json
from collections import defaultdict

import pytest

import tilescope
from graphs import SAMPLES

NAMED_BY_INPUT = ("witness", "values", "data")
"""Objects whose keys come from the graph, such as the names of its sizes."""
COMMANDS = {
    "infer": ["infer three_tiles.tar.xz --pass block", "infer no_rule.json"],
    "check": ["check lost_tail.tar.xz"],
    "report": [
        "report three_tiles.tar.xz --bind x.shape[0]=70 --contiguous 119,122",
        "report three_tiles.tar.xz --pass block",
    ],
    "diff": ["diff lost_tail.tar.xz kept_tail.tar.xz", "diff dense_relu.json rms_norm.json"],
    "rules": ["rules EXP"],
    "op": ["op ReduceSum -i fp32[100,300] -i {1} --tiling", "op Add -i fp32[2] -i fp32[3]"],
}


def arguments(line):
    return [SAMPLES / word if word.endswith((".json", ".xz")) else word for word in line.split()]


def keys_by_path(documents):
    found, pending = defaultdict(set), [("", document) for document in documents]
    for path, value in pending:
        if isinstance(value, list):
            pending += [(path, item) for item in value]
        elif isinstance(value, dict) and path.rpartition(".")[2] not in NAMED_BY_INPUT:
            found[path].update(value)
            pending += [(f"{path}.{key}".lstrip("."), item) for key, item in value.items()]
    return found


RELEASED = {
    "infer": {
        "": "functions policy version",
        "functions": "assumptions call diagnostics kind name pypto_version tensors variables",
        "functions.call": "caller operation subgraph",
        "functions.variables": "name role",
        "functions.tensors": "declared declared_raw derived differs dtype id inferred iterations memory name note "
        "producer role share source static subgraph tensor value witness",
        "functions.diagnostics": "code hint message place severity",
        "functions.diagnostics.place": "file function opcode operation",
    },
    "check": {
        "": "findings version",
        "findings": "code file fix function message opcode operation pass picture severity source tensor witness",
        "findings.source": "file line own",
        "findings.picture": "axes columns marks rows title",
    },
    "report": {
        "": "call chip contiguity cores critical_path fan_in fan_out function kind memory opcodes structures sums "
        "sweep version width",
        "cores": "cube neither vector",
        "fan_in": "operation tensor",
        "fan_out": "operation tensor",
        "structures": "groups is_exact",
        "memory": "left_out peaks",
        "sums": "cube extent functions has_loop_ranges left_out memory moved problem runs unreached values vector",
        "sweep": "padding points size with",
        "call": "caller operation subgraph",
        "opcodes": "core core_from count opcode",
        "fan_in.operation": "edges nodes",
        "fan_in.tensor": "edges nodes",
        "fan_out.operation": "edges nodes",
        "fan_out.tensor": "edges nodes",
        "critical_path": "id opcode",
        "sums.vector": "padding static valid",
        "sums.memory": "padding static valid",
        "sweep.padding": "memory vector",
        "contiguity": "contiguous reason tensors windows within",
        "structures.groups": "opcodes subgraphs",
        "memory.peaks": "bytes capacity from_addresses memory subgraph",
        "sums.moved": "from static to valid",
        "contiguity.windows": "offset shape tensor",
    },
    "diff": {
        "": "a b compared differ functions notes version",
        "a": "pass path",
        "b": "pass path",
        "functions": "a b changes",
        "functions.changes": "a b change details what",
        "functions.changes.a": "id name opcode source",
        "functions.changes.b": "id name opcode source",
        "functions.changes.details": "a b decided name values witness",
        "functions.changes.a.source": "file line",
        "functions.changes.b.source": "file line",
    },
    "rules": {
        "": "rules version",
        "rules": "dialect evidence family formula opcode operations version",
    },
    "op": {
        "": "message outputs status tiling",
        "tiling": "block_count data key split workspace_sizes",
        "outputs": "dtype max min name shape",
        "tiling.split": "items piece total",
    },
}
TABLE = "tensor,producer,subgraph,role,dtype,memory,static,declared,inferred,source,differs,value,share,iterations,note"


@pytest.mark.parametrize("command", COMMANDS)
def test_json_has_every_released_key(cli, command):
    found = keys_by_path(json.loads(cli(*arguments(line), "--format", "json")[1]) for line in COMMANDS[command])
    missing = [
        (path, key) for path, keys in RELEASED[command].items() for key in keys.split() if key not in found[path]
    ]
    assert not missing


def test_the_answers_to_a_file_of_cases_have_every_released_key(cli, tmp_path):
    case = {"id": "a", "op": "Abs", "infer": "all", "inputs": [{"shape": [2], "dtype": "float32"}]}
    (path := tmp_path / "cases.jsonl").write_text(f"{json.dumps(case)}\nnot a case\n")
    found = keys_by_path(map(json.loads, cli("op", "--cases", path)[1].splitlines()))
    assert found[""] >= {"id", "status", "outputs", "unreadable", "message"}
    assert found["outputs"] >= {"name", "shape", "min", "max", "dtype"}


@pytest.mark.parametrize(
    ("line", "header"),
    [
        ("infer tail_tile.json", f"function,call,{TABLE}"),
        ("rules EXP", "opcode,dialect,family,version,evidence,operations,formula"),
    ],
)
def test_csv_starts_with_the_released_columns(cli, line, header):
    assert f"{cli(*arguments(line), '--format', 'csv')[1].splitlines()[0]},".startswith(f"{header},")


def test_the_data_frame_starts_with_the_released_columns():
    frame = tilescope.table(tilescope.infer(tilescope.load(SAMPLES / "tail_tile.json")))
    assert ",".join([frame.index.name, *frame.columns, ""]).startswith(f"id,{TABLE},")
