"""The faults of PyPTO 0.2.0 that make a correct random kernel give wrong numbers, and how each is recognised.

All but one are recognised in the graph, whatever the executor makes of it. docs/compiler.md describes them.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple
from unittest import mock

from msgspec import structs

from tilescope.execute.graphs import Graphs
from tilescope.graph.dtypes import GLOBAL_MEMORY
from tilescope.graph.model import Function, Operation, Tensor
from tilescope.miscompiles.signatures import reshapes_from_the_corner


class CompilerFault(NamedTuple):
    name: str
    is_in: Callable[[Function, Operation], bool]


def _ends(function: Function, operation: Operation) -> tuple[Tensor, Tensor]:
    return function.tensors[operation.inputs[0]], function.tensors[operation.outputs[0]]


def _widens_k(function: Function, operation: Operation) -> bool:
    """The front end cuts K with views, which carry the matmul's own line."""
    if operation.opcode != "VIEW":
        return False
    source, piece = _ends(function, operation)
    readers = function.readers.get(piece.id, ())
    is_factor = any(reader.opcode == "A_MUL_B" and reader.source == operation.source for reader in readers)
    sizes = zip(source.declared or (), piece.declared or (), strict=False)
    return is_factor and any(whole.constant is None and part.constant is not None for whole, part in sizes)


def _joins_at_two_offsets(function: Function, operation: Operation) -> bool:
    if operation.opcode != "ASSEMBLE":
        return False
    tile, target = _ends(function, operation)
    offset = operation.expressions("static_offset") or operation.expressions("offset") or ()
    place = tuple(start + (at.constant or 0) for start, at in zip(target.offset, offset, strict=False))
    return tile.memory == GLOBAL_MEMORY and tile.buffer == target.buffer and place != tile.offset


def _copies_to_the_corner(function: Function, operation: Operation) -> bool:
    if operation.opcode != "VIEW":
        return False
    tile, target = _ends(function, operation)
    is_copied = any(writer.opcode == "COPY_OUT" for writer in function.writers.get(tile.id, ()))
    return is_copied and tile.dtype != target.dtype and any(tile.offset)


def _outgrows_its_buffer(function: Function, operation: Operation) -> bool:
    if not operation.inputs or (tile := function.tensors[operation.inputs[0]]).memory != "UB":
        return False
    sizes = zip(tile.offset, tile.unpadded or (), tile.buffer_shape or (), strict=False)
    return any(start + size > room for start, size, room in sizes)


def _scatters_at_the_corner(function: Function, operation: Operation) -> bool:
    if not operation.opcode.startswith("SCATTER"):
        return False
    tile, result = _ends(function, operation)
    return any(tile.offset) and not any(result.offset) and result.address == tile.address


def _lacks_its_page_size(_function: Function, operation: Operation) -> bool:
    return operation.opcode == "GATHER_IN_L1" and "blocksize" not in operation.attributes


IN_TENSOR_GRAPHS = (CompilerFault("a split-K matmul reads the padding of a partial K", _widens_k),)
IN_LEAVES = (
    CompilerFault("a repeated gather into L1 loses its page size", _lacks_its_page_size),
    CompilerFault("tiles that are viewed as another dtype are all copied to one place", _copies_to_the_corner),
    CompilerFault("a tile lies at two different offsets in one buffer", _joins_at_two_offsets),
    CompilerFault("a reshape takes a window for a whole buffer", reshapes_from_the_corner),
    CompilerFault("padding for a comparison or a PReLU makes a buffer too small", _outgrows_its_buffer),
    CompilerFault("a scatter into a window loses the window's offset", _scatters_at_the_corner),
)
SHAPES_IN_LEAVES = "a leaf gets other valid shapes than its tile graph had"
"""Recognised by an experiment: the numbers are right under `shapes_of_the_tile_graph`."""


def found_in(functions: list[Function], faults: tuple[CompilerFault, ...]) -> str | None:
    places = [(function, operation) for function in functions for operation in function.operations]
    return next((fault.name for fault in faults if any(fault.is_in(*place) for place in places)), None)


@contextmanager
def shapes_of_the_tile_graph() -> Iterator[None]:
    """Within the block, the last leaves keep the valid shapes that they had before InferParamIndex."""
    last = Graphs.leaf

    def leaf(graphs: Graphs, hash: str) -> Function:
        late = last(graphs, hash)
        early = (graphs.partitioned(late) or late).tensors
        tensors = {
            id: structs.replace(tensor, declared=early.get(id, tensor).declared or tensor.declared)
            for id, tensor in late.tensors.items()
        }
        return replace(late, tensors=tensors)

    with mock.patch.object(Graphs, "leaf", leaf):
        yield
