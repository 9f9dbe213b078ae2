"""What a picture shows, before any layout: nodes, their text and colours, edges and groups."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from tilescope.analysis.inspection import Inspection
from tilescope.analysis.structure import MAX_PIECE, Piece
from tilescope.diagnostics import Severity
from tilescope.graph import facts
from tilescope.graph.model import Operation, TensorId
from tilescope.render import colours, wording
from tilescope.render.colours import Colouring, LegendEntry
from tilescope.symbolic import Printer

MAX_DRAWN = 1200
"""Operations in one picture. Layout time grows much faster than the graph."""
_SHAPE_WIDTH = 25
_SHAPE_LINES = 6
_BREAK = re.compile(r"(?<=,)(?= )|(?= [-+/%] )")


class NodeKind(StrEnum):
    OPERATION = "operation"
    TENSOR = "tensor"
    FOLD = "fold"


class Subject(NamedTuple):
    """What a node stands for: an operation's or a tensor's ID, or a fold's position."""

    kind: NodeKind
    id: TensorId


class Node(NamedTuple):
    subject: Subject
    title: str
    detail: str = ""
    lines: tuple[str, ...] = ()
    colour: str = ""
    group: int | None = None
    """The subgraph in whose box it is drawn."""
    valued: TensorId | None = None
    """The tensor whose value at the current sizes is its last line."""
    alarm: Severity | None = None
    is_faint: bool = False


@dataclass
class Scene:
    nodes: dict[Subject, Node] = field(default_factory=dict)
    edges: dict[tuple[Subject, Subject], str] = field(default_factory=dict)
    legend: list[LegendEntry] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    def add(self, node: Node) -> None:
        self.nodes.setdefault(node.subject, node)

    def element_ids(self) -> dict[Subject, str]:
        """Names for DOT and SVG that hold nothing from the user's file."""
        return {subject: f"n{number}" for number, subject in enumerate(self.nodes)}


def is_large(inspection: Inspection) -> bool:
    return sum(not operation.is_bookkeeping for operation in inspection.function.operations) > MAX_PIECE


def detail_scene(
    inspection: Inspection, operations: Sequence[Operation], printer: Printer, *, with_tensors: bool = True
) -> Scene:
    return _DetailBuilder(inspection, operations, printer, with_tensors).build()


