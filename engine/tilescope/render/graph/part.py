"""Which part of a graph a picture shows, and how one part leads to another."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple

from tilescope.graph import reach
from tilescope.graph.census import census
from tilescope.graph.folding import MAX_PIECE, structure_of
from tilescope.graph.model import Function, Operation
from tilescope.graph.scope import Scope
from tilescope.language import N_, _
from tilescope.render import wording
from tilescope.render.graph.overview import collapse, folds_scene
from tilescope.render.graph.painting import with_results
from tilescope.render.graph.scene import MAX_DRAWN, Look, NodeKind, Scene, Subject, detail_scene, operation_of
from tilescope.render.graph.unfolded import unfolded_scene
from tilescope.shapes.inspection import Inspection
from tilescope.symbolic import Printer

_MAX_ISOLATED = 300
_MAX_UNFOLDED = 60_000


class Relation(StrEnum):
    PRODUCERS = "producers"
    CONSUMERS = "consumers"
    PATHS = "paths"


_TITLES = {
    Relation.PRODUCERS: N_("Producers of {node}"),
    Relation.CONSUMERS: N_("Consumers of {node}"),
    Relation.PATHS: N_("Paths between {node} and {other}"),
}
_NONE_FOUND = {
    Relation.PRODUCERS: N_("There are no producers."),
    Relation.CONSUMERS: N_("There are no consumers."),
    Relation.PATHS: N_("There are no paths."),
}


class Isolation(NamedTuple):
    relation: Relation
    ends: tuple[Subject, ...]
    """Two for paths, else one."""
    depth: int | None = None

    def operations(self, function: Function) -> list[int]:
        ends = [function.operation_by_id[int(s.id)] if s.kind is NodeKind.OPERATION else s.id for s in self.ends]
        if self.relation is Relation.PATHS:
            return reach.between(function, *ends)
        walk = reach.producers if self.relation is Relation.PRODUCERS else reach.consumers
        return walk(function, ends[0], self.depth)

    def title(self, function: Function) -> str:
        names = [subject_title(function, end) for end in self.ends]
        return _(_TITLES[self.relation]).format(node=names[0], other=names[-1])


@dataclass(frozen=True)
class Part:
    """An isolation comes before a fold's member, and that before the graph as a whole."""

    is_folded: bool | None = None
    """None leaves it to the graph's size."""
    fold: int | None = None
    member: int = 0
    collapsed: frozenset[int] = frozenset()
    isolation: Isolation | None = None

    @property
    def is_top(self) -> bool:
        return self.fold is None and self.isolation is None

    def opens_folded(self, function: Function) -> bool:
        return (
            census(function).drawn > MAX_PIECE if self.is_folded is None or not can_unfold(function) else self.is_folded
        )

    def is_outline(self, function: Function) -> bool:
        """Whether it shows the whole graph without shapes, and so can be drawn before inference."""
        return self.is_top and (self.opens_folded(function) or census(function).drawn > MAX_DRAWN)

    def within(self, function: Function) -> "Part":
        """Without what an edit has taken from the graph."""
        if self.isolation and not all(exists(function, end) for end in self.isolation.ends):
            return replace(self, isolation=None).within(function)
        folds = () if self.fold is None else structure_of(function).folds[self.fold : self.fold + 1]
        return replace(self, member=self.member % len(folds[0])) if folds else replace(self, fold=None, member=0)

    def showing(self, inspection: Inspection, subject: Subject) -> "Part":
        """The nearest part in which the node is drawn."""
        function = inspection.function
        operation = operation_of(function, subject)
        if operation is None:
            return self
        drawn = () if self.is_top else self._operations(inspection)[0]
        is_tensor = subject.kind is NodeKind.TENSOR
        if any(subject.id in (*op.inputs, *op.outputs) if is_tensor else subject.id == op.id for op in drawn):
            part = self
        elif self.opens_folded(function) and operation.id in structure_of(function).homes:
            fold, member = structure_of(function).homes[operation.id]
            part = replace(self, fold=fold, member=member, isolation=None)
        else:
            part = replace(self, isolation=None)
        call = inspection.result.scope.call
        return replace(part, collapsed=part.collapsed - {call.subgraph if call else operation.subgraph})

    def outline(self, function: Function, scope: Scope) -> Scene:
        return (folds_scene if self.opens_folded(function) else unfolded_scene)(function, scope)

    def scene(self, inspection: Inspection, printer: Printer, look: Look) -> Scene:
        if self.is_outline(inspection.function):
            return with_results(self.outline(inspection.function, inspection.result.scope), inspection.result, printer)
        operations, remark = self._operations(inspection)
        ends = [end.id for end in (self.isolation.ends if self.isolation else ()) if end.kind is NodeKind.TENSOR]
        scene = detail_scene(
            inspection, operations, printer, with_tensors=look.with_tensors, fields=look.shown_fields, kept=ends
        )
        scene.remarks.append(remark if scene.nodes else _("This function has no operations."))
        return collapse(scene, self.collapsed) if self.collapsed and self.is_top else scene

    def _operations(self, inspection: Inspection) -> tuple[Sequence[Operation], str]:
        """With them, what the reader should know."""
        if self.isolation:
            found = self.isolation.operations(inspection.function)
            wanted = {*found[:_MAX_ISOLATED], *(s.id for s in self.isolation.ends if s.kind is NodeKind.OPERATION)}
            remark = "" if found else _(_NONE_FOUND[self.isolation.relation])
            if len(found) > _MAX_ISOLATED:
                remark = _("These are the nearest {shown} of {count:,} operations.")
                remark = remark.format(shown=_MAX_ISOLATED, count=len(found))
            return [operation for operation in inspection.result.order if operation.id in wanted], remark
        if self.fold is not None:
            return structure_of(inspection.function).folds[self.fold][self.member].operations, ""
        return inspection.result.order, ""


def can_unfold(function: Function) -> bool:
    return census(function).drawn <= _MAX_UNFOLDED


def exists(function: Function, subject: Subject) -> bool:
    return subject.id in (function.operation_by_id if subject.kind is NodeKind.OPERATION else function.tensors)


def subject_title(function: Function, subject: Subject) -> str:
    if subject.kind is NodeKind.OPERATION:
        return wording.operation_title(function.operation_by_id[int(subject.id)])
    return wording.tail(wording.short_title(function.tensors[subject.id]))


def beyond(function: Function, scene: Scene, subject: Subject) -> Subject | None:
    """A writer or else a reader of a tensor that lies outside the picture."""
    if subject.kind is not NodeKind.TENSOR:
        return None
    users = (*function.writers.get(subject.id, ()), *function.readers.get(subject.id, ()))
    outside = (op for op in users if op.id not in scene.holders and not op.is_bookkeeping)
    return next((Subject(NodeKind.OPERATION, operation.id) for operation in outside), None)
