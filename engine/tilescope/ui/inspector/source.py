"""The kernel's source: a node lights its line, and a click on a line lights its nodes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from textwrap import shorten

import streamlit as st

from tilescope.diagnostics import InputError
from tilescope.formats.io import kernel_source
from tilescope.graph.model import Operation
from tilescope.language import _
from tilescope.render.graph.scene import NodeKind, Subject
from tilescope.ui import sheet
from tilescope.ui.explorer import kernel_text
from tilescope.ui.inspector import memory
from tilescope.ui.inspector.selection import Lit, Selection, nodes
from tilescope.ui.state import navigation
from tilescope.ui.state.session import Source
from tilescope.ui.widgets import safe, uploads

_AROUND = 200
"""Lines shown before and after each that has nodes."""


def show(selection: Selection) -> Lit:
    lines, current = selection.lines(), selection.line()
    if not lines:
        safe.caption(_("This graph records no source lines."))
        return Lit()
    file = current.source.file if current else Counter(n.source.file for n in lines.values()).most_common(1)[0][0]
    by_line: dict[int, list[Operation]] = {}
    for operation in selection.result.order:
        if (line := lines.get(operation.id)) and line.source.file == file:
            by_line.setdefault(line.source.line, []).append(operation)

    def pick(line: int) -> None:
        if operations := by_line.get(line):
            first = min(operations, key=lambda operation: lines[operation.id].is_borrowed)
            navigation.reveal(selection.chosen, Subject(NodeKind.OPERATION, first.id))

    source = selection.chosen.source.original or selection.chosen.source
    name = kernel_source.file_name(file) or _("The source")
    text, origin = _text(source, file)
    if text and max(by_line) > len(text):
        cause = _("{file} has {count} lines, and the graph names line {line}: it is another version.")
        safe.notice("warning", cause.format(file=origin, count=len(text), line=max(by_line)))
        text = []
    number = current.source.line if current else None
    sheet.show("source_pane", _listing(text, by_line, number), {"line": pick})
    if current and current.basis:
        safe.caption(_(current.basis))
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        caption = _("{file}. Click a line for its nodes.") if text else _("{file} was not found.")
        safe.caption(caption.format(file=origin if text else name))
        with st.popover(_("Upload source"), type="tertiary" if text else "secondary"):
            _upload(source, file, selection.chosen.name.whole_run.key("kernel", file))
    lit = by_line.get(number or 0, [])
    return nodes((operation.id for operation in lit), (tensor for operation in lit for tensor in operation.outputs))


def _text(source: Source, file: str) -> tuple[list[str], str]:
    """The file's lines, and where they are from."""
    name = kernel_source.file_name(file)
    if uploaded := source.kernels.get(file):
        return uploaded, _("The uploaded {file}").format(file=name)
    try:
        found = kernel_text.on_disk(source, file)
    except InputError as error:
        safe.diagnostic(error.diagnostic)
        found = None
    if found is None:
        return [], name
    is_as_recorded = source.sample or found[0] == Path(file)
    return found[1], name if is_as_recorded else _("{file}, found by its name beside the graph").format(file=name)


def _upload(source: Source, file: str, key: str) -> None:
    state = memory.current()

    def take(name: str, data: bytes) -> None:
        state.refusals.pop(key, None)
        try:
            source.kernels[file] = kernel_source.source_lines(data, name)
        except InputError as error:
            state.refusals[key] = error.diagnostic

    uploads.file(_("The kernel's Python file. It is shown, and never run."), "kernel", take)
    if refusal := state.refusals.get(key):
        safe.diagnostic(refusal)


def _listing(text: Sequence[str], by_line: Mapping[int, Sequence[Operation]], current: int | None) -> str:
    """Without the text, each line that has nodes shows their opcodes."""
    near = {n for at in by_line for n in range(max(at - _AROUND, 1), min(at + _AROUND, len(text)) + 1)}
    rows = []
    for number in sorted(near.union(by_line)):
        operations = by_line.get(number, ())
        code = text[number - 1] if number in near else shorten(", ".join({op.opcode: 0 for op in operations}), 60)
        cells = (
            f'<span class="number">{number}</span><span class="count">{f"×{len(operations)}" * bool(operations)}</span>'
            f"<span>{safe.html_text(code.expandtabs(4))}</span>"
        )
        look = "line current" if number == current else "line"
        button = f'<button class="{look}" data-action="line:{number}">{cells}</button>'
        rows.append(button if operations else f'<div class="line">{cells}</div>')
    return f'<div class="listing">{"".join(rows)}</div>'
