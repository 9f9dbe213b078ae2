"""Records where each operation of a run read and wrote, so that the run can be followed backwards."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from msgspec import structs

from tilescope.diagnostics import InputError, Message, Place
from tilescope.execute.observing import Executed, Window
from tilescope.execute.plan import Action
from tilescope.execute.problems import Location
from tilescope.execute.variables import UPDATED_INPUT
from tilescope.graph.model import Function, Operation, TensorId
from tilescope.inference.dependence import Flow
from tilescope.inference.flow import flow_of
from tilescope.rules.tile.numeric.interface import Input, Sizes, Step
from tilescope.rules.tile.numeric.rounding import is_float

MAX_EVENTS = 200_000
_LARGEST_COPIED = 2**20
_CHOOSING = ("PRELU", "PAIRARGMAX", "PAIRARGMIN")
"""Their floating-point inputs decide which other elements they read."""
_BLIND_TO_NUMBERS = (Flow.ELEMENTWISE, Flow.MATMUL, Flow.REDUCE, Flow.RESHAPE, Flow.EXPAND, Flow.SCAN)


class Span(NamedTuple):
    """A window on one memory, which is known by its number."""

    memory: int
    shape: Sizes
    origin: Sizes
    sizes: Sizes
    width: int


@dataclass(eq=False, slots=True)
class Event:
    """One execution of one operation."""

    function: Function
    operation: Operation
    location: Location
    reads: Sequence[Span]
    writes: Sequence[Span]
    step: Step | None
    """None for a move. Its inputs hold numbers only where those decide what is read, or where some are poisoned."""
    axes: Sizes | None
    views: Sequence["Event | None"]
    """For each input, the view that only chose its place, if there is one."""
    is_view: bool
    replaces: Span | None = None
    """For an update in place, the computed tile that was copied into its memory first."""


class Tape:
    def __init__(self) -> None:
        self.events: list[Event] = []
        self.parameters: dict[str, int] = {}
        """The number of each parameter's memory."""
        self.granules: dict[int, int] = {}
        """For each memory, the bytes of the narrowest dtype in which it is seen."""
        self._numbers: WeakKeyDictionary[object, int] = WeakKeyDictionary()
        self._unused = count()
        self._writers: dict[tuple[str, TensorId], Event] = {}

    def observe(self, executed: Executed) -> None:
        operation, function, action = executed.operation, executed.function, executed.action
        if len(self.events) >= MAX_EVENTS:
            cause = Message("the run has more than {limit:,} operations, too many to trace", limit=MAX_EVENTS)
            raise InputError(Place(), cause, Message("Run it at smaller sizes."))
        reads = [self.span(executed.input_window(k)) for k in range(len(operation.inputs))]
        writes = [self.span(executed.output_window(k)) for k in range(len(operation.outputs))]
        writers = [self._writers.get((function.name, tensor)) for tensor in operation.inputs]
        is_renaming = action in (Action.VIEW, Action.RELABEL) and reads[0].memory == writes[0].memory
        event = Event(
            function, operation, executed.location, reads, writes, executed.step and _light(executed.step, operation),
            executed.axes, [writer if writer and writer.is_view else None for writer in writers],
            is_view=action in (Action.NOTHING, Action.CALL) or (is_renaming and executed.step is None),
        )  # fmt: skip
        if (updated := UPDATED_INPUT.get(operation.opcode)) is not None and (writer := writers[updated]):
            before = writer.writes[writer.operation.outputs.index(operation.inputs[updated])]
            event.replaces = before if before.memory != reads[updated].memory else None
        self.events.append(event)
        if action is not Action.CALL:
            self._writers.update(dict.fromkeys([(function.name, tensor) for tensor in operation.outputs], event))

    def span(self, window: Window) -> Span:
        if (number := self._numbers.get(window.memory)) is None:
            number = self._numbers[window.memory] = next(self._unused)
        self.granules[number] = min(self.granules.get(number, window.width), window.width)
        if window.parameter:
            self.parameters[window.parameter] = number
        # A copy can leave out leading axes of size 1, on either side.
        rank = len(window.origin)
        sizes = ((1,) * rank + window.valid)[len(window.valid) :] if 0 not in window.valid else (0,) * rank
        return Span(number, window.shape, window.origin, sizes, window.width)


def _light(step: Step, operation: Operation) -> Step:
    flow = flow_of(operation)
    is_choosing = flow is Flow.SORT or operation.opcode in _CHOOSING

    def light(source: Input) -> Input:
        data, poison = source.data, source.poison
        is_telling = is_choosing or (flow not in _BLIND_TO_NUMBERS and not is_float(source.dtype))
        if not is_telling and (poison is None or flow is not Flow.REDUCE):
            return structs.replace(source, data=np.broadcast_to(np.ones((), data.dtype), data.shape), poison=None)
        if data.size > _LARGEST_COPIED:
            return source
        return structs.replace(source, data=data.copy(), poison=None if poison is None else poison.copy())

    return structs.replace(step, inputs=[*map(light, step.inputs)], new_poison=lambda _position: 0, out_of_bounds=[])
