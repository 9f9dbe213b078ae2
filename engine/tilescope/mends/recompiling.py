"""New valid shapes and offsets for some operations of a dump, with what the front end would then declare after them."""

from collections.abc import Mapping
from dataclasses import replace

from msgspec import structs

from tilescope.graph.edits import REQUEST
from tilescope.graph.model import DYNAMIC, Function, Operation, TensorId
from tilescope.inference.driver import infer_function
from tilescope.inference.result import Policy, Result
from tilescope.rules.tile.common import window
from tilescope.symbolic import Shape, integer


def recompiled(
    result: Result,
    requests: Mapping[int, Shape],
    offsets: Mapping[int, Shape],
    passed: Mapping[TensorId, Shape],
    stated: frozenset[int],
) -> Function:
    """`passed` has new valid shapes of incasts. The views in `stated` have a valid_shape in the source, which stays."""
    function = result.function
    free = {op.id for op in function.operations if op.id not in stated and _follows_its_source(result, op)}

    def derived(function: Function, free: set[int]) -> Result:
        operations = [_with(op, **{REQUEST: None}) if op.id in free else op for op in function.operations]
        function = replace(function, operations=operations)
        return infer_function(function, result.scope, Policy.OVERWRITE, result.version, result.simplify)

    asked = {function.operation_by_id[operation].outputs[0]: shape for operation, shape in requests.items()}
    operations = [_edited(op, requests.get(op.id), offsets.get(op.id)) for op in function.operations]
    edited = _declaring(replace(function, operations=operations), {**passed, **asked})
    was, now = derived(function, free).shapes, derived(edited, free - set(requests)).shapes
    assembled = {op.outputs[0] for op in operations if op.opcode == "ASSEMBLE"}
    moved = {t: now[t].raw for t in function.tensors if was[t].valid != now[t].valid and t not in assembled}
    following = {op.id: moved[op.outputs[0]] for op in operations if op.id in free and op.outputs[0] in moved}
    operations = [_edited(op, following.get(op.id), None) for op in operations]
    return _declaring(replace(edited, operations=operations), moved)


def _follows_its_source(result: Result, view: Operation) -> bool:
    """Whether its valid shape is the one that the front end works out where it is given none."""
    if view.opcode != "VIEW" or (request := view.expressions(REQUEST)) is None:
        return False
    source, tile = result.shapes[view.inputs[0]], result.shapes[view.outputs[0]].static or ()
    offset, valid = view.expressions("offset") or (), source.declared or source.valid or ()
    if not len(valid) == len(offset) == len(tile) == len(request):
        return False
    if view.source is None and DYNAMIC not in tile:
        return all(map(result.simplify.same, request, valid)) or request == window(valid, offset, _sizes(tile))
    return all(map(result.simplify.same, request, window(valid, offset, _sizes(tile))))


def _sizes(tile: tuple[int, ...]) -> Shape:
    return tuple(map(integer, tile))


def _edited(operation: Operation, request: Shape | None, offset: Shape | None) -> Operation:
    changes = {name: shape for name, shape in ((REQUEST, request), ("offset", offset)) if shape}
    if offset and "static_offset" in operation.attributes:
        changes["static_offset"] = tuple(integer(at.constant or 0) for at in offset)
    return _with(operation, **changes) if changes else operation


def _with(operation: Operation, **changes: Shape | None) -> Operation:
    attributes = {name: value for name, value in {**operation.attributes, **changes}.items() if value is not None}
    return structs.replace(operation, attributes=attributes)


def _declaring(function: Function, shapes: Mapping[TensorId, Shape | None]) -> Function:
    changed = {
        t: structs.replace(function.tensors[t], declared=s) for t, s in shapes.items() if function.tensors[t].declared
    }
    return replace(function, tensors={**function.tensors, **changed})
