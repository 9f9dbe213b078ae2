"""Which of a function's operations run, and in which order."""

import heapq
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import pairwise

from tilescope.graph.model import Function, GraphKind, Operation, TensorId


def live_operations(function: Function, wanted: Iterable[TensorId]) -> list[Operation]:
    """Those that lead to a wanted tensor, in the file's order. The front end leaves many that lead nowhere."""
    pending, live = list(wanted), set()
    seen = set(pending)
    for tensor in pending:
        for writer in function.writers.get(tensor, ()):
            live.add(writer.id)
            pending += (fresh := [source for source in writer.inputs if source not in seen])
            seen.update(fresh)
    return [operation for operation in function.operations if operation.id in live]


def in_order(
    function: Function, operations: Sequence[Operation], scalar_sources: Mapping[int, Collection[TensorId]]
) -> list[Operation]:
    """Each operation after the writers of its inputs, and of the tensors from which it reads a scalar.

    An outcast is written as late as possible, since it can be the memory of an incast that is still to be read.
    """
    position = {operation.id: number for number, operation in enumerate(operations)}
    # A tensor is a node too, so that n writers and m readers cost n + m edges.
    node = {tensor: len(operations) + number for number, tensor in enumerate(function.writers)}
    later: list[list[int]] = [[] for _ in range(len(operations) + len(node))]
    for number, operation in enumerate(operations):
        for tensor in {*operation.inputs, *scalar_sources.get(operation.id, ())}:
            if tensor in operation.outputs:
                for writer in function.writers[tensor]:
                    if tensor not in writer.inputs and writer.id in position:
                        later[position[writer.id]].append(number)
            elif tensor in node:
                later[node[tensor]].append(number)
        later[number] += [node[tensor] for tensor in set(operation.outputs)]
    if function.kind in (GraphKind.TENSOR, GraphKind.OTHER):
        # Until it is tiled, a graph numbers its operations as the kernel wrote them, and the later write stays.
        for writers in function.writers.values():
            for first, second in pairwise(sorted(writer.id for writer in writers if writer.id in position)):
                later[position[first]].append(position[second])
    outcasts = set(function.outcasts)
    delays = [int(not outcasts.isdisjoint(operation.outputs)) for operation in operations] + [-1] * len(node)
    return [operations[number] for number in _sorted(later, delays) if number < len(operations)]


def _sorted(later: Sequence[Sequence[int]], delays: Sequence[int]) -> list[int]:
    """A cycle is cut at its first node. What that one reads too early is then unwritten, and so is poisoned."""
    waiting = [0] * len(later)
    for successors in later:
        for successor in successors:
            waiting[successor] += 1
    ready = [(delays[number], number) for number, count in enumerate(waiting) if not count]
    heapq.heapify(ready)
    order: list[int] = []
    stuck = (number for number in range(len(later)) if waiting[number] > 0)
    while len(order) < len(later):
        number = heapq.heappop(ready)[1] if ready else next(stuck)
        waiting[number] = 0
        order.append(number)
        for successor in later[number]:
            waiting[successor] -= 1
            if waiting[successor] == 0:
                heapq.heappush(ready, (delays[successor], successor))
    return order
