"""The graphs that the peers are given, and dumps given by option."""

import gzip
import json

import onnx
import pytest

import tilescope
from benchmarks.browser.peer_formats import as_model_explorer, as_onnx
from benchmarks.inputs import Inputs
from benchmarks.processes import ROOT

SAMPLE = ROOT / "sample_graphs" / "wide_layer.json.gz"


@pytest.fixture(scope="module")
def graph():
    return tilescope.load(SAMPLE).function


def edges(graph):
    return {
        (str(writer.id), str(reader.id))
        for tensor, writers in graph.writers.items()
        for writer in writers
        for reader in graph.readers.get(tensor, ())
    }


def test_onnx_has_the_same_operations_edges_and_shapes(graph):
    model = onnx.load_from_string(as_onnx(graph)).graph
    assert [node.op_type for node in model.node] == [operation.opcode for operation in graph.operations]
    writers = [(node.name, set(node.output)) for node in model.node]
    found = {(name, node.name) for node in model.node for name, made in writers if not made.isdisjoint(node.input)}
    assert found == edges(graph) != set()
    shapes = {
        int(info.name): tuple(size.dim_value or -1 for size in info.type.tensor_type.shape.dim)
        for info in (*model.input, *model.output, *model.value_info)
    }
    assert shapes == {tensor.id: tensor.shape for tensor in graph.tensors.values()}


def test_model_explorer_has_the_same_operations_edges_and_subgraphs(graph):
    nodes = json.loads(as_model_explorer(graph))["graphs"][0]["nodes"]
    assert [(node["label"], node["namespace"]) for node in nodes] == [
        (operation.opcode, f"subgraph {operation.subgraph}") for operation in graph.operations
    ]
    assert {(edge["sourceNodeId"], node["id"]) for node in nodes for edge in node["incomingEdges"]} == edges(graph)


def test_a_given_dump_is_unpacked_with_its_twin(tmp_path):
    for side in ("Before", "After"):
        (tmp_path / f"{side}_026.json.gz").write_bytes(gzip.compress(side.encode()))
    inputs = Inputs(tmp_path, {"500": tmp_path / "After_026.json.gz", "5000": SAMPLE}, {}, recompile=False)
    dump = inputs.dump("500")
    assert (dump.before.read_text(), dump.file.read_text()) == ("Before", "After")
    assert inputs.dump("5000").before is None
