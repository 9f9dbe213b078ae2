"""The peak use of each local memory by each subgraph, from the live ranges of its buffers."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from math import prod
from typing import NamedTuple

from tilescope.graph.dtypes import BYTES, GLOBAL_MEMORY
from tilescope.graph.model import Function, Operation, StaticShape, Tensor, TensorId
from tilescope.inference.result import Result

_SHARED_MEMORIES = (GLOBAL_MEMORY, "L2", "L3", "HOST1", "FAR1", "FAR2", "WORKSPACE")


class Held(NamedTuple):
    """A buffer, as the largest tile in it."""

    operation: int
    """The first that touches that tile."""
    shape: StaticShape
    dtype: str
    bytes: int


class Peak(NamedTuple):
    subgraph: int
    memory: str
    bytes: int
    from_addresses: bool
    """Whether the compiler had placed every buffer. If not, the peak is an estimate."""
    held: tuple[Held, ...]
    """The buffers that are live at the peak."""


class MemoryUse(NamedTuple):
    peaks: list[Peak]
    unsized: int
    """Local tensors that no peak includes, since their dtype or static shape is unknown."""


class _Size(NamedTuple):
    shape: StaticShape
    dtype: str
    bytes: int


@dataclass
class _Buffer:
    first: int
    last: int
    held: Held
    address: tuple[int, int] | None = None


def is_local(memory: str) -> bool:
    """Whether the memory belongs to one core."""
    return bool(memory) and memory not in _SHARED_MEMORIES and memory.casefold() != "unknown"


def buffer_of(tensor: Tensor) -> Hashable:
    """Equal for tensors that are windows on one raw tensor."""
    return ("tensor", tensor.id) if tensor.buffer is None else tensor.buffer


def measure_memory(result: Result) -> MemoryUse:
    function, call = result.function, result.scope.call
    sizes = {t.id: _buffer_size(result, t) for t in function.tensors.values() if is_local(t.memory)}
    subgraphs: dict[int, list[Operation]] = {}
    for operation in function.operations if _is_schedule(function) else result.order:
        if operation.subgraph >= 0 and not operation.is_bookkeeping:
            subgraphs.setdefault(operation.subgraph, []).append(operation)
    peaks = []
    for subgraph, operations in sorted(subgraphs.items()):
        reordered = _live_ranges(function, _depth_first(operations), sizes)
        for memory, buffers in _live_ranges(function, operations, sizes).items():
            is_placed = all(buffer.address for buffer in buffers)
            # Before scheduling the order is open, and a file's own tends to load everything first.
            if not is_placed:
                buffers = min(buffers, reordered[memory], key=_peak_of_sizes)
            used, step = _peak_of_addresses(buffers) if is_placed else _peak_of_sizes(buffers)
            held = tuple(buffer.held for buffer in buffers if buffer.first <= step <= buffer.last)
            peaks.append(Peak(call.subgraph if call else subgraph, memory, used, is_placed, held))
    return MemoryUse(peaks, sum(size is None for size in sizes.values()))


def _buffer_size(result: Result, tensor: Tensor) -> _Size | None:
    found = result.shapes.get(tensor.id)
    width = BYTES.get(dtype := found.dtype if found else tensor.dtype)
    for shape in (tensor.buffer_shape, found.static if found else tensor.shape):
        if width and shape is not None and min(shape, default=0) >= 0:
            return _Size(shape, dtype, prod(shape) * width)
    return None


def _is_schedule(function: Function) -> bool:
    """Whether the file lists each tensor's writers before its readers."""
    read: set[TensorId] = set()
    for operation in function.operations:
        if not operation.is_bookkeeping and not read.isdisjoint(operation.outputs):
            return False
        read.update(operation.inputs)
    return True


def _depth_first(operations: Sequence[Operation]) -> Iterator[Operation]:
    """Each operation just before the first that needs it."""
    writers: dict[TensorId, list[Operation]] = {}
    for operation in operations:
        for tensor in operation.outputs:
            writers.setdefault(tensor, []).append(operation)
    read = {tensor for operation in operations for tensor in operation.inputs}
    ends_first = sorted(operations, key=lambda op: not read.isdisjoint(op.outputs))
    stack, done = [(operation, iter(operation.inputs)) for operation in reversed(ends_first)], set[int]()
    while stack:
        operation, inputs = stack[-1]
        if (tensor_needed := next(inputs, None)) is not None:
            stack += [(writer, iter(writer.inputs)) for writer in reversed(writers.pop(tensor_needed, []))]
            continue
        stack.pop()
        if operation.id not in done:
            done.add(operation.id)
            yield operation


def _live_ranges(
    function: Function, operations: Iterable[Operation], sizes: dict[TensorId, _Size | None]
) -> dict[str, list[_Buffer]]:
    """By memory. A buffer lives from the first operation that touches it to the last, both included."""
    memories: dict[str, dict[Hashable, _Buffer]] = {}
    for step, operation in enumerate(operations):
        for name in (*operation.inputs, *operation.outputs):
            if (size := sizes.get(name)) is None:
                continue
            tensor = function.tensors[name]
            held = Held(operation.id, *size)
            buffer = memories.setdefault(tensor.memory, {}).setdefault(buffer_of(tensor), _Buffer(step, step, held))
            buffer.last, buffer.held = step, held if held.bytes > buffer.held.bytes else buffer.held
            if tensor.address and tensor.address[0] < tensor.address[1]:
                ends = (*tensor.address, *(buffer.address or ()))
                buffer.address = min(ends), max(ends)
    return {memory: list(buffers.values()) for memory, buffers in memories.items()}


def _events(buffers: Sequence[_Buffer]) -> list[tuple[int, int, _Buffer]]:
    """(step, +1 or -1, buffer), with the ends of a step before its beginnings."""
    events = [event for buffer in buffers for event in ((buffer.first, 1, buffer), (buffer.last + 1, -1, buffer))]
    return sorted(events, key=lambda event: event[:2])


def _peak_of_sizes(buffers: Sequence[_Buffer]) -> tuple[int, int]:
    """The bytes, and the first step at which they are live."""
    events = _events(buffers)
    used = list(accumulate(sign * buffer.held.bytes for _, sign, buffer in events))
    return max(used), events[used.index(max(used))][0]


def _peak_of_addresses(buffers: Sequence[_Buffer]) -> tuple[int, int]:
    """Addresses that two live buffers share, as when an operation works in place, count once."""
    cuts = sorted({end for buffer in buffers for end in buffer.address or ()})
    position = {cut: k for k, cut in enumerate(cuts)}
    users: Counter[int] = Counter()
    used, peak = 0, (0, 0)
    for step, sign, buffer in _events(buffers):
        for k in range(*(position[end] for end in buffer.address or ())):
            was_used = users[k] > 0
            users[k] += sign
            used += ((users[k] > 0) - was_used) * (cuts[k + 1] - cuts[k])
        peak = (used, step) if used > peak[0] else peak
    return peak
