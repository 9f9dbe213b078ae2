"""One graph in the formats that the other viewers read: the same operations and edges, with their static shapes."""

import json

from onnx import TensorProto, ValueInfoProto, helper

from tilescope.graph.model import DYNAMIC, Function, Operation, TensorId

_DOMAIN = "pypto"


def as_onnx(graph: Function) -> bytes:
    """For Netron. Of a tensor with several writers, it draws only the last one's edges."""

    def described(tensor: TensorId) -> ValueInfoProto:
        shape = graph.tensors[tensor].shape
        sizes = None if shape is None else [None if size == DYNAMIC else size for size in shape]
        return helper.make_tensor_value_info(str(tensor), TensorProto.FLOAT, sizes)

    nodes = [
        helper.make_node(op.opcode, list(map(str, op.inputs)), list(map(str, op.outputs)), str(op.id), domain=_DOMAIN)
        for op in graph.operations
    ]
    inner = [described(tensor) for tensor in graph.tensors if tensor not in graph.boundary]
    inputs, outputs = list(map(described, graph.incasts)), list(map(described, graph.outcasts))
    model = helper.make_model(
        helper.make_graph(nodes, graph.name, inputs, outputs, value_info=inner),
        opset_imports=[helper.make_opsetid(_DOMAIN, 1)],
    )
    return bytes(model.SerializeToString())


def as_model_explorer(graph: Function) -> bytes:
    """Each subgraph is a namespace, which Model Explorer shows collapsed."""

    def node(op: Operation) -> dict[str, object]:
        edges = [
            {"sourceNodeId": str(writer.id), "sourceNodeOutputId": str(tensor), "targetNodeInputId": str(slot)}
            for slot, tensor in enumerate(op.inputs)
            for writer in graph.writers.get(tensor, ())
        ]
        outputs = [
            {"id": str(tensor), "attrs": [{"key": "shape", "value": str(graph.tensors[tensor].shape)}]}
            for tensor in op.outputs
        ]
        namespace = f"subgraph {op.subgraph}" if op.subgraph >= 0 else ""
        return {
            "id": str(op.id), "label": op.opcode, "namespace": namespace, "incomingEdges": edges,
            "outputsMetadata": outputs,
        }  # fmt: skip

    collection = {"label": graph.name, "graphs": [{"id": graph.name, "nodes": list(map(node, graph.operations))}]}
    return json.dumps(collection, separators=(",", ":")).encode()
