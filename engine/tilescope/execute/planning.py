"""Prepares each function of a kernel, and each leaf that it calls."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from msgspec import structs

from tilescope.diagnostics import CannotRunError, Diagnostic, InputError, Message, Severity
from tilescope.execute import schedule, storage
from tilescope.execute.graphs import Graphs
from tilescope.execute.leaves import LeafSizes, as_generated
from tilescope.execute.plan import Action, Instruction, Plan, Port
from tilescope.execute.ports import Ports, is_in_place, places
from tilescope.execute.variables import UPDATED_INPUT, Variables, slots_of, terms_of, whole_shape
from tilescope.graph.calls import scopes_of
from tilescope.graph.document import Header
from tilescope.graph.dtypes import GLOBAL_MEMORY
from tilescope.graph.model import DYNAMIC, Function, GraphKind, Operation, TensorId, Version
from tilescope.inference.driver import infer_function
from tilescope.inference.opcodes import find_computation
from tilescope.inference.result import Policy
from tilescope.rules.tile.numeric.interface import NotRunnableError, Step, Target
from tilescope.rules.tile.numeric.moves import Motion, Move
from tilescope.symbolic import Expr, runtime
from tilescope.symbolic.terms import subterms

_VIEWS = ("VIEW", "SLICE")


class Planner:
    """`kept` names tensors to compute even though no output needs them, by function."""

    def __init__(self, graphs: Graphs, found: Variables, exact: bool, kept: Mapping[str, Collection[TensorId]]) -> None:
        self.graphs, self.variables, self.exact, self.kept = graphs, found, exact, kept
        self.warnings: list[Diagnostic] = []
        """About one of our own graphs, such as a misspelt attribute."""
        self._leaves: dict[str, Plan] = {}

    def body(self, header: Header) -> Plan:
        function = _checked(self.graphs.body(header))
        if not self.graphs.has_final_shapes:
            function = self.with_shapes(function)
        if function.is_dump:
            function = storage.with_wide_accumulators(function)
            function = storage.with_final_reshapes(function, partial(self.graphs.last_tile_graph, header))
        plan = _Builder(self, function, header.name).plan()
        if function.kind is GraphKind.TENSOR:
            plan.find_tiled_loads = partial(self.graphs.tiled_loads, header)
        return plan

    def leaf(self, hash: str) -> Plan:
        if hash not in self._leaves:
            leaf = as_generated(_checked(storage.with_spills_apart(self.graphs.leaf(hash))))
            plan = self._leaves[hash] = _Builder(self, leaf, leaf.name).plan()
            plan.sizes = LeafSizes(leaf, partial(self.graphs.partitioned, leaf))
        return self._leaves[hash]

    def with_shapes(self, function: Function) -> Function:
        """With the valid shapes that will run: 0.2.0 overwrites what its front end declared, and later ones do not."""
        is_overwritten = function.kind is not GraphKind.OTHER and function.version is Version.RELEASE
        scopes = scopes_of(self.graphs.run, function)
        if function.kind is GraphKind.OTHER:
            function = _with_sizes_of_arrays(function)
        scope = scopes[0] if len(scopes) == 1 else replace(scopes[0], loops=(), conditions=())
        result = infer_function(function, scope, Policy.OVERWRITE if is_overwritten else Policy.KEEP)
        for found in result.diagnostics if function.kind is GraphKind.OTHER else ():
            if found.severity is Severity.ERROR:
                raise InputError(found.place, found.message, found.hint)
            self.warnings.append(found)
        tensors = {}
        for tensor in function.tensors.values():
            shapes = result.shapes[tensor.id]
            # The size of a whole tensor is not what one iteration writes of it.
            is_whole = DYNAMIC in (shapes.static or ()) and tensor.declared is not None
            valid = tensor.declared if is_whole else shapes.valid
            tensors[tensor.id] = structs.replace(tensor, shape=shapes.static, declared=valid, dtype=shapes.dtype)
        for operation in result.order:
            given = next((tensors[t].dtype for t in operation.inputs if t in tensors), "")
            for output in operation.outputs:
                if output in tensors and not tensors[output].dtype:
                    tensors[output] = structs.replace(tensors[output], dtype=given)
        return replace(function, tensors=tensors)


def _with_sizes_of_arrays(function: Function) -> Function:
    """In one of our graphs, a parameter's size of -1 is that of its array."""
    tensors = dict(function.tensors)
    for id in function.boundary.keys() & tensors.keys():
        sizes = tensors[id].declared or whole_shape(tensors[id])
        if any(size.has_unknown for size in sizes):
            named = (runtime.size_of(str(id), axis) if size.has_unknown else size for axis, size in enumerate(sizes))
            tensors[id] = structs.replace(tensors[id], declared=tuple(named))
    return replace(function, tensors=tensors)


