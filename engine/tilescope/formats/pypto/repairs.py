"""Puts back what a dump leaves out of an operation but holds elsewhere."""

from msgspec import structs

from tilescope.graph.model import LOST, Function, GraphKind, Operation, Tensor
from tilescope.symbolic import Shape, integer, runtime, variables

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
    else:
        outer, inner = (source, target) if operation.opcode == "VIEW" else (target, source)
        if _counts_from_buffer(operation, outer, inner):
            found["base_offset"] = tuple(map(integer, outer.offset))
        elif function.kind is GraphKind.LEAF and (
            outer.buffer == inner.buffer and _is_passed(inner) and not _is_passed(outer)
        ):
            # In a leaf, the operation keeps the offset of the first call. The window has that of every call.
            found["offset"] = inner.dynamic_offset
    added = {name: shape for name, shape in found.items() if shape}
    return structs.replace(operation, attributes={**operation.attributes, **added}) if added else operation


def _counts_from_buffer(operation: Operation, outer: Tensor, inner: Tensor) -> bool:
    """Where the larger tensor is itself a window, the offset counts from the start of its buffer.

    That holds once the two tensors share the buffer, and for the parts into which SplitReshape cuts a tensor.
    """
    if not any(outer.offset):
        return False
    starts = [size.constant for size in operation.expressions("offset") or ()]
    is_inside = len(starts) == len(outer.offset) and all(
        start is not None and start >= base for start, base in zip(starts, outer.offset, strict=True)
    )
    return outer.buffer == inner.buffer or is_inside


def _is_passed(tensor: Tensor) -> bool:
    return any(map(runtime.is_call_parameter, variables(tensor.dynamic_offset or ())))


def _partner_shape(function: Function, expand: Operation) -> Shape | None:
    """A pass that inserts an EXPAND for a binary operation asks for the valid shape of its other operand."""
    expanded = expand.outputs[0]
    partners = {tensor for reader in function.readers.get(expanded, ()) for tensor in reader.inputs} - {expanded}
    if len(partners) != 1 or (partner := function.tensors.get(partners.pop())) is None:
        return None
    return partner.declared or tuple(map(integer, partner.shape or ()))
