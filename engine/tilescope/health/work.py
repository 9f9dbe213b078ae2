"""What one run of a graph computes, moves and holds, as tiles whose valid shapes are still symbolic."""

from collections import Counter
from collections.abc import Hashable
from enum import StrEnum
from math import prod
from typing import NamedTuple

from tilescope.graph import facts
from tilescope.graph.dtypes import BYTES
from tilescope.graph.model import Operation, StaticShape, TensorId
from tilescope.health.cores import core_of
from tilescope.health.memory import buffer_of, is_local
from tilescope.inference.dependence import Flow
from tilescope.inference.flow import flow_of, mixed_axes, reads_of
from tilescope.inference.opcodes import Core, find_opcode
from tilescope.inference.result import Result
from tilescope.symbolic import Shape

UNSTATED = "?"


class Measure(StrEnum):
    CUBE = "cube"
    """Multiply-adds."""
    VECTOR = "vector"
    """Elements."""
    MEMORY = "memory"
    """Bytes of local buffers."""
    MOVED = "moved"
    """Bytes copied from one memory to another."""


class Account(NamedTuple):
    measure: Measure
    memories: tuple[str, ...] = ()
    """The memory that holds the bytes, or the two between which they move."""


class Tile(NamedTuple):
    valid: Shape
    static: StaticShape


def _only_moves(op: Operation) -> bool:
    return find_opcode(op.opcode).core is Core.NEITHER


class Work:
    """Equal tiles are kept once, so that the cost of a sum follows the number of distinct shapes."""

    def __init__(self, result: Result) -> None:
        self._result, self._tensors = result, result.function.tensors
        self.tiles: dict[Tile, Counter[Account]] = {}
        """What each element of a tile adds to each account."""
        self.left_out: Counter[Measure] = Counter()
        """Operations and buffers whose shape or dtype is unknown."""
        for op in result.order:
            if op.outputs and not op.is_bookkeeping and all(t in result.shapes for t in (*op.inputs, *op.outputs)):
                self._add_compute(op)
                self._add_move(op)
        self._add_buffers()
        self.sizes = tuple(dict.fromkeys(size for tile in self.tiles for size in tile.valid))

    def _tile(self, tensor: TensorId) -> Tile | None:
        valid, static = self._result.shapes[tensor].valid, self._result.shapes[tensor].static
        if valid is None or static is None or len(valid) != len(static) or min(static, default=0) < 0:
            return None
        return None if any(size.has_unknown for size in valid) else Tile(valid, static)

    def _add(self, account: Account, tile: Tile | None, weight: int | None = 1) -> None:
        if tile and weight:
            self.tiles.setdefault(tile, Counter())[account] += weight
        else:
            self.left_out[account.measure] += 1

    def _add_bytes(self, account: Account, tensor: TensorId) -> None:
        self._add(account, self._tile(tensor), BYTES.get(self._result.shapes[tensor].dtype))

    def _elements(self, tensor: TensorId) -> int:
        return prod(self._result.shapes[tensor].static or ())

    def _add_compute(self, op: Operation) -> None:
        flow = flow_of(op)
        if flow is Flow.MATMUL:
            self._add(Account(Measure.CUBE), self._product(op))
        elif flow is Flow.CONVOLUTION:
            self.left_out[Measure.CUBE] += 1
        elif core_of(op) is Core.VECTOR and not _only_moves(op) and not op.is_call:
            # A reduction works through its input, and a scatter into global memory through its tile.
            is_outward = self._result.function.boundary.get(op.outputs[0]) and not self._tile(op.outputs[0])
            by_input = op.inputs and (flow in (Flow.REDUCE, Flow.SORT) or self._leaves_core(op) or is_outward)
            self._add(Account(Measure.VECTOR), self._tile(op.inputs[0] if by_input else op.outputs[0]))

    def _leaves_core(self, op: Operation) -> bool:
        target = self._tensors[op.outputs[0]].memory
        return bool(target) and not is_local(target)

    def _product(self, op: Operation) -> Tile | None:
        """M × N × K"""
        reads = reads_of(self._result.function, op, lambda tensor: self._result.shapes[tensor].static or ())
        if not reads or (left := self._tile(op.inputs[0])) is None or (out := self._tile(op.outputs[0])) is None:
            return None
        (k,) = mixed_axes(reads[0])
        return Tile((*out.valid, left.valid[k]), (*out.static, left.static[k]))

    def _add_move(self, op: Operation) -> None:
        if not op.inputs or op.is_call or flow_of(op) is Flow.MATMUL:
            return
        ends = op.inputs[0], op.outputs[0]
        source, target = (self._tensors[tensor].memory for tensor in ends)
        if source == target or not ((source and target) or (_only_moves(op) and flow_of(op) is not Flow.RESHAPE)):
            return
        # What moves is the tile: the end in a local memory or, of two, the smaller.
        local = [tensor for tensor in ends if is_local(self._tensors[tensor].memory)]
        tile = min(reversed(local or ends), key=lambda tensor: (not self._tile(tensor), self._elements(tensor)))
        self._add_bytes(Account(Measure.MOVED, (source or UNSTATED, target or UNSTATED)), tile)

    def _add_buffers(self) -> None:
        """The largest window on a raw tensor stands for it. Scratch space holds neither data nor padding."""
        windows: dict[tuple[str, Hashable], list[TensorId]] = {}
        for name in self._result.shapes:
            tensor = self._tensors[name]
            if is_local(tensor.memory) and not facts.is_scratch(self._result.function, name):
                windows.setdefault((tensor.memory, buffer_of(tensor)), []).append(name)
        for (memory, _), tensors in windows.items():
            self._add_bytes(Account(Measure.MEMORY, (memory,)), max(tensors, key=self._elements))
