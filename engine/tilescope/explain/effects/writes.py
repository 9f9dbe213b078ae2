"""The effect of a write that leaves its tensor, or that replaces the number of another write."""

from collections.abc import Mapping

import numpy as np

from tilescope.checks.findings import Code, Finding
from tilescope.diagnostics import Message
from tilescope.execute.memory import overlap
from tilescope.execute.observing import Executed, Window
from tilescope.execute.plan import Action
from tilescope.execute.probing.experiment import Experiment, Report
from tilescope.execute.regions import first_element
from tilescope.explain.effects.effect import Effect, Reference
from tilescope.rules.tile.numeric.interface import Array, Sizes


def effect_of_write(experiment: Experiment, finding: Finding, report: Report | None) -> Effect | None:
    watcher = _Watcher(finding)
    experiment.execute(watcher.observe, report)
    return watcher.effect


class _Watcher:
    def __init__(self, finding: Finding) -> None:
        self._finding = finding
        self.effect: Effect | None = None
        self._indices: Mapping[str, int] = {}
        self._written: dict[tuple[object, Sizes], tuple[Array, Array, Array]] = {}
        """For each memory: which elements were written, which by the finding's operation, and with what."""

    def observe(self, executed: Executed) -> None:
        if self.effect or executed.action is not Action.PLACE:
            return
        place, operation, window = self._finding.place, executed.operation, executed.output_window()
        is_own = (executed.function.name, operation.id) == (place.function, place.operation)
        if not is_own and (self._finding.code is Code.WRITE_OUTSIDE or executed.function.name != place.function):
            return
        if executed.indices != self._indices:
            # Writes of different iterations are ordered, and do not collide.
            self._indices, self._written = executed.indices, {}
        numbers = executed.snapshot(operation.inputs[0]).valid_part.data
        numbers = numbers.transpose(executed.axes) if executed.axes else numbers
        if numbers.ndim == len(window.shape):
            name = window.parameter or executed.function.tensors[operation.outputs[0]].title
            if self._finding.code is Code.WRITE_OUTSIDE:
                self.effect = self._outside(executed, name, window, numbers)
            else:
                self.effect = self._collision(executed, name, window, numbers, is_own=is_own)

    def _outside(self, executed: Executed, name: str, window: Window, numbers: Array) -> Effect | None:
        is_outside = np.ones(numbers.shape, bool)
        is_outside[overlap(window.origin, numbers.shape, window.shape)[1]] = False
        if not is_outside.any():
            return None
        at = first_element(is_outside)
        story = Message(
            "{location}: {name} has the shape {shape}, so this element does not exist. The number lands in whatever "
            "lies beside {name} in memory.",
            location=executed.location, name=name, shape=list(window.shape),
        )  # fmt: skip
        right = Reference(None, Message("There is no right number: nothing should be written there."))
        return Effect(self._finding.witness, story, name, _shifted(at, window), float(numbers[at]), right)

    def _collision(
        self, executed: Executed, name: str, window: Window, numbers: Array, *, is_own: bool
    ) -> Effect | None:
        if (key := (window.memory, window.shape)) not in self._written:
            self._written[key] = np.zeros(window.shape, bool), np.zeros(window.shape, bool), np.zeros(window.shape)
        is_written, is_written_by_own, earlier = self._written[key]
        there, here = overlap(window.origin, numbers.shape, window.shape)
        collides = np.zeros(numbers.shape, bool)
        collides[here] = (is_written if is_own else is_written_by_own)[there] & (earlier[there] != numbers[here])
        if not collides.any():
            is_written[there], is_written_by_own[there], earlier[there] = True, is_own, numbers[here]
            return None
        at = first_element(collides)
        story = Message(
            "{location}: another write puts {earlier:.6g} there. On the chip either of the two can come last.",
            location=executed.location, earlier=float(earlier[_shifted(at, window)]),
        )  # fmt: skip
        unknown = Message("No right number can be known: the graph does not say which of the two writes is meant.")
        return Effect(
            self._finding.witness, story, name, _shifted(at, window), float(numbers[at]), Reference(None, unknown)
        )


def _shifted(element: Sizes, window: Window) -> Sizes:
    return tuple(at + start for at, start in zip(element, window.origin, strict=True))
