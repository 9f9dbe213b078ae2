"""A function, prepared once so that each iteration only evaluates scalars and moves numbers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import Any

import numpy as np

from tilescope.execute.leaves import LeafSizes
from tilescope.execute.variables import Slot
from tilescope.graph.model import Function, Operation, SourceLine, Tensor, TensorId
from tilescope.kernel.source_lines import nearest_lines, own_lines
from tilescope.rules.tile.numeric.interface import Computation, Sizes
from tilescope.symbolic import Shape


@dataclass(eq=False, slots=True)
class Store:
    """Memory that is written in pieces, or that several tensors share."""

    name: object
    shape: Shape
    kind: np.dtype[Any]
    incasts: tuple[Slot, ...] = ()
    outcasts: tuple[Slot, ...] = ()
    is_replaced: bool = False
    """Whether the outcast gets new memory each time that the function runs."""


@dataclass(eq=False, slots=True)
class Port:
    """A tensor, as an operand."""

    tensor: Tensor
    name: object
    dtype: str
    kind: np.dtype[Any]
    shape: Shape
    """Static, and without the padding that only aligns it."""
    valid: Shape
    limit: Sizes
    """The most that the valid shape can be."""
    origin: Shape | None
    """Where it starts in its raw tensor. None is the raw tensor's own start."""
    store: Store | None = None
    """None for a tensor that one operation writes whole. It holds just that result."""
    raw_shape: Shape = ()
    argument: int | None = None
    """In a leaf, which operand of the call it is. The call's outputs follow its inputs."""
    within: "Port | None" = None
    """In a leaf, the operand of the call on whose memory it is a window."""
    is_in_place: bool = False
    """Whether it is another tensor's memory, reshaped or updated in place."""

    @property
    def is_result(self) -> bool:
        """Whether it has no memory, and only holds what one operation gives."""
        return self.store is None and self.argument is None and self.within is None


class Action(Enum):
    COMPUTE = auto()
    VIEW = auto()
    """It only chooses a place, and moves nothing until the view is read."""
    TAKE = auto()
    PLACE = auto()
    RELABEL = auto()
    CALL = auto()
    NOTHING = auto()
    """Its input and its output are the same memory."""


@dataclass(eq=False, slots=True)
class Instruction:
    operation: Operation
    action: Action
    inputs: list[Port]
    outputs: list[Port]
    function: Computation | None = None
    symbolic: Sequence[str] = ()
    """The attributes that must be evaluated for the numeric function."""
    offset: Shape | None = None
    raw_shape: Shape | None = None
    """The shape in which a copy addresses global memory."""
    axes: Sizes | None = None
    is_plain: bool = False
    """Whether a move leaves the numbers as they are."""
    feeds_placement: bool = False
    callee: "Plan | None" = None
    arguments: Shape = ()
    overwrites: list[tuple[Port, Port]] = field(default_factory=list)
    """Each of its outputs that shares an address with another buffer, and that buffer, which is still to be read."""
    releases: list[Port] = field(default_factory=list)
    """The results that nothing later reads."""


@dataclass(eq=False)
class Plan:
    function: Function
    instructions: list[Instruction]
    ports: Mapping[TensorId, Port]
    sizes: LeafSizes | None = None
    """In a leaf, what each `sym_…` stands for."""
    find_tiled_loads: Callable[[], list[tuple[Shape, Sizes]]] = list

    @cached_property
    def tiled_loads(self) -> list[tuple[Shape, Sizes]]:
        """In a tensor graph: the valid shape and the size of each tile that its tile graph loads."""
        return self.find_tiled_loads()

    @cached_property
    def constant_shapes(self) -> dict[Shape, Sizes]:
        shapes = {shape for port in self.ports.values() for shape in (port.shape, port.valid, port.raw_shape)}
        shapes.update(filter(None, (instruction.offset for instruction in self.instructions)))
        numbers = {shape: tuple(n for size in shape if (n := size.constant) is not None) for shape in shapes}
        return {shape: sizes for shape, sizes in numbers.items() if len(sizes) == len(shape)}

    @cached_property
    def outcasts(self) -> list[Port]:
        return [self.ports[tensor] for tensor in dict.fromkeys(self.function.outcasts) if tensor in self.ports]

    @cached_property
    def operand_sizes(self) -> dict[str, tuple[Port, int]]:
        """In a leaf, the `sym_…` names that another leaf gave to the axes of a tensor that it passes to this one."""
        operands = [port for port in self.ports.values() if port.argument is not None]
        return {f"sym_{port.tensor.id}_dim_{k}": (port, k) for port in operands for k in range(len(port.limit))}

    def line(self, operation: Operation) -> tuple[SourceLine | None, bool]:
        """Its line in the kernel, or else that of the nearest operation that has one; and whether it is its own."""
        if own := own_lines([operation]):
            return own[operation.id], True
        near = self._nearest_lines.get(operation.id)
        return (near, False) if near else (operation.source, True)

    @cached_property
    def _nearest_lines(self) -> dict[int, SourceLine]:
        return nearest_lines(self.function, [instruction.operation for instruction in self.instructions])
