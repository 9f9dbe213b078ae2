"""What a picture shows, before any layout: nodes, their text and colours, edges and groups."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from tilescope.diagnostics import Severity, labelled
from tilescope.graph import facts
from tilescope.graph.census import census
from tilescope.graph.folding import MAX_PIECE, subgraph_title
from tilescope.graph.model import Function, Operation, TensorId
from tilescope.inference.result import Origin
from tilescope.language import N_, _, ngettext
from tilescope.render import wording
from tilescope.render.graph.colours import ColourBy, Colouring, LegendEntry
from tilescope.render.table import CONSTANT, is_constant
from tilescope.shapes.inspection import Inspection
from tilescope.symbolic import Printer

MAX_DRAWN = 1200
"""Operations in one layout. Its time grows much faster than the graph."""
MAX_JOINED = 64
"""Edges from a tensor's writers straight to its readers. With more, the tensor is drawn between them."""
_SHAPE_WIDTH = 25
_SHAPE_LINES = 6
_BREAK = re.compile(r"(?<=,)(?= )|(?= [-+/%] )")


class NodeKind(StrEnum):
    OPERATION = "operation"
    TENSOR = "tensor"
    FOLD = "fold"
    SUBGRAPH = "subgraph"


class Field(StrEnum):
    """What a node can show beside its name."""

    LABEL = N_("label")
    ID = N_("operation ID")
    SOURCE = N_("source line")
    DTYPE = N_("dtype")
    MEMORY = N_("memory")
    STATIC = N_("static shape")
    VALID = N_("valid shape")
    VALUE = N_("value")


DEFAULT_FIELDS = frozenset(Field) - {Field.ID, Field.SOURCE, Field.DTYPE}
_SPELLED_OUT = {ColourBy.LABEL: {Field.LABEL}, ColourBy.MEMORY: {Field.MEMORY}, ColourBy.SHARE: {Field.VALUE}}


class Look(NamedTuple):
    with_tensors: bool = True
    top_down: bool = True
    fields: frozenset[Field] = DEFAULT_FIELDS
    colour_by: ColourBy = ColourBy.SUBGRAPH

    @property
    def shown_fields(self) -> frozenset[Field]:
        """What the colours stand for is always written too."""
        return self.fields | _SPELLED_OUT.get(self.colour_by, set())


class Subject(NamedTuple):
    """What a node stands for: an operation's or a tensor's ID, a fold's position, or a subgraph ID."""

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
    held: Sequence[Operation] = ()
    """The operations that it stands for."""
    tip: tuple[str, ...] = ()
    """Its full name and every field, for hovering and searching."""
    badge: str = ""


class Patch(NamedTuple):
    """A run of a scene's nodes that is laid out by itself. One with a title has a frame."""

    size: int
    title: str = ""
    colour: str = ""


@dataclass
class Scene:
    nodes: dict[Subject, Node] = field(default_factory=dict)
    edges: dict[tuple[Subject, Subject], str] = field(default_factory=dict)
    legend: list[LegendEntry] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    tints_groups: bool = True
    patches: list[Patch] = field(default_factory=list)
    """All nodes in their order, where they are too many for one layout."""

    def add(self, node: Node) -> None:
        self.nodes.setdefault(node.subject, node)

    def element_ids(self) -> dict[Subject, str]:
        """Names for DOT and SVG that hold nothing from the user's file."""
        return {subject: f"n{number}" for number, subject in enumerate(self.nodes)}

    @cached_property
    def holders(self) -> dict[int, Subject]:
        return {operation.id: subject for subject, node in self.nodes.items() for operation in node.held}

    def drawn_as(self, function: Function, subject: Subject) -> Subject | None:
        """The node itself, or else the one that holds it or its writer."""
        if subject in self.nodes:
            return subject
        operation = operation_of(function, subject)
        return self.holders.get(operation.id) if operation else None


def operation_of(function: Function, subject: Subject) -> Operation | None:
    """The operation itself, or a tensor's first writer, or else its first reader."""
    if subject.kind is NodeKind.TENSOR:
        return next(iter(function.writers.get(subject.id) or function.readers.get(subject.id, ())), None)
    return function.operation_by_id.get(int(subject.id)) if subject.kind is NodeKind.OPERATION else None


