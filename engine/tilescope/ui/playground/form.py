"""The playground's fields: a case's tensors, instance counts and attributes."""

from functools import partial

import streamlit as st

from tilescope.cann.draft import Draft
from tilescope.diagnostics import Message, listed
from tilescope.language import _
from tilescope.render.operator.text import attribute_note, port_note
from tilescope.rules.cann.core.definition import Attribute, Definition, Port, Presence
from tilescope.ui.widgets import numbers, safe

MAX_FIELDS = 64
"""For the tensors of one dynamic input."""
_FIELDS_IN_A_ROW = 3


class Form:
    """`start` fills the fields. A new `key` gives fresh ones."""

    def __init__(self, definition: Definition, start: Draft, key: str) -> None:
        self._definition, self._start, self._key = definition, start, key

    def show(self) -> Draft:
        draft, inputs = Draft(), self._definition.inputs
        safe.caption(
            Message(
                "Inputs, as {form}. A size is 8, -1, a name (n) or a range (1..8). [-2] is any rank.",
                form="dtype[shape]@format{values}",
            )
        )
        per_row = 1 if len(inputs) <= 4 else 2
        for first in range(0, len(inputs), per_row):
            for column, port in zip(st.columns(per_row, gap="xsmall"), inputs[first:], strict=False):
                with column:
                    draft.inputs[port.name] = self._tensors(port)
        if attributes := list(self._definition.attributes.values()):
            safe.caption(_("Attributes. An empty one takes the value that it shows."))
        for first in range(0, len(attributes), _FIELDS_IN_A_ROW):
            columns = st.columns(_FIELDS_IN_A_ROW, gap="xsmall", vertical_alignment="bottom")
            for column, attribute in zip(columns, attributes[first:], strict=False):
                with column:
                    draft.attributes[attribute.name] = self._attribute(attribute)
        self._outputs(draft)
        return draft

    def _text(self, label: str, field: str, value: str, placeholder: str = "") -> str:
        return st.text_input(label, value, key=f"{self._key}_{field}", placeholder=placeholder, live=True)

    def _tensors(self, port: Port) -> list[str]:
        texts, note = self._start.inputs.get(port.name, []), port_note(port)
        if port.presence is not Presence.DYNAMIC:
            label = safe.code(port.name) + (f" :gray[{note}]" if note else "")
            placeholder = _("absent" if port.presence is Presence.OPTIONAL else "required")
            return [self._text(label, f"input_{port.name}", texts[0] if texts else "", placeholder)]
        label = f"{safe.code(port.name)} :gray[{_('instance count')}]"
        key = f"{self._key}_count_{port.name}"
        count = st.session_state.get(f"{key}_value", len(texts))
        take = partial(st.session_state.__setitem__, f"{key}_value")
        numbers.whole(label, count, range(MAX_FIELDS + 1), key, take, width=220)
        typed: list[str] = []
        for k in range(count):
            # A tensor that is added starts as a copy of the one before it.
            field = f"input_{port.name}_{k}"
            value = texts[k] if k < len(texts) else typed[-1] if typed else "float32[2, 3, 4]"
            typed.append(self._text(safe.code(f"{port.name}[{k}]"), field, value))
        return typed

    def _attribute(self, attribute: Attribute) -> str:
        label, field = safe.code(attribute.name), f"attribute_{attribute.name}"
        text = self._start.attributes.get(attribute.name, "")
        if attribute.type != "bool" or (text or attribute_note(attribute)) not in ("true", "false"):
            empty = "[]" if attribute.is_required_list else attribute_note(attribute)
            return self._text(f"{label} :gray[{attribute.type}]", field, text, empty)
        is_on = st.checkbox(label, text == "true" if text else attribute.default, key=f"{self._key}_{field}")
        return "" if is_on == attribute.default else str(is_on).lower()

    def _outputs(self, draft: Draft) -> None:
        start, outputs = self._start, self._definition.outputs
        if start.output_instances or any(port.presence is not Presence.REQUIRED for port in outputs):
            label = _("Instance count of {outputs}").format(outputs=listed(safe.code(port.name) for port in outputs))
            draft.output_instances = self._text(label, "outputs", start.output_instances, _("as the operator implies"))
        with st.expander(_("Declared outputs and platform"), expanded=bool(start.declared_outputs or start.platform)):
            declared = self._text(
                _("Declared outputs"), "declared", "; ".join(start.declared_outputs), "float16@NCHW; …"
            )
            draft.declared_outputs = declared.replace("；", ";").split(";")
            draft.platform = self._text(_("Platform"), "platform", start.platform, "Ascend910B")
