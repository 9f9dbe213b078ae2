"""Pairs the functions of two passes, and the nodes of two graphs. IDs survive neither tiling nor a second compilation.

A pairing only says what to compare with what, so a poor one makes a diff longer and never hides a difference.
"""

import re
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, TypeAlias, TypeVar

from tilescope.graph.model import Function, GraphKind, Operation, TensorId
from tilescope.graph.order import topological_order
from tilescope.graph.run import Entry

T = TypeVar("T")
STRUCTURAL_KINDS = (GraphKind.CONTROL, GraphKind.ROOT, GraphKind.LEAF)
"""The functions that the compiler makes around and out of a kernel's bodies."""
_SERIAL_NUMBERS = re.compile(r"(?<=hiddenfunc\d)_\d+|_\d{6,}$|program_id_0?")


class Matching(NamedTuple):
    """From the first graph's IDs to the second's."""

    operations: dict[int, int]
    tensors: dict[TensorId, TensorId]


def _pairs(
    first: Iterable[T], second: Iterable[T], keys: tuple[Callable[[T], Hashable], ...], *, unique: bool = False
) -> Iterator[tuple[T, T]]:
    """Items with equal keys, in order. `keys` has a function for each side, and a key of None pairs nothing."""
    sides: list[dict[Hashable, deque[T]]] = [{}, {}]
    for groups, items, key in zip(sides, (first, second), keys, strict=True):
        for item in items:
            groups.setdefault(key(item), deque()).append(item)
    for value, group in sides[0].items():
        others = sides[1].get(value, ()) if value is not None else ()
        if not unique or len(group) == len(others) == 1:
            yield from zip(group, others, strict=False)


def match_entries(first: Sequence[Entry], second: Sequence[Entry]) -> dict[int, int]:
    """Positions in the two lists: by name, then by name without the compiler's serial numbers, then by kind."""
    found: dict[int, int] = {}
    keys: list[Callable[[Entry], Hashable]] = [
        lambda entry: entry.name,
        lambda entry: _SERIAL_NUMBERS.sub("", entry.name),
        lambda entry: entry.kind if entry.kind in STRUCTURAL_KINDS else GraphKind.OTHER,
    ]
    for key in keys:
        taken = set(found.values())
        left = [(k, key(entry)) for k, entry in enumerate(first) if k not in found]
        right = [(k, key(entry)) for k, entry in enumerate(second) if k not in taken]
        found.update((a[0], b[0]) for a, b in _pairs(left, right, (lambda item: item[1],) * 2))
    return found


class _Graph:
    """One side, with fingerprints of each operation and its surroundings that do not depend on IDs."""

    def __init__(self, function: Function) -> None:
        self.function = function
        self.operations: dict[int, int] = {}
        self.tensors: dict[TensorId, TensorId] = {}
        """Each paired tensor's ID in the first graph, so that both sides speak of it alike."""

    @cached_property
    def order(self) -> list[Operation]:
        return topological_order(self.function).operations

    def unpaired(self, operations: Iterable[Operation] | None = None) -> list[Operation]:
        return [op for op in (self.order if operations is None else operations) if op.id not in self.operations]

    @cached_property
    def own(self) -> dict[int, int]:
        """Leaves out the valid shape, which the passes often respell."""
        tensors, by_identity = self.function.tensors, dict[int, int]()
        found = {}
        for op in self.order:
            if id(op.attributes) not in by_identity:  # A dump's equal attributes are one object.
                items = ((k, op.expressions(k) or repr(v)) for k, v in op.attributes.items() if k != "valid_shape")
                by_identity[id(op.attributes)] = hash(frozenset(items))
            shapes = (tensors[t].shape for t in op.outputs if t in tensors)
            found[op.id] = hash((op.opcode, by_identity[id(op.attributes)], *shapes))
        return found

    @cached_property
    def above(self) -> dict[int, int]:
        tensors = self.function.tensors
        seen = {t: hash(tensors[t].name) for t in self.function.incasts if t in tensors}
        found = {}
        for op in self.order:
            found[op.id] = hash((self.own[op.id], *map(seen.get, op.inputs)))
            for position, tensor in enumerate(op.outputs):
                seen[tensor] = seen.get(tensor, 0) + hash((found[op.id], position))
        return found

    def _from_below(self, own: dict[int, int]) -> dict[int, int]:
        seen: dict[TensorId, int] = dict.fromkeys(self.function.outcasts, 1)
        found = {}
        for op in reversed(self.order):
            found[op.id] = hash((own[op.id], *map(seen.get, op.outputs)))
            for position, tensor in enumerate(op.inputs):
                seen[tensor] = seen.get(tensor, 0) + hash((found[op.id], position))
        return found

    @cached_property
    def below(self) -> dict[int, int]:
        return self._from_below(self.own)

    @cached_property
    def around(self) -> dict[int, int]:
        return self._from_below(self.above)

    @cached_property
    def opcodes_below(self) -> dict[int, int]:
        return self._from_below({op.id: hash(op.opcode) for op in self.order})

    def neighbours(self, op: Operation) -> Hashable:
        """Its opcode and whichever of its tensors are paired. None where none is."""
        known = tuple(map(self.tensors.get, (*op.inputs, *op.outputs)))
        return (op.opcode, known) if not known or any(tensor is not None for tensor in known) else None


