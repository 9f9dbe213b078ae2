"""One iteration of one graph, on arrays of marks."""

from collections.abc import Iterator, Sequence
from functools import partial
from math import prod

import numpy as np

from tilescope.diagnostics import Message
from tilescope.execute.replay.drawing import Marks, picture_of
from tilescope.execute.replay.events import Event, Happening
from tilescope.execute.replay.limits import ELEMENTS_PER_STEP, MAX_ELEMENTS, MAX_HELD, Allowance, TooLargeError
from tilescope.execute.replay.picture import Mark
from tilescope.execute.replay.projection import project
from tilescope.graph.model import Operation, TensorId
from tilescope.inference.dependence import Flow
from tilescope.inference.flow import mixed_axes
from tilescope.kernel.site import Move, Site, VariableId
from tilescope.kernel.whole import Kernel, Use
from tilescope.symbolic import Evaluator, Shape


def filled(shape: Sequence[int], mark: Mark) -> Marks:
    if prod(max(n, 0) for n in shape) > MAX_ELEMENTS:
        raise TooLargeError(
            Message("a tensor of {shape} has more than {n:,} elements", shape=list(shape), n=MAX_ELEMENTS)
        )
    return np.full([max(n, 0) for n in shape], mark, np.uint8)


def box(start: Sequence[int], size: Sequence[int]) -> tuple[slice, ...]:
    return tuple(slice(max(at, 0), max(at + n, 0)) for at, n in zip(start, size, strict=True))


