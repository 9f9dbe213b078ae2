"""A graph under edit, whose declared shapes follow each edit as they would if the kernel were compiled again."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from msgspec import structs

from tilescope.diagnostics import InputError, Message, Place
from tilescope.graph.edits import REQUEST, Edit, SetAttribute, SetValidShape, edited
from tilescope.graph.model import Function, Operation, Tensor, TensorId, Version
from tilescope.graph.scope import Scope
from tilescope.inference.context import same_size
from tilescope.inference.dependence import Flow
from tilescope.inference.driver import infer_function
from tilescope.inference.flow import flow_of
from tilescope.inference.result import Policy, Result
from tilescope.symbolic import Shape, Simplifier

MAX_EDITS = 50
"""Each keeps a whole result, for undo."""
_NOTHING = "@nothing"


class ShapeChange(NamedTuple):
    tensor: TensorId
    before: Shape | None
    after: Shape | None


@dataclass(frozen=True, eq=False)
class Draft:
    result: Result
    """The edited graph in the kernel's own terms, under policy keep."""
    edit: Edit | None = None
    previous: "Draft | None" = None
    """What undo returns to."""
    pinned: frozenset[TensorId] = field(default_factory=frozenset)
    """Tensors whose valid shape was set by hand, and so follows nothing."""

    @property
    def function(self) -> Function:
        return self.result.function

    @property
    def history(self) -> list["Draft"]:
        """From the graph with no edit to this one."""
        drafts = [self]
        while drafts[-1].previous:
            drafts.append(drafts[-1].previous)
        return drafts[::-1]

    @cached_property
    def changes(self) -> list[ShapeChange]:
        """The valid shapes that all the edits together have changed."""
        before, simplify = self.history[0].result.shapes, self.result.simplify
        pairs = (ShapeChange(t, before[t].valid, found.valid) for t, found in self.result.shapes.items())
        return [pair for pair in pairs if not _same(simplify, pair.before, pair.after)]

    def with_edit(self, edit: Edit) -> "Draft":
        """Raises InputError for an edit that cannot be made."""
        if len(self.history) > MAX_EDITS:
            cause = Message("a graph can have {limit} edits at a time", limit=MAX_EDITS)
            raise InputError(Place(), cause, Message("Undo one, or open the edited graph and go on there."))
        function = edited(self.function, edit)
        held = {tensor: self.result.shapes[tensor].valid for tensor in (*self.pinned, *self._lossy_reshapes())}
        stated = self._stated(function, edit)
        # A view's request is compared with what its source used to declare, so the old declarations stay for now.
        unset = {t: structs.replace(self.function.tensors[t], declared=None) for t, s in stated.items() if s is None}
        was = self._derive(self.function, held)
        now = self._derive(replace(function, tensors={**self.function.tensors, **unset}), held | stated)
        moved = {
            tensor: now.shapes[tensor].valid
            for tensor in function.tensors
            if (tensor in stated or not _same(now.simplify, was.shapes[tensor].valid, now.shapes[tensor].valid))
            and (tensor in stated or not self._is_assembled_output(tensor))
        }
        pinned = self.pinned.difference(stated)
        if isinstance(edit, SetValidShape) and not self._takes_request(edit.tensor):
            pinned |= {edit.tensor}
        result = self._infer(_declaring(function, moved, frozenset(stated) - set(unset)), Policy.KEEP)
        return Draft(result, edit, self, pinned)

    def _infer(self, function: Function, policy: Policy) -> Result:
        return infer_function(function, self.result.scope, policy, self.result.version, self.result.simplify)

    def _takes_request(self, tensor: TensorId) -> bool:
        writers = self.function.writers.get(tensor, ())
        return len(writers) == 1 and _asks(writers[0])

    def _stated(self, function: Function, edit: Edit) -> dict[TensorId, Shape | None]:
        """The valid shape that the edit itself gives a tensor, or None where it leaves it to the rule again."""
        if isinstance(edit, SetValidShape):
            return {edit.tensor: edit.shape}
        if isinstance(edit, SetAttribute) and edit.name == REQUEST:
            operation = function.operation_by_id[edit.operation]
            if operation.outputs and operation.outputs[0] in function.tensors and _asks(operation):
                return {operation.outputs[0]: operation.expressions(REQUEST)}
        return {}

    def _is_assembled_output(self, tensor: TensorId) -> bool:
        """Its size is the caller's, whatever is written into it."""
        writers = self.function.writers.get(tensor, ())
        is_sized = self.function.boundary.get(tensor) == "outcast" and self.function.tensors[tensor].declared
        return bool(is_sized) and all(flow_of(writer) is Flow.PLACE for writer in writers)

    def _lossy_reshapes(self) -> list[TensorId]:
        """Policy derive mends a reshape that forgets its tail. An edit elsewhere must not seem to do so."""
        shapes = self.result.shapes
        reshapes = [op for op in self.function.operations if flow_of(op) is Flow.RESHAPE]
        outputs = [tensor for op in reshapes for tensor in op.outputs[:1] if tensor in shapes]
        derived = self._infer(self.function, Policy.DERIVE).shapes if outputs else {}
        return [t for t in outputs if not _same(self.result.simplify, shapes[t].valid, derived[t].valid)]

    def _derive(self, function: Function, held: Mapping[TensorId, Shape | None]) -> Result:
        """A held tensor is written by a view of nothing that asks for its shape, in place of its own writers."""
        shapes = {tensor: shape for tensor, shape in held.items() if shape is not None}
        spare = max(function.operation_by_id, default=0) + 1
        stand_ins = [
            Operation(number, "VIEW", (_NOTHING,), (tensor,), {REQUEST: shape})
            for number, (tensor, shape) in enumerate(shapes.items(), spare)
        ]
        others = [
            structs.replace(op, outputs=tuple(f"{_NOTHING}{t}" if t in shapes else t for t in op.outputs))
            if any(tensor in shapes for tensor in op.outputs)
            else op
            for op in function.operations
        ]
        unread = {f"{_NOTHING}{t}": structs.replace(function.tensors[t], id=f"{_NOTHING}{t}") for t in shapes}
        tensors = {**function.tensors, **dict[TensorId, Tensor](unread.items()), _NOTHING: Tensor(_NOTHING)}
        return self._infer(replace(function, tensors=tensors, operations=[*stand_ins, *others]), Policy.DERIVE)


