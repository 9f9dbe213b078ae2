"""Runs a prepared function's instructions."""

from collections.abc import Callable
from math import prod
from operator import gt

import numpy as np

from tilescope.diagnostics import CannotRunError, Message, Place
from tilescope.execute.frame import PADDING, Frame
from tilescope.execute.memory import Buffer, Memory, Tile
from tilescope.execute.observing import Executed
from tilescope.execute.overwriting import overwrite
from tilescope.execute.plan import Action, Instruction, Port
from tilescope.execute.problems import Code
from tilescope.graph.dtypes import GLOBAL_MEMORY
from tilescope.graph.model import LOST
from tilescope.rules.tile.numeric.interface import (
    Block,
    Input,
    NotRunnableError,
    Result,
    Sizes,
    Step,
    Target,
    Update,
    compute,
)
from tilescope.symbolic import Expr, ExpressionError, Shape
from tilescope.symbolic.evaluate import UnboundError


def run_function(frame: Frame) -> None:
    observer = frame.machine.observer
    try:
        for instruction in frame.plan.instructions:
            frame.operation = instruction.operation
            step = _perform(frame, instruction)
            if observer:
                observer(Executed(frame, instruction, step))
            for port in instruction.releases:
                frame.tiles.pop(port, None)
        for port in frame.plan.outcasts:
            if port.store:
                frame.publish(port.store, frame.memory(port.store))
    except NotRunnableError as error:
        raise CannotRunError(frame.plan.function.place(frame.operation), error.message) from None
    except ExpressionError as error:
        raise cannot_evaluate(frame.plan.function.place(frame.operation), error) from None
    frame.close()


def _perform(frame: Frame, instruction: Instruction) -> Step | None:
    if instruction.callee:
        run_function(Frame(frame.machine, instruction.callee, frame.indices, frame, instruction))
        return None
    try:
        step = _ACTIONS[instruction.action](frame, instruction)
        for written, victim in instruction.overwrites:
            overwrite(frame, written, victim)
    except ExpressionError:
        raise
    except (ValueError, IndexError) as error:
        # A damaged graph can hold any shapes, and NumPy says best what does not fit.
        raise NotRunnableError("its operands do not fit together: {cause}", cause=str(error).strip()) from error
    return step


def cannot_evaluate(place: Place, error: ExpressionError) -> CannotRunError:
    hint = Message("Give it with --bind. For a dump, open its whole run instead, which has the loops.")
    return CannotRunError(place, Message("{cause}", cause=error), hint if isinstance(error, UnboundError) else None)


def _step(frame: Frame, instruction: Instruction, inputs: list[Input]) -> Step:
    operation, machine = instruction.operation, frame.machine
    attributes = operation.attributes
    if instruction.symbolic:
        attributes = {**attributes, **{name: _evaluated(frame, attributes[name]) for name in instruction.symbolic}}
    targets = [Target(frame.valid(port), frame.shape(port), port.dtype) for port in instruction.outputs]

    def new_poison(position: int) -> int:
        return machine.poison(PADDING, instruction.inputs[position].name, frame.moment)

    version = frame.plan.function.version
    return Step(operation.opcode, attributes, inputs, targets, new_poison, version, machine.exact, machine.padding)


def _evaluated(frame: Frame, value: object) -> object:
    """A leaf can keep an attribute in the terms of its first call, which mean nothing in another."""
    try:
        return frame.scalars.shape(value) if isinstance(value, tuple) else frame.scalars(_term(value))
    except ExpressionError:
        return LOST


def _term(value: object) -> Expr:
    assert isinstance(value, Expr)
    return value


def _results(frame: Frame, instruction: Instruction, step: Step) -> list[Result]:
    assert instruction.function is not None
    first = step.outputs[0]
    frame.machine.check_room(prod(first.valid) * instruction.outputs[0].kind.itemsize, instruction.outputs[0].name)
    return compute(instruction.function, step)


