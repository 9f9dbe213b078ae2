"""Edits of a graph. Each returns a new graph, and leaves the old one for undo."""

from dataclasses import replace
from typing import NamedTuple, TypeAlias

from msgspec import structs

from tilescope.diagnostics import InputError, Message, Place
from tilescope.graph.model import Function, Operation, TensorId
from tilescope.graph.order import topological_order
from tilescope.graph.reach import downstream
from tilescope.symbolic import Shape

REQUEST = "valid_shape"
_UNCHANGED = Message("The graph is as it was.")


class Relink(NamedTuple):
    """An operation reads another tensor in the place of its input at `position`.

    As in PyPTO, every occurrence of that input is replaced: relinking `MUL(a, a)` gives `MUL(b, b)`.
    """

    operation: int
    position: int
    tensor: TensorId


class SetAttribute(NamedTuple):
    operation: int
    name: str
    value: object
    """None removes the attribute."""


class SetValidShape(NamedTuple):
    tensor: TensorId
    shape: Shape


Edit: TypeAlias = Relink | SetAttribute | SetValidShape


def positions_of_input(operation: Operation, position: int) -> list[int]:
    """Every position that a `Relink` at this one changes."""
    return [k for k, tensor in enumerate(operation.inputs) if tensor == operation.inputs[position]]


def edited(function: Function, edit: Edit) -> Function:
    """Raises InputError for an edit that names nothing in the graph, has the wrong rank or makes a cycle."""
    if isinstance(edit, SetValidShape):
        return _with_valid_shape(function, edit)
    if (operation := function.operation_by_id.get(edit.operation)) is None:
        raise InputError(Place(), Message("there is no operation {id}", id=edit.operation))
    if isinstance(edit, Relink):
        return _relinked(function, operation, edit)
    attributes = {k: v for k, v in {**operation.attributes, edit.name: edit.value}.items() if v is not None}
    changed = structs.replace(operation, attributes=attributes)
    was, now = operation.expressions(edit.name), changed.expressions(edit.name)
    if was and now:
        _check_rank(_place(operation), len(now), len(was))
    return _with_operation(function, changed)


def _place(operation: Operation) -> Place:
    return Place(operation=operation.id, opcode=operation.opcode)


def _check_rank(place: Place, found: int, rank: int) -> None:
    if found != rank:
        raise InputError(place, Message("it needs {rank} size(s), and has {n}", rank=rank, n=found), _UNCHANGED)


def _check_tensor(function: Function, tensor: TensorId) -> None:
    if tensor not in function.tensors:
        raise InputError(Place(), Message("there is no tensor {id}", id=tensor), _UNCHANGED)


def _with_operation(function: Function, changed: Operation) -> Function:
    operations = [changed if op.id == changed.id else op for op in function.operations]
    return replace(function, operations=operations, edited=function.edited | {changed.id})


def _with_valid_shape(function: Function, edit: SetValidShape) -> Function:
    _check_tensor(function, edit.tensor)
    tensor = function.tensors[edit.tensor]
    if any((size.constant or 0) < 0 for size in edit.shape):
        raise InputError(Place(tensor=tensor.id), Message("a valid size cannot be negative"), _UNCHANGED)
    if (known := tensor.shape or tensor.declared) is not None:
        _check_rank(Place(tensor=tensor.id), len(edit.shape), len(known))
    return replace(function, tensors={**function.tensors, tensor.id: structs.replace(tensor, declared=edit.shape)})


def _relinked(function: Function, operation: Operation, edit: Relink) -> Function:
    _check_tensor(function, edit.tensor)
    if not 0 <= edit.position < len(operation.inputs):
        raise InputError(_place(operation), Message("it has no input {position}", position=edit.position))
    replaced = operation.inputs[edit.position]
    inputs = tuple(edit.tensor if tensor == replaced else tensor for tensor in operation.inputs)
    changed = _with_operation(function, structs.replace(operation, inputs=inputs))
    if edit.tensor in downstream(changed, operation.outputs):
        cycles = topological_order(changed).cycles
        own = (cycle for cycle in cycles if any(op.id == operation.id for op in cycle.operations))
        path = next(own, Message("it reads its own result"))
        raise InputError(_place(operation), Message("this would make a cycle: {path}", path=path), _UNCHANGED)
    return changed