def first_draft(shown: Result) -> Draft:
    """The graph with no edit, declaring the shapes that will run: 0.2.0 overwrites what its front end declared."""
    function, version = shown.specialised, shown.version
    scope = Scope(shown.scope.loops, shown.scope.conditions, shown.scope.has_ranges)
    if function.is_dump and version is Version.RELEASE:
        running = infer_function(function, scope, Policy.OVERWRITE, version, shown.simplify).shapes
        tensors = {
            t: structs.replace(record, declared=running[t].raw)
            if record.declared and t not in function.boundary and running[t].valid != running[t].declared
            else record
            for t, record in function.tensors.items()
        }
        function = replace(function, tensors=tensors)
    return Draft(infer_function(function, scope, Policy.KEEP, version, shown.simplify))


def _asks(operation: Operation) -> bool:
    """Whether the operation's valid_shape attribute is the valid shape of its result."""
    return flow_of(operation) in (Flow.WINDOW, Flow.RESHAPE)


def _same(simplify: Simplifier, a: Shape | None, b: Shape | None) -> bool:
    if a == b or a is None or b is None or len(a) != len(b):
        return a == b
    return all(same_size(simplify, x, y) for x, y in zip(a, b, strict=True))


def _declaring(function: Function, shapes: Mapping[TensorId, Shape | None], stated: frozenset[TensorId]) -> Function:
    """The graph with these valid shapes, in the tensors that declare one and in the attributes that repeat them."""

    def operation(op: Operation) -> Operation:
        asks = _asks(op)
        repeated = op.outputs if asks else op.inputs if flow_of(op) is Flow.PLACE else ()
        if repeated and shapes.get(repeated[0]) and (op.expressions(REQUEST) or (asks and repeated[0] in stated)):
            return structs.replace(op, attributes={**op.attributes, REQUEST: shapes[repeated[0]]})
        return op

    tensors = {
        t: structs.replace(record, declared=shapes[t]) if t in shapes and record.declared else record
        for t, record in function.tensors.items()
    }
    return replace(function, tensors=tensors, operations=list(map(operation, function.operations)))
