"""Everything about the selected tensor or operation, the compiler's raw text included."""

from collections.abc import Iterable

import streamlit as st

from tilescope.analysis.comparison import Agreement
from tilescope.graph.model import Operation, TensorId
from tilescope.inference.registry import find_rule
from tilescope.render import wording
from tilescope.render.scene import NodeKind
from tilescope.render.table import TensorTable
from tilescope.symbolic import raw
from tilescope.ui import safe
from tilescope.ui.choice import Chosen

_LISTED_OPERANDS = 12


def show(chosen: Chosen, table: TensorTable) -> None:
    selected, result = chosen.focus.selected, chosen.inspection.result
    operation = (
        result.specialised.operation_by_id.get(selected.id) if selected and isinstance(selected.id, int) else None
    )
    if selected and selected.kind is NodeKind.OPERATION and operation:
        with st.container(border=True, height=250, gap="xsmall", key="inspector"):
            _operation(table, operation)
    elif selected and selected.kind is NodeKind.TENSOR and selected.id in result.shapes:
        with st.container(border=True, height=250, gap="xsmall", key="inspector"):
            _tensor(table, selected.id)
    else:
        safe.caption("Click a node or a row for its details, and the compiler's raw text.")


def _tensor(table: TensorTable, tensor: TensorId) -> None:
    inspection, row = table.inspection, table.row(tensor)
    record, found, comparison = (
        inspection.function.tensors[tensor],
        inspection.result.shapes[tensor],
        inspection.compare(tensor),
    )
    safe.heading(record.title, " · ".join(filter(None, (row.role, row.dtype, row.memory, row.static))))
    if comparison.agreement is Agreement.DIFFERS and inspection.is_marked(tensor):
        at = wording.values_text(comparison.witness, table.names)
        safe.notice("warning", "The declared and the derived shape differ" + (f" at {at}." if at else "."))
    written = record.declared or found.raw
    safe.fields(
        {
            "inferred": row.inferred,
            "value": table.value_line(tensor).removeprefix("= "),
            "raw text": "" if written is None else "[" + ",\n ".join(map(raw, written)) + "]",
            "declared": "the same" if row.declared == row.inferred else row.declared or "none",
            "derived": "the same" if comparison.derived == found.valid else table.printer.shape(comparison.derived),
            "iterations": row.iterations.replace("; ", "\n"),
            "source": row.source + (f": {found.reason}" if found.reason else ""),
            "producer": row.producer,
        }
    )


def _operation(table: TensorTable, operation: Operation) -> None:
    result = table.inspection.result
    safe.heading(
        f"{operation.opcode} {operation.id}", " · ".join(map(str, filter(None, (operation.label, operation.source))))
    )
    for found in result.diagnostics:
        if found.place.operation == operation.id or (found.code, found.place.opcode) == ("no-rule", operation.opcode):
            safe.notice(found.severity, f"{found.message}. {found.hint or ''}")

    def listed(tensors: Iterable[TensorId]) -> str:
        known = [tensor for tensor in tensors if tensor in result.shapes][:_LISTED_OPERANDS]
        titles = [wording.short_title(result.function.tensors[tensor]) for tensor in known]
        return "\n".join(
            f"{title} {table.printer.shape(result.shapes[t].valid)}" for title, t in zip(titles, known, strict=True)
        )

    rule = find_rule(operation.opcode, result.version)
    first = result.function.tensors.get(operation.outputs[0]) if operation.outputs else None
    facts = {
        "rule": rule.formula if rule else "none needed" if operation.is_call else "none",
        "inputs": listed(operation.inputs),
        "outputs": listed(operation.outputs),
        "raw text": "[" + ",\n ".join(map(raw, first.declared)) + "]" if first and first.declared else "",
    }
    safe.fields(facts)
    safe.fields(wording.attributes(operation, result.simplify, table.printer))
