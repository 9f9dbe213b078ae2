"""The step-through's table, in which a shape appears once its operation has been reached."""

from collections.abc import Sequence
from html import escape

from tilescope.explain.stepping import Stepping
from tilescope.graph.model import TensorId
from tilescope.language import _
from tilescope.render import markup, wording
from tilescope.render.table import TensorTable
from tilescope.render.text import printable

_ROWS_BEFORE, _ROWS_AFTER = 60, 20
_LONG = 70


def formula_html(subject: str, forms: Sequence[str]) -> str:
    """`subject = … = result`. A long form is one line until it is clicked, so that the result stays in sight."""
    parts = [escape(printable(subject))]
    for form in forms[:-1]:
        step = markup.span(f"= {form}", title=_("Click to see all of it") if len(form) > _LONG else "")
        parts.append(f"<details><summary>{step}</summary></details>" if len(form) > _LONG else step)
    return markup.block("ts-formula", *parts, f"<b>= {escape(printable(forms[-1]))}</b>")


def table_html(stepping: Stepping, table: TensorTable, position: int) -> str:
    """The rows around the operation's outputs. A click on a name reports `go:` and the position that gives it."""
    operation = stepping.operation(position)
    current = [tensor for tensor in (operation.outputs if operation else ()) if tensor in stepping.row_of]
    middle = stepping.row_of[current[0]] if current else 0
    first, end = max(middle - _ROWS_BEFORE, 0), middle + _ROWS_AFTER
    titles = (_("tensor"), _("static shape"), _("valid shape"), _("value"))
    rows = [f"<tr>{''.join(f'<th>{markup.span(title)}</th>' for title in titles)}</tr>", _left_out(first)]
    for tensor in stepping.tensors[first:end]:
        look = "current follow" if tensor in current else "read" if operation and tensor in operation.inputs else ""
        cells = "".join(f"<td>{cell}</td>" for cell in _cells(stepping, table, tensor, position))
        rows.append(f'<tr class="{look}">{cells}</tr>')
    return f'<table class="filling">{"".join(rows)}{_left_out(len(stepping.tensors) - end)}</table>'


def _left_out(count: int) -> str:
    text = markup.span(_("… {count:,} more").format(count=count), "muted")
    return f'<tr><td colspan="4">{text}</td></tr>' if count > 0 else ""


def _cells(stepping: Stepping, table: TensorTable, tensor: TensorId, position: int) -> list[str]:
    title = wording.tail(wording.short_title(stepping.result.function.tensors[tensor]), 24)
    cells = [
        markup.button(title, f"go:{stepping.known_from(tensor)}"),
        markup.span(wording.static_text(stepping.result.shapes[tensor].static), "code"),
    ]
    if position < stepping.known_from(tensor):
        return [*cells, markup.span("?", "muted"), ""]
    shape = stepping.shape(tensor, position)
    formula = table.printer.shape(shape)
    if position < stepping.final_from(tensor):
        formula = _("{size} so far").format(size=formula)
    value = wording.sizes_text(table.evaluate.shape(shape)) if table.runs else _(wording.DOES_NOT_RUN)
    return [*cells, markup.span(formula, "code"), markup.span(value, "code")]