def _compute(frame: Frame, instruction: Instruction) -> Step:
    reach = frame.valid(instruction.outputs[0]) if frame.caller else ()
    step = _step(frame, instruction, [frame.input(port, reach) for port in instruction.inputs])
    results = _results(frame, instruction, step)
    for outside in step.out_of_bounds:
        name, is_write = instruction.inputs[outside.operand].name, isinstance(results[0], Update)
        memory = frame.tile(instruction.inputs[outside.operand]).buffer.memory
        message = Message(
            "it uses the index {index} on axis {axis} of {name}, whose size there is {size}",
            index=outside.index, axis=outside.axis, name=(name := memory.name if memory else name), size=outside.size,
        )  # fmt: skip
        frame.machine.report(Code.WRITE_OUTSIDE if is_write else Code.READ_OUTSIDE, message, frame.moment, name)
    for port, result in zip(instruction.outputs, results, strict=False):
        if isinstance(result, Update):
            _update(frame, instruction, port, result)
        else:
            if frame.machine.noise:
                result.data = frame.machine.noise(step, result.data)
            frame.hold(port, _detached(frame, instruction, result))
    return step


def _detached(frame: Frame, instruction: Instruction, block: Block) -> Block:
    """A result can be a view of an input, whose memory a later operation may write."""
    for port in instruction.inputs:
        memory = frame.tile(port).buffer.memory
        if memory is not None and not memory.is_borrowed:
            if np.may_share_memory(block.data, memory.data):
                block.data = block.data.copy()
            if block.poison is not None:
                block.poison = block.poison.copy()
    return block


def _update(frame: Frame, instruction: Instruction, port: Port, update: Update) -> None:
    block = Block(update.data, update.poison)
    if update.into is None:
        frame.tile(port).buffer.write(update.index, block, frame.moment, adds=update.adds)
        return
    source = instruction.inputs[update.into]
    tile = frame.tile(source)
    if tile.buffer.memory is None:
        # A computed tile gets memory of its own, which later updates of the same tensor find.
        shape = frame.shape(source)
        buffer = frame.machine.allocate(shape, source.kind, source.name).buffer(source.kind, shape)
        frame.write(Tile(buffer, (0,) * len(shape)), frame.read(source, tile, frame.valid(source)))
        tile = frame.tiles[source] = Tile(buffer, (0,) * len(shape))
    _update_window(frame, tile, update)
    memory = tile.buffer.memory
    if port.is_result:
        frame.tiles[port] = tile
    elif memory and frame.can_rebind(port) and not any(tile.origin):
        frame.rebind(port, memory)
    elif frame.tile(port).buffer.memory is not memory:
        _update_window(frame, frame.tile(port), update)


def _update_window(frame: Frame, tile: Tile, update: Update) -> None:
    index = update.index
    if any(tile.origin):
        parts = zip(index, tile.origin, strict=False)
        index = (*(_shifted(part, at) for part, at in parts), *(slice(at, None) for at in tile.origin[len(index) :]))
    tile.buffer.write(index, Block(update.data, update.poison), frame.moment, adds=update.adds)


def _shifted(part: object, by: int) -> object:
    if isinstance(part, slice):
        return slice((part.start or 0) + by, None if part.stop is None else part.stop + by, part.step)
    return np.asarray(part) + by


def _view(frame: Frame, instruction: Instruction) -> None:
    source, target = instruction.inputs[0], instruction.outputs[0]
    buffer, origin, view = frame.addressed(instruction, source)
    memory = buffer.memory
    # Cutting a view into several tiles limits each of them, so only the tile graph can say whether this is harmful.
    if _exceeds(frame, target.valid, target.limit) and any(_exceeds(frame, *load) for load in frame.plan.tiled_loads):
        _check_tile(frame, target, frame.valid(target))
    is_whole = not any(origin) and frame.shape(target) == buffer.data.shape
    if instruction.feeds_placement and memory is not None and not memory.is_borrowed and not is_whole:
        _take(frame, instruction)
    else:
        has_line = instruction.operation.source is not None
        frame.tiles[target] = Tile(buffer, origin, frame.moment if has_line or view is None else view)


def _exceeds(frame: Frame, valid: Shape, tile: Sizes) -> bool:
    return any(map(gt, frame.scalars.shape(valid), tile))


def _with_rank(sizes: Sizes, rank: int) -> Sizes:
    """A copy can leave out leading axes of size 1, on either side."""
    extra = len(sizes) - rank
    return (1,) * -extra + sizes if extra <= 0 else sizes[extra:] if set(sizes[:extra]) == {1} else sizes


