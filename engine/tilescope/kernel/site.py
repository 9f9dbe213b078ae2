"""One graph in one nest of loops, with the regions that its operations read and write."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache, cached_property
from typing import NamedTuple, TypeAlias

from tilescope.diagnostics import Diagnostic, Message, Severity
from tilescope.graph.model import DYNAMIC, Operation, SourceLine, StaticShape, TensorId
from tilescope.graph.onnx_terms import FUNCTION
from tilescope.inference import flow
from tilescope.inference.dependence import Flow, Read
from tilescope.inference.opcodes import find_opcode
from tilescope.inference.result import Result
from tilescope.inference.validation import BAD_OPERANDS, SHAPE_MISMATCH
from tilescope.kernel.source_lines import nearest_lines
from tilescope.language import N_
from tilescope.symbolic import Expr, Shape, clamp, integer, maximum, runtime, variables

VariableId: TypeAlias = tuple[str, TensorId]
"""Names a tensor of the kernel in all of its functions."""


class Omission(StrEnum):
    """Why an operation that leads to an output is not checked."""

    BAD_INPUT = N_("operands or attributes are wrong")
    NO_RULE = N_("an opcode has no rule")
    UNKNOWN_SIZE = N_("a size is unknown")
    NO_DEPENDENCE = N_("it is not known which elements are read")
    CALL = N_("calls are not followed")


class Move(NamedTuple):
    """An operation reads or writes `size` elements from `offset` on, along the axes of `tensor`."""

    operation: Operation
    tensor: TensorId
    offset: Shape
    size: Shape

    @property
    def end(self) -> Shape:
        return tuple(at + n for at, n in zip(self.offset, self.size, strict=True))


class Alias(NamedTuple):
    reshape: Operation
    outcast: TensorId


@dataclass(frozen=True, eq=False)
class Site:
    result: Result
    stage: str
    indices: frozenset[Expr]
    has_ranges: bool
    """Whether the range of every index is known."""
    load_tiled: Callable[[], "Site | None"] = lambda: None
    _held: dict[tuple[StaticShape, Shape], Shape] = field(default_factory=dict)
    _dependences: dict[int, Sequence[Read] | None] = field(default_factory=dict)
    _resolved: dict[Shape, bool] = field(default_factory=dict)
    _limits: dict[TensorId, Shape] = field(default_factory=dict)

    @cached_property
    def tiled(self) -> "Site | None":
        """The same function after tiling, where this is its tensor graph."""
        return self.load_tiled()

    @cached_property
    def operations(self) -> list[Operation]:
        """In order, those of `live` whose shapes can be trusted."""
        return [op for op in self.live if op.id not in self._dropped]

    @cached_property
    def omitted(self) -> dict[Omission, list[Operation]]:
        """Those of `live` that are not checked. Some are among `operations`, so that padding is followed up to them."""
        found: dict[Omission, list[Operation]] = {}
        for op in self.live:
            if omission := self._dropped.get(op.id) or self._opaque(op):
                found.setdefault(omission, []).append(op)
        return found

    @cached_property
    def _dropped(self) -> dict[int, Omission]:
        failed = {found.place.operation for found in self.result.diagnostics if _makes_unusable(found)}
        dropped: dict[int, Omission] = {}
        # Their valid shapes are guesses. A fault that follows from a guess would not be the kernel's.
        guessed: dict[TensorId, Omission] = {}
        for op in self.live:
            cause = Omission.BAD_INPUT if op.id in failed else None
            if cause or (guessed and (cause := next((guessed[t] for t in op.inputs if t in guessed), None))):
                dropped[op.id] = cause
                guessed |= dict.fromkeys(op.outputs, cause)
            elif not self._sound.issuperset((op.outputs[0], *op.inputs)) or not self._is_placed(op):
                dropped[op.id] = Omission.UNKNOWN_SIZE if self._has_rule(op) else Omission.NO_RULE
            elif self._writes_through_alias(op):
                dropped[op.id] = Omission.NO_DEPENDENCE
            elif not self._has_rule(op) and self._reads_padding(op):
                guessed |= {t: Omission.NO_RULE for t in op.outputs if not self.result.function.tensors[t].declared}
        return dropped

    def _opaque(self, operation: Operation) -> Omission | None:
        """Why it cannot be told which elements an operation reads and writes, where that matters."""
        if not self._has_rule(operation):
            return Omission.NO_RULE
        if operation.is_call:
            return Omission.CALL
        if FUNCTION in operation.attributes:
            return None  # A model's local function is a site of its own.
        if (kind := self.flow(operation)) is Flow.RESHAPE:
            is_dynamic = DYNAMIC in (*self.static(operation.inputs[0]), *self.static(operation.outputs[0]))
            return Omission.NO_DEPENDENCE if is_dynamic and self._reads_padding(operation) else None
        if kind is not Flow.UNKNOWN or find_opcode(operation.opcode).is_operator:
            return None
        is_move = flow.flow_of(operation) in (Flow.WINDOW, Flow.PLACE) or "offset" in operation.attributes
        return Omission.NO_DEPENDENCE if is_move or self._reads_padding(operation) else None

    def _has_rule(self, operation: Operation) -> bool:
        return bool(find_opcode(operation.opcode).rules) or operation.is_call or FUNCTION in operation.attributes

    def _reads_padding(self, operation: Operation) -> bool:
        simplify = self.result.simplify
        return any(self.valid(tensor) != simplify.shape(self.limit(tensor)) for tensor in operation.inputs)

    def _writes_through_alias(self, operation: Operation) -> bool:
        """For a split K, a late pass clears the output through a second tensor, which has the shape of one tile."""
        function, target = self.result.function, operation.outputs[0]
        if not operation.attributes.get("is_copy_out") or target in function.boundary:
            return False
        buffers = (function.tensors[tensor].buffer for tensor in function.outcasts if tensor in function.tensors)
        return function.is_dump and function.tensors[target].buffer in buffers

    def _is_placed(self, operation: Operation) -> bool:
        return (offset := operation.expressions("offset")) is None or self._is_resolved(offset)

    def _is_resolved(self, shape: Shape) -> bool:
        """A late pass can leave a call's parameter, which no file of the run explains."""
        if shape not in self._resolved:
            is_late = self.result.function.is_dump and self.result.scope.has_ranges
            self._resolved[shape] = not is_late or not any(map(runtime.is_call_parameter, variables(shape)))
        return self._resolved[shape]

    @cached_property
    def live(self) -> list[Operation]:
        """In order, the operations that lead to an output. The front end leaves many that lead nowhere."""
        wanted, live = set(self.outputs), []
        for op in reversed(self.result.order):
            if not op.is_bookkeeping and not wanted.isdisjoint(op.outputs):
                wanted.update(op.inputs)
                live.append(op)
        return live[::-1]

    @cached_property
    def outputs(self) -> frozenset[TensorId]:
        """The tensors that outlive the function. One that is reshaped into an outcast stands for it."""
        reshaped = {alias.outcast for alias in self.aliases.values()}
        return frozenset(self.result.specialised.outcasts).difference(reshaped).union(self.aliases)

    @cached_property
    def aliases(self) -> dict[TensorId, Alias]:
        """`y[:] = reshape(rows, inplace=True)` moves nothing: the tiles of `rows` are written straight into y."""
        function, found = self.result.specialised, {}
        for op in (op for op in function.operations if op.opcode == "RESHAPE" and op.attributes.get("is_inplace")):
            source, readers = op.inputs[0], function.readers.get(op.outputs[0], ())
            is_placed = {flow.flow_of(writer) for writer in function.writers.get(source, ())} == {Flow.PLACE}
            copies = [r for r in readers if r.opcode == "ASSEMBLE" and r.outputs[0] in function.outcasts]
            if is_placed and len(copies) == 1 and source not in function.boundary and DYNAMIC in self.static(source):
                outcast = copies[0].outputs[0]
                if len(function.writers[outcast]) == 1 and self.limit(outcast) == self.limit(op.outputs[0]):
                    found[source] = Alias(op, outcast)
        return found

    @cached_property
    def _sound(self) -> set[TensorId]:
        """The tensors whose rank and sizes are known."""
        is_known = cache(_is_known)
        known = ((t, found) for t, found in self.result.shapes.items() if is_known(found.valid, found.static))
        return {tensor for tensor, found in known if self._is_resolved(found.valid or ())}

    @cached_property
    def variables(self) -> list[Expr]:
        """Those of its tensors' shapes."""
        shapes = dict.fromkeys(
            shape for found in self.result.shapes.values() for shape in (found.valid, found.declared)
        )
        return variables(size for shape in shapes for size in shape or ())

    @cached_property
    def position(self) -> dict[int, int]:
        return {operation.id: number for number, operation in enumerate(self.operations)}

    def readers(self, tensor: TensorId) -> list[Operation]:
        return [op for op in self.result.specialised.readers.get(tensor, ()) if op.id in self.position]

    def user(self, tensor: TensorId) -> Operation | None:
        """Its first writer, or else its first reader."""
        function = self.result.function
        return next(iter([*function.writers.get(tensor, ()), *function.readers.get(tensor, ())]), None)

    def flow(self, operation: Operation) -> Flow:
        """Of one of `operations`."""
        return self._flows[operation.id]

    @cached_property
    def _flows(self) -> dict[int, Flow]:
        def found(op: Operation) -> Flow:
            # An elementwise dependence fits any shapes, and most operations have one.
            kind = flow.flow_of(op)
            return kind if kind is Flow.ELEMENTWISE or self.dependence(op) is not None else Flow.UNKNOWN

        return {op.id: found(op) for op in self.operations}

    def dependence(self, operation: Operation) -> Sequence[Read] | None:
        """How it reads each of its inputs. None where that is not known."""
        if operation.id not in self._dependences:
            self._dependences[operation.id] = flow.reads_of(self.result.function, operation, self.static)
        return self._dependences[operation.id]

    def first_read(self, operation: Operation) -> Read:
        """Of an operation whose flow is known."""
        return (self.dependence(operation) or ())[0]

    def results(self, operation: Operation) -> list[TensorId]:
        """The outputs for which its dependence holds. Working space is none."""
        operands, (first, *others) = find_opcode(operation.opcode).operands, operation.outputs
        others = others[: len(operands.outputs) - 1] if operands else others
        return [first, *(t for t in others if t in self._sound and self.static(t) == self.static(first))]

    def depth(self, operation: Operation, slot: int, axis: int) -> Expr:
        """How many positions of a mixed axis are read. A matmul takes its K from the left factor."""
        if self.flow(operation) is Flow.MATMUL:
            slot, axis = 0, self.inner_axes(operation)[0]
        return self.valid(operation.inputs[slot])[axis]

    def inner_axes(self, matmul: Operation) -> list[int]:
        """Where each factor has its K."""
        return [flow.mixed_axes(read)[0] for read in (self.dependence(matmul) or ())[:2]]

    def static(self, tensor: TensorId) -> StaticShape:
        """Without the padding that only aligns it."""
        return self.result.function.tensors[tensor].unpadded or self.result.shapes[tensor].static or ()

    def limit(self, tensor: TensorId) -> Shape:
        """The tensor's whole extent. A dynamic size is the one that it declares."""
        if tensor not in self._limits:
            found = self.result.shapes[tensor]
            sizes = zip(self.static(tensor), found.declared or found.valid or (), strict=True)
            self._limits[tensor] = tuple(size if n == DYNAMIC else integer(n) for n, size in sizes)
        return self._limits[tensor]

    def valid(self, tensor: TensorId) -> Shape:
        """The valid shape as tiling leaves it: no less than empty, and no more than the tile."""
        shapes = self.static(tensor), self.result.shapes[tensor].valid or ()
        if shapes not in self._held:
            held = (maximum(size, 0) if n == DYNAMIC else clamp(size, 0, n) for n, size in zip(*shapes, strict=True))
            self._held[shapes] = self.result.simplify.shape(held)
        return self._held[shapes]

    @cached_property
    def windows(self) -> dict[TensorId, Move]:
        """What each window reads, by its output. A view of a view reads the first one's source, as once they merge."""
        found: dict[TensorId, Move] = {}
        for op in self.operations:
            if self.flow(op) is Flow.WINDOW:
                source, size = op.inputs[0], self.valid(op.outputs[0])
                axes, offset = self.first_read(op).order, self.first_read(op).source_offset
                if (outer := found.get(source)) and self.is_alias(outer.operation):
                    source, offset = outer.tensor, tuple(a + b for a, b in zip(outer.offset, offset, strict=True))
                size = tuple(size[axis] for axis in axes)
                found[op.outputs[0]] = Move(op, source, self.result.simplify.shape(offset), size)
        return found

    def clamps_itself(self, window: Move, axis: int) -> bool:
        """Whether its size on an axis of its source is spelled as what is left of that, so that it ends inside it."""
        raw = self.result.shapes[window.operation.outputs[0]].raw or ()
        size = raw[self.first_read(window.operation).order[axis]]
        left = self.result.simplify.shape((self.limit(window.tensor)[axis], window.offset[axis]))
        return runtime.is_view_dimension(size) and self.result.simplify.shape(size.args[:2]) == left

    def is_alias(self, window: Operation) -> bool:
        """Whether a window moves nothing itself."""
        source, target = (self.result.function.tensors[t] for t in (window.inputs[0], window.outputs[0]))
        is_plain = window.opcode in ("VIEW", "SLICE") and not window.attributes.get("l1_to_l0_transpose")
        return is_plain and source.memory == target.memory and len(self.result.function.writers[target.id]) == 1

    def is_loaded(self, tensor: TensorId) -> bool:
        """Whether a window's elements are used, and it is not merely the source of narrower windows."""
        if self.result.function.boundary.get(tensor) == "outcast" or not self.is_alias(self.windows[tensor].operation):
            return True
        return any(self.flow(reader) is not Flow.WINDOW for reader in self.readers(tensor))

    @cached_property
    def loads(self) -> list[Move]:
        return [move for tensor, move in self.windows.items() if self.is_loaded(tensor)]

    @cached_property
    def viewed(self) -> frozenset[TensorId]:
        return frozenset(move.tensor for move in self.windows.values())

    @cached_property
    def placements(self) -> list[Move]:
        found = []
        for op in self.operations:
            if self.flow(op) is Flow.PLACE:
                size, read = self.valid(op.inputs[0]), self.first_read(op)
                offset = self.result.simplify.shape(read.target_offset)
                # At most two axes are swapped, so the order is its own inverse.
                found.append(Move(op, op.outputs[0], offset, tuple(size[d] for d in read.order)))
        return found

    @cached_property
    def unordered_writes(self) -> list[list[Move]]:
        """Tensor by tensor. Writes of different iterations are ordered, and an unrolled body holds several of those."""
        if any(loop.unroll > 1 for loop in self.result.scope.loops):
            return []
        by_target: dict[TensorId, list[Move]] = {}
        for move in self.placements:
            if flow.overwrites(move.operation):
                by_target.setdefault(move.tensor, []).append(move)
        return [moves for moves in by_target.values() if len(moves) > 1]

    @cached_property
    def writes(self) -> dict[TensorId, list[Move]]:
        """Every write, by tensor. An operation that places nothing writes its whole output."""
        placed = {move.operation.id: move for move in self.placements}
        found: dict[TensorId, list[Move]] = {}
        for op in self.operations:
            for tensor in op.outputs[: 1 if op.id in placed else None]:
                if len(self.static(tensor)) == len(self.result.shapes[tensor].valid or ()):
                    found.setdefault(tensor, []).append(placed.get(op.id) or self._whole(op, tensor))
        return found

    def reads(self) -> Iterator[Move]:
        """Every read of one of the function's inputs."""
        incasts = dict.fromkeys(self.result.function.incasts)
        yield from (move for move in self.loads if move.tensor in incasts)
        for tensor in incasts:
            yield from (self._whole(op, tensor) for op in self.readers(tensor) if self.flow(op) is not Flow.WINDOW)

    def _whole(self, operation: Operation, tensor: TensorId) -> Move:
        size = self.limit(tensor)
        return Move(operation, tensor, (integer(0),) * len(size), size)

    def variable(self, tensor: TensorId) -> VariableId | None:
        """Which of the kernel's tensors an incast or outcast is."""
        function = self.result.function
        if tensor in self.aliases and (whole := self.variable(self.aliases[tensor].outcast)):
            return "reshaped", whole[1]
        if tensor not in function.boundary:
            return None
        slots = function.slots.get(tensor)
        return ("slot", min(slots)) if slots else (function.name, tensor)

    def name(self, tensor: TensorId) -> Message | str:
        """The kernel's own name for a tensor, where it has one."""
        record = self.result.function.tensors[tensor]
        if record.has_own_name:
            return record.name
        return tensor if isinstance(tensor, str) else Message("tensor {id}", id=tensor)

    def line(self, operation: Operation) -> tuple[SourceLine | None, bool]:
        """Its line in the kernel, or else that of the nearest operation that has one; and whether it is its own."""
        if operation.source and not operation.source.is_in_compiler:
            return operation.source, True
        if near := self._nearest_lines.get(operation.id):
            return near, False
        return operation.source, operation.source is not None

    @cached_property
    def _nearest_lines(self) -> dict[int, SourceLine]:
        return nearest_lines(self.result.function, self.result.order)


def _makes_unusable(found: Diagnostic) -> bool:
    return found.severity is Severity.ERROR or found.code in (BAD_OPERANDS, SHAPE_MISMATCH)


def _is_known(valid: Shape | None, static: StaticShape | None) -> bool:
    if valid is None or static is None:
        return False
    return len(valid) == len(static) and not any(size.has_unknown for size in valid)
