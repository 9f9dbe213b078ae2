"""Prepares each function of a kernel, and each leaf that it calls."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from math import prod

from msgspec import structs

from tilescope.diagnostics import CannotRunError, InputError, Message, Severity
from tilescope.execute import schedule, storage
from tilescope.execute.graphs import Graphs
from tilescope.execute.leaves import as_generated
from tilescope.execute.plan import Action, Instruction, Plan, Port, Store
from tilescope.execute.variables import UPDATED_INPUT, Variables, slots_of, terms_of, whole_shape
from tilescope.graph.calls import scopes_of
from tilescope.graph.document import Header
from tilescope.graph.dtypes import GLOBAL_MEMORY
from tilescope.graph.facts import INT64_MAX
from tilescope.graph.model import DYNAMIC, Function, GraphKind, Operation, Tensor, TensorId, Version
from tilescope.inference.driver import infer_function
from tilescope.inference.opcodes import find_computation
from tilescope.inference.result import Policy
from tilescope.rules.tile.numeric.interface import NotRunnableError, Step, Target
from tilescope.rules.tile.numeric.moves import Motion, Move
from tilescope.rules.tile.numeric.rounding import storage_type
from tilescope.symbolic import Expr, Shape, integer, runtime, variables
from tilescope.symbolic.terms import subterms

DEFAULT_DTYPE = "FP32"
_VIEWS = ("VIEW", "SLICE")


class Planner:
    """`kept` names tensors to compute even though no output needs them, by function."""

    def __init__(self, graphs: Graphs, found: Variables, exact: bool, kept: Mapping[str, Collection[TensorId]]) -> None:
        self.graphs, self.variables, self.exact, self.kept = graphs, found, exact, kept
        self._leaves: dict[str, Plan] = {}

    def body(self, header: Header) -> Plan:
        function = _checked(self.graphs.body(header))
        if not self.graphs.has_final_shapes:
            function = self.with_shapes(function)
        return _Builder(self, function, header.name).plan()

    def leaf(self, hash: str) -> Plan:
        if hash not in self._leaves:
            leaf = as_generated(_checked(storage.with_spills_apart(self.graphs.leaf(hash))))
            self._leaves[hash] = replace(_Builder(self, leaf, leaf.name).plan(), sizes=self._leaf_sizes(leaf))
        return self._leaves[hash]

    def with_shapes(self, function: Function) -> Function:
        """With the valid shapes that will run: 0.2.0 overwrites what its front end declared, and later ones do not."""
        is_overwritten = function.kind is not GraphKind.OTHER and function.version is Version.RELEASE
        scopes = scopes_of(self.graphs.run, function)
        scope = scopes[0] if len(scopes) == 1 else replace(scopes[0], loops=(), conditions=())
        result = infer_function(function, scope, Policy.OVERWRITE if is_overwritten else Policy.KEEP)
        for error in result.errors if function.kind is GraphKind.OTHER else ():
            raise InputError(error.place, error.message, error.hint)
        tensors = {}
        for tensor in function.tensors.values():
            found = result.shapes[tensor.id]
            # The size of a whole tensor is not what one iteration writes of it.
            is_whole = DYNAMIC in (found.static or ()) and tensor.declared is not None
            valid = tensor.declared if is_whole else found.valid
            tensors[tensor.id] = structs.replace(tensor, shape=found.static, declared=valid, dtype=found.dtype)
        for operation in result.order:
            given = next((tensors[t].dtype for t in operation.inputs if t in tensors), "")
            for output in operation.outputs:
                if output in tensors and not tensors[output].dtype:
                    tensors[output] = structs.replace(tensors[output], dtype=given)
        return replace(function, tensors=tensors)

    def _leaf_sizes(self, leaf: Function) -> dict[str, Expr]:
        """`sym_M_dim_K` is axis K of the valid shape in M's copy, or else of the one that M had before."""
        shapes = {tensor.declared for tensor in leaf.tensors.values() if tensor.declared}
        if not any(map(runtime.is_leaf_size, variables(size for shape in shapes for size in shape))):
            return {}
        earlier, sizes = self.graphs.partitioned(leaf), {}
        for tensor, writers in leaf.writers.items():
            before = earlier.tensors.get(tensor) if earlier else None
            copied = writers[0].expressions("valid_shape") if writers[0].expressions("raw_shape") else None
            for shape in (before and before.declared, copied):
                for axis, size in enumerate(shape or ()):
                    if not any(term.name.startswith(f"sym_{tensor}_") for term in variables([size])):
                        sizes[f"sym_{tensor}_dim_{axis}"] = size
        return sizes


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
        self._planner, self._function, self._name = planner, function, name
        self._is_leaf = function.kind is GraphKind.LEAF
        self._is_scheduled = self._is_leaf and any(map(storage.has_address, function.tensors.values()))
        self._ports: dict[TensorId, Port] = {}
        self._stores: dict[int, Store] = {}
        self._operations = self._ordered()
        self._callees = {op.id: planner.leaf(str(op.attributes.get("callee"))) for op in self._operations if op.is_call
                         and function.kind is GraphKind.ROOT}  # fmt: skip
        self._aliases = {operation.id: operation for operation in self._reshapes_into_outcasts()}
        links = [*self._links(), *((op.inputs[0], op.outputs[0]) for op in self._aliases.values())]
        self._groups = storage.shared_memory(function, self._operations, links)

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
        return Plan(self._function, instructions, self._ports)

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
            if reshape.opcode != "RESHAPE" or not reshape.inputs or not self._is_in_place(reshape):
                continue
            if any(map(self._places, function.writers.get(reshape.inputs[0], ()))):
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
        found.feeds_placement = found.action is Action.VIEW and any(map(self._places, readers))

    def _action(self, operation: Operation, motion: Motion) -> Action:
        source, target = (self._function.tensors[t] for t in (operation.inputs[0], operation.outputs[0]))
        if storage.is_alias(self._function, operation) or operation.id in self._aliases:
            return Action.NOTHING
        if self._is_leaf and operation.opcode in storage.ALIASING and source.memory == target.memory == GLOBAL_MEMORY:
            return Action.NOTHING
        if motion is Motion.RELABEL:
            return Action.RELABEL
        return Action.PLACE if self._places(operation) else Action.TAKE

    def _places(self, operation: Operation) -> bool:
        move = find_computation(operation.opcode)
        if not isinstance(move, Move) or not operation.inputs or not operation.outputs:
            return False
        if move.motion is not Motion.EITHER:
            return move.motion is Motion.PLACE
        source, target = (self._function.tensors[t].shape or () for t in (operation.inputs[0], operation.outputs[0]))
        return source != target and all(a <= b for a, b in zip(source, target, strict=False))

    def _port(self, id: TensorId) -> Port:
        if id in self._ports:
            return self._ports[id]
        function, tensor = self._function, self._function.tensors[id]
        if tensor.shape is None:
            raise NotRunnableError("the rank of tensor {id} is unknown", id=id)
        dtype, shape, group = tensor.dtype or DEFAULT_DTYPE, self._whole_shape(tensor), self._groups[id]
        valid = tensor.declared if tensor.declared and len(tensor.declared) == len(shape) else shape
        if function.kind is GraphKind.ROOT and any(map(runtime.is_call_parameter, variables(valid))):
            valid = shape
        origin = tensor.dynamic_offset or tuple(map(integer, tensor.offset))
        # Memory that is seen as two dtypes must hold the real bytes of both.
        is_exact = self._planner.exact and (len(group) == 1 or self._has_one_dtype(group))
        port = self._ports[id] = Port(
            tensor, _name(tensor), dtype, storage_type(dtype, is_exact), shape, valid,
            tuple(INT64_MAX if n == DYNAMIC else n for n in tensor.shape),
            origin if len(origin) == len(shape) and any(at.constant != 0 for at in origin) else None,
        )  # fmt: skip
        writers = function.writers.get(id, ())
        port.is_in_place = any(map(self._is_in_place, writers))
        if self._is_leaf and id in function.boundary:
            port.argument = (*function.incasts, *function.outcasts).index(id)
        elif self._is_leaf and (outer := [t for t in group if t in function.boundary]):
            port.within, port.raw_shape = self._port(outer[0]), tuple(map(integer, tensor.buffer_shape or ()))
        elif len(group) > 1 or id in function.boundary or len(writers) != 1 or self._writes_a_part(writers[0]):
            port.raw_shape, port.store = self._raw_shape(tensor), self._store(group, port)
        return port

    def _is_in_place(self, writer: Operation) -> bool:
        """Tiling drops the attribute, but only a reshape in place can have a dynamic size."""
        is_dynamic = DYNAMIC in (self._function.tensors[writer.outputs[0]].shape or ())
        is_reshape = writer.opcode == "RESHAPE" and (is_dynamic or bool(writer.attributes.get("is_inplace")))
        return is_reshape or writer.opcode in UPDATED_INPUT

    def _has_one_dtype(self, group: Sequence[TensorId]) -> bool:
        return all(self._function.tensors[t].dtype == self._function.tensors[group[0]].dtype for t in group)

    def _writes_a_part(self, writer: Operation) -> bool:
        return writer.is_call or writer.opcode == "L0C_COPY_OUT_CONV" or self._places(writer)

    def _whole_shape(self, tensor: Tensor) -> Shape:
        """Later passes change what an outcast declares, so its dynamic sizes are those of the tensor graph."""
        if tensor.id in self._function.boundary and not self._is_leaf:
            early = self._planner.variables.shapes.get((self._name, slots_of(self._function, tensor.id)[0]))
            if early and len(early) == len(tensor.shape or ()):
                return whole_shape(tensor, early)
        return whole_shape(tensor)

    def _raw_shape(self, tensor: Tensor) -> Shape:
        own, raw = tensor.shape or (), tensor.buffer_shape
        if raw is None or len(raw) != len(own):
            raw = own
        if DYNAMIC not in raw:
            return tuple(map(integer, raw))
        group = (self._function.tensors[t] for t in self._groups[tensor.id])
        wholes = sorted((t for t in group if t.shape == raw), key=lambda t: t.id not in self._function.boundary)
        sizes = self._whole_shape(wholes[0] if wholes else tensor)
        return tuple(size if n == DYNAMIC else integer(n) for n, size in zip(raw, sizes, strict=True))

    def _store(self, group: list[TensorId], port: Port) -> Store:
        if id(group) not in self._stores:
            function = self._function
            tensors = [function.tensors[t] for t in group]
            incasts, outcasts = (
                tuple(slot for t in group if t in side and not self._is_leaf for slot in slots_of(function, t))
                for side in (function.incasts, function.outcasts)
            )
            largest = max(tensors, key=lambda t: (t.id in function.boundary, _bytes(t)))
            is_replaced = any((self._name, slot) in self._planner.variables.replaced for slot in outcasts)
            kind = port.kind if self._has_one_dtype(group) else storage_type(largest.dtype)
            self._stores[id(group)] = Store(
                _name(largest), self._raw_shape(largest), kind, incasts, outcasts, is_replaced
            )
        return self._stores[id(group)]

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


def _bytes(tensor: Tensor) -> int:
    return abs(prod(tensor.buffer_shape or tensor.shape or ())) * storage_type(tensor.dtype or DEFAULT_DTYPE).itemsize


def _name(tensor: Tensor) -> object:
    if tensor.has_own_name:
        return tensor.name
    return tensor.id if isinstance(tensor.id, str) else Message("tensor {id}", id=tensor.id)