def _moved(frame: Frame, instruction: Instruction, block: Block, sizes: Sizes) -> Block:
    """What the move does to the part that it moves."""
    source = instruction.inputs[0]
    if instruction.is_plain:
        axes = instruction.axes
        return block.moved(lambda array: array.transpose(axes)) if axes else block
    first = Input(block.data, block.poison, sizes, sizes, source.dtype, source.tensor.memory)
    step = _step(frame, instruction, [first, *map(frame.input, instruction.inputs[1:])])
    result = _results(frame, instruction, step)[0]
    return Block(result.data, result.poison)


def _take(frame: Frame, instruction: Instruction) -> None:
    source, target, axes = instruction.inputs[0], instruction.outputs[0], instruction.axes
    tile, valid = frame.addressed(instruction, source), frame.valid(target)
    if source.tensor.memory != target.tensor.memory != GLOBAL_MEMORY and target.tensor.memory == "UB":
        _check_tile(frame, target, valid)
    sizes = tuple([valid[axes.index(axis)] for axis in range(len(axes))]) if axes else valid
    if len(sizes) != len(tile.origin):
        wide = _with_rank(sizes, len(tile.origin)) if 0 not in sizes else (0,) * len(tile.origin)
        block = frame.padded(source, frame.read(source, tile, wide), wide).moved(lambda array: array.reshape(sizes))
    else:
        block = frame.read(source, tile, sizes)
    frame.hold(target, _detached(frame, instruction, _moved(frame, instruction, block, sizes)))


def _check_tile(frame: Frame, port: Port, valid: Sizes) -> None:
    asked = frame.scalars.shape(port.valid)
    if asked != valid and 0 not in valid:
        message = Message("it loads {asked} elements into a tile of {shape}", asked=list(asked), shape=list(port.limit))
        frame.machine.report(Code.EXCEEDS_TILE, message, frame.moment)


def _place(frame: Frame, instruction: Instruction) -> None:
    source, target = instruction.inputs[0], instruction.outputs[0]
    origin, sizes = frame.tile(source), frame.valid(source)
    memory = origin.buffer.memory
    if memory is not None and instruction.is_plain and not instruction.axes:
        if _names_the_same_memory(frame, instruction, origin, memory):
            frame.rebind(target, memory)
            return
        there = frame.addressed(instruction, target)
        if there.buffer is origin.buffer and there.origin == origin.origin:
            return
    block = _moved(frame, instruction, frame.padded(source, frame.read(source, origin, sizes), sizes), sizes)
    tile = frame.addressed(instruction, target)
    if block.data.ndim != len(tile.origin) and block.data.size:
        block = block.moved(lambda array: array.reshape(_with_rank(array.shape, len(tile.origin))))
    if block.data.size:
        frame.write(tile, block, adds=bool(instruction.operation.attributes.get("atomic_add")))


def _names_the_same_memory(frame: Frame, instruction: Instruction, tile: Tile, memory: Memory) -> bool:
    """Whether it hands on a whole tensor that was reshaped or updated in place."""
    source, target = instruction.inputs[0], instruction.outputs[0]
    if not frame.can_rebind(target) or len(frame.plan.function.writers[target.tensor.id]) > 1:
        return False
    is_whole = tile.buffer.data.shape == frame.shape(target) == frame.shape(source) and not any(tile.origin)
    return is_whole and source.is_in_place and tile.buffer.data.nbytes == memory.data.nbytes


def _relabel(frame: Frame, instruction: Instruction) -> Step | None:
    source, target = instruction.inputs[0], instruction.outputs[0]
    tile, shape = frame.tile(source), frame.shape(target)
    buffer: Buffer = tile.buffer
    is_whole = not any(tile.origin) and buffer.data.shape == frame.shape(source)
    if buffer.memory and is_whole and instruction.is_plain and prod(shape) == buffer.data.size:
        if target.store is None and (target.is_in_place or buffer.memory.is_borrowed):
            frame.tiles[target] = Tile(buffer.memory.buffer(buffer.data.dtype, shape), (0,) * len(shape))
            return None
        if target.is_in_place and frame.can_rebind(target):
            frame.rebind(target, buffer.memory)
            return None
    return _compute(frame, instruction)


_ACTIONS: dict[Action, Callable[[Frame, Instruction], Step | None]] = {
    Action.COMPUTE: _compute,
    Action.VIEW: _view,
    Action.TAKE: _take,
    Action.PLACE: _place,
    Action.RELABEL: _relabel,
    Action.NOTHING: lambda _frame, _instruction: None,
}