class Body:
    """`memory` holds the kernel's tensors from one iteration to the next. None there is a tensor that is all data."""

    def __init__(self, kernel: Kernel, site: Site, value: Evaluator, memory: dict[VariableId, Marks] | None) -> None:
        self._kernel, self._site, self._value, self._memory = kernel, site, value, memory
        self._marks: dict[TensorId, Marks] = {}
        self._held = sum(marks.size for marks in (memory or {}).values())
        self._elements = 0

    def run(self, allowance: Allowance) -> Iterator[Event]:
        site = self._site
        placements = {move.operation.id: move for move in site.placements}
        last_user = {tensor: op for op in site.operations for tensor in (*op.inputs, *op.outputs)}
        for op in site.operations:
            kind = site.flow(op)
            if kind is Flow.WINDOW:
                yield from self._take(site.windows[op.outputs[0]])
            elif kind is Flow.PLACE:
                yield from self._place(placements[op.id])
            else:
                yield from self._compute(op)
            allowance.spend(1 + self._elements // ELEMENTS_PER_STEP)
            self._elements = 0
            # A view of a view reads the first one's source, so that stays.
            for tensor in (*op.inputs, *op.outputs):
                if last_user[tensor] is op and tensor in self._marks and tensor not in site.viewed:
                    self._held -= self._marks.pop(tensor).size

    def _hold(self, marks: Marks) -> Marks:
        self._held += marks.size
        self._elements += marks.size
        if self._held > MAX_HELD:
            raise TooLargeError(Message("its tensors have more than {n:,} elements together", n=MAX_HELD))
        return marks

    def _numbers(self, shape: Shape) -> list[int]:
        return [self._value(size) for size in shape]

    def _valid(self, tensor: TensorId) -> tuple[slice, ...]:
        return tuple(slice(n) for n in self._numbers(self._site.valid(tensor)))

    def _store(self, tensor: TensorId) -> Marks | None:
        """The array behind a tensor, if anything is known of it but that it is data."""
        variable = self._site.variable(tensor)
        if tensor in self._marks or variable is None:
            return self._marks.get(tensor)
        use = self._kernel.use(variable)
        if self._memory is None or use is Use.INPUT:
            return None
        if variable not in self._memory:
            start = Mark.DATA if use is Use.UPDATED else Mark.UNWRITTEN
            self._memory[variable] = self._hold(filled(self._numbers(self._site.limit(tensor)), start))
        shape = self._numbers(self._site.limit(tensor))
        if self._memory[variable].ndim != len(shape):
            # A reshape in place gives one tensor two shapes.
            if self._memory[variable].size != prod(shape):
                raise TooLargeError(Message("a tensor has two shapes of different sizes"))
            return self._memory[variable].reshape(shape)
        return self._memory[variable]

    def _read(self, tensor: TensorId, start: Sequence[int], size: Sequence[int]) -> Marks:
        """A region of a tensor. What lies outside its valid shape is padding, and an overrun is reported apart."""
        region, store = filled(size, Mark.DATA), self._store(tensor)
        self._elements += region.size
        if store is not None:
            part = store[box(start, size)]
            region[box([max(-at, 0) for at in start], part.shape)] = part
        sizes = zip(self._numbers(self._site.valid(tensor)), self._numbers(self._site.limit(tensor)), strict=True)
        for axis, (valid, limit) in enumerate(sizes):
            band = region[(slice(None),) * axis + box([valid - start[axis]], [limit - valid])]
            np.maximum(band, Mark.PADDING, out=band, casting="unsafe")
        return region

    def _whole(self, tensor: TensorId) -> Marks:
        size = self._numbers(self._site.limit(tensor))
        return self._read(tensor, [0] * len(size), size)

    def _take(self, move: Move) -> Iterator[Event]:
        target = move.operation.outputs[0]
        if self._site.is_loaded(target):
            axes, size = self._site.first_read(move.operation).order, self._numbers(self._site.limit(target))
            if self._store(move.tensor) is not None or self._site.valid(move.tensor) != self._site.limit(move.tensor):
                region = self._read(move.tensor, self._numbers(move.offset), [size[d] for d in axes])
                yield from self._finish(move.operation, target, region.transpose(axes))

    def _place(self, move: Move) -> Iterator[Event]:
        op, start, size = move.operation, self._numbers(move.offset), self._numbers(move.size)
        tile = self._whole(op.inputs[0]).transpose(self._site.first_read(op).order)
        if self._kernel.is_result(self._site, move):
            yield from self._leak(op, op.inputs[0], tile[box([0] * len(size), size)].any())
        if self._site.variable(move.tensor) is None and move.tensor not in self._marks:
            self._marks[move.tensor] = self._hold(filled(self._numbers(self._site.limit(move.tensor)), Mark.UNWRITTEN))
        if (store := self._store(move.tensor)) is not None:
            part = store[box(start, size)]
            tile = tile[box([max(-at, 0) for at in start], part.shape)]
            # To the caller, padding that is written is written. The leak has been reported.
            part[...] = np.minimum(tile, Mark.PADDING) if self._kernel.is_result(self._site, move) else tile

    def _leak(self, op: Operation, tensor: TensorId, leaks: np.bool_) -> Iterator[Event]:
        if leaks:
            marks = self._whole(tensor)
            taken = marks[self._valid(tensor)]
            taken[taken != Mark.DATA] = Mark.LEAKED
            picture = partial(picture_of, Message("the input of {opcode}", opcode=op.opcode), marks, Mark.LEAKED)
            yield Event(Happening.LEAK, self._site, op, tensor, picture)

    def _mixes(self, op: Operation, tensor: TensorId, axis: int, depth: int) -> Iterator[Event]:
        """Whether a line along the axis holds both data and something else."""
        region = list(self._valid(tensor))
        region[axis] = slice(depth)
        is_data = self._whole(tensor)[tuple(region)] == Mark.DATA
        yield from self._leak(op, tensor, (is_data.any(axis) & ~is_data.all(axis)).any())

    def _compute(self, op: Operation) -> Iterator[Event]:
        site = self._site
        result = filled(self._numbers(site.limit(op.outputs[0])), Mark.DATA)
        alternatives = []
        # The checker leaves undecided what passes through an operation whose dependence is unknown.
        for slot, (tensor, read) in enumerate(zip(op.inputs, site.dependence(op) or (), strict=False)):
            marks, sizes = self._whole(tensor), self._numbers(site.valid(tensor))
            for axis in mixed_axes(read):
                sizes[axis] = self._value(site.depth(op, slot, axis))
                yield from self._mixes(op, tensor, axis, sizes[axis])
            if read.is_alternative:
                alternatives.append(project(marks, sizes, read, result.shape))
            elif marks.any():
                np.maximum(result, project(marks, sizes, read, result.shape), out=result)
        if len(alternatives) == 2:
            np.maximum(result, np.minimum(*alternatives), out=result)
        for target in site.results(op):
            yield from self._finish(op, target, result)

    def _finish(self, op: Operation, target: TensorId, result: Marks) -> Iterator[Event]:
        self._marks[target] = self._hold(result)
        variable = self._site.variable(target)
        if variable and self._kernel.is_result(self._site, self._site.writes[target][0]):
            yield from self._leak(op, target, self._marks[target][self._valid(target)].any())
        if variable and self._memory is not None:
            self._memory[variable] = np.minimum(self._marks[target], Mark.PADDING).astype(np.uint8)