_Key: TypeAlias = Callable[[_Graph, Operation], Hashable]
_LANDMARKS: list[_Key] = [
    lambda graph, op: graph.around[op.id],
    lambda graph, op: graph.above[op.id],
    lambda graph, op: graph.below[op.id],
]
_AMONG_SIBLINGS: list[_Key] = [
    lambda graph, op: (graph.around[op.id], op.expressions("valid_shape")),
    lambda graph, op: graph.around[op.id],
    lambda graph, op: graph.below[op.id],
    lambda graph, op: (graph.own[op.id], op.subgraph),
    lambda graph, op: (graph.own[op.id], graph.opcodes_below[op.id]),
    lambda graph, op: graph.own[op.id],
    lambda graph, op: graph.opcodes_below[op.id],
    lambda graph, op: op.opcode,
]


def match(first: Function, second: Function, *, share_ids: bool = False) -> Matching:
    """`share_ids` says that they are one function at two passes of one run, where an ID that remains is one node."""
    matcher = _Matcher(first, second)
    matcher.pair_tensors(share_ids)
    if share_ids:
        matcher.pair_by(lambda _, op: op.id, first.operations, second.operations)
    matcher.pair_by_structure()
    return Matching(matcher.a.operations, matcher.partners)


class _Matcher:
    def __init__(self, first: Function, second: Function) -> None:
        self.a, self.b = _Graph(first), _Graph(second)
        self.partners: dict[TensorId, TensorId] = {}

    def pair_tensors(self, share_ids: bool) -> None:
        """Those that are known by name or by their place among the inputs and outputs."""
        a, b = self.a.function, self.b.function
        for tensor in a.tensors:
            if share_ids or isinstance(tensor, str):
                self._join(tensor, tensor)
        for ours, theirs in ((a.incasts, b.incasts), (a.outcasts, b.outcasts)):
            ends = [[f.tensors[t] for t in ids if t in f.tensors] for f, ids in ((a, ours), (b, theirs))]
            for x, y in _pairs(ends[0], ends[1], (lambda t: t.name if t.has_own_name else None,) * 2, unique=True):
                self._join(x.id, y.id)

    def pair_by_structure(self) -> None:
        for key in _LANDMARKS:
            if not self._is_done():
                self.pair_by(key, self.a.order, self.b.order, unique=True)
        self._pair_loose_ends()
        # Siblings that nothing tells apart wait for the last rounds: their neighbours may yet do so.
        for unique in (True, True, False, False):
            if self._is_done():
                break
            self._sweep(self.a.order, lambda op: None if op.is_bookkeeping else op.inputs, unique)
            self._sweep(self._backwards(), lambda op: op.outputs[:1], unique)
            self.pair_by(_Graph.neighbours, self.a.order, self.b.order, unique)
            self.pair_by(lambda graph, op: graph.own[op.id], self.a.order, self.b.order, unique=True)
            self._pair_loose_ends()
        for op in self.a.function.operations:
            for x, y in self._inputs_side_by_side(op):
                self._join(x, y)

    def pair_by(self, key: _Key, ours: Iterable[Operation], theirs: Iterable[Operation], unique: bool = False) -> None:
        keys = (lambda op: key(self.a, op), lambda op: key(self.b, op))
        for x, y in _pairs(self.a.unpaired(ours), self.b.unpaired(theirs), keys, unique=unique):
            self.a.operations[x.id], self.b.operations[y.id] = y.id, x.id
            for written, other in () if x.is_bookkeeping else zip(x.outputs, y.outputs, strict=False):
                self._join(written, other)

    def _is_done(self) -> bool:
        return any(len(side.operations) == len(side.function.operations) for side in (self.a, self.b))

    def _join(self, ours: TensorId, theirs: TensorId) -> None:
        exist = ours in self.a.function.tensors and theirs in self.b.function.tensors
        if exist and ours not in self.a.tensors and theirs not in self.b.tensors:
            self.partners[ours] = theirs
            self.a.tensors[ours] = self.b.tensors[theirs] = ours

    def _backwards(self) -> Iterator[Operation]:
        """From the outputs up. Paired operations pair their inputs, where the same opcode writes both."""
        a, b = self.a.function, self.b.function
        for op in reversed(self.a.order):
            yield op
            for x, y in self._inputs_side_by_side(op):
                if x in a.writers and y in b.writers and a.writers[x][0].opcode == b.writers[y][0].opcode:
                    self._join(x, y)

    def _inputs_side_by_side(self, op: Operation) -> Iterable[tuple[TensorId, TensorId]]:
        partner = self.a.operations.get(op.id)
        return () if partner is None else zip(op.inputs, self.b.function.operation_by_id[partner].inputs, strict=False)

    def _sweep(
        self, order: Iterable[Operation], ends: Callable[[Operation], tuple[TensorId, ...] | None], unique: bool
    ) -> None:
        """Operations with one opcode on the same paired tensors are siblings, and the likest of them pair."""
        groups: list[dict[tuple[str, tuple[TensorId | None, ...]], list[Operation]]] = [{}, {}]
        for found, operations in zip(groups, (self.a.unpaired(), self.b.unpaired()), strict=True):
            for op in operations:
                if (tensors := ends(op)) is not None:
                    found.setdefault((op.opcode, tensors), []).append(op)
        for op in order:
            if (tensors := ends(op)) is not None and (ours := groups[0].pop((op.opcode, tensors), None)):
                theirs = groups[1].get((op.opcode, tuple(map(self.partners.get, tensors))), [])
                for key in _AMONG_SIBLINGS[-1:] if len(ours) == len(theirs) == 1 else _AMONG_SIBLINGS * bool(theirs):
                    self.pair_by(key, ours, theirs, unique)

    def _pair_loose_ends(self) -> None:
        """Tensors that nothing writes: by the paired operation that reads them, and else in their order."""
        a, b = self.a.function, self.b.function
        for op in a.operations:
            for x, y in self._inputs_side_by_side(op):
                if x not in a.writers and y not in b.writers:
                    self._join(x, y)
        left, right = (
            [t for t in f.tensors.values() if t.id not in side.tensors and t.id not in f.writers]
            for f, side in ((a, self.a), (b, self.b))
        )
        for source, other in _pairs(left, right, (lambda tensor: (tensor.shape, tensor.dtype),) * 2):
            self._join(source.id, other.id)


def counterparts(first: Function, second: Function, tensors: Sequence[TensorId]) -> list[TensorId]:
    """What the tensors are in a neighbouring pass of one run: themselves, their tiles, or the whole that they tile."""
    kept = [tensor for tensor in tensors if tensor in second.tensors]
    gone = [tensor for tensor in tensors if tensor not in second.tensors]
    if not gone:
        return kept
    # Tiling keeps the raw tensor, and puts a new window on it for each tile.
    buffers = {first.tensors[tensor].buffer for tensor in gone} - {None}
    windows = [t.id for t in second.tensors.values() if t.buffer in buffers and t.id not in first.tensors]
    partners = {} if windows else match(first, second, share_ids=True).tensors
    return list(dict.fromkeys([*kept, *windows, *(partners[tensor] for tensor in gone if tensor in partners)]))
