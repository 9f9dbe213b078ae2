"""Runs the graphs before and after a pass side by side, and finds the first operation whose values differ."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from math import isclose, prod
from typing import NamedTuple

import numpy as np

from tilescope.execute.execution import Execution
from tilescope.execute.observing import Executed, Snapshot
from tilescope.execute.plan import Action
from tilescope.execute.problems import Location
from tilescope.execute.regions import first_element
from tilescope.graph.model import GraphKind, TensorId
from tilescope.graph.run import Stage
from tilescope.miscompiles.differences import TOLERANCE, Difference, first_wrong
from tilescope.miscompiles.trials import Tester, Trial
from tilescope.rules.tile.numeric.interface import Array, Sizes

_LARGEST_COMPARED = 2**20
_TENSORS_KEPT = 8
_MAX_EVENTS = 300_000
"""Operations after so many are not watched."""


class Spot(NamedTuple):
    """One tensor just after one execution of one operation."""

    turn: int
    """How many operations ran before it."""
    location: Location
    tensor: TensorId

    def __hash__(self) -> int:
        return hash((self.turn, self.tensor))


class Divergence(NamedTuple):
    location: Location
    """The first operation on the way to the wrong result whose values differ."""
    is_removed: bool = False
    """Whether the pass left no such operation, so that `location` is in the graph before it."""
    tensors: Sequence[tuple[Spot, Spot]] = ()
    """The first wrong tensors, before and after the pass. There are none where only the output is wrong."""

    @property
    def before(self) -> Spot | None:
        return self.tensors[0][0] if self.tensors else None

    @property
    def after(self) -> Spot | None:
        return self.tensors[0][1] if self.tensors else None


class _Digest(NamedTuple):
    valid: Sizes
    poisoned: int
    mixed: float
    """A sum of its elements with random weights."""
    scale: float

    def agrees(self, other: "_Digest") -> bool:
        if not prod(self.valid) and not prod(other.valid):
            return True
        return self[:2] == other[:2] and isclose(self.mixed, other.mixed, abs_tol=TOLERANCE * self.scale)


class _Event(NamedTuple):
    location: Location
    causes: Sequence[int]
    """The turns of the operations that wrote its inputs."""
    seen: Mapping[Hashable, tuple[TensorId, _Digest]]
    """Its tensors, inputs first, by a key that the other graph gives to the same tensor."""


@lru_cache(maxsize=1)
def _weights() -> Array:
    return np.random.default_rng(0).uniform(0.5, 1.5, _LARGEST_COMPARED)


def _digest(snapshot: Snapshot) -> _Digest:
    held = tuple(map(slice, snapshot.valid))
    poison = snapshot.poison[held].ravel()
    values = np.where(poison, 0.0, snapshot.values[held].ravel().astype(np.float64))
    values = np.nan_to_num(values, nan=3.0, posinf=5.0, neginf=-7.0)
    mixed = float(values @ _weights()[: values.size])
    return _Digest(snapshot.valid, int(poison.sum()), mixed, np.abs(values).max(initial=0))


class _Recorder:
    """Keeps who read what from whom, and a digest of each small tensor."""

    def __init__(self, is_partitioned: bool) -> None:
        self.events: list[_Event] = []
        self._is_partitioned = is_partitioned
        """Whether either graph has leaves. Calls share a leaf, so its tensors are told apart by their subgraph."""
        self._frame: object = None
        self._in_frame: dict[TensorId, list[int]] = {}
        self._in_memory: dict[int, tuple[object, list[int]]] = {}
        self._keys: set[Hashable] = set()

    def __call__(self, executed: Executed) -> None:
        if len(self.events) >= _MAX_EVENTS:
            return
        operation, turn = executed.operation, len(self.events)
        if (frame := (executed.body, executed.call)) != self._frame:
            self._frame, self._in_frame = frame, {}
        causes: list[int] = []
        seen = {}
        if executed.action is not Action.CALL:
            for tensor in operation.inputs:
                own = self._in_frame.get(tensor)
                causes += own or self._in_memory.get(id(executed.window(tensor).memory), (None, []))[1][-4096:]
            for tensor in operation.outputs:
                self._in_frame.setdefault(tensor, []).append(turn)
                if executed.action is not Action.VIEW and not (window := executed.window(tensor)).is_result:
                    self._in_memory.setdefault(id(window.memory), (window.memory, []))[1].append(turn)
            seen = dict(self._digests(executed))
        self.events.append(_Event(executed.location, causes, seen))

    def _digests(self, executed: Executed) -> Iterator[tuple[Hashable, tuple[TensorId, _Digest]]]:
        """A tensor that is written in pieces is looked at when it is first read."""
        function, operation = executed.function, executed.operation
        is_leaf = function.kind is GraphKind.LEAF
        subgraph = executed.call[1] if executed.call else operation.subgraph if self._is_partitioned else None
        pieced = [t for t in operation.inputs if len(function.writers.get(t, ())) > 1]
        whole = [t for t in operation.outputs if len(function.writers.get(t, ())) == 1 and t in function.readers]
        for tensor in (*pieced, *whole):
            key = executed.body, subgraph, tensor
            is_shared = tensor in function.boundary or (is_leaf and executed.action is Action.PLACE)
            if key not in self._keys and not is_shared and prod(executed.valid(tensor)) <= _LARGEST_COMPARED:
                self._keys.add(key)
                yield key, (tensor, _digest(executed.snapshot(tensor)))

    def ancestors(self, ends: Sequence[Location]) -> list[int]:
        """The turns that lead to these executions, in order."""
        found = {turn for turn, event in enumerate(self.events) if event.location in ends}
        pending = list(found)
        while pending:
            fresh = set(self.events[pending.pop()].causes) - found
            found |= fresh
            pending += fresh
        return sorted(found)


def divergence(tester: Tester, trial: Trial, right: Stage, wrong: Stage, difference: Difference) -> Divergence | None:
    is_partitioned = tester.executable(wrong).graphs.has_leaves
    after, before = _Recorder(is_partitioned), _Recorder(is_partitioned)
    late, early = (tester.execute(s, trial.inputs, observer=each) for s, each in ((wrong, after), (right, before)))
    element = first_wrong(trial.reference, late, difference.masks)
    ends = _ends(late, difference)
    twins = {
        key: (Spot(turn, event.location, tensor), digest)
        for turn, event in enumerate(before.events)
        for key, (tensor, digest) in event.seen.items()
    }
    lost = element and not element.is_written and early.writer(element.output, element.position)
    if lost:  # Whatever should have written it shows where to look.
        ends += [event.location for event in after.events if _is_same_execution(event.location, lost)][:1]
    differing = (
        (twins[key][0], Spot(turn, after.events[turn].location, tensor))
        for turn in after.ancestors(ends)
        for key, (tensor, digest) in after.events[turn].seen.items()
        if key in twins and not digest.agrees(twins[key][1])
    )
    if tensors := list(islice(differing, _TENSORS_KEPT)):
        return Divergence(tensors[0][1].location, False, tensors)
    if ends:
        return Divergence(ends[0])
    return Divergence(lost, True) if lost else None


def _ends(execution: Execution, difference: Difference) -> list[Location]:
    """Where the fault shows: at an access outside a tensor, and at the write of the first wrong element."""
    ends = [problem.location for problem in difference.overruns[:1]]
    for name, mask in difference.masks.items():
        if name in execution.outputs:
            at = first_element(mask)
            cause = execution.cause(name, at)
            ends += [cause and cause.location, execution.writer(name, at)]
            break
    return [end for end in ends if end]


def _is_same_execution(first: Location, second: Location) -> bool:
    return (first.place[2:4], first.iteration, first.call) == (second.place[2:4], second.iteration, second.call)
