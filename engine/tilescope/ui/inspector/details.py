"""Everything that the file and the rules say of the selected node, the compiler's raw text included."""

from collections.abc import Sequence
from dataclasses import replace

from tilescope.diagnostics import Place
from tilescope.graph.model import Function, Operation, Tensor, TensorId
from tilescope.graph.onnx_terms import FUNCTION, FUNCTION_CALL
from tilescope.inference.registry import find_rule
from tilescope.language import _
from tilescope.render import wording
from tilescope.render.table import TensorTable
from tilescope.shapes.comparison import Agreement
from tilescope.symbolic import Shape, raw
from tilescope.ui.inspector.selection import Lit, Selection
from tilescope.ui.widgets import safe

_LISTED_OPERANDS = 12
_LISTED_VALUES = 16


def show(selection: Selection) -> Lit:
    if selection.operation:
        _operation(selection.table, selection.operation)
    elif selection.tensor is not None:
        _tensor(selection.table, selection.tensor)
    else:
        safe.caption(_("Click a node or a row for its details."))
    return Lit()


def _tensor(table: TensorTable, tensor: TensorId) -> None:
    inspection, row = table.inspection, table.row(tensor)
    record, found, comparison = (
        inspection.function.tensors[tensor],
        inspection.result.shapes[tensor],
        inspection.compare(tensor),
    )
    if comparison.agreement is Agreement.DIFFERS and inspection.is_marked(tensor):
        at = wording.values_text(comparison.witness, table.names)
        if at:
            safe.notice("warning", _("The declared and the derived shape differ at {values}.").format(values=at))
        else:
            safe.notice("warning", _("The declared and the derived shape differ."))
    written = record.declared or found.raw
    safe.fields(
        {
            _("inferred"): row.inferred,
            _("value"): table.value_line(tensor).removeprefix("= "),
            _("raw text"): _raw_text(inspection.function, written),
            _("declared"): _("the same")
            if row.declared and row.declared == row.inferred
            else row.declared or _("none"),
            _("derived"): _("the same")
            if comparison.derived == found.valid
            else table.printer.shape(comparison.derived),
            _("iterations"): row.iterations.replace("; ", "\n"),
            _("source"): _(row.source) + (f": {found.reason}" if found.reason else ""),
            _("producer"): row.producer,
            _("subgraph"): "" if row.subgraph is None else row.subgraph,
            **_storage(record),
        }
    )


def _storage(tensor: Tensor) -> dict[str, object]:
    values = list(map(str, tensor.values or ()))
    is_padded = tensor.unpadded and tensor.unpadded != tensor.shape
    shape = f" {wording.static_text(tensor.buffer_shape)}" if tensor.buffer_shape else ""
    return {
        _("unpadded"): wording.static_text(tensor.unpadded) if is_padded else "",
        _("format"): tensor.format,
        _("buffer"): "" if tensor.buffer is None else f"#{tensor.buffer}{shape}",
        _("offset"): wording.static_text(tensor.offset) if tensor.offset else "",
        _("address"): _("{first} to {last}").format(first=tensor.address[0], last=tensor.address[1])
        if tensor.address
        else "",
        _("elements"): ", ".join(values[:_LISTED_VALUES]) + ", …" * (len(values) > _LISTED_VALUES),
    }


def _operation(table: TensorTable, operation: Operation) -> None:
    result = table.inspection.result
    for found in result.diagnostics:
        if found.place.operation == operation.id or (found.code, found.place.opcode) == ("no-rule", operation.opcode):
            safe.notice(found.severity, replace(found, place=Place()))

    def listed(tensors: Sequence[TensorId]) -> str:
        known = [tensor for tensor in tensors if tensor in result.shapes][:_LISTED_OPERANDS]
        titles = [wording.short_title(result.function.tensors[tensor]) for tensor in known]
        shapes = [table.printer.shape(result.shapes[tensor].valid) for tensor in known]
        more = [_("and {count:,} more").format(count=len(tensors) - len(known))] * (len(tensors) > len(known))
        return "\n".join([*map("{} {}".format, titles, shapes), *more])

    rule = find_rule(operation.opcode, result.version)
    if rule is None and FUNCTION in operation.attributes:
        rule = find_rule(FUNCTION_CALL, result.version)
    first = result.function.tensors.get(operation.outputs[0]) if operation.outputs else None
    facts = {
        _("rule"): _(rule.formula) if rule else _("none needed") if operation.is_call else _("none"),
        _("inputs"): listed(operation.inputs),
        _("outputs"): listed(operation.outputs),
        _("subgraph"): operation.subgraph if operation.subgraph >= 0 else "",
        _("raw text"): _raw_text(result.function, first.declared if first else None),
    }
    safe.fields(facts)
    if attributes := wording.attributes(operation, result.simplify, table.printer):
        safe.caption(_("Attributes"))
        safe.fields(attributes)


def _raw_text(function: Function, shape: Shape | None) -> str:
    return "" if shape is None else "[" + ",\n ".join(raw(function.as_written(size)) for size in shape) + "]"
