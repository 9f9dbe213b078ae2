"""The fields in which a person makes one edit of the selected node."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import streamlit as st

from tilescope.diagnostics import InputError, Message, Place, listed
from tilescope.graph.edits import Edit, Relink, SetAttribute, SetValidShape, positions_of_input
from tilescope.graph.model import Operation, TensorId, attribute_name
from tilescope.language import _
from tilescope.ui.inspector import memory
from tilescope.ui.inspector.selection import Selection
from tilescope.ui.widgets import safe
from tilescope.what_if import typed
from tilescope.what_if.draft import Draft

_OFFERED = 3000
"""Tensors in one list. In a larger graph, they are those nearest in the order of computing."""


class _Field(NamedTuple):
    label: str
    draw: Callable[[str], Callable[[], Edit]]
    """Draws its widgets under a key, and returns what reads the edit from them."""


def show(selection: Selection, draft: Draft) -> None:
    state, chosen = memory.current(), selection.chosen
    fields = _fields(selection, draft)
    if not fields:
        safe.caption(_("Click a node to relink an input, or to change an offset, a valid shape or an attribute."))
        return
    node = chosen.focus.selected
    what = st.selectbox(
        _("Change"),
        list(fields),
        format_func=lambda name: fields[name].label,
        key=chosen.name.key("change", node),
        label_visibility="collapsed",
    )
    # A new draft gets new fields, which show its values. A refused edit keeps its fields, and so what was typed.
    key = chosen.name.key("edit", node, what, len(draft.history))

    def apply() -> None:
        state.refusals.pop(key, None)
        try:
            memory.drafts(chosen.source)[chosen.run, chosen.name] = draft.with_edit(read())
        except InputError as error:
            state.refusals[key] = error.diagnostic

    if f"{key}:typed" not in st.session_state:
        state.refusals.pop(key, None)
    with st.form(key, border=False), st.container(horizontal=True, vertical_alignment="center", wrap=False):
        read = fields[what].draw(f"{key}:typed")
        st.form_submit_button(_("Try it"), type="primary", on_click=apply)
    if refusal := state.refusals.get(key):
        safe.diagnostic(refusal)


def _fields(selection: Selection, draft: Draft) -> dict[str, _Field]:
    """By names that are the same in every language."""
    fields = {}
    for tensor in selection.outputs:
        label = _("valid shape of {tensor}").format(tensor=selection.title(tensor))
        fields[f"shape:{tensor}"] = _Field(label, partial(_valid_shape, selection, draft, tensor))
    if selection.operation is None:
        return fields
    operation = draft.function.operation_by_id[selection.operation.id]
    for position in map(operation.inputs.index, dict.fromkeys(operation.inputs)):
        label = _("input {name}").format(name=listed(positions_of_input(operation, position)))
        fields[f"input:{position}"] = _Field(label, partial(_input, selection, operation, position))
    for name in sorted({**selection.operation.attributes, **operation.attributes}, key=lambda name: name != "offset"):
        label = _("attribute {name}").format(name=name)
        fields[f"attribute:{name}"] = _Field(label, partial(_attribute, selection, draft, operation, name))
    return fields | {"new": _Field(_("a new attribute"), partial(_new_attribute, selection, operation))}


def _valid_shape(selection: Selection, draft: Draft, tensor: TensorId, key: str) -> Callable[[], Edit]:
    text = selection.table.printer.shape(draft.result.shapes[tensor].valid)
    st.text_input(_("New value"), text, key=key, label_visibility="collapsed")
    return lambda: SetValidShape(
        tensor, typed.read_sizes(selection.result, st.session_state[key], selection.table.names)
    )


def _attribute(selection: Selection, draft: Draft, operation: Operation, name: str, key: str) -> Callable[[], Edit]:
    text = typed.attribute_text(draft.result, operation, name, selection.table.printer)
    st.text_input(_("New value"), text, key=key, placeholder=_("Empty removes it"), label_visibility="collapsed")
    return lambda: _set(selection, operation, name, st.session_state[key])


def _name_key(value_key: str) -> str:
    return f"{value_key}:name:typed"


def _new_attribute(selection: Selection, operation: Operation, key: str) -> Callable[[], Edit]:
    st.text_input(_("Name"), key=_name_key(key), placeholder=_("name"), label_visibility="collapsed", width=130)
    st.text_input(_("New value"), key=key, placeholder=_("value"), label_visibility="collapsed")
    return lambda: _set(selection, operation, st.session_state[_name_key(key)], st.session_state[key])


def _set(selection: Selection, operation: Operation, spelling: str, text: str) -> Edit:
    if not (name := attribute_name(spelling.strip())):
        raise InputError(Place(), Message("the attribute needs a name"))
    return SetAttribute(operation.id, name, typed.read_attribute(selection.result, name, text, selection.table.names))


def _input(selection: Selection, operation: Operation, position: int, key: str) -> Callable[[], Edit]:
    tensors, now = list(selection.result.shapes), operation.inputs[position]
    at = tensors.index(now) if now in selection.result.shapes else 0
    first = max(at - _OFFERED // 2, 0)

    def label(number: int) -> str:
        producer = selection.table.producer(tensors[number])
        text = _("{tensor}, from {producer}" if producer else "{tensor}, an input")
        return text.format(tensor=selection.title(tensors[number]), producer=producer)

    offered = range(first, min(first + _OFFERED, len(tensors)))
    note = _("The {n:,} tensors nearest to this one").format(n=_OFFERED) if len(tensors) > _OFFERED else ""
    st.selectbox(
        note or _("New input"), offered, at - first, label, key=key, label_visibility="visible" if note else "collapsed"
    )
    return lambda: Relink(operation.id, position, tensors[st.session_state[key]])
