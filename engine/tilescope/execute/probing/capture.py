"""The tensors of one function, as one of its iterations leaves them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from tilescope.diagnostics import CannotRunError, Message
from tilescope.execute.executable import Executable
from tilescope.execute.observing import Executed, Snapshot, Window
from tilescope.execute.plan import Action, Plan
from tilescope.execute.probing.experiment import Experiment, Report, prepared
from tilescope.execute.problems import Location
from tilescope.graph.model import TensorId
from tilescope.rules.tile.numeric.interface import Sizes

MAX_BYTES = 128 * 2**20
"""Other tensors than the wanted one are kept up to this size, so that choosing one of them needs no new run."""


class Visit(NamedTuple):
    """One run of a function. Where several have these indices, it is the last."""

    function: str
    indices: tuple[tuple[str, int], ...] = ()
    call: int | None = None
    """For a leaf, the subgraph ID of its call."""

    def includes(self, function: str, indices: Mapping[str, int], call: int | None) -> bool:
        is_here = function == self.function and (self.call is None or call in (None, self.call))
        return is_here and all(indices.get(name, value) == value for name, value in self.indices)


class Access(NamedTuple):
    """The part of a parameter, or of another whole tensor, that an operation moves."""

    operation: int
    shape: Sizes
    origin: Sizes
    sizes: Sizes


@dataclass
class Capture:
    snapshots: dict[TensorId, Snapshot] = field(default_factory=dict)
    parameters: dict[TensorId, str] = field(default_factory=dict)
    """The tensors that are parameters of the kernel. They can be very large, and so get no snapshot."""
    accesses: dict[TensorId, list[Access]] = field(default_factory=dict)
    location: Location | None = None
    """Of the function's first operation. None if it never runs with these indices."""

    def has(self, tensor: TensorId) -> bool:
        return self.location is None or tensor in self.snapshots or tensor in self.parameters


def is_dead(experiment: Experiment, function: str, tensor: TensorId) -> bool:
    """Whether no output needs the tensor."""
    return tensor not in _plan(experiment.executable, function).ports


def executable_for(experiment: Experiment, function: str, tensor: TensorId) -> Executable:
    """One that computes the tensor, even if no output needs it."""
    executable = experiment.executable
    if is_dead(experiment, function, tensor):
        executable = prepared(experiment.run, exact=experiment.settings.exact, dead=(function, tensor))
    if tensor not in _plan(executable, function).ports:
        raise CannotRunError(executable.place, Message("no operation that runs reads or writes this tensor"))
    return executable


def capture(experiment: Experiment, visit: Visit, wanted: TensorId, report: Report | None = None) -> Capture:
    executable = executable_for(experiment, visit.function, wanted)
    watcher = _Watcher(_plan(executable, visit.function), visit, wanted)
    experiment.execute(watcher.observe, report, executable)
    return watcher.found


def _plans(executable: Executable) -> Iterator[Plan]:
    for plan in executable.plans.values():
        yield plan
        yield from (step.callee for step in plan.instructions if step.callee)


def _plan(executable: Executable, function: str) -> Plan:
    if found := next((plan for plan in _plans(executable) if plan.function.name == function), None):
        return found
    hint = Message("Choose an execute graph or a leaf under Function, or an earlier pass.")
    cause = Message("{name} is not among the graphs that run after this pass", name=function)
    raise CannotRunError(executable.place, cause, hint if executable.graphs.has_leaves else None)


class _Watcher:
    def __init__(self, plan: Plan, visit: Visit, wanted: TensorId) -> None:
        self.found, self._visit, self._wanted, self._bytes = Capture(), visit, wanted, 0
        operations = [instruction.operation for instruction in plan.instructions]
        self._first = operations[0].id
        # A tensor is copied once: after its last writer or, with none, after its first reader.
        self._copied_at = {tensor: op.id for op in reversed(operations) for tensor in op.inputs}
        self._copied_at |= {tensor: op.id for op in operations for tensor in op.outputs}

    def observe(self, executed: Executed) -> None:
        function, operation, call = executed.function, executed.operation, executed.call
        if not self._visit.includes(function.name, executed.indices, call[1] if call else None):
            return
        if operation.id == self._first:
            self.found, self._bytes = Capture(location=executed.location), 0
        for tensors, window in ((operation.inputs, executed.input_window), (operation.outputs, executed.output_window)):
            for position, tensor in enumerate(tensors):
                if tensor in function.boundary:
                    self._note_access(executed, tensor, window(position))
                is_due = self._copied_at.get(tensor) == operation.id and tensor not in self.found.parameters
                if is_due and (tensor == self._wanted or self._bytes < MAX_BYTES):
                    snapshot = self.found.snapshots[tensor] = executed.snapshot(tensor)
                    self._bytes += snapshot.values.nbytes + snapshot.poison.nbytes

    def _note_access(self, executed: Executed, tensor: TensorId, window: Window) -> None:
        if window.parameter:
            self.found.parameters[tensor] = window.parameter
        if executed.action in (Action.VIEW, Action.TAKE, Action.PLACE):
            access = Access(executed.operation.id, window.shape, window.origin, window.valid)
            self.found.accesses.setdefault(tensor, []).append(access)
