"""The tensors of a miscompile before and after its pass, on the numbers of its witness."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tilescope.execute.execution import Execution
from tilescope.execute.observing import Executed, Snapshot
from tilescope.execute.regions import first_element
from tilescope.graph.model import Function, TensorId
from tilescope.graph.run import Run
from tilescope.miscompiles.blame import entry_at
from tilescope.miscompiles.differences import afterwards, poison_of, unequal, written_by
from tilescope.miscompiles.divergence import Spot
from tilescope.miscompiles.finding import Miscompiled
from tilescope.miscompiles.trials import Tester
from tilescope.rules.tile.numeric.interface import Array, Sizes


class Side(NamedTuple):
    """One tensor in one of the two graphs."""

    values: Array
    valid: Sizes
    poison: Array
    unwritten: Array | None = None
    function: Function | None = None
    tensor: TensorId | None = None
    call: int | None = None
    """For a leaf, the subgraph ID of its call."""
    sizes: Mapping[TensorId, Sizes] = {}
    """The valid shapes of the function's tensors at that moment."""


class Pair(NamedTuple):
    output: str
    """The kernel's parameter. Empty for a tensor on the way to it."""
    before: Side
    after: Side
    differs: Array
    """In the shape of `after`."""


def pairs_of(run: Run, finding: Miscompiled) -> list[Pair]:
    """The first wrong tensor, some that follow from it, and the wrong outputs. Raises InputError."""
    tester = Tester(run, finding.facts)
    trial, stages = tester.trial(finding.bound), [tester.run.choose(name).stage for name in finding.stages]
    spots = finding.divergence.tensors if finding.divergence else ()
    sides, executions = {}, {}
    # The numbers are shown in the kernel's dtypes. Only float64 tells a difference from rounding.
    for exact in (False, True):
        for k, stage in enumerate(stages):
            camera = _Camera([pair[k] for pair in spots])
            executions[exact, k] = tester.execute(stage, trial.inputs, exact=exact, observer=camera)
            sides[exact, k] = [camera.sides[pair[k]] for pair in spots]
    found = [
        Pair("", sides[False, 0][k], sides[False, 1][k], _differing(sides[True, 0][k], sides[True, 1][k]))
        for k in range(len(spots))
    ]
    difference = tester.compare(stages[1], trial, executions[True, 1])
    masks = (difference and difference.masks) or {
        name: np.zeros(array.shape, bool) for name, array in trial.reference.outputs.items()
    }
    for name, mask in masks.items():
        at = first_element(mask) if mask.size else ()
        before, after = (_of_output(tester.run.choose(stages[k].name), executions[False, k], name, at) for k in (0, 1))
        found.append(Pair(name, before, after, mask))
    return found


def _of_output(graphs: Run, execution: Execution, name: str, at: Sizes) -> Side:
    values = afterwards(execution, name)
    unwritten = None if execution.parameters[name].is_read else ~written_by(execution, name)
    side = Side(values, values.shape, poison_of(execution, name), unwritten)
    writers = execution.writers(name)[1] if name in execution.outputs else ()
    writer = (execution.writer(name, at) or writers[0]) if len(writers) else None
    entry = writer and entry_at(graphs.stage, writer.place.file, writer.place.function)
    if not (writer and entry and (operation := entry.load().operation_by_id.get(writer.place.operation or -1))):
        return side
    return side._replace(function=entry.load(), tensor=operation.outputs[0], call=writer.call)


def _differing(before: Side, after: Side) -> Array:
    """An element that only one side holds differs too."""
    found = np.zeros(after.values.shape, bool)
    if len(before.valid) != len(after.valid):
        return found
    for valid in (before.valid, after.valid):
        found[tuple(map(slice, valid))] = True
    both = tuple(map(slice, map(min, before.valid, after.valid)))
    poisoned = before.poison[both], after.poison[both]
    found[both] = (poisoned[0] != poisoned[1]) | (unequal(after.values[both], before.values[both]) & ~poisoned[0])
    return found


class _Camera:
    """Copies each tensor at its spot, and notes the valid shapes in the same run of its function."""

    def __init__(self, spots: Sequence[Spot]) -> None:
        self.sides: dict[Spot, Side] = {}
        self._spots, self._turn = spots, 0
        self._last = max((spot.turn for spot in spots), default=-1)
        self._frame: object = None
        self._sizes: dict[TensorId, Sizes] = {}

    def __call__(self, executed: Executed) -> None:
        turn, self._turn = self._turn, self._turn + 1
        if (frame := (executed.body, executed.call)) != self._frame:
            self._frame, self._sizes = frame, {}
        if turn > self._last and not any(side.sizes is self._sizes for side in self.sides.values()):
            return
        operation = executed.operation
        self._sizes.update((tensor, executed.valid(tensor)) for tensor in (*operation.inputs, *operation.outputs))
        for spot in self._spots:
            if spot.turn == turn:
                self.sides[spot] = self._side(executed, spot, executed.snapshot(spot.tensor))

    def _side(self, executed: Executed, spot: Spot, snapshot: Snapshot) -> Side:
        poison = np.zeros(snapshot.values.shape, bool)
        poison[tuple(map(slice, snapshot.valid))] = snapshot.valid_part.poison
        where = executed.function, spot.tensor, spot.location.call
        return Side(snapshot.values, snapshot.valid, poison, None, *where, self._sizes)