class _DetailBuilder:
    def __init__(
        self, inspection: Inspection, operations: Sequence[Operation], printer: Printer, tensors: bool
    ) -> None:
        self._inspection, self._printer, self._with_tensors = inspection, printer, tensors
        self._function, self._result = inspection.function, inspection.result
        self._colouring = Colouring(self._function, self._result.scope)
        self._drawn = [operation for operation in operations if not operation.is_bookkeeping]
        self._ids = {operation.id for operation in self._drawn}
        self._hidden = len(operations) - len(self._drawn)
        worst_last = sorted(self._result.diagnostics, key=lambda found: found.severity is Severity.ERROR)
        self._alarms = {found.place.operation: found.severity for found in worst_last}
        self._broken = {found.place.tensor for found in self._result.errors}
        self._unruled = {found.place.opcode for found in worst_last if found.code == "no-rule"}

    def build(self) -> Scene:
        scene = Scene(legend=self._colouring.legend(self._drawn), remarks=[self._colouring.remark])
        if self._hidden:
            scene.remarks.append(f"{self._hidden} operations that only allocate or synchronise are not drawn.")
        for operation in self._drawn:
            scene.add(self._operation_node(operation))
        is_whole = len(self._drawn) + self._hidden == len(self._function.operations)
        used = [tensor for operation in self._drawn for tensor in (*operation.inputs, *operation.outputs)]
        for tensor in dict.fromkeys([*used, *(self._function.boundary if is_whole else ())]):
            self._connect(scene, tensor)
        return scene

    def _connect(self, scene: Scene, tensor: TensorId) -> None:
        writers, readers = (
            [Subject(NodeKind.OPERATION, op.id) for op in users.get(tensor, ()) if op.id in self._ids]
            for users in (self._function.writers, self._function.readers)
        )
        # The picture's own inputs and outputs are drawn even when other tensors are not.
        is_edge = not writers or (not readers and not facts.is_unread(self._function, tensor))
        if self._with_tensors or is_edge or tensor in self._function.boundary or len(writers) * len(readers) > 64:
            node = self._tensor_node(tensor)
            scene.add(node)
            scene.edges |= {(writer, node.subject): "" for writer in writers}
            scene.edges |= {(node.subject, reader): "" for reader in readers}
        else:
            scene.edges |= {(writer, reader): "" for writer in writers for reader in readers}

    def _shape_lines(self, tensor: TensorId) -> tuple[str, ...]:
        """Narrow nodes let subgraphs stand side by side. A line breaks after a comma or before an operator."""
        lines = [""]
        for part in _BREAK.split(self._printer.shape(self._result.shapes[tensor].valid)):
            fits = not lines[-1] or len(lines[-1]) + len(part) <= _SHAPE_WIDTH
            lines[-1:] = [lines[-1] + part] if fits else [lines[-1], part]
        return tuple(lines if len(lines) <= _SHAPE_LINES else [*lines[: _SHAPE_LINES - 1], " …"])

    def _valued(self, tensor: TensorId | None) -> TensorId | None:
        """The tensor, unless its value would only repeat its shape."""
        found = None if tensor is None else self._result.shapes[tensor]
        if not found or found.valid is None or any(size.has_unknown for size in found.valid):
            return None
        return None if tuple(size.constant for size in found.valid) == found.static else tensor

    def _operation_node(self, operation: Operation) -> Node:
        shown = None if self._with_tensors else next((t for t in operation.outputs if t in self._result.shapes), None)
        has_no_rule = operation.opcode in self._unruled
        subgraph = self._colouring.subgraph(operation)
        return Node(
            Subject(NodeKind.OPERATION, operation.id),
            title=operation.opcode,
            detail="no rule" if has_no_rule else operation.label,
            lines=() if shown is None else self._shape_lines(shown),
            colour=self._colouring.colour(operation),
            group=subgraph if subgraph >= 0 else None,
            valued=self._valued(shown),
            alarm=self._alarms.get(operation.id) or (Severity.WARNING if has_no_rule else None),
        )

    def _tensor_node(self, tensor: TensorId) -> Node:
        subject, function = Subject(NodeKind.TENSOR, tensor), self._function
        if tensor not in function.tensors:
            return Node(subject, str(tensor), "missing", alarm=Severity.ERROR)
        record, found = function.tensors[tensor], self._result.shapes[tensor]
        users = [*function.writers.get(tensor, ()), *function.readers.get(tensor, ())]
        groups = {self._colouring.subgraph(operation) for operation in users}
        is_inner = len(groups) == 1 and min(groups) >= 0 and tensor not in function.boundary
        is_scratch = facts.is_scratch(function, tensor)
        is_marked = self._inspection.is_marked(tensor)
        static = wording.static_text(found.static)
        static = "" if static == self._printer.shape(found.valid) else static
        return Node(
            subject,
            title=wording.short_title(record),
            detail="scratch" if is_scratch else " ".join(filter(None, (record.memory, static))),
            lines=() if is_scratch else self._shape_lines(tensor) + ("declared ≠ derived",) * is_marked,
            group=min(groups) if is_inner else None,
            valued=None if is_scratch else self._valued(tensor),
            alarm=Severity.ERROR if tensor in self._broken else Severity.WARNING if is_marked else None,
            is_faint=facts.is_unread(function, tensor),
        )


def overview_scene(inspection: Inspection) -> Scene:
    """One node for all subgraphs of each structure."""
    structure, colouring = inspection.structure, Colouring(inspection.function, inspection.result.scope)
    scene = Scene(remarks=[colouring.remark])
    if not structure.is_exact:
        scene.remarks.append("There are too many structures to draw, so pieces are folded by their opcodes alone.")
    failed = {found.place.operation for found in inspection.result.errors}
    for position, fold in enumerate(structure.folds):
        first = fold[0]
        labels = ", ".join(dict.fromkeys(op.label for piece in fold for op in piece.operations if op.label))
        counts = Counter(operation.opcode for operation in first.operations).most_common()
        opcodes = [opcode if count == 1 else f"{opcode} × {count}" for opcode, count in counts]
        lines = [f"{len(first.operations)} operations" + (" each" if len(fold) > 1 else "")]
        lines += [", ".join(opcodes[k : k + 2]) for k in range(0, min(len(opcodes), 8), 2)] + ["…"] * (len(opcodes) > 8)
        has_error = any(op.id in failed for piece in fold for op in piece.operations)
        colour = colouring.colour(first.operations[0])
        subject = Subject(NodeKind.FOLD, position)
        scene.add(
            Node(subject, fold_title(fold), "", tuple(lines), colour, alarm=Severity.ERROR if has_error else None)
        )
        scene.legend.append(LegendEntry(colour, fold_title(fold), labels if colouring.by_subgraph else ""))
    scene.legend = colours.shortened(scene.legend)
    scene.edges = {
        (Subject(NodeKind.FOLD, source), Subject(NodeKind.FOLD, target)): f"{count:,}"
        for (source, target), count in structure.flows.items()
    }
    return scene


def fold_title(fold: Sequence[Piece]) -> str:
    if len(fold) == 1:
        return fold[0].title
    ids = [str(piece.subgraph) for piece in fold[:4] if piece.title == f"subgraph {piece.subgraph}"]
    if len(ids) == len(fold[:4]):
        return f"{len(fold):,} subgraphs: {', '.join(ids[:3] + ['…'] * (len(ids) > 3))}"
    return f"{len(fold):,} × like {fold[0].title}"
