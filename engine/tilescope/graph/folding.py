"""Cuts a graph into pieces that are small enough to read, and folds those of the same structure."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

from tilescope.caching import once_per_object
from tilescope.graph.census import census
from tilescope.graph.model import NO_SUBGRAPH, Function, Operation, TensorId
from tilescope.graph.order import topological_order
from tilescope.language import _

MAX_PIECE = 150
"""Operations that can still be read in one picture."""
_MAX_FOLDS = 200
_HUB_READERS = 32


class Piece(NamedTuple):
    """A subgraph or, before partitioning, connected operations with one label. A large one comes in parts."""

    label: str | None
    """None in a partitioned graph."""
    subgraph: int
    operations: Sequence[Operation]
    part: int = 0
    """Counted from 1, where it is not the whole."""

    @property
    def is_whole_subgraph(self) -> bool:
        return self.subgraph >= 0 and not self.part

    @property
    def title(self) -> str:
        whole = subgraph_title(self.subgraph) if self.label is None else self.label or _("no label")
        return _("{whole}, part {number}").format(whole=whole, number=self.part) if self.part else whole


def subgraph_title(subgraph: int) -> str:
    return _("subgraph {id}").format(id=subgraph) if subgraph >= 0 else _("no subgraph")


class Structure(NamedTuple):
    folds: list[list[Piece]]
    flows: Counter[tuple[int, int]]
    """How many tensors pass from one fold to another."""
    is_exact: bool
    """False where there were too many structures, and pieces were folded by their opcodes alone."""
    homes: dict[int, tuple[int, int]]
    """For each operation, its fold and the member that holds it."""


@once_per_object
def structure_of(function: Function) -> Structure:
    """It needs no inference."""
    return fold_by_structure(function, topological_order(function).operations)


def fold_by_structure(function: Function, order: Sequence[Operation]) -> Structure:
    pieces = list(_pieces(function, [operation for operation in order if not operation.is_bookkeeping]))
    shapes = {tensor: hash(record.shape) for tensor, record in function.tensors.items()}
    signatures: list[Callable[[Piece], Hashable]] = [
        lambda piece: _signature(shapes, piece),
        # With too many structures to draw, settle for less and less likeness.
        lambda piece: frozenset(operation.opcode for operation in piece.operations),
        lambda piece: piece.operations[-1].opcode,
    ]
    for signature in signatures:
        folds: dict[Hashable, list[Piece]] = {}
        for piece in pieces:
            folds.setdefault(signature(piece), []).append(piece)
        if len(folds) <= _MAX_FOLDS:
            break
    listed = list(folds.values())
    homes = {op.id: (k, m) for k, fold in enumerate(listed) for m, piece in enumerate(fold) for op in piece.operations}
    return Structure(listed, _flows(function, listed, homes), signature is signatures[0], homes)


def _pieces(function: Function, order: Sequence[Operation]) -> Iterator[Piece]:
    by_subgraph = census(function).subgraphs > 0
    groups: dict[tuple[int, str], list[Operation]] = {}
    for op in order:
        groups.setdefault((max(op.subgraph, NO_SUBGRAPH), "" if by_subgraph else op.label), []).append(op)
    for (subgraph, label), operations in sorted(groups.items(), key=lambda group: group[0][0]):
        connected = _connected(function, operations) if len(operations) > MAX_PIECE else [operations]
        parts = [part[k : k + MAX_PIECE] for part in connected for k in range(0, len(part), MAX_PIECE)]
        for number, part in enumerate(parts, 1):
            yield Piece(None if by_subgraph else label, subgraph, part, number * (len(parts) > 1))


def _connected(function: Function, operations: list[Operation]) -> list[list[Operation]]:
    """Connected groups, each in order. A tensor that feeds very many, such as an input, connects nothing."""
    members, group_of = {op.id for op in operations}, dict[int, int]()
    crossed: set[TensorId] = set()
    for start in operations:
        stack = [] if start.id in group_of else [start]
        while stack:
            operation = stack.pop()
            group_of[operation.id] = start.id
            for tensor in {*operation.inputs, *operation.outputs} - crossed:
                crossed.add(tensor)
                writers, readers = function.writers.get(tensor, ()), function.readers.get(tensor, ())
                if writers and 0 < len(readers) <= _HUB_READERS:
                    stack.extend(op for op in (*writers, *readers) if op.id in members and op.id not in group_of)
    groups: dict[int, list[Operation]] = {}
    for operation in operations:
        groups.setdefault(group_of[operation.id], []).append(operation)
    return list(groups.values())


def _signature(shapes: Mapping[TensorId, int], piece: Piece) -> Hashable:
    """Opcodes, static shapes and inner edges, whatever the order and the IDs. `shapes` holds their hashes."""
    numbers: dict[TensorId, int] = {}
    steps, shape, number = [], shapes.get, numbers.get
    for op in piece.operations:
        step = hash((op.opcode, *map(number, op.inputs, map(shape, op.inputs)), None, *map(shape, op.outputs)))
        steps.append(step)
        for tensor in op.outputs:
            numbers[tensor] = number(tensor, 0) + step
            step += 1
    return tuple(sorted(steps))


def _flows(function: Function, folds: list[list[Piece]], homes: dict[int, tuple[int, int]]) -> Counter[tuple[int, int]]:
    flows: Counter[tuple[int, int]] = Counter()
    for target, fold in enumerate(folds):
        taken: dict[TensorId, None] = {}
        for piece in fold:
            own = {tensor for op in piece.operations for tensor in op.outputs}
            taken |= {tensor: None for op in piece.operations for tensor in op.inputs if tensor not in own}
        for tensor in taken:
            flows.update({(homes[op.id][0], target) for op in function.writers.get(tensor, ())})
    return flows
