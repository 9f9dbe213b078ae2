"""What feeds a node, what it feeds, and what lies between two. Each gives operation IDs, the nearest first."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeAlias

from tilescope.graph.model import Function, Operation, TensorId

End: TypeAlias = Operation | TensorId


def producers(function: Function, start: End, depth: int | None = None) -> list[int]:
    """`depth` counts operations. An operation is among its own producers."""
    return _walk(start, depth, function.writers, lambda operation: operation.inputs)


def consumers(function: Function, start: End, depth: int | None = None) -> list[int]:
    return _walk(start, depth, function.readers, lambda operation: operation.outputs)


def between(function: Function, one: End, other: End) -> list[int]:
    """The operations on every path that joins the two, whichever comes first."""
    for source, target in ((one, other), (other, one)):
        upstream = set(producers(function, target))
        if found := [operation for operation in consumers(function, source) if operation in upstream]:
            return found
    return []


def _walk(
    start: End,
    depth: int | None,
    users: Mapping[TensorId, Sequence[Operation]],
    onward: Callable[[Operation], Iterable[TensorId]],
) -> list[int]:
    found = {start.id: None} if isinstance(start, Operation) else {}
    queue = deque((tensor, 1) for tensor in (onward(start) if isinstance(start, Operation) else [start]))
    crossed: set[TensorId] = set()
    while queue:
        tensor, distance = queue.popleft()
        if tensor in crossed or (depth is not None and distance > depth):
            continue
        crossed.add(tensor)
        for operation in users.get(tensor, ()):
            if operation.id not in found:
                found[operation.id] = None
                queue.extend((following, distance + 1) for following in onward(operation))
    return list(found)
