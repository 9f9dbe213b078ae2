"""Which tensors of a function share memory, and which on-chip buffers overwrite each other."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace

from msgspec import structs

from tilescope.execute.plan import Action, Instruction, Port
from tilescope.graph.dtypes import GLOBAL_MEMORY
from tilescope.graph.model import Function, GraphKind, Operation, Tensor, TensorId
from tilescope.rules.tile.cube import ACCUMULATING, PRODUCTS

ALIASING = frozenset({"VIEW", "SLICE", "ASSEMBLE", "CONTRACT", "RESHAPE", "VIEW_TYPE"})
"""The chip runs no code for these. They hold only where the compiler gave their operands the same memory."""
_IS_FINAL = "tilescope_is_final"


def raw_of(tensor: Tensor) -> Hashable:
    found = tensor.buffer if tensor.storage is None or tensor.storage == -1 else tensor.storage
    return ("tensor", tensor.id) if found is None else found


def with_spills_apart(leaf: Function) -> Function:
    """The scheduler spills tiles into one raw tensor in global memory, where only their addresses tell them apart."""

    def apart(tensor: Tensor) -> Tensor:
        # That raw tensor has the dtype of the first tile, but each tile's bytes are kept as they are.
        sources = [leaf.tensors.get(t) for writer in leaf.writers.get(tensor.id, ()) for t in writer.inputs[:1]]
        dtype = next((source.dtype for source in sources if source and source.memory != "L0C"), tensor.dtype)
        buffer = f"workspace {(tensor.address or (0,))[0]} {dtype} {tensor.shape}"
        return structs.replace(
            tensor, dtype=dtype, memory="WORKSPACE", buffer=buffer, buffer_shape=tensor.shape, storage=None
        )

    spills = {
        id: apart(tensor)
        for id, tensor in leaf.tensors.items()
        if tensor.memory == GLOBAL_MEMORY and tensor.address and any(tensor.address) and id not in leaf.boundary
        if tensor.name.startswith("Workspace")
    }  # fmt: skip
    return replace(leaf, tensors={**leaf.tensors, **spills}) if spills else leaf


def with_wide_accumulators(function: Function) -> Function:
    """The chip keeps a product's partial sums in 32 bits. Until a late pass says so, they have the result's dtype."""
    wide = {}
    for operation in function.operations:
        if operation.opcode in ACCUMULATING and len(operation.inputs) > 2:
            factor, so_far = (function.tensors[operation.inputs[position]] for position in (0, 2))
            if any(writer.opcode in (*PRODUCTS, *ACCUMULATING) for writer in function.writers.get(so_far.id, ())):
                wide[so_far.id] = structs.replace(so_far, dtype="INT32" if "INT" in factor.dtype else "FP32")
    return replace(function, tensors={**function.tensors, **wide}) if wide else function


def with_final_reshapes(function: Function, last_tile_graph: Callable[[], Function | None]) -> Function:
    """Marks each reshape of a window that no later pass places anywhere else. Its memory is as this graph says."""

    def ends(graph: Function, operation: Operation) -> list[object]:
        tensors = (graph.tensors[tensor] for tensor in (*operation.inputs[:1], *operation.outputs[:1]))
        return [(raw_of(tensor), tensor.buffer_shape, tensor.offset) for tensor in tensors]

    shared = [op for op in function.operations if op.opcode == "RESHAPE" and _shares_memory(function, op)]
    if not (unplaced := [op for op in shared if not is_alias(function, op)]) or not (last := last_tile_graph()):
        return function
    twins = ((op, last.operation_by_id.get(op.id)) for op in unplaced)
    final = {op.id for op, twin in twins if twin and ends(function, op) == ends(last, twin)}
    marked = [
        structs.replace(op, attributes={**op.attributes, _IS_FINAL: True}) if op.id in final else op
        for op in function.operations
    ]
    return replace(function, operations=marked)


def _shares_memory(function: Function, operation: Operation) -> bool:
    ends = (*operation.inputs[:1], *operation.outputs[:1])
    return len(ends) == 2 and raw_of(function.tensors[ends[0]]) == raw_of(function.tensors[ends[1]])


def has_address(tensor: Tensor) -> bool:
    return tensor.memory != GLOBAL_MEMORY and tensor.address is not None and tensor.address[0] < tensor.address[1]


def is_alias(function: Function, operation: Operation) -> bool:
    if operation.opcode not in ALIASING or not operation.inputs or not operation.outputs:
        return False
    source, target = function.tensors[operation.inputs[0]], function.tensors[operation.outputs[0]]
    # ReplaceTensor gives a reshaped window its whole source's memory, and only the next pass works out where in it.
    is_window = any(source.offset) or any(target.offset)
    is_unfinished = operation.opcode == "RESHAPE" and function.kind is GraphKind.TILE and is_window
    is_unfinished = is_unfinished and _IS_FINAL not in operation.attributes
    return raw_of(source) == raw_of(target) and not is_unfinished


def shared_memory(
    function: Function, operations: Sequence[Operation], links: Iterable[tuple[TensorId, TensorId]] = ()
) -> dict[TensorId, list[TensorId]]:
    """For each tensor, all that share its memory. `links` are pairs that do so although their raw tensors differ.

    Before partitioning, tiles that were cut from one tensor keep its raw tensor without sharing anything. There, only
    an operation between two of them shows that they do.
    """
    pairs = [(op.inputs[0], op.outputs[0]) for op in operations if is_alias(function, op)]
    if function.kind in (GraphKind.ROOT, GraphKind.LEAF):
        first: dict[Hashable, TensorId] = {}
        pairs = [(first.setdefault(raw_of(tensor), tensor.id), tensor.id) for tensor in function.tensors.values()]
    groups = {tensor: [tensor] for tensor in function.tensors}
    for a, b in (*pairs, *links):
        small, large = sorted((groups[a], groups[b]), key=len)
        if small is not large:
            large += small
            groups.update(dict.fromkeys(small, large))
    return groups


def note_overwrites(instructions: Sequence[Instruction]) -> None:
    """Tell each instruction which buffers it overwrites while they are still to be read. A right schedule has none."""
    last_read = {
        _owner(port): number
        for number, instruction in enumerate(instructions)
        if instruction.action is not Action.NOTHING
        for port in instruction.inputs
    }
    live: dict[object, Port] = {}
    for number, instruction in enumerate(instructions):
        for port in instruction.inputs:
            if last_read.get(_owner(port), 0) <= number:
                live.pop(_owner(port), None)
        for port in instruction.outputs if instruction.action is not Action.NOTHING else ():
            if has_address(port.tensor):
                instruction.overwrites += [(port, other) for other in _overlapping(port, live.values())]
                if last_read.get(_owner(port), 0) > number:
                    live[_owner(port)] = port


def _owner(port: Port) -> object:
    return port.store or port


def _overlapping(port: Port, others: Iterable[Port]) -> Iterator[Port]:
    start, end = port.tensor.address or (0, 0)
    for other in others:
        first, last = other.tensor.address or (0, 0)
        is_another = other.tensor.memory == port.tensor.memory and _owner(other) is not _owner(port)
        if first < end and start < last and is_another:
            yield other
