"""Inference one operation at a time: what is known after each, under policy derive."""

from bisect import bisect_right

from tilescope.explain.why import Dimension, Step, Trace
from tilescope.graph.model import Operation, TensorId
from tilescope.inference.registry import find_rule
from tilescope.inference.result import Result
from tilescope.symbolic import Shape


class Stepping:
    """At position 0 only the inputs are known, and at position k the results of the first k operations."""

    def __init__(self, shown: Result) -> None:
        self._trace = Trace(shown)
        self.result = self._trace.result
        self.operations = [operation for operation in self.result.order if not operation.is_bookkeeping]
        self.position_of = {operation.id: number for number, operation in enumerate(self.operations, 1)}
        self._written: dict[TensorId, list[int]] = {}
        for position, operation in enumerate(self.operations, 1):
            for tensor in dict.fromkeys(operation.outputs):
                self._written.setdefault(tensor, []).append(position)
        self.tensors = sorted(self.result.shapes, key=self.known_from)
        self.row_of = {tensor: row for row, tensor in enumerate(self.tensors)}

    def operation(self, position: int) -> Operation | None:
        return self.operations[position - 1] if position else None

    def rule(self, operation: Operation) -> str:
        """In the rule's own words. Empty where there is none."""
        rule = find_rule(operation.opcode, self.result.version)
        return rule.formula if rule else ""

    def known_from(self, tensor: TensorId) -> int:
        return self._written.get(tensor, [0])[0]

    def final_from(self, tensor: TensorId) -> int:
        """Later than `known_from` where several operations write the tensor."""
        return self._written.get(tensor, [0])[-1]

    def shape(self, tensor: TensorId, position: int) -> Shape | None:
        """The valid shape of a tensor that is known at the position."""
        final = self.result.shapes[tensor].valid
        if final is None or position >= self.final_from(tensor):
            return final
        writes = self._written[tensor]
        writer = self.operations[writes[bisect_right(writes, position) - 1] - 1]
        sizes = (self._trace.step(Dimension(tensor, axis, writer=writer.id)).size for axis in range(len(final)))
        return self.result.simplify.shape(tuple(sizes))

    def steps(self, position: int) -> list[Step]:
        """What the operation there does to each axis, and then what finishes an output of the graph."""
        if (operation := self.operation(position)) is None:
            return []
        applied = list(self._trace.steps_of(operation))
        finished = [
            self._trace.step(step.dimension._replace(writer=None))
            for step in applied
            if self.final_from(step.dimension.tensor) == position
        ]
        return [*applied, *(step for step in finished if step.operation is None)]
