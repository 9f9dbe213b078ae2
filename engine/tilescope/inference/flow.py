"""An operation's element dependence, from its opcode's record and its place in a graph."""

from collections.abc import Callable, Sequence

from tilescope.graph.model import Function, Operation, StaticShape, TensorId
from tilescope.inference.dependence import Flow, Layout, Link, Read
from tilescope.inference.opcodes import find_opcode


def flow_of(operation: Operation) -> Flow:
    dependence = find_opcode(operation.opcode).dependence
    return dependence.flow if dependence and (operation.inputs or dependence.flow is Flow.CREATE) else Flow.UNKNOWN


def reads_of(
    function: Function, operation: Operation, static: Callable[[TensorId], StaticShape]
) -> Sequence[Read] | None:
    """One for each input. None where the opcode states no dependence, or the shapes do not fit it."""
    dependence = find_opcode(operation.opcode).dependence
    if dependence is None or not operation.outputs:
        return None
    in_l0 = dependence.flow is Flow.MATMUL and any(_is_in_l0(function, t) for t in operation.inputs[:2])
    reads = dependence.reads(Layout(operation, [*map(static, operation.inputs)], static(operation.outputs[0]), in_l0))
    return reads if reads is not None and len(reads) == len(operation.inputs) else None


def _is_in_l0(function: Function, factor: TensorId) -> bool:
    writers = function.writers.get(factor, ())
    return function.tensors[factor].memory == "L0A" or any("l1_to_l0_transpose" in op.attributes for op in writers)


def mixed_axes(read: Read) -> list[int]:
    """The axes whose elements are combined: a reduction's axis, or a factor's K."""
    return [k for k, axis in enumerate(read.axes or ()) if axis.link is Link.MIXED]


def overwrites(placement: Operation) -> bool:
    """False for a write that adds to what is there, as the pieces of a split K do."""
    return not any(placement.attributes.get(name) for name in ("atomic_add", "gm_acc"))
