"""Inference, one operation at a time: the graph with that operation lit, its rule in numbers, and the table so far."""

from dataclasses import dataclass, field, replace
from functools import partial

import streamlit as st

from tilescope.explain.stepping import Stepping
from tilescope.language import N_, _
from tilescope.render import wording
from tilescope.render.graph.scene import NodeKind, Subject, operation_of
from tilescope.render.stepping import formula_html, table_html
from tilescope.render.table import TensorTable
from tilescope.render.why import step_text
from tilescope.shapes.inspection import Inspection
from tilescope.ui import sheet, stepper
from tilescope.ui.explorer import picture
from tilescope.ui.explorer.choice import Chosen
from tilescope.ui.explorer.sizes import choose_sizes
from tilescope.ui.state import bound, link, navigation, session
from tilescope.ui.state.session import Focus
from tilescope.ui.widgets import safe

_WALK = "walk"
_LISTED = 12
_PANELS = (N_("Shapes"), N_("Values"))
_TABLE_STYLE = """<style>
.filling th, .filling td { text-align: left; }
.filling td:nth-child(3) { white-space: normal; }
.filling tr { scroll-margin: 3.5rem; }
.filling tr.current { background: color-mix(in srgb, var(--accent) 24%, transparent); font-weight: 600; }
.filling tr.read { background: color-mix(in srgb, var(--accent) 8%, transparent); }
</style>"""


@dataclass(eq=False)
class _Walk:
    """One browser's way through one graph."""

    subject: tuple[object, ...]
    stepping: Stepping
    inspection: Inspection
    position: int = 0
    focus: Focus = field(default_factory=Focus)
    lit_at: int | None = None
    selected: Subject | None = None
    """What the last step selected. Any other selection is a click."""

    def go(self, position: int) -> None:
        self.position = min(position, len(self.stepping.operations))
        session.change(step=self.position)


def show() -> None:
    with st.container(key="arrival"):
        chosen = link.choose_linked_graph()
    walk = _walk(chosen)
    derived = replace(chosen, inspection=walk.inspection, focus=walk.focus)
    table = choose_sizes(derived)
    _follow(walk, derived)
    with st.container(gap="xxsmall", key="heading"):
        at = wording.values_text(dict(list(table.bound.items())[:_LISTED]), table.names)
        safe.heading(chosen.source.title, at)
        safe.caption(_("Each valid shape is worked out from the inputs, one operation at a time."))
    left, right = st.columns([1, 1], gap="small")
    with left:
        picture.show(derived, table, {}, partial(_is_pending, walk))
    with right.container(key="side", gap="xsmall"):
        stepper.show(chosen.name.key("steps"), walk.position, len(walk.stepping.operations), walk.go)
        with st.container(key="rule", border=True, gap="xsmall"):
            _rule(walk, table)
        panel = st.segmented_control(
            _("Panel"), _PANELS, required=True, format_func=_, label_visibility="collapsed",
            **bound.choice("steps_panel", _PANELS),
        )  # fmt: skip
        with st.container(key="panel", height=500, border=False):
            if panel == "Shapes":
                sheet.show("filling", _TABLE_STYLE + table_html(walk.stepping, table, walk.position), {"go": walk.go})
            else:
                # The executor is loaded only once numbers are asked for.
                from tilescope.ui.values import steps

                steps.show(chosen, table, walk.stepping.operation(walk.position))
    link.write(chosen)


def _walk(chosen: Chosen) -> _Walk:
    result, walk = chosen.inspection.result, st.session_state.get(_WALK)
    subject = (chosen.name, result.function, result.version)
    if walk is None or walk.subject != subject:
        with st.spinner(_("Deriving…")):
            stepping = Stepping(result)
        walk = st.session_state[_WALK] = _Walk(subject, stepping, Inspection(stepping.result))
    asked = session.view().step
    if not (exists := 0 <= asked <= len(walk.stepping.operations)):
        session.current().notify(_("This graph has no step {step}.").format(step=asked))
    walk.go(asked if exists else 0)
    return walk


def _follow(walk: _Walk, chosen: Chosen) -> None:
    """A click on a node goes to its step, and a step lights its operation."""
    clicked, focus = walk.focus.selected, walk.focus
    if clicked and clicked != walk.selected and walk.lit_at == walk.position:
        operation = operation_of(walk.inspection.function, clicked)
        is_input = clicked.kind is NodeKind.TENSOR and not walk.stepping.known_from(clicked.id)
        walk.go(walk.stepping.position_of.get(operation.id, walk.position) if operation and not is_input else 0)
    operation = walk.stepping.operation(walk.position)
    walk.selected = Subject(NodeKind.OPERATION, operation.id) if operation else None
    if walk.selected and walk.lit_at != walk.position:
        navigation.reveal(chosen, walk.selected)
    operands = (*operation.inputs, *operation.outputs) if operation else ()
    focus.lit = frozenset([*filter(None, [walk.selected]), *(Subject(NodeKind.TENSOR, t) for t in operands)])
    focus.selected, walk.lit_at = walk.selected, walk.position


def _is_pending(walk: _Walk, subject: Subject) -> bool:
    if subject.kind is NodeKind.TENSOR:
        return walk.position < walk.stepping.known_from(subject.id)
    return subject.kind is NodeKind.OPERATION and walk.position < walk.stepping.position_of.get(int(subject.id), 0)


def _rule(walk: _Walk, table: TensorTable) -> None:
    stepping, operation = walk.stepping, walk.stepping.operation(walk.position)
    if operation is None:
        safe.heading(_("The inputs"))
        safe.caption(_("At first only the inputs' valid shapes are known. Press the right arrow key, or Play."))
        return
    steps = stepping.steps(walk.position)
    evaluate = table.evaluate if table.runs else None
    texts = [step_text(stepping.result, step, table.names, evaluate) for step in steps[:_LISTED]]
    safe.heading(wording.operation_title(operation), operation.label)
    if rule := stepping.rule(operation):
        st.html(f'<div class="ts-caption">{safe.html_text(_(rule))}</div>')
    if not texts:
        safe.caption(_("It has no dimension: it is a scalar, or its rank is unknown."))
    lines = [formula_html(text.subject, text.equals) for text in texts]
    remarks = [text.remark for text in texts if text.remark and (steps[0].reason or len(text.equals) > 1)]
    lines += [f'<div class="ts-caption">{safe.html_text(remark)}</div>' for remark in dict.fromkeys(remarks)]
    if len(steps) > _LISTED:
        lines.append(safe.html_text(_("… {count:,} more").format(count=len(steps) - _LISTED)))
    st.html("".join(lines) or "<div></div>")
    for found in [found for found in stepping.result.errors if found.place.operation == operation.id][:1]:
        safe.diagnostic(found)
