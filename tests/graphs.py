"""Small graphs in our own format, for tests."""

import json

import tilescope
from tilescope.formats.runs import open_graph
from tilescope.formats.samples import FOLDER as SAMPLES
from tilescope.symbolic import Printer


def run_of(tensors, operations, **fields):
    graph = {"tilescope": 1, "tensors": tensors, "operations": operations, **fields}
    return open_graph(json.dumps(graph).encode(), "test.json")


def op(opcode, inputs, outputs, **attrs):
    """`op("ADD", "a b", "c")`"""
    return {"op": opcode, "in": inputs.split(), "out": outputs.split(), "attrs": attrs}


def tile(shape, valid=None, **fields):
    """`tile([16, 64], "n; 64")`"""
    return {"shape": shape, **({"valid": valid.split(";")} if valid else {}), **fields}


def shapes(result):
    return {tensor: Printer().shape(found.valid) for tensor, found in result.shapes.items()}


def infer_one(opcode, inputs, outputs=({},), *, policy="overwrite", version=None, **attrs):
    """The result of a graph with one operation, whose outputs are out0, out1, …"""
    ins = {f"in{k}": tensor for k, tensor in enumerate(inputs)}
    outs = {f"out{k}": tensor for k, tensor in enumerate(outputs)}
    run = run_of(ins | outs, [op(opcode, " ".join(ins), " ".join(outs), **attrs)])
    return tilescope.infer(run, policy, version=version)


def rule_diagnostics(result):
    """A formula's test gives only the operands that the formula reads, so its graph need not be well formed."""
    return [found for found in result.diagnostics if found.code not in ("shape-mismatch", "bad-input")]


def outputs_of(opcode, inputs, outputs=({},), **options):
    """Its outputs' valid shapes as one text, such as "[n, 1] [n, 64]"."""
    result = infer_one(opcode, inputs, outputs, **options)
    assert not rule_diagnostics(result), [str(found) for found in result.diagnostics]
    return " ".join(shapes(result)[f"out{k}"] for k in range(len(outputs)))


def sample_dump(name="dense_relu.json"):
    """One of our real dumps, as data that a test may damage."""
    return json.loads((SAMPLES / name).read_bytes())


def run_of_dump(dump):
    return open_graph(json.dumps(dump).encode(), "dump.json")


def operations_of(dump, opcode):
    return [operation for operation in dump["functions"][0]["operations"] if operation["opcode"] == opcode]
