"""The form of a graph: its busiest nodes, its longest chain and its widest level."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tilescope.graph.model import Operation, TensorId


class Fan(NamedTuple):
    """The most edges that one node has on one side."""

    edges: int
    nodes: list[TensorId]
    """Every operation or tensor that has so many."""


class Topology(NamedTuple):
    inputs: Fan
    outputs: Fan
    writers: Fan
    readers: Fan
    critical_path: list[Operation]
    """A longest chain in which each operation reads what the one before it wrote."""
    width: int
    """The most operations at one depth, where each runs as early as it can."""


def measure_topology(order: Sequence[Operation]) -> Topology:
    """`order` is topological. Edges go through tensors, since writers × readers pairs can be quadratic."""
    operations = [operation for operation in order if not operation.is_bookkeeping]
    depth: dict[int, int] = {}
    behind: dict[int, Operation | None] = {}
    deepest_writer: dict[TensorId, Operation] = {}
    for op in operations:
        sources = [deepest_writer[tensor] for tensor in op.inputs if tensor in deepest_writer]
        behind[op.id] = before = max(sources, key=lambda source: depth[source.id], default=None)
        depth[op.id] = 1 + (depth[before.id] if before else 0)
        for tensor in op.outputs:
            if tensor not in deepest_writer or depth[deepest_writer[tensor].id] < depth[op.id]:
                deepest_writer[tensor] = op
    path = []
    step = max(operations, key=lambda op: depth[op.id], default=None)
    while step:
        path.append(step)
        step = behind[step.id]
    return Topology(
        inputs=_largest({op.id: len(set(op.inputs)) for op in operations}),
        outputs=_largest({op.id: len(set(op.outputs)) for op in operations}),
        writers=_largest(Counter(tensor for op in operations for tensor in dict.fromkeys(op.outputs))),
        readers=_largest(Counter(tensor for op in operations for tensor in dict.fromkeys(op.inputs))),
        critical_path=path[::-1],
        width=max(Counter(depth.values()).values(), default=0),
    )


def _largest(edges: Mapping[TensorId, int]) -> Fan:
    most = max(edges.values(), default=0)
    return Fan(most, [node for node, count in edges.items() if count == most > 0])