def is_large(inspection: Inspection) -> bool:
    return census(inspection.function).drawn > MAX_PIECE


def operation_tip(operation: Operation, subgraph: int) -> tuple[str, ...]:
    lines = (wording.operation_title(operation), operation.label, str(operation.source or ""))
    return tuple(filter(None, (*lines, subgraph_title(subgraph) * (subgraph >= 0))))


def undrawn_remark(count: int) -> str:
    remark = ngettext(
        "Not drawn: {count:,} operation for allocation or synchronisation.",
        "Not drawn: {count:,} operations for allocation or synchronisation.",
        count,
    )
    return remark.format(count=count) if count else ""


def detail_scene(
    inspection: Inspection, operations: Sequence[Operation], printer: Printer, *,
    with_tensors: bool = True, fields: frozenset[Field] = DEFAULT_FIELDS, kept: Collection[TensorId] = (),
) -> Scene:  # fmt: skip
    """The tensors in `kept` are drawn in any case."""
    return _DetailBuilder(inspection, operations, printer, Look(with_tensors, fields=fields)).build(kept)


class _DetailBuilder:
    def __init__(self, inspection: Inspection, operations: Sequence[Operation], printer: Printer, look: Look) -> None:
        self._inspection, self._printer, self._with_tensors = inspection, printer, look.with_tensors
        self._fields = look.fields - {Field.STATIC} if inspection.is_model else look.fields
        self._function, self._result = inspection.function, inspection.result
        self._colouring = Colouring(self._function, self._result.scope)
        self._drawn = [operation for operation in operations if not operation.is_bookkeeping]
        self._ids = {operation.id for operation in self._drawn}
        self._hidden = len(operations) - len(self._drawn)
        worst_last = sorted(self._result.diagnostics, key=lambda found: found.severity is Severity.ERROR)
        self._alarms = {found.place.operation: found.severity for found in worst_last}
        self._broken = {found.place.tensor for found in self._result.errors}
        self._unruled = {found.place.opcode for found in worst_last if found.code == "no-rule"}

    def build(self, kept: Collection[TensorId]) -> Scene:
        scene = Scene(legend=self._colouring.legend(self._drawn), remarks=[self._colouring.remark])
        scene.remarks.append(undrawn_remark(self._hidden))
        for operation in self._drawn:
            scene.add(self._operation_node(operation))
        is_whole = len(self._drawn) + self._hidden == len(self._function.operations)
        used = [tensor for operation in self._drawn for tensor in (*operation.inputs, *operation.outputs)]
        for tensor in dict.fromkeys([*used, *kept, *(self._function.boundary if is_whole else ())]):
            self._connect(scene, tensor, tensor in kept)
        return scene

    def _connect(self, scene: Scene, tensor: TensorId, is_kept: bool) -> None:
        writers, readers = (
            [Subject(NodeKind.OPERATION, op.id) for op in users.get(tensor, ()) if op.id in self._ids]
            for users in (self._function.writers, self._function.readers)
        )
        # The picture's own inputs and outputs are drawn even when other tensors are not.
        is_edge = is_kept or not writers or (not readers and not facts.is_unread(self._function, tensor))
        if (
            self._with_tensors
            or is_edge
            or tensor in self._function.boundary
            or len(writers) * len(readers) > MAX_JOINED
        ):
            node = self._tensor_node(tensor)
            scene.add(node)
            scene.edges |= {(writer, node.subject): "" for writer in writers}
            scene.edges |= {(node.subject, reader): "" for reader in readers}
        else:
            scene.edges |= {(writer, reader): "" for writer in writers for reader in readers}

    def _shape_lines(self, tensor: TensorId) -> tuple[str, ...]:
        """Narrow nodes let subgraphs stand side by side. A line breaks after a comma or before an operator."""
        if Field.VALID not in self._fields:
            return ()
        if tensor in self._inspection.blocked:
            return (_(wording.DOES_NOT_RUN),)
        lines = [""]
        for part in _BREAK.split(self._printer.shape(self._result.shapes[tensor].valid)):
            fits = not lines[-1] or len(lines[-1]) + len(part) <= _SHAPE_WIDTH
            lines[-1:] = [lines[-1] + part] if fits else [lines[-1], part]
        return tuple(lines if len(lines) <= _SHAPE_LINES else [*lines[: _SHAPE_LINES - 1], " …"])

    def _valued(self, tensor: TensorId | None) -> TensorId | None:
        """The tensor, unless its value would only repeat its shape."""
        found = None if tensor is None or Field.VALUE not in self._fields else self._result.shapes[tensor]
        if not found or found.valid is None or any(size.has_unknown for size in found.valid):
            return None
        return None if tuple(size.constant for size in found.valid) == found.static else tensor

    def _chosen(self, texts: dict[Field, str]) -> list[str]:
        return [text for name, text in texts.items() if text and name in self._fields]

    def _operation_node(self, operation: Operation) -> Node:
        shown = None if self._with_tensors else next((t for t in operation.outputs if t in self._result.shapes), None)
        has_no_rule = operation.opcode in self._unruled
        subgraph = self._colouring.subgraph(operation)
        source = str(operation.source or "")
        memory = "" if shown is None else self._function.tensors[shown].memory
        label = wording.tail(operation.label, 32)
        bodies = [
            labelled(wording.role_text(body), wording.counted(len(body.function.operations), "operation"))
            for body in (operation.bodies if self._inspection.is_model else ())
        ]
        details = self._chosen({Field.ID: f"#{operation.id}", Field.MEMORY: memory, Field.LABEL: label})
        return Node(
            Subject(NodeKind.OPERATION, operation.id),
            title=wording.opcode_text(operation.opcode),
            detail=_("no rule") if has_no_rule else " ".join(details),
            lines=(
                *self._chosen({Field.SOURCE: source}),
                *bodies,
                *(() if shown is None else self._shape_lines(shown)),
            ),
            held=(operation,),
            tip=operation_tip(operation, subgraph),
            colour=self._colouring.colour(operation),
            group=subgraph if subgraph >= 0 else None,
            valued=self._valued(shown),
            alarm=self._alarms.get(operation.id) or (Severity.WARNING if has_no_rule else None),
        )

    def _tensor_node(self, tensor: TensorId) -> Node:
        subject, function = Subject(NodeKind.TENSOR, tensor), self._function
        if tensor not in function.tensors:
            return Node(subject, str(tensor), _("missing"), alarm=Severity.ERROR)
        record, found = function.tensors[tensor], self._result.shapes[tensor]
        users = [*function.writers.get(tensor, ()), *function.readers.get(tensor, ())]
        groups = {self._colouring.subgraph(operation) for operation in users}
        is_inner = len(groups) == 1 and min(groups) >= 0 and tensor not in function.boundary
        is_scratch = facts.is_scratch(function, tensor)
        is_marked = self._inspection.is_marked(tensor)
        static, valid = wording.static_text(found.static), self._printer.shape(found.valid)
        is_repeated = static == valid and Field.VALID in self._fields
        details = {Field.DTYPE: found.dtype, Field.MEMORY: record.memory, Field.STATIC: "" if is_repeated else static}
        role = _("scratch") if is_scratch else _(CONSTANT) * is_constant(function, tensor)
        return Node(
            subject,
            title=wording.tail(
                wording.short_title(record).removeprefix("onnx::"), 28 if self._inspection.is_model else 44
            ),
            detail=role or (_(found.origin) if found.origin is Origin.DECLARED else " ".join(self._chosen(details))),
            tip=(
                record.title,
                " ".join(filter(None, (found.dtype, record.memory, static))),
                _("valid {shape}").format(shape=valid),
            ),
            lines=() if is_scratch else self._shape_lines(tensor) + (_("declared ≠ derived"),) * is_marked,
            group=min(groups) if is_inner else None,
            valued=None if is_scratch else self._valued(tensor),
            alarm=Severity.ERROR if tensor in self._broken else Severity.WARNING if is_marked else None,
            is_faint=facts.is_unread(function, tensor),
        )