def _checked(function: Function) -> Function:
    for problem in function.problems:
        if problem.severity is Severity.ERROR:
            raise InputError(problem.place, problem.message, problem.hint)
    for operation in function.operations:
        for tensor in (*operation.inputs, *operation.outputs):
            if tensor not in function.tensors:
                raise InputError(function.place(operation), Message("there is no tensor {id}", id=tensor))
    return function


class _Builder:
    def __init__(self, planner: Planner, function: Function, name: str) -> None:
        self._planner, self._function = planner, function
        self._is_leaf = function.kind is GraphKind.LEAF
        self._is_scheduled = self._is_leaf and any(map(storage.has_address, function.tensors.values()))
        self._operations = self._ordered()
        self._callees = {op.id: planner.leaf(str(op.attributes.get("callee"))) for op in self._operations if op.is_call
                         and function.kind is GraphKind.ROOT}  # fmt: skip
        self._aliases = {operation.id: operation for operation in self._reshapes_into_outcasts()}
        links = [*self._links(), *((op.inputs[0], op.outputs[0]) for op in self._aliases.values())]
        groups = storage.shared_memory(function, self._operations, links)
        self._port = Ports(function, name, groups, planner.variables, planner.exact)

    def plan(self) -> Plan:
        self._refuse_unknown_opcodes()
        instructions = []
        for operation in self._operations:
            try:
                instructions.append(self._instruction(operation))
            except NotRunnableError as error:
                raise CannotRunError(self._function.place(operation), error.message) from None
        if self._is_leaf:
            self._pair_repeated_operands(instructions)
        if self._is_scheduled:
            storage.note_overwrites(instructions)
        last_users = {port: step for step in instructions for port in step.inputs if not port.store}
        for port, instruction in last_users.items():
            instruction.releases.append(port)
        return Plan(self._function, instructions, self._port.by_tensor)

    def _ordered(self) -> list[Operation]:
        function = self._function
        if self._is_leaf or function.kind is GraphKind.ROOT:
            operations = [operation for operation in function.operations if not operation.is_bookkeeping]
        else:
            wanted = (*function.outcasts, *self._planner.kept.get(function.name, ()))
            operations = schedule.live_operations(function, wanted)
        if self._is_scheduled:
            return operations
        return schedule.in_order(function, operations, dict(self._scalar_sources(operations)))

    def _scalar_sources(self, operations: Sequence[Operation]) -> Iterator[tuple[int, list[TensorId]]]:
        """The outcasts from which each operation reads a scalar that the same function computes."""
        function, computed = self._function, self._planner.variables.computed
        holders = {n: t for n, slot in computed.items() for t in function.outcasts if slot in slots_of(function, t)}
        for operation in operations if holders and not self._is_leaf else ():
            numbers = {t.args[0].constant for t in subterms(terms_of(function, [operation]))
                       if runtime.is_computed_element(t)}  # fmt: skip
            yield operation.id, [tensor for number, tensor in holders.items() if number in numbers]

    def _links(self) -> Iterator[tuple[TensorId, TensorId]]:
        """The operands of a call that its leaf takes for the same memory."""
        for operation in self._operations:
            actual = (*operation.inputs, *operation.outputs)
            for inner in self._callees[operation.id].instructions if operation.id in self._callees else ():
                position = UPDATED_INPUT.get(inner.operation.opcode, 0 if inner.action is Action.NOTHING else None)
                if position is not None and position < len(inner.inputs):
                    source, target = inner.inputs[position].argument, inner.outputs[0].argument
                    if source is not None and target is not None and max(source, target) < len(actual):
                        yield actual[source], actual[target]

    def _reshapes_into_outcasts(self) -> Iterator[Operation]:
        """After `y[:] = reshape(t, inplace=True)`, what any iteration assembles into `t` is written into `y`."""
        function = self._function
        for reshape in self._operations if not self._is_leaf else ():
            if reshape.opcode != "RESHAPE" or not reshape.inputs or not is_in_place(function, reshape):
                continue
            if any(places(function, writer) for writer in function.writers.get(reshape.inputs[0], ())):
                result = function.tensors[reshape.outputs[0]]
                yield reshape
                for reader in function.readers.get(result.id, ()):
                    target = function.tensors[reader.outputs[0]]
                    if reader.opcode == "ASSEMBLE" and target.id in function.outcasts and target.shape == result.shape:
                        yield reader

    def _refuse_unknown_opcodes(self) -> None:
        unknown = [op for op in self._operations if op.id not in self._callees and not find_computation(op.opcode)]
        if unknown:
            names = ", ".join(Counter(operation.opcode for operation in unknown))
            cause = Message("Tilescope has no numeric function for {opcodes}", opcodes=names)
            raise CannotRunError(self._function.place(unknown[0]), cause)

    def _instruction(self, operation: Operation) -> Instruction:
        inputs, outputs = [*map(self._port, operation.inputs)], [*map(self._port, operation.outputs)]
        if callee := self._callees.get(operation.id):
            if (len(callee.function.incasts), len(callee.function.outcasts)) != (len(inputs), len(outputs)):
                raise NotRunnableError("its operands are not as many as those of the leaf that it calls")
            arguments = operation.expressions("arguments") or ()
            return Instruction(operation, Action.CALL, inputs, outputs, callee=callee, arguments=arguments)
        function = find_computation(operation.opcode)
        symbolic = [n for n, v in operation.attributes.items() if isinstance(v, Expr) or operation.expressions(n)]
        found = Instruction(operation, Action.COMPUTE, inputs, outputs, function, symbolic)
        if not outputs:
            raise NotRunnableError("it needs {needed} output(s), and has {n}", needed=1, n=0)
        if isinstance(function, Move):
            if not inputs and self._function.is_dump:
                # A pass has lost its source, so its result holds no data.
                return replace(found, action=Action.NOTHING, function=None, symbolic=())
            if not inputs:
                raise NotRunnableError("it needs {needed} input(s), and has {n}", needed=1, n=0)
            self._complete_move(found, function)
        return found

    def _complete_move(self, found: Instruction, move: Move) -> None:
        operation, source, target = found.operation, found.inputs[0], found.outputs[0]
        found.action, found.symbolic = self._action(operation, move.motion), ()
        found.offset = operation.expressions("offset")
        if GLOBAL_MEMORY in (source.tensor.memory, target.tensor.memory):
            found.raw_shape = operation.expressions("raw_shape")
        ranks = [Target((), (1,) * len(target.shape), target.dtype)]
        found.axes = move.axes(Step(operation.opcode, operation.attributes, (), ranks, lambda _position: 0))
        found.is_plain = source.dtype == target.dtype and not (source.tensor.memory == "L0C" and _converts(operation))
        if found.action is Action.TAKE and operation.opcode in _VIEWS:
            if source.dtype != target.dtype and source.tensor.memory == target.tensor.memory:
                found.action, found.function = Action.RELABEL, Move(Motion.RELABEL)
            elif found.is_plain and not found.axes and not target.store:
                is_alias = source.tensor.memory == target.tensor.memory and not self._is_leaf
                found.action = Action.VIEW if is_alias else Action.TAKE
        readers = self._function.readers.get(target.tensor.id, ())
        found.feeds_placement = found.action is Action.VIEW and any(places(self._function, op) for op in readers)

    def _action(self, operation: Operation, motion: Motion) -> Action:
        source, target = (self._function.tensors[t] for t in (operation.inputs[0], operation.outputs[0]))
        if storage.is_alias(self._function, operation) or operation.id in self._aliases:
            return Action.NOTHING
        if self._is_leaf and operation.opcode in storage.ALIASING and source.memory == target.memory == GLOBAL_MEMORY:
            return Action.NOTHING
        if motion is Motion.RELABEL:
            return Action.RELABEL
        return Action.PLACE if places(self._function, operation) else Action.TAKE

    def _pair_repeated_operands(self, instructions: Sequence[Instruction]) -> None:
        """A leaf lists a tensor once for each copy of it, and another call can pass a different tensor to each."""
        incasts, outcasts = self._function.incasts, self._function.outcasts
        for is_input, formal, first in ((True, incasts, 0), (False, outcasts, len(incasts))):
            users: dict[TensorId, list[tuple[int, list[Port]]]] = {}
            for instruction in instructions:
                ports = instruction.inputs if is_input else instruction.outputs
                if ports and ports[0].argument is not None:
                    raw_shape = instruction.operation.expressions("raw_shape") or ()
                    where = max((runtime.argument_position(size) or 0 for size in raw_shape), default=0)
                    users.setdefault(ports[0].tensor.id, []).append((where, ports))
            positions: dict[TensorId, list[int]] = {}
            for position, tensor in enumerate(formal, first):
                positions.setdefault(tensor, []).append(position)
            for tensor, found in users.items():
                if len(found) == len(positions.get(tensor, ())) and all(where for where, _ in found):
                    found.sort(key=lambda user: user[0])
                    for (_, ports), position in zip(found, positions[tensor], strict=True):
                        ports[0] = replace(ports[0], argument=position)


def _converts(operation: Operation) -> bool:
    return bool(operation.attributes.get("relu_type") or operation.attributes.get("scale_value"))
