"""A kernel as one pass left it, prepared once and then run on any arrays."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from tilescope.diagnostics import CannotRunError, InputError, Message, Place, listed
from tilescope.execute import loops
from tilescope.execute.arrays import converted, sizes_of
from tilescope.execute.execution import Execution
from tilescope.execute.frame import Frame
from tilescope.execute.graphs import Graphs
from tilescope.execute.instructions import cannot_evaluate, run_function
from tilescope.execute.machine import Machine, Moment, check_bytes
from tilescope.execute.memory import Memory
from tilescope.execute.noise import Noise
from tilescope.execute.observing import Executed, Snapshot
from tilescope.execute.plan import Plan
from tilescope.execute.planning import Planner
from tilescope.execute.ports import DEFAULT_DTYPE
from tilescope.execute.scalars import Scalars
from tilescope.execute.variables import Parameter, Variables, find_variables
from tilescope.graph.calls import scopes_of
from tilescope.graph.collector import collector_paused
from tilescope.graph.document import Header
from tilescope.graph.model import GraphKind, TensorId
from tilescope.graph.run import Run
from tilescope.graph.scope import Loop
from tilescope.rules.tile.numeric.interface import Array, NotRunnableError
from tilescope.symbolic import Expr, ExpressionError, variables

Progress = Callable[[int, int], object]
Observer = Callable[[Executed], object]
BodyObserver = Callable[[Header, Scalars], object]


class Executable:
    """Raises CannotRunError for a kernel with an opcode, an attribute or a graph that Tilescope lacks.

    The pass is the run's chosen one, or else the tensor graphs. `exact` computes every floating-point type in float64.
    `kept` names tensors to compute although no output needs them, by function.
    """

    def __init__(self, run: Run, *, exact: bool = False, kept: Mapping[str, Collection[TensorId]] = {}) -> None:
        self.graphs, self.exact = Graphs(run), exact
        self.place = Place(run.name)
        self.structure = self._structure()
        """The loops and branches, around the header of each function."""
        self.variables = run.memo.get((Variables, tuple(h.magic for h in self.graphs.headers)), self._variables)
        planner = Planner(self.graphs, self.variables, exact, kept)
        with collector_paused():
            self.plans: dict[int, Plan] = {header.magic: planner.body(header) for header in self.graphs.headers}
        self.warnings = planner.warnings
        self.hidden_indices = frozenset(n.loop.index for n in _all_nodes(self.structure) if n.loop and n.loop.runs_once)

    @property
    def parameters(self) -> Mapping[str, Parameter]:
        return self.variables.parameters

    @property
    def pass_name(self) -> str:
        return "" if self.graphs.run.is_single_file else self.graphs.stage.name

    @cached_property
    def computed_dtypes(self) -> set[str]:
        """Those of the results that it computes or converts."""
        steps = [step for plan in self.plans.values() for step in plan.instructions]
        steps += [step for leaf in {call.callee for call in steps} if leaf for step in leaf.instructions]
        return {step.outputs[0].dtype for step in steps if step.function and not step.is_plain}

    @property
    def control_terms(self) -> list[Expr]:
        """The limits of its loops, and the conditions of its branches."""
        nodes = _all_nodes(self.structure)
        return [term for node in nodes for term in (*node.conditions, *(node.loop.limits if node.loop else ()))]

    @cached_property
    def _loop_sizes(self) -> frozenset[Expr]:
        return frozenset(variables(node.loop.end for node in _all_nodes(self.structure) if node.loop))

    def _structure(self) -> list[loops.Node[Header]]:
        run = self.graphs.run
        if run.program:
            return loops.nodes_of_program(run.program.steps, lambda header: header)
        return loops.nodes_of_scopes((h, scopes_of(run, self.graphs.earliest(h))[0]) for h in self.graphs.headers)

    def _variables(self) -> Variables:
        functions = [self.graphs.earliest(header) for header in self.graphs.headers]
        if any(function.kind is GraphKind.MODEL for function in functions):
            raise CannotRunError(self.place, Message("Tilescope runs PyPTO's graphs, and this is an ONNX model"))
        if functions and functions[0].kind is GraphKind.OTHER:
            functions = [Planner(self.graphs, Variables(), self.exact, {}).with_shapes(functions[0])]
        found = find_variables(functions, self.control_terms, self.graphs.run.parameters)
        for name, parameter in found.parameters.items():
            if parameter.slot is not None and not parameter.dtype:
                found.parameters[name] = replace(parameter, dtype=DEFAULT_DTYPE)
        return found

    def run(
        self,
        arrays: Mapping[str, Any],
        values: Mapping[str, int] = {},
        *,
        padding: float = float("nan"),
        observer: Observer | None = None,
        on_body: BodyObserver | None = None,
        noise: Noise | None = None,
        progress: Progress | None = None,
        place: Place | None = None,
    ) -> Execution:
        """`arrays` has one for each parameter, and is not changed. `values` gives symbols that no array's size does.

        Floating-point padding holds the number `padding`. `observer` is called after each operation, and `on_body`
        after each function. Messages about the arrays name `place`.
        """
        place = place or self.place
        parameters = {**self.parameters, **{n: p for n, p in self.variables.doubtful.items() if n in arrays}}
        inputs = self._inputs(arrays, parameters, place)
        machine = Machine(self.variables, self.hidden_indices, self.place, exact=self.exact, padding=padding)
        machine.values, machine.observer = sizes_of(inputs, parameters, values, place), observer
        machine.loop_sizes, machine.noise = self._loop_sizes, noise
        for name, array in inputs.items():
            memory = Memory(array, name, is_borrowed=True)
            memory.writes = []
            machine.parameters[name] = memory.buffer(array.dtype, array.shape)
            if (slot := parameters[name].slot) is not None:
                machine.variables[slot] = machine.parameters[name]
                machine.parameter_slots.add(slot)

        def evaluator(indices: loops.Indices) -> Scalars:
            return Scalars(partial(machine.look_up, moment=Moment(None, None, indices)))

        try:
            with np.errstate(all="ignore"):
                for header, indices in loops.iterations(self.structure, evaluator, _Turns(progress)):
                    run_function(Frame(machine, self.plans[header.magic], indices))
                    machine.bodies += 1
                    if on_body:
                        on_body(header, evaluator(indices))
        except ExpressionError as error:
            raise cannot_evaluate(self.place, error) from None
        except MemoryError:
            cause = Message("this machine has too little memory for its tensors")
            raise InputError(self.place, cause, Message("Run it at smaller sizes.")) from None
        for buffer in (*machine.parameters.values(), *machine.variables.values()):
            if buffer.memory:
                buffer.memory.close()
        execution = Execution(machine, parameters, inputs, self.pass_name, () if self.exact else self.computed_dtypes)
        execution.unused = {name: array for name, array in arrays.items() if name not in inputs}
        return execution

    def _inputs(self, arrays: Mapping[str, Any], parameters: Mapping[str, Parameter], place: Place) -> dict[str, Array]:
        stated = {name: stated_array(p) for name, p in parameters.items() if p.values is not None}
        arrays = {**stated, **arrays}
        if missing := [name for name in parameters if name not in arrays]:
            hint = Message("The kernel's parameters are: {names}", names=listed(parameters))
            raise InputError(place, Message("there is no array for {names}", names=listed(missing)), hint)
        inputs, total = {}, 0
        for name, parameter in parameters.items():
            try:
                inputs[name] = converted(arrays[name], parameter, place, exact=self.exact)
            except NotRunnableError as error:
                raise CannotRunError(self.place._replace(tensor=name), error.message) from None
            check_bytes(total := total + inputs[name].nbytes, name, place)
        return inputs

    def snapshots(
        self,
        arrays: Mapping[str, Any],
        function: str,
        indices: Mapping[str, int],
        call: tuple[str, int] | None = None,
        *,
        tensors: Collection[TensorId] | None = None,
        values: Mapping[str, int] = {},
        padding: float = float("nan"),
    ) -> dict[TensorId, Snapshot]:
        """A function's tensors, or these of them, in the last iteration that has the given indices.

        For a leaf, `call` is the name of the execute graph and the subgraph ID. The result is empty if it never runs.
        """
        found: dict[TensorId, Snapshot] = {}
        moment: list[object] = [None]

        def observe(executed: Executed) -> None:
            if executed.function.name != function or (call and executed.call and executed.call[1] != call[1]):
                return
            if any(executed.indices.get(name, value) != value for name, value in indices.items()):
                return
            if moment[0] != (now := (executed.indices, executed.call)):
                moment[0] = now
                found.clear()
            unseen = [tensor for tensor in executed.operation.inputs if tensor not in found]
            for tensor in (*unseen, *executed.operation.outputs):
                if tensors is None or tensor in tensors:
                    found[tensor] = executed.snapshot(tensor)

        self.run(arrays, values, padding=padding, observer=observe)
        return found


def stated_array(parameter: Parameter) -> Array:
    numbers = [value if isinstance(value, float) else value.constant for value in parameter.values or ()]
    shape = [size.constant or 0 for size in parameter.shape or ()]
    array = np.array(numbers)
    return array.reshape(shape) if array.size == np.prod(shape) else array


def _all_nodes(nodes: Sequence[loops.Node[Header]]) -> Iterator[loops.Node[Header]]:
    for node in nodes:
        yield node
        yield from _all_nodes(node.inside)


class _Turns:
    """Reports how far the outermost loop with more than one turn has come."""

    def __init__(self, progress: Progress | None) -> None:
        self._progress = progress
        self._loop: Loop | None = None

    def __call__(self, loop: Loop, values: range, index: int) -> None:
        if self._progress and self._loop in (None, loop) and values[0] != values[-1]:
            self._loop = None if index == values[-1] and self._loop is None else loop
            self._progress((index - values.start) // values.step, (values[-1] - values.start) // values.step + 1)
