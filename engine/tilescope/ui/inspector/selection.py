"""The selected node, as the inspector's views ask about it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

from tilescope.graph.model import Operation, TensorId
from tilescope.inference.result import Result
from tilescope.kernel.source_lines import Line, lines_of, tensor_graph_of
from tilescope.render import wording
from tilescope.render.graph.scene import NodeKind, Subject
from tilescope.render.table import TensorTable
from tilescope.ui.explorer.choice import Chosen
from tilescope.ui.inspector import memory

Lit: TypeAlias = frozenset[Subject]


@dataclass(frozen=True)
class Selection:
    chosen: Chosen
    table: TensorTable
    operation: Operation | None
    tensor: TensorId | None

    @property
    def result(self) -> Result:
        return self.chosen.inspection.result

    @property
    def stage(self) -> str:
        return self.chosen.graph.stage.name

    @property
    def outputs(self) -> list[TensorId]:
        """The tensor, or those that the operation writes."""
        named = self.operation.outputs if self.operation else [self.tensor]
        return [tensor for tensor in named if tensor is not None and tensor in self.result.shapes]

    @property
    def operations(self) -> list[Operation]:
        """The operation, or those that write the tensor or else read it."""
        if self.tensor is None:
            return [self.operation] if self.operation else []
        function = self.result.specialised
        return list(function.writers.get(self.tensor) or function.readers.get(self.tensor, ()))

    def title(self, tensor: TensorId) -> str:
        record = self.result.function.tensors.get(tensor)
        return wording.short_title(record) if record else str(tensor)

    def lines(self) -> dict[int, Line]:
        result, run = self.result, self.chosen.run
        return memory.current().worked_out.get(
            ("lines", self.chosen.name, result.function),
            lambda: lines_of(result, tensor_graph_of(run, result.function)),
        )

    def line(self) -> Line | None:
        return next(filter(None, (self.lines().get(operation.id) for operation in self.operations)), None)


def selection_of(chosen: Chosen, table: TensorTable) -> Selection:
    selected, result = chosen.focus.selected, chosen.inspection.result
    if selected and selected.kind is NodeKind.OPERATION and isinstance(selected.id, int):
        return Selection(chosen, table, result.specialised.operation_by_id.get(selected.id), None)
    is_tensor = selected and selected.kind is NodeKind.TENSOR and selected.id in result.shapes
    return Selection(chosen, table, None, selected.id if selected and is_tensor else None)


def nodes(operations: Iterable[int], tensors: Iterable[TensorId]) -> Lit:
    lit = {Subject(NodeKind.OPERATION, operation) for operation in operations}
    return Lit(lit.union(Subject(NodeKind.TENSOR, tensor) for tensor in tensors))
