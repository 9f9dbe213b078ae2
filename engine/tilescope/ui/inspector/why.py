"""Why this shape? The steps from the graph's inputs to one dimension."""

import streamlit as st

from tilescope.explain.why import Step, Trace
from tilescope.graph.model import TensorId
from tilescope.inference.context import same_size
from tilescope.language import _
from tilescope.render.why import StepText, step_text
from tilescope.ui.inspector import memory
from tilescope.ui.inspector.selection import Lit, Selection, nodes
from tilescope.ui.widgets import safe

_PAGE = 30


def show(selection: Selection) -> Lit:
    if not selection.outputs:
        safe.caption(_("Click a node to see the rules that lead to its valid shape."))
        return Lit()
    shown, table, recent = selection.result, selection.table, memory.current().worked_out
    with st.spinner(_("Deriving…")):
        trace = recent.get(("trace", selection.chosen.name, shown.function, shown.version), lambda: Trace(shown))
    if not (dimension := _choose_dimension(selection, trace)):
        safe.caption(_("It has no dimension: it is a scalar, or its rank is unknown."))
        return Lit()
    tensor, axis = dimension
    with st.spinner(_("Following the rules…")):
        chain, lit = recent.get((trace, dimension), lambda: _follow(trace, tensor, axis))
    kept = (shown.shapes[tensor].valid or ())[axis : axis + 1]
    if kept and not same_size(shown.simplify, kept[0], chain[-1].size):
        cause = _("These steps are policy derive's. Policy {policy} gives {size} instead.")
        safe.notice("warning", cause.format(policy=shown.policy, size=table.printer(kept[0])))
    first = 0
    if len(chain) > _PAGE:
        title = _("Steps {first} to {last} of {count:,}")
        first = st.selectbox(
            _("Steps"), range(0, len(chain), _PAGE), key=selection.chosen.name.key("why_page", dimension),
            format_func=lambda at: title.format(first=at + 1, last=min(at + _PAGE, len(chain)), count=len(chain)),
            label_visibility="collapsed",
        )  # fmt: skip
    evaluate = table.evaluate if table.runs else None
    texts = [step_text(trace.result, step, table.names, evaluate) for step in chain[first : first + _PAGE]]
    # Tiles repeat an operation, and its rule need be read only once.
    items = [
        _item(text._replace(rule="") if text.rule in {t.rule for t in texts[:k]} else text)
        for k, text in enumerate(texts)
    ]
    st.html(f'<ol class="ts-steps" start="{first + 1}">{"".join(items)}</ol>')
    return lit


def _follow(trace: Trace, tensor: TensorId, axis: int) -> tuple[list[Step], Lit]:
    chain = trace.chain(tensor, axis)
    return chain, nodes((s.operation.id for s in chain if s.operation), (s.dimension.tensor for s in chain))


def _choose_dimension(selection: Selection, trace: Trace) -> tuple[TensorId, int] | None:
    shapes = trace.result.shapes
    sizes = {(t, axis): size for t in selection.outputs for axis, size in enumerate(shapes[t].valid or ())}
    dimensions = list(sizes)
    if len(dimensions) < 2:
        return next(iter(dimensions), None)

    def label(number: int) -> str:
        tensor, axis = dimensions[number]
        if len(selection.outputs) == 1:
            return _("axis {axis}").format(axis=axis)
        return safe.code(f"{selection.title(tensor)}[{axis}]")

    varying = next((number for number, size in enumerate(sizes.values()) if size.constant is None), 0)
    key = selection.chosen.name.key("why_axis", selection.outputs)
    number = st.pills(
        _("Dimension"), range(len(dimensions)), default=varying, required=True, format_func=label, key=key,
        label_visibility="collapsed",
    )  # fmt: skip
    return dimensions[number]


def _item(text: StepText) -> str:
    forms = " ".join(f"<span>= {safe.html_text(form)}</span>" for form in text.equals)
    return (
        f"<li><b>{safe.html_text(text.title)}</b> <small>{safe.html_text(text.rule)}</small>"
        f'<div class="ts-formula">{safe.html_text(text.subject)} {forms}</div>'
        f"<small>{safe.html_text(text.remark)}</small></li>"
    )
