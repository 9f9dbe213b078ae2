"""What feeds a node, what it feeds, and what lies between two. Each gives IDs, the nearest first."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeAlias

from tilescope.graph.model import Function, Operation, TensorId

End: TypeAlias = Operation | TensorId


def producers(function: Function, start: End, depth: int | None = None) -> list[int]:
    """`depth` counts operations. An operation is among its own producers."""
    return list(_walk([start], depth, function.writers, lambda operation: operation.inputs))


def consumers(function: Function, start: End, depth: int | None = None) -> list[int]:
    """The operations downstream of `start`. An operation is among its own consumers."""
    return list(_walk([start], depth, function.readers, lambda operation: operation.outputs))


def downstream(function: Function, tensors: Sequence[TensorId]) -> list[TensorId]:
    """The tensors, and all tensors that are computed from them."""
    operations = _walk(tensors, None, function.readers, lambda operation: operation.outputs).values()
    return list(dict.fromkeys([*tensors, *(tensor for operation in operations for tensor in operation.outputs)]))


def between(function: Function, one: End, other: End) -> list[int]:
    """The operations on every path that joins the two, whichever comes first."""
    for source, target in ((one, other), (other, one)):
        upstream = set(producers(function, target))
        if found := [operation for operation in consumers(function, source) if operation in upstream]:
            return found
    return []


def _walk(
    starts: Sequence[End],
    depth: int | None,
    users: Mapping[TensorId, Sequence[Operation]],
    onward: Callable[[Operation], Iterable[TensorId]],
) -> dict[int, Operation]:
    found = {start.id: start for start in starts if isinstance(start, Operation)}
    queue = deque((t, 1) for start in starts for t in (onward(start) if isinstance(start, Operation) else [start]))
    crossed: set[TensorId] = set()
    while queue:
        tensor, distance = queue.popleft()
        if tensor in crossed or (depth is not None and distance > depth):
            continue
        crossed.add(tensor)
        for operation in users.get(tensor, ()):
            if operation.id not in found:
                found[operation.id] = operation
                queue.extend((following, distance + 1) for following in onward(operation))
    return found
