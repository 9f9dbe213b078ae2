"""Why this shape? The chain of rules from a graph's inputs to one dimension, under policy derive."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from tilescope.diagnostics import Message
from tilescope.graph.model import Operation, TensorId
from tilescope.inference.context import RuleContext
from tilescope.inference.driver import infer_function
from tilescope.inference.formulas import Slot, formula_of
from tilescope.inference.registry import find_rule
from tilescope.inference.result import Origin, Policy, Result
from tilescope.symbolic import Expr, runtime, unknown, variables

_GIVEN = Message("an input of the graph has the valid shape that the file declares")
_FULL = Message("an input that declares no valid shape is valid in full")
_CONSTANT = Message("the file gives this value")
_BY_BODY = Message("its body computes this size; open the body to see how")
_NO_FORMULA = Message("the rule gives no formula here")
_CUT = Message("an output of the graph keeps its own size, cut to the end of what is written into it")


class Dimension(NamedTuple):
    tensor: TensorId
    axis: int
    is_element: bool = False
    """Whether it is element `axis` of a computed shape."""
    writer: int | None = None
    """The operation after which it is taken, where others write the tensor too. None is the finished tensor."""


class Step(NamedTuple):
    dimension: Dimension
    operation: Operation | None
    """None for an input, and for the size of a finished output."""
    rule: str
    """The rule's own words."""
    term: Expr
    """The formula, over the markers in `operands`."""
    operands: Mapping[Expr, tuple[Dimension, Expr]]
    """By marker, each dimension that the rule used, and its size."""
    size: Expr
    reason: Message | None = None
    """Why no formula over operands gives it."""
    after: tuple[Dimension, ...] = ()
    """Other dimensions that lead to it."""


class Trace:
    """A derivation that can be asked about any of its steps. `result.order` is the order in which they happen."""

    def __init__(self, shown: Result) -> None:
        self._contexts: dict[int, RuleContext] = {}
        self.result = infer_function(
            shown.function, shown.scope, Policy.DERIVE, shown.version, shown.simplify, self._contexts
        )
        self._position = {operation.id: number for number, operation in enumerate(self.result.order)}
        self._writers: dict[TensorId, list[int]] = {}
        self._earlier: dict[tuple[TensorId, int], int] = {}
        for operation in self.result.order:
            for tensor in () if operation.is_bookkeeping else dict.fromkeys(operation.outputs):
                if writers := self._writers.setdefault(tensor, []):
                    self._earlier[tensor, operation.id] = writers[-1]
                writers.append(operation.id)
        self._inputs: dict[Expr, Dimension] = {}
        for tensor, found in self.result.shapes.items():
            for axis, size in enumerate(found.valid or () if found.origin is Origin.INPUT else ()):
                self._inputs.setdefault(size, Dimension(tensor, axis))
        self._steps: dict[Dimension, Step] = {}

    def chain(self, tensor: TensorId, axis: int) -> list[Step]:
        """Every step that the dimension depends on, each after those that it uses, and itself last."""
        pending = [Dimension(tensor, axis)]
        seen = set(pending)
        for dimension in pending:
            step = self.step(dimension)
            for source in (*(used for used, _ in step.operands.values()), *step.after):
                if source not in seen:
                    seen.add(source)
                    pending.append(source)
        earlier = sorted(map(self.step, pending[1:]), key=self._rank)
        return [*earlier, self.step(pending[0])]

    def steps_of(self, operation: Operation) -> Iterator[Step]:
        """What one operation does: a step for each dimension of each output."""
        for tensor in dict.fromkeys(operation.outputs) if not operation.is_bookkeeping else ():
            found = self.result.shapes.get(tensor)
            for axis in range(len(found.valid or ()) if found else 0):
                yield self._applied(Dimension(tensor, axis, writer=operation.id), operation.id)

    def step(self, dimension: Dimension) -> Step:
        if dimension not in self._steps:
            self._steps[dimension] = (
                self._finished(dimension) if dimension.writer is None else self._applied(dimension, dimension.writer)
            )
        return self._steps[dimension]

    def _rank(self, step: Step) -> tuple[int, bool]:
        writers = self._writers.get(step.dimension.tensor)
        last = step.operation.id if step.operation else writers[-1] if writers else None
        return -1 if last is None else self._position[last], step.operation is None

    def _size(self, dimension: Dimension) -> Expr:
        tensor, axis = dimension.tensor, dimension.axis
        numbers = (
            self.result.function.tensors[tensor].values if dimension.is_element else self.result.shapes[tensor].raw
        )
        number = numbers[axis] if numbers and axis < len(numbers) else None
        return number if isinstance(number, Expr) else unknown(f"{tensor}:{axis}")

    def _finished(self, dimension: Dimension) -> Step:
        found, size = self.result.shapes[dimension.tensor], self._size(dimension)
        if not (writers := self._writers.get(dimension.tensor)):
            reason = _CONSTANT if dimension.is_element else _GIVEN if found.declared else _FULL
            return Step(dimension, None, "", size, {}, size, reason)
        last = self._applied(dimension, writers[-1])
        is_output = self.result.function.boundary.get(dimension.tensor) == "outcast"
        if is_output and not dimension.is_element and not self.result.simplify.same(last.size, size):
            written = (dimension._replace(writer=writers[-1]),)
            return Step(dimension, None, "", size, {}, size, found.reason or _CUT, written)
        return last

    def _applied(self, dimension: Dimension, writer: int) -> Step:
        operation = self.result.specialised.operation_by_id[writer]
        rule, context = find_rule(operation.opcode, self.result.version), self._contexts.get(writer)
        wanted = Slot(operation.outputs.index(dimension.tensor), dimension.axis, dimension.is_element)
        # Finding a formula runs the rule many times, and each run would infer the whole body.
        formula = formula_of(rule, context, wanted) if rule and context and not operation.bodies else None
        found, words = self.result.shapes[dimension.tensor], rule.formula if rule else ""
        if formula is None or found.origin is Origin.FALLBACK:
            size = self._size(dimension)
            reason = found.reason or (_BY_BODY if operation.bodies else _NO_FORMULA)
            return Step(dimension, operation, words, size, {}, size, reason, self._sized(size))
        operands = {slot.marker: (self._source(operation, slot), size) for slot, size in formula.used.items()}
        return Step(
            dimension, operation, words, formula.term, operands, formula.size, formula.kept, self._sized(formula.term)
        )

    def _source(self, operation: Operation, slot: Slot) -> Dimension:
        if not slot.is_output:
            return Dimension(operation.inputs[slot.operand], slot.axis, slot.is_element)
        tensor = operation.outputs[slot.operand]
        return Dimension(tensor, slot.axis, writer=self._earlier.get((tensor, operation.id)))

    def _sized(self, term: Expr) -> tuple[Dimension, ...]:
        """The inputs whose sizes a formula names itself, as a kernel's own valid_shape does."""
        named = variables([term])
        return tuple(self._inputs[size] for size in named if size in self._inputs and not runtime.is_leaf_size(size))
