"""Follows one element back through a run, to the operations and the input elements that made it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import prod
from typing import NamedTuple

import numpy as np

from tilescope.execute.memory import overlap
from tilescope.execute.observing import Executed
from tilescope.execute.probing.capture import Visit, executable_for
from tilescope.execute.probing.experiment import Clock, Experiment, Report
from tilescope.execute.probing.sources import elements_read, results_of
from tilescope.execute.probing.tape import Event, Span, Tape
from tilescope.execute.variables import UPDATED_INPUT
from tilescope.graph.model import TensorId
from tilescope.inference.dependence import Flow
from tilescope.inference.flow import flow_of, overwrites
from tilescope.rules.tile.numeric.interface import Array, Result, Sizes, Step, Update


class Contribution(NamedTuple):
    event: Event
    elements: int
    """How many elements of its result are used."""


class Mixture(NamedTuple):
    """A reduction that took in poison, and the first poisoned element of its input that is used."""

    event: Event
    element: Sizes


@dataclass
class Trace:
    inputs: dict[str, Array] = field(default_factory=dict)
    """For each parameter whose first content is used: True for each element that is."""
    contributions: list[Contribution] = field(default_factory=list)
    """In the order in which they ran."""
    mixture: Mixture | None = None
    """The earliest one."""

    def by_operation(self) -> list[list[Contribution]]:
        found: dict[tuple[str, int, int | None], list[Contribution]] = {}
        for contribution in self.contributions:
            event = contribution.event
            found.setdefault((event.function.name, event.operation.id, event.location.call), []).append(contribution)
        return list(found.values())


def trace_output(experiment: Experiment, name: str, element: Sizes, report: Report | None = None) -> Trace:
    """Of a parameter, as the whole run leaves it."""
    tape = Tape()
    inputs = experiment.execute(tape.observe, report).inputs
    walk, whole = _Walk(tape), _whole_span(tape.parameters.setdefault(name, -1), inputs[name])
    walk.add(whole._replace(origin=element, sizes=(1,) * len(element)), np.True_)
    return walk.back(len(tape.events), inputs, Clock(experiment.executable.place, report))


def trace_tensor(
    experiment: Experiment, visit: Visit, tensor: TensorId, element: Sizes, report: Report | None = None
) -> Trace:
    """Of any tensor, as one iteration of its function leaves it."""
    tape = Tape()
    starts: list[tuple[int, Span]] = []

    def observe(executed: Executed) -> None:
        tape.observe(executed)
        call = executed.call
        is_operand = tensor in executed.operation.outputs or tensor in executed.operation.inputs
        if is_operand and visit.includes(executed.function.name, executed.indices, call[1] if call else None):
            starts.append((len(tape.events), tape.span(executed.window(tensor))))

    inputs = experiment.execute(observe, report, executable_for(experiment, visit.function, tensor)).inputs
    written = [start for start in starts if tensor in tape.events[start[0] - 1].operation.outputs]
    if not starts:
        return Trace()
    walk, (end, span) = _Walk(tape), (written or starts)[-1]
    origin = tuple(at + by for at, by in zip(span.origin, element, strict=False))
    if all(at < n for at, n in zip(element, span.sizes, strict=False)):
        walk.add(span._replace(origin=origin, sizes=(1,) * len(origin)), np.True_)
        walk.use_view(tape.events[end - 1] if written and tape.events[end - 1].is_view else None, 1)
    return walk.back(end, inputs, Clock(experiment.executable.place, report))


def _whole_span(memory: int, array: Array) -> Span:
    return Span(memory, array.shape, (0,) * array.ndim, array.shape, array.itemsize)


def _any_part(parts: Array) -> Array:
    return parts[..., 0] if parts.shape[-1] == 1 else np.asarray(parts.any(-1))


class _Walk:
    """Keeps, for each memory, the elements whose writers are still to be found."""

    def __init__(self, tape: Tape) -> None:
        self._tape = tape
        self._needed: dict[int, Array] = {}
        self._counts: dict[Event, int] = {}
        self._mixture: Mixture | None = None

    def back(self, end: int, inputs: Mapping[str, Array], clock: Clock) -> Trace:
        tape = self._tape
        for done, event in enumerate(reversed(tape.events[:end])):
            if not event.is_view and any(span.memory in self._needed for span in event.writes):
                if event.step is None:
                    self._undo_move(event)
                else:
                    self._undo_computation(event, event.step)
                clock.advance(done, end)
                clock.tick()
        masks = {name: self._take(_whole_span(memory, inputs[name])) for name, memory in tape.parameters.items()
                 if memory in self._needed}  # fmt: skip
        return Trace(
            {name: masks[name] for name in inputs if name in masks and masks[name].any()},
            [Contribution(event, self._counts[event]) for event in tape.events if event in self._counts],
            self._mixture,
        )

    def _whole(self, span: Span) -> Array:
        """The span's whole memory, with one more axis for the parts of an element."""
        shape = (*span.shape, span.width // self._tape.granules.get(span.memory, span.width))
        flat, count = self._needed.get(span.memory), prod(shape)
        if flat is None or flat.size < count:
            grown = self._needed[span.memory] = np.zeros(count, bool)
            if flat is not None:
                grown[: flat.size] = flat
        return self._needed[span.memory][:count].reshape(shape)

    def add(self, span: Span, mask: Array | np.bool_) -> None:
        there, here = overlap(span.origin, span.sizes, span.shape)
        self._whole(span)[there] |= np.broadcast_to(mask, span.sizes)[(*here, None)]

    def _take(self, span: Span, *, clears: bool = True) -> Array:
        """The needed elements of a window. After a write that replaces them, no earlier write matters."""
        mask = np.zeros(span.sizes, bool)
        if span.memory in self._needed and len(span.sizes) == len(span.shape):
            (there, here), whole = overlap(span.origin, span.sizes, span.shape), self._whole(span)
            mask[here] = _any_part(whole[there])
            if clears:
                whole[there] = False
        return mask

    def use_view(self, view: Event | None, count: int) -> None:
        while view and count:
            self._counts[view] = max(self._counts.get(view, 0), count)
            view = view.views[0] if view.views else None

    def _read(self, event: Event, position: int, mask: Array) -> None:
        if count := int(mask.sum()):
            self.add(event.reads[position]._replace(sizes=mask.shape), mask)
            self.use_view(event.views[position], count)

    def _undo_move(self, event: Event) -> None:
        mask = self._take(event.writes[0], clears=overwrites(event.operation))
        if not mask.any():
            return
        self._counts[event] = int(mask.sum())
        for position, scales in enumerate(event.reads[1:], 1):
            columns = np.asarray(mask.reshape(-1, mask.shape[-1]).any(0))
            self._read(event, position, columns.reshape((1,) * (len(scales.shape) - 1) + (-1,)))
        if event.axes and len(event.axes) == mask.ndim:
            mask = mask.transpose(np.argsort(event.axes))
        sizes = event.reads[0].sizes
        self._read(event, 0, mask.reshape(sizes) if mask.size == prod(sizes) else np.ones(sizes, bool))

    def _undo_computation(self, event: Event, step: Step) -> None:
        if step.opcode not in UPDATED_INPUT and not any(self._take(span, clears=False).any() for span in event.writes):
            return
        results = results_of(step)
        masks = [self._take_result(span, result) for span, result in zip(event.writes, results, strict=False)]
        if count := sum(int(mask.sum()) for mask in masks):
            self._counts[event] = count
        if (updated := getattr(results[0], "into", None)) is not None and event.replaces:
            self.add(event.replaces, self._take(event.reads[updated]._replace(sizes=event.replaces.sizes)))
        flow = flow_of(event.operation)
        for position, source in enumerate(step.inputs if count else ()):
            if position == updated:
                continue
            is_aligned = flow is Flow.ELEMENTWISE and source.data.shape == masks[0].shape == source.valid
            mask = masks[0] if is_aligned else elements_read(step, position, masks)
            self._read(event, position, mask)
            if flow is Flow.REDUCE and source.poison is not None and (mixed := mask & (source.poison != 0)).any():
                self._mixture = Mixture(event, tuple(np.argwhere(mixed)[0].tolist()))

    def _take_result(self, span: Span, result: Result) -> Array:
        if not isinstance(result, Update):
            return self._take(span._replace(sizes=result.data.shape))
        window = self._whole(span)[tuple(slice(at, None) for at in span.origin)]
        mask = _any_part(window[result.index]).copy()
        if not result.adds:
            window[result.index] = False
        return mask
