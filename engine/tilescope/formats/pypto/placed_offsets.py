"""A dump of a copy from L0C into a part of an L1 tile has the source's offset, and loses the target's.

The ASSEMBLE that the copy was made from has the same ID and operands, and still holds it.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from math import prod

from msgspec import structs

from tilescope.diagnostics import CannotRunError, Message
from tilescope.graph.model import Function, Operation


def with_placed_offsets(function: Function, earlier: Callable[[], Iterable[Function]]) -> Function:
    """`earlier` gives the tile graphs before their copies were made. Raises CannotRunError if they do not tell."""
    lacking = {operation.id for operation in function.operations if _lacks_its_place(function, operation)}
    if not lacking:
        return function
    graphs = cache(lambda: list(earlier()))

    def completed(copy: Operation) -> Operation:
        twins = (twin for graph in graphs() if (twin := graph.operation_by_id.get(copy.id)))
        offsets = {
            twin.expressions("offset")
            for twin in twins
            if (twin.opcode, twin.inputs[:1], twin.outputs) == ("ASSEMBLE", copy.inputs[:1], copy.outputs)
        }
        if len(offsets) != 1:
            cause = Message("the dump has lost the place in L1 that it writes, and no earlier tile graph gives it")
            raise CannotRunError(function.place(copy), cause)
        return structs.replace(copy, attributes={**copy.attributes, "offset": offsets.pop()})

    return replace(function, operations=[completed(op) if op.id in lacking else op for op in function.operations])


def _lacks_its_place(function: Function, operation: Operation) -> bool:
    if operation.opcode != "L0C_COPY_L1" or not function.is_dump or operation.attributes.get("is_copy_out"):
        return False
    ends = [function.tensors.get(tensor) for tensor in (*operation.inputs[:1], *operation.outputs[:1])]
    sizes = [prod(tensor.unpadded or tensor.shape or ()) for tensor in ends if tensor]
    return len(sizes) == 2 and sizes[0] < sizes[1]
