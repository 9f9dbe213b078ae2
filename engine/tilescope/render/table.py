"""The tensor table: one row for each tensor, at some values of the sizes."""

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from tilescope.diagnostics import clauses
from tilescope.graph import facts
from tilescope.graph.model import Function, GraphKind, TensorId
from tilescope.language import N_, _
from tilescope.render import wording
from tilescope.shapes.bindings import valid_share
from tilescope.shapes.comparison import Agreement
from tilescope.shapes.inspection import Inspection
from tilescope.shapes.iterations import Sizes, TooManyGroupsError
from tilescope.symbolic import Evaluator, ExpressionError, Printer, Shape

if TYPE_CHECKING:
    import pandas as pd


CONSTANT = N_("constant")


def is_constant(function: Function, tensor: TensorId) -> bool:
    """Whether the tensor is a model's weight or literal: nothing writes it and the caller does not pass it."""
    return function.kind is GraphKind.MODEL and tensor not in function.writers and tensor not in function.incasts


class Row(NamedTuple):
    tensor: str
    producer: str
    subgraph: int | None
    role: str
    dtype: str
    memory: str
    static: str
    declared: str
    inferred: str
    source: str
    differs: str
    """Whether the declared and the derived shape can differ in value."""
    value: str
    share: float | None
    iterations: str
    note: str


COLUMNS: Mapping[str, Callable[[Row], object]] = {
    "tensor": lambda row: row.tensor,
    "producer": lambda row: row.producer,
    "subgraph": lambda row: row.subgraph,
    "role": lambda row: row.role,
    "dtype": lambda row: row.dtype,
    "memory": lambda row: row.memory,
    "static": lambda row: row.static,
    "declared": lambda row: row.declared,
    "inferred": lambda row: row.inferred,
    "source": lambda row: row.source,
    "differs": lambda row: row.differs,
    "value": lambda row: row.value,
    "share": lambda row: row.share,
    "iterations": lambda row: row.iterations,
    "note": lambda row: row.note,
}
"""The names in JSON, CSV and pandas. Programs rely on them, so they stay when a field is renamed."""


def cells(row: Row) -> dict[str, object]:
    return {name: cell(row) for name, cell in COLUMNS.items()}


def translated(row: Row) -> Row:
    """Three columns hold English words that a program can rely on."""
    return row._replace(role=_(row.role), source=_(row.source), differs=_(row.differs))


class TensorTable:
    def __init__(
        self, inspection: Inspection, values: Mapping[str, int], names: Mapping[str, str] | None = None,
        *, hold_indices: bool = True,
    ) -> None:  # fmt: skip
        """Without `hold_indices`, the iterations column covers every iteration although `values` picks one."""
        self.inspection = inspection.at(values)
        self.bound = values
        self.names = names or {}
        self.printer = Printer(self.names)
        self.runs = inspection.runs_at(values)
        self.evaluate = Evaluator(values)
        indices = () if hold_indices else [loop.index for loop in inspection.iterations.loops]
        self._sizes = {name: value for name, value in values.items() if name not in indices}
        self._iterations: dict[Shape | None, str] = {None: ""}

    def values(self, tensor: TensorId) -> tuple[int | None, ...] | None:
        return self.evaluate.shape(self.inspection.result.shapes[tensor].valid) if self.runs else None

    def value_text(self, tensor: TensorId) -> str:
        values = self.values(tensor)
        if not self.runs or tensor in self.inspection.blocked:
            return _(wording.DOES_NOT_RUN)
        return "" if values is None or None in values else wording.sizes_text(values)

    def share(self, tensor: TensorId) -> float | None:
        if self.inspection.is_model or facts.is_scratch(self.inspection.function, tensor):
            return None
        result = self.inspection.result
        values = self.evaluate.shape(result.occupied(tensor)) if self.runs else None
        return valid_share(values, result.shapes[tensor].static)

    def value_line(self, tensor: TensorId) -> str:
        """The value and the share, as a picture shows them."""
        value, share = self.value_text(tensor), wording.share_text(self.share(tensor))
        return value and (value if self.values(tensor) is None else f"= {value}") + (share and f"  {share}")

    def iterations(self, tensor: TensorId) -> str:
        shape = self.inspection.result.shapes[tensor].valid
        if shape is not None and shape not in self._iterations:
            try:
                outcome = self.inspection.iterations.group(shape, self._sizes)
                self._iterations[shape] = "" if isinstance(outcome, Sizes) else wording.iterations_text(outcome)
            except ExpressionError as error:
                self._iterations[shape] = str(error) if isinstance(error, TooManyGroupsError) else ""
        return self._iterations[shape]

    def producer(self, tensor: TensorId) -> str:
        writers = self.inspection.function.writers.get(tensor, ())
        first = f"{writers[0].opcode} {writers[0].id}" if writers else ""
        return _("{first} and {count} more").format(first=first, count=len(writers) - 1) if writers[1:] else first

    def role(self, tensor: TensorId) -> str:
        function = self.inspection.function
        if is_constant(function, tensor):
            return CONSTANT
        return N_("scratch") if facts.is_scratch(function, tensor) else facts.tensor_role(function, tensor)

    def differs(self, tensor: TensorId) -> str:
        agreement = self.inspection.compare(tensor).agreement
        if agreement is Agreement.DIFFERS:
            return N_("yes") if self.inspection.is_marked(tensor) else N_("unread")
        return N_("undecided") if agreement is Agreement.UNDECIDED else ""

    def note(self, tensor: TensorId) -> str:
        found, comparison = self.inspection.result.shapes[tensor], self.inspection.compare(tensor)
        notes = [str(found.reason)] if found.reason else []
        if comparison.agreement is Agreement.DIFFERS:
            at = wording.values_text(comparison.witness, self.names)
            text = _("derived {shape} differs at {values}") if at else _("derived {shape} differs")
            notes.insert(0, text.format(shape=self.printer.shape(comparison.derived), values=at))
        return clauses(*notes)

    def row(self, tensor: TensorId, *, with_iterations: bool = True) -> Row:
        function, found = self.inspection.function, self.inspection.result.shapes[tensor]
        subgraph, is_computed = facts.tensor_subgraph(function, tensor), tensor not in self.inspection.blocked
        call = self.inspection.result.scope.call
        return Row(
            tensor=wording.short_title(function.tensors[tensor]),
            producer=self.producer(tensor),
            subgraph=call.subgraph if call else subgraph if subgraph >= 0 else None,
            role=self.role(tensor),
            dtype=found.dtype,
            memory=function.tensors[tensor].memory,
            static=wording.static_text(found.static) * is_computed,
            declared="" if found.declared is None else self.printer.shape(found.declared),
            inferred=self.printer.shape(found.valid) * is_computed,
            source=found.origin.value,
            differs=self.differs(tensor),
            value=self.value_text(tensor),
            share=self.share(tensor),
            iterations=self.iterations(tensor) if with_iterations else "",
            note=self.note(tensor),
        )

    def rows(self) -> list[Row]:
        return [self.row(tensor) for tensor in self.inspection.result.shapes]


def as_frame(rows: Iterable[Row], tensors: Iterable[TensorId]) -> "pd.DataFrame":
    """The rows in pandas, indexed by tensor ID."""
    import pandas as pd

    frame = pd.DataFrame(list(map(cells, rows)), columns=list(COLUMNS), index=pd.Index(list(tensors), name="id"))
    return frame.astype({"subgraph": "Int64", "share": "float64"})
