"""The kinds of damage. Each changes one operation, which it finds by its ID in the graphs of any pass."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from random import Random
from typing import NamedTuple

from msgspec import structs

from tilescope.execute.storage import has_address, raw_of
from tilescope.graph.model import Function, Operation, Tensor
from tilescope.symbolic import Shape, integer, maximum

Edit = Callable[[Function, Operation], Function | None]
"""Gives None for a graph in which the damage has no meaning, such as an address before there are any."""

_READS = ("VIEW", "COPY_IN")
_MOVES = (*_READS, "ASSEMBLE", "COPY_OUT")


class Kind(NamedTuple):
    name: str
    edits: Callable[[Function, Operation, Random], Iterator[Edit]]
    """What it can do to an operation of a last graph."""


def _with_operation(function: Function, new: Operation) -> Function:
    return replace(function, operations=[new if op.id == new.id else op for op in function.operations])


def _with_tensors(function: Function, *new: Tensor) -> Function:
    return replace(function, tensors={**function.tensors, **{tensor.id: tensor for tensor in new}})


def _moved(shape: Shape, axis: int, by: int) -> Shape:
    return tuple(maximum(n + by, 0) if k == axis % len(shape) else n for k, n in enumerate(shape))


def _offset(_function: Function, operation: Operation, random: Random) -> Iterator[Edit]:
    def edit(function: Function, op: Operation) -> Function | None:
        if (offset := op.expressions("offset")) is None:
            return None
        return _with_operation(
            function, structs.replace(op, attributes={**op.attributes, "offset": _moved(offset, axis, by)})
        )

    if operation.opcode in _MOVES and (offset := operation.expressions("offset")):
        axis, by = random.randrange(len(offset)), random.choice((1, -1, 8))
        yield edit


def _valid_size(function: Function, operation: Operation, random: Random) -> Iterator[Edit]:
    """A tile that is read gets one element too few on an axis, or is taken for full."""

    def edit(function: Function, op: Operation) -> Function | None:
        if op.opcode not in _READS:
            return None
        tile = function.tensors[op.outputs[0]]
        whole = tuple(map(integer, tile.unpadded or tile.shape or ()))

        def changed(shape: Shape | None) -> Shape:
            return whole if is_widened else _moved(shape or whole, axis, -1)

        attributes = {**op.attributes, "valid_shape": changed(op.expressions("valid_shape") or tile.declared)}
        function = _with_operation(function, structs.replace(op, attributes=attributes))
        return _with_tensors(function, structs.replace(tile, declared=changed(tile.declared)))

    if operation.opcode in _READS and operation.outputs:
        axis, is_widened = (
            random.randrange(len(function.tensors[operation.outputs[0]].shape or (1,))),
            random.random() < 0.5,
        )
        yield edit


def _dropped(_function: Function, operation: Operation, _random: Random) -> Iterator[Edit]:
    if not operation.is_bookkeeping:
        yield lambda function, op: replace(
            function, operations=[each for each in function.operations if each is not op]
        )


def _swapped(function: Function, operation: Operation, _random: Random) -> Iterator[Edit]:
    def edit(function: Function, op: Operation) -> Function | None:
        tensors = [function.tensors[tensor] for tensor in op.inputs[:2]]
        if len(tensors) < 2 or len({(tensor.shape, tensor.dtype, tensor.memory) for tensor in tensors}) > 1:
            return None
        return _with_operation(function, structs.replace(op, inputs=(op.inputs[1], op.inputs[0], *op.inputs[2:])))

    if operation.opcode not in ("ADD", "MUL", "MAXIMUM", "MINIMUM") and edit(function, operation):
        yield edit


def _address(function: Function, operation: Operation, random: Random) -> Iterator[Edit]:
    """A result gets the address of a tile that is written before it and read after it."""

    def edit(function: Function, op: Operation) -> Function | None:
        result, other = function.tensors[op.outputs[0]], function.tensors.get(victim)
        if other is None or not (result.address and other.address and has_address(result) and has_address(other)):
            return None
        address = other.address[0], other.address[0] + result.address[1] - result.address[0]
        sharing = (tensor for tensor in function.tensors.values() if raw_of(tensor) == raw_of(result))
        return _with_tensors(function, *(structs.replace(tensor, address=address) for tensor in sharing))

    if (
        operation.outputs
        and not operation.is_bookkeeping
        and has_address(result := function.tensors[operation.outputs[0]])
    ):
        place = function.operations.index(operation)
        written = {tensor for op in function.operations[:place] for tensor in op.outputs}
        read = (function.tensors[t] for op in function.operations[place + 1 :] for t in op.inputs if t in written)
        if live := [tile.id for tile in read if tile.memory == result.memory and raw_of(tile) != raw_of(result)]:
            victim = random.choice(live)
            yield edit


KINDS = (
    Kind("an offset", _offset),
    Kind("a valid size", _valid_size),
    Kind("a dropped operation", _dropped),
    Kind("swapped operands", _swapped),
    Kind("an overlapping address", _address),
)
