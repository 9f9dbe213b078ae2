"""Topological order, and the cycles that prevent one."""

from operator import attrgetter
from typing import NamedTuple

from tilescope.caching import once_per_object
from tilescope.graph.model import Function, Operation, TensorId, is_bookkeeping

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


_BY_ID = attrgetter("id")


@once_per_object
def topological_order(function: Function) -> Order:
    """First in, first out, and by ID among equals: the compiler's order, on which a tensor's last writer depends."""
    operations, readers = function.operations, function.readers
    unwritten = {tensor: len(writers) for tensor, writers in function.writers.items()}
    waiting = dict.fromkeys(map(_BY_ID, operations), 0)
    for tensor in unwritten:
        for reader in readers.get(tensor, ()):
            if tensor not in reader.outputs or not reader.is_call:
                waiting[reader.id] += 1
    ordered = [op for op in operations if not waiting[op.id]]
    cycles: list[Cycle] = []
    first_stuck = 0
    for done in range(len(operations)):
        if done == len(ordered):
            while waiting[operations[first_stuck].id] <= 0:
                first_stuck += 1
            cut = operations[first_stuck]
            if len(cycles) < MAX_CYCLES:
                cycles.append(_cycle_behind(cut, function, waiting))
                cut = cycles[-1].operations[0]
            waiting[cut.id] = 0
            ordered.append(cut)
        operation = ordered[done]
        if is_bookkeeping(operation.opcode):
            continue
        freed = []
        for tensor in operation.outputs if len(operation.outputs) < 2 else set(operation.outputs):
            unwritten[tensor] -= 1
            for reader in () if unwritten[tensor] else readers.get(tensor, ()):
                if tensor not in reader.outputs or not reader.is_call:
                    waiting[reader.id] -= 1
                    if not waiting[reader.id]:
                        freed.append(reader)
        ordered += freed if len(freed) < 2 else sorted(freed, key=_BY_ID)
    return Order(ordered, cycles)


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
