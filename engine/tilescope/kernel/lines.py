"""The kernel's line for an operation that has none of its own."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import attrgetter, itemgetter

from tilescope.graph.model import Function, Operation, SourceLine, TensorId


def nearest_lines(function: Function, order: Sequence[Operation]) -> dict[int, SourceLine]:
    """By operation: the nearest line upstream, or else downstream."""
    above = _nearest(order, function.writers, attrgetter("inputs"))
    return _nearest(reversed(order), function.readers, attrgetter("outputs")) | above


def _nearest(
    order: Iterable[Operation],
    users: Mapping[TensorId, Sequence[Operation]],
    side: Callable[[Operation], Sequence[TensorId]],
) -> dict[int, SourceLine]:
    """Each operation comes after the users of the tensors on that side of it."""
    of_operation: dict[int, tuple[int, SourceLine]] = {}
    of_tensor: dict[TensorId, tuple[int, SourceLine] | None] = {}
    for op in order:
        if op.source and not op.source.is_in_compiler:
            of_operation[op.id] = 0, op.source
            continue
        for tensor in side(op):
            if tensor not in of_tensor:
                of_tensor[tensor] = _closest(of_operation.get(user.id) for user in users.get(tensor, ()))
        if found := _closest(of_tensor[tensor] for tensor in side(op)):
            of_operation[op.id] = found[0] + 1, found[1]
    return {operation: line for operation, (_, line) in of_operation.items()}


def _closest(found: Iterable[tuple[int, SourceLine] | None]) -> tuple[int, SourceLine] | None:
    return min(filter(None, found), key=itemgetter(0), default=None)
