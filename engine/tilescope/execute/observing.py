"""What an observer sees of each operation as it runs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tilescope.execute.frame import Frame
from tilescope.execute.memory import Buffer, Tile, filled, overlap
from tilescope.execute.plan import Action, Instruction, Port
from tilescope.execute.problems import Location
from tilescope.graph.model import Function, Operation, TensorId
from tilescope.rules.tile.numeric.interface import TAG, Array, Block, Sizes, Step


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A copy of one tensor at one moment."""

    values: Array
    """In its static shape before alignment, with dynamic sizes filled in."""
    valid: Sizes
    poison: Array
    """True for each element that holds no data. That includes the padding."""
    dtype: str
    location: Location
    """The operation that last wrote it or, for an input, that first read it."""

    @property
    def valid_part(self) -> Block:
        held = tuple(map(slice, self.valid))
        return Block(self.values[held], self.poison[held])


class Window(NamedTuple):
    """Where an operand lies."""

    memory: object
    """The same object for all tensors that share memory. Compare it by identity, and keep it to keep that identity."""
    parameter: str
    """The kernel's parameter that this memory is, if any."""
    shape: Sizes
    """The shape in which the operand sees the whole memory, in row-major order."""
    origin: Sizes
    valid: Sizes
    width: int
    """The bytes of one element. Tensors of several dtypes can share a memory."""

    @property
    def is_result(self) -> bool:
        """Whether it only holds what one operation gave."""
        return isinstance(self.memory, Buffer)


class Executed:
    """One operation, just after it ran. It can be used only until the observer returns."""

    __slots__ = ("_frame", "_instruction", "step")

    def __init__(self, frame: Frame, instruction: Instruction, step: Step | None) -> None:
        self._frame, self._instruction = frame, instruction
        self.step = step
        """What its numeric function was given. None for a call and for most moves."""

    @property
    def function(self) -> Function:
        return self._frame.plan.function

    @property
    def operation(self) -> Operation:
        return self._instruction.operation

    @property
    def action(self) -> Action:
        return self._instruction.action

    @property
    def axes(self) -> Sizes | None:
        """For a move that transposes: which axis of the input each axis of the output is."""
        return self._instruction.axes

    @property
    def indices(self) -> Mapping[str, int]:
        return self._frame.indices

    @property
    def body(self) -> int:
        """How many of the kernel's functions ran before this one. It is the same after every pass."""
        return self._frame.machine.bodies

    @property
    def call(self) -> tuple[str, int] | None:
        """In a leaf: the name of the execute graph, and the subgraph ID of its call."""
        frame = self._frame
        return (frame.caller.plan.function.name, frame.call.operation.subgraph) if frame.caller and frame.call else None

    @property
    def location(self) -> Location:
        return self._frame.machine.location(self._frame.moment)

    def input_window(self, position: int = 0) -> Window:
        """For a move that takes a part of its input, that part."""
        instruction = self._instruction
        is_part = position == 0 and instruction.action in (Action.VIEW, Action.TAKE)
        return self._window(instruction.inputs[position], instruction.outputs[0] if is_part else None)

    def output_window(self, position: int = 0) -> Window:
        """For a move that writes a part of its output, that part."""
        instruction = self._instruction
        is_part = position == 0 and instruction.action is Action.PLACE
        return self._window(instruction.outputs[position], instruction.inputs[0] if is_part else None)

    def window(self, tensor: TensorId) -> Window:
        """All of one of the operation's inputs or outputs."""
        ports = *self._instruction.outputs, *self._instruction.inputs
        return self._window(next(port for port in ports if port.tensor.id == tensor), None)

    def valid(self, tensor: TensorId) -> Sizes:
        """Of one of the operation's inputs or outputs."""
        ports = *self._instruction.outputs, *self._instruction.inputs
        return self._frame.valid(next(port for port in ports if port.tensor.id == tensor))

    def _window(self, port: Port, moved: Port | None) -> Window:
        frame, axes = self._frame, self.axes
        tile, valid = (
            frame.addressed(self._instruction, port) if moved else frame.tile(port),
            frame.valid(moved or port),
        )
        if moved and axes:
            is_placed = self.action is Action.PLACE
            valid = tuple(valid[axes[axis] if is_placed else axes.index(axis)] for axis in range(len(axes)))
        memory = tile.buffer.memory
        parameter = str(memory.name) if memory and memory.writes is not None else ""
        data = tile.buffer.data
        return Window(memory or tile.buffer, parameter, data.shape, tile.origin, valid, data.itemsize)

    def snapshot(self, tensor: TensorId) -> Snapshot:
        """Of one of the operation's inputs or outputs."""
        frame, instruction = self._frame, self._instruction
        port = next(port for port in (*instruction.outputs, *instruction.inputs) if port.tensor.id == tensor)
        tile: Tile = frame.tile(port)
        valid = frame.valid(port)
        shape = tuple(map(max, frame.shape(port), valid))
        values = filled(shape, tile.buffer.data.dtype, frame.machine.padding)
        tags = np.ones(shape, TAG)
        if len(shape) == tile.buffer.data.ndim:
            there, here = overlap(tile.origin, valid, tile.buffer.data.shape)
            block = tile.buffer.read(there)
            values[here], tags[here] = block.data, 0 if block.poison is None else block.poison
        return Snapshot(values, valid, tags != 0, port.dtype, self.location)
