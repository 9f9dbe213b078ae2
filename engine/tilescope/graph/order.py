"""Topological order, and the cycles that prevent one."""

from collections import deque
from typing import NamedTuple

from tilescope.graph.model import Function, Operation, TensorId

MAX_CYCLES = 20


class Cycle(NamedTuple):
    """Operation k writes tensor k, which the next operation reads."""

    operations: list[Operation]
    tensors: list[TensorId]

    def __str__(self) -> str:
        steps = [f"{op.opcode} {op.id} → {tensor}" for op, tensor in zip(self.operations, self.tensors, strict=True)]
        shown = steps if len(steps) <= 12 else [*steps[:6], "…", *steps[-5:]]
        return " → ".join([*shown, f"{self.operations[0].opcode} {self.operations[0].id}"])


class Order(NamedTuple):
    operations: list[Operation]
    """Every operation, after all writers of its inputs. A cycle is cut at one operation."""
    cycles: list[Cycle]


def topological_order(function: Function) -> Order:
    """First in, first out, and by ID among equals: the compiler's order, on which a tensor's last writer depends."""
    unwritten = {tensor: len(writers) for tensor, writers in function.writers.items()}
    waiting = {op.id: sum(tensor in unwritten for tensor in _awaited(op)) for op in function.operations}
    ready = deque(op for op in function.operations if not waiting[op.id])
    first_stuck = 0
    order = Order([], [])
    while len(order.operations) < len(function.operations):
        if not ready:
            while waiting[function.operations[first_stuck].id] <= 0:
                first_stuck += 1
            cut = function.operations[first_stuck]
            if len(order.cycles) < MAX_CYCLES:
                order.cycles.append(_cycle_behind(cut, function, waiting))
                cut = order.cycles[-1].operations[0]
            waiting[cut.id] = 0
            ready.append(cut)
        operation = ready.popleft()
        order.operations.append(operation)
        freed = []
        for tensor in () if operation.is_bookkeeping else set(operation.outputs):
            unwritten[tensor] -= 1
            for reader in () if unwritten[tensor] else function.readers.get(tensor, ()):
                if not reader.is_call or tensor in _awaited(reader):
                    waiting[reader.id] -= 1
                    freed += [reader] * (waiting[reader.id] == 0)
        ready.extend(sorted(freed, key=lambda op: op.id))
    return order


def _awaited(operation: Operation) -> set[TensorId]:
    """A call can write a tensor and then read it back, which is no cycle."""
    return set(operation.inputs).difference(operation.outputs if operation.is_call else ())


def _cycle_behind(operation: Operation, function: Function, waiting: dict[int, int]) -> Cycle:
    """Walk back through writers that still wait until one comes round again."""
    path: list[tuple[Operation, TensorId]] = []
    seen: dict[int, int] = {}
    while operation.id not in seen:
        seen[operation.id] = len(path)
        operation, tensor = next(
            (writer, tensor)
            for tensor in sorted(_awaited(operation), key=str)
            for writer in function.writers.get(tensor, ())
            if waiting[writer.id] > 0
        )
        path.append((operation, tensor))
    steps = path[seen[operation.id] :][::-1]
    return Cycle([op for op, _ in steps], [tensor for _, tensor in steps])
