"""One run of one function: where its tensors lie, and how they are read and written."""

from __future__ import annotations

from functools import lru_cache
from math import prod
from operator import add

import numpy as np

from tilescope.diagnostics import Message
from tilescope.execute.loops import Indices
from tilescope.execute.machine import Machine, Moment
from tilescope.execute.memory import UNWRITTEN, Buffer, Memory, Tile, axis_outside, box, filled, overlap
from tilescope.execute.plan import Instruction, Plan, Port, Store
from tilescope.execute.problems import Code
from tilescope.execute.scalars import Scalars
from tilescope.graph.model import Operation
from tilescope.language import N_
from tilescope.rules.tile.numeric.interface import TAG, Block, Input, NotRunnableError, Sizes
from tilescope.rules.tile.numeric.rounding import rounded, storage_type
from tilescope.symbolic import Expr, runtime

PADDING = N_("it reads the padding of {name}")
NEVER_WRITTEN = N_("it reads a part of {name} that nothing has written")
OUTSIDE = N_("it reads outside {name}")

_argument_position = lru_cache(maxsize=2**14)(runtime.argument_position)


class Frame:
    __slots__ = (
        "_operands", "call", "caller", "indices", "machine", "memories", "operation", "plan", "scalars", "tiles",
    )  # fmt: skip

    def __init__(
        self,
        machine: Machine,
        plan: Plan,
        indices: Indices,
        caller: Frame | None = None,
        call: Instruction | None = None,
    ) -> None:
        self.machine, self.plan, self.indices, self.caller, self.call = machine, plan, indices, caller, call
        self._operands = [*call.inputs, *call.outputs] if call else []
        self.operation: Operation | None = None
        self.scalars = Scalars(self._look_up, plan.constant_shapes)
        self.tiles: dict[Port, Tile] = {}
        self.memories: dict[Store, Memory] = {}

    def close(self) -> None:
        """The command line collects cycles rarely, and the frame and its scalars make one."""
        self.tiles.clear()
        self.memories.clear()
        del self.scalars

    @property
    def moment(self) -> Moment:
        return Moment(self.plan, self.operation, self.indices, self.call.operation.subgraph if self.call else None)

    def _look_up(self, term: Expr, scalars: Scalars) -> int:
        if self.caller and self.call:
            if runtime.is_leaf_size(term):
                if self.plan.sizes and (size := self.plan.sizes.get(term.name)) is not None:
                    return scalars(size)
                if size_of := self.plan.operand_sizes.get(term.name):
                    return self.valid(size_of[0])[size_of[1]]
            if (position := _argument_position(term)) and position <= len(self.call.arguments):
                return self.caller.scalars(self.call.arguments[position - 1])
            if runtime.is_computed_element(term) and len(term.args) > 2 and term.args[1].constant == 0:
                # Another call of this leaf can read another scalar, which it passes as that incast.
                buffer = self.caller.tile(self._operands[scalars(term.args[2])]).buffer
                return self.machine.element(buffer, str(term), (0,) * buffer.data.ndim, self.moment)
        return self.machine.look_up(term, scalars, self.moment)

    def valid(self, port: Port) -> Sizes:
        """No less than empty, and no more than the tile."""
        if port.argument is not None and self.caller:
            return self.caller.valid(self._operands[port.argument])
        sizes = self.scalars.shape(port.valid)
        if sizes == port.limit:
            return sizes
        return tuple([0 if n < 0 else most if n > most else n for n, most in zip(sizes, port.limit, strict=True)])

    def shape(self, port: Port) -> Sizes:
        if port.argument is not None and self.caller:
            return self.caller.shape(self._operands[port.argument])
        return self.scalars.shape(port.shape)

    def origin(self, port: Port) -> Sizes:
        return self.scalars.shape(port.origin) if port.origin else (0,) * len(port.limit)

    def tile(self, port: Port) -> Tile:
        if port.argument is not None and self.caller:
            return self.caller.tile(self._operands[port.argument])
        found = self.tiles.get(port)
        if found is None:
            if port.within:
                buffer, outer = self.tile(port.within).buffer, port.within.tensor
                if buffer.memory and (outer.buffer_shape, outer.dtype) != (port.tensor.buffer_shape, port.dtype):
                    buffer = buffer.memory.buffer(port.kind, self.scalars.shape(port.raw_shape))
                found = Tile(buffer, self.origin(port))
            elif port.store:
                shape = tuple([max(n, 0) for n in self.scalars.shape(port.raw_shape)])
                found = self.tiles[port] = Tile(self.memory(port.store).buffer(port.kind, shape), self.origin(port))
            else:
                found = Tile(Buffer(np.empty((0,) * len(port.limit), port.kind)), (0,) * len(port.limit))
        return found

    def addressed(self, instruction: Instruction, port: Port) -> Tile:
        """Where a move reads or writes in its larger operand. An offset counts from the start of the raw tensor."""
        tile = self.tile(port)
        if instruction.offset is None:
            return tile
        buffer, offset = tile.buffer, self.scalars.shape(instruction.offset)
        if port.is_result:
            if len(offset) != len(tile.origin):
                raise NotRunnableError("the ranks of its operands, offsets and shapes do not fit together")
            moved = zip(tile.origin, offset, self.origin(port), strict=True)
            return Tile(buffer, tuple([at + by - start for at, by, start in moved]), tile.view)
        if instruction.raw_shape and buffer.memory is not None:
            shape = self.scalars.shape(instruction.raw_shape)
            if self.caller is None and shape == port.limit != buffer.data.shape and len(shape) == len(offset):
                # A copy that a pass has just inserted takes its operand for a raw tensor, until the next pass.
                return Tile(buffer, tuple(map(add, tile.origin, offset)))
            is_whole = self.caller is not None or prod(shape) == buffer.data.size
            if shape != buffer.data.shape and len(shape) == len(offset) and is_whole and min(shape) >= 0:
                buffer = buffer.memory.buffer(buffer.data.dtype, shape)
        return Tile(buffer, offset)

    def memory(self, store: Store) -> Memory:
        found = self.memories.get(store)
        if found is None:
            machine = self.machine
            slots = [*filter(machine.parameter_slots.__contains__, store.outcasts)] if not store.incasts else []
            slots += store.incasts or (() if store.is_replaced else store.outcasts)
            found = next((machine.variables[slot].memory for slot in slots if slot in machine.variables), None)
            shape = self.scalars.shape(store.shape)
            is_too_small = found and found.writes is None and found.data.nbytes < prod(shape) * store.kind.itemsize
            if found is None or (is_too_small and not store.incasts):
                found = machine.allocate(shape, store.kind, store.name)
                if not store.is_replaced:
                    self.publish(store, found)
            self.memories[store] = found
        return found

    def can_rebind(self, port: Port) -> bool:
        """Whether the tensor can still become another name for memory that exists."""
        store = port.store
        return store is not None and not store.incasts and self.machine.parameter_slots.isdisjoint(store.outcasts)

    def rebind(self, port: Port, memory: Memory) -> None:
        assert port.store is not None
        self.memories[port.store] = memory
        self.tiles.pop(port, None)

    def publish(self, store: Store, memory: Memory) -> None:
        """Make an outcast's memory that of its variables. A parameter stays where it is, and gets a copy."""
        machine = self.machine
        for slot in store.outcasts:
            if slot not in machine.parameter_slots:
                shape = tuple([max(n, 0) for n in self.scalars.shape(store.shape)])
                machine.variables[slot] = memory.buffer(store.kind, shape)
            elif (target := machine.variables[slot]).memory is not memory:
                source = memory.buffer(target.data.dtype, target.data.shape)
                whole = box((0,) * source.data.ndim, source.data.shape)
                target.write(whole, source.read(whole), self.moment)

    def read(self, port: Port, tile: Tile, sizes: Sizes) -> Block:
        """A window at the tile's origin. It is smaller than `sizes` where a computed tile ends before that."""
        buffer, origin, view = tile
        memory, shape = buffer.memory, buffer.data.shape
        if memory is None and buffer.tags is None and shape == sizes and not any(origin) and buffer.data.size:
            return Block(buffer.data)
        if not len(origin) == len(sizes) == len(shape):
            raise NotRunnableError("the ranks of its operands, offsets and shapes do not fit together")
        axis = axis_outside(origin, sizes, shape)
        if axis is None and 0 in sizes:
            return Block(np.empty(sizes, storage_type(port.dtype, self.machine.exact)))
        if axis is None or (memory is None and min(origin) >= 0):
            block = buffer.read(box(origin, sizes))
        else:
            block = self._read_outside(port, tile, sizes, axis, view or self.moment)
        if memory is not None:
            if memory.writes is not None:
                ends = map(add, origin, sizes)
                memory.reach[shape] = tuple(map(max, ends, memory.reach.get(shape, origin)))
            if block.poison is not None and (unwritten := block.poison == UNWRITTEN).any():
                tag = self.machine.poison(NEVER_WRITTEN, memory.name, self.moment)
                block.poison = np.where(unwritten, TAG(tag), block.poison)
            if self.machine.exact:
                block.data = rounded(block.data, port.dtype, exact=True)
        return block

    def _read_outside(self, port: Port, tile: Tile, sizes: Sizes, axis: int, moment: Moment) -> Block:
        buffer, origin = tile.buffer, tile.origin
        name, shape = buffer.memory.name if buffer.memory else port.name, buffer.data.shape
        if buffer.memory and (buffer.memory.writes is not None or port.tensor.memory in ("", "DDR")):
            message = Message(
                "it reads {first} to {last} on axis {axis} of {name}, whose size there is {size}",
                first=origin[axis], last=origin[axis] + sizes[axis] - 1, axis=axis, name=name, size=shape[axis],
            )  # fmt: skip
            self.machine.report(Code.READ_OUTSIDE, message, moment, name)
        self.machine.check_room(prod(sizes) * (buffer.data.itemsize + TAG().itemsize), name)
        data = filled(sizes, buffer.data.dtype, self.machine.padding)
        tags = np.full(sizes, self.machine.poison(OUTSIDE, name, moment), TAG)
        there, here = overlap(origin, sizes, shape)
        inside = buffer.read(there)
        data[here], tags[here] = inside.data, 0 if inside.poison is None else inside.poison
        return Block(data, tags)

    def padded(self, port: Port, block: Block, sizes: Sizes) -> Block:
        """At these sizes, with poison where the block has no element."""
        if block.data.shape == sizes:
            return block
        held = tuple(map(slice, block.data.shape))
        data = filled(sizes, block.data.dtype, self.machine.padding)
        tags = np.full(sizes, self.machine.poison(PADDING, port.name, self.moment), TAG)
        data[held], tags[held] = block.data, 0 if block.poison is None else block.poison
        return Block(data, tags)

    def input(self, port: Port, reach: Sizes = ()) -> Input:
        """In a leaf, an operation reads as far as its result `reach`es, and finds there whatever the buffer holds."""
        sizes = valid = self.valid(port)
        if self.caller and port.store and reach != valid and len(reach) == len(valid):
            sizes = tuple(map(max, valid, map(min, reach, self.shape(port))))
        block = self.read(port, self.tile(port), sizes)
        return Input(block.data, block.poison, valid, self.shape(port), port.dtype, port.tensor.memory)

    def hold(self, port: Port, block: Block) -> None:
        """Make the block the tensor's content. Nothing may write into its arrays later."""
        if port.is_result:
            self.tiles[port] = Tile(Buffer(block.data, block.poison), (0,) * block.data.ndim)
        else:
            tile = self.tile(port)
            there, here = overlap(tile.origin, block.data.shape, tile.buffer.data.shape)
            tile.buffer.write(there, block.moved(lambda array: array[here]), self.moment)

    def write(self, tile: Tile, block: Block, *, adds: bool = False) -> None:
        """Write into a window. The part that lies outside the memory is reported, and left out."""
        buffer, origin, _view = tile
        sizes, shape = block.data.shape, buffer.data.shape
        if not len(origin) == len(sizes) == len(shape) or buffer.memory is None:
            raise NotRunnableError("the ranks of its operands, offsets and shapes do not fit together")
        if 0 in sizes:
            return
        if (axis := axis_outside(origin, sizes, shape)) is None:
            there = box(origin, sizes)
        else:
            name = buffer.memory.name
            message = Message(
                "it writes {first} to {last} on axis {axis} of {name}, whose size there is {size}",
                first=origin[axis], last=origin[axis] + sizes[axis] - 1, axis=axis, name=name, size=shape[axis],
            )  # fmt: skip
            self.machine.report(Code.WRITE_OUTSIDE, message, self.moment, name)
            there, here = overlap(origin, sizes, shape)
            block = block.moved(lambda array: array[here])
        buffer.write(there, block, self.moment, adds=adds)
