"""Puts back what a dump leaves out of an operation but holds elsewhere."""

from msgspec import structs

from tilescope.graph.model import LOST, Function, GraphKind, Operation
from tilescope.symbolic import Shape, integer

_INCOMPLETE = frozenset({"RESHAPE", "EXPAND", "VEC_DUP", "VIEW", "ASSEMBLE"})


def repaired_operations(function: Function) -> list[Operation]:
    return [_repaired(function, op) if op.opcode in _INCOMPLETE else op for op in function.operations]


def _repaired(function: Function, operation: Operation) -> Operation:
    if function.kind is GraphKind.TENSOR and operation.opcode in ("RESHAPE", "EXPAND", "VEC_DUP"):
        # Until it is tiled, the shape that the kernel asked for is only on the output.
        return structs.replace(operation, attributes={"valid_shape": LOST, **operation.attributes})
    if operation.opcode not in ("EXPAND", "VIEW", "ASSEMBLE") or len(operation.inputs) != 1 or not operation.outputs:
        return operation
    source, target = function.tensors.get(operation.inputs[0]), function.tensors.get(operation.outputs[0])
    if source is None or target is None:
        return operation
    found: dict[str, Shape | None] = {}
    if operation.opcode == "EXPAND":
        if target.declared is None and operation.attributes.get("valid_shape") is LOST:
            found["valid_shape"] = _partner_shape(function, operation)
    elif source.buffer == target.buffer:
        # Once two tensors share a buffer, the offset counts from the buffer's start and not from the larger tensor's.
        outer = source if operation.opcode == "VIEW" else target
        found["base_offset"] = tuple(map(integer, outer.offset)) if any(outer.offset) else None
    added = {name: shape for name, shape in found.items() if shape}
    return structs.replace(operation, attributes={**operation.attributes, **added}) if added else operation


def _partner_shape(function: Function, expand: Operation) -> Shape | None:
    """A pass that inserts an EXPAND for a binary operation asks for the valid shape of its other operand."""
    expanded = expand.outputs[0]
    partners = {tensor for reader in function.readers.get(expanded, ()) for tensor in reader.inputs} - {expanded}
    if len(partners) != 1 or (partner := function.tensors.get(partners.pop())) is None:
        return None
    return partner.declared or tuple(map(integer, partner.shape or ()))
