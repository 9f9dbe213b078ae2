"""What if: the edits so far, and the shapes and findings that they change."""

from collections.abc import Sequence
from functools import partial

import streamlit as st

from tilescope.checks.findings import Finding
from tilescope.checks.stating import stated_kernel
from tilescope.diagnostics import InputError, Message, Plural, Severity, labelled, listed, sentences
from tilescope.formats.native.writer import write_native
from tilescope.formats.runs import open_graph
from tilescope.graph.edits import Relink, SetValidShape, positions_of_input
from tilescope.language import _
from tilescope.render import wording
from tilescope.symbolic import Shape
from tilescope.ui.explorer import added_lines
from tilescope.ui.inspector import edit_form, memory
from tilescope.ui.inspector.copies import open_beside
from tilescope.ui.inspector.selection import Lit, Selection, nodes
from tilescope.ui.state import session
from tilescope.ui.widgets import safe
from tilescope.what_if import typed
from tilescope.what_if.draft import Draft, first_draft
from tilescope.what_if.dropped import Drop
from tilescope.what_if.verdict import FindingChanges, check_draft, dropped_by, finding_changes

_LISTED = 20


def show(selection: Selection) -> Lit:
    state, shown = memory.current(), selection.result
    draft = memory.drafts(selection.chosen.source).get((selection.chosen.run, selection.chosen.name))
    if draft is None or draft.previous is None:
        key = ("draft", selection.chosen.name, shown.function, shown.version)
        with st.spinner(_("Preparing the graph…")):
            draft = state.worked_out.get(key, lambda: first_draft(shown))
    edit_form.show(selection, draft)
    if draft.previous is None:
        return Lit()
    _buttons(selection, draft)
    with st.spinner(_("Checking…")):
        changed, drops = _finding_changes(selection, draft)
    _findings(selection, changed, drops)
    _shapes(selection, draft)
    safe.caption(_("Edits. The canvas and the table keep the graph as it was opened."))
    safe.formulas(f"{n}. {_edit_text(selection, step)}" for n, step in enumerate(draft.history[1:], 1))
    edits = [step.edit for step in draft.history if step.edit]
    places = [found.place for found in (*changed.new, *changed.gone) if found.place.function == shown.function.name]
    operations = [edit.operation for edit in edits if not isinstance(edit, SetValidShape)]
    operations += [place.operation for place in places if place.operation is not None]
    return nodes(operations, (change.tensor for change in draft.changes))


def _buttons(selection: Selection, draft: Draft) -> None:
    state, chosen = memory.current(), selection.chosen
    text, key = partial(write_native, draft.function, draft.result.scope), chosen.name.key("open")

    def undo() -> None:
        memory.drafts(chosen.source)[chosen.run, chosen.name] = draft.previous or draft

    def open_it() -> None:
        try:
            open_beside(chosen.source, open_graph(text().encode(errors="replace"), _("the edited graph")))
        except InputError as error:
            state.refusals[key] = error.diagnostic

    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(_("Undo"), on_click=undo)
        st.download_button(_("Save as a graph"), text, "what_if.json", "application/json", on_click="ignore")
        st.button(_("Open as a graph"), on_click=open_it)
    if refusal := state.refusals.pop(key, None):
        safe.diagnostic(refusal)


def _finding_changes(selection: Selection, draft: Draft) -> tuple[FindingChanges, list[Drop]]:
    chosen, recent = selection.chosen, memory.current().worked_out
    source, facts = added_lines.with_source(chosen), added_lines.added(chosen).usable
    run = source.run if chosen.run.is_single_file else source.run.choose(selection.stage)
    chip, version = session.view().chip, chosen.version
    kernel = recent.get(("kernel", chosen.name, source, facts, version), lambda: stated_kernel(run, facts, version)[0])
    before, after = (
        recent.get((kernel, d, chip), partial(check_draft, kernel, d, chip)) for d in (draft.history[0], draft)
    )
    return finding_changes(before, after), recent.get(("drops", kernel, draft), partial(dropped_by, kernel, draft))


def _findings(selection: Selection, changed: FindingChanges, drops: Sequence[Drop]) -> None:
    def tell(word: str, found: Sequence[Finding], kind: Severity | None) -> None:
        for finding in found[:_LISTED]:
            at = wording.values_text(finding.witness, selection.table.names)
            text = Message("{finding} (at {sizes})", finding=finding.message, sizes=at) if at else finding.message
            safe.notice(kind or finding.severity, labelled(word, labelled(finding.code, text)))

    new, gone, same = (sum(found.severity is not Severity.NOTE for found in part) for part in changed)
    for drop in drops[:_LISTED]:
        safe.notice(Severity.ERROR, Message("This is not a fix, because it drops valid data: {how}.", how=drop.message))
    counts = (
        "Errors and warnings: {new} new, {gone} only hidden, {same} unchanged."
        if drops
        else "Errors and warnings: {new} new, {gone} gone, {same} unchanged."
    )
    safe.caption(Message(counts, new=new, gone=gone, same=same))
    tell(_("New"), changed.new, None)
    tell(_("Only hidden") if drops else _("Gone"), changed.gone, Severity.WARNING if drops else Severity.NOTE)


def _shapes(selection: Selection, draft: Draft) -> None:
    table, count = selection.table, len(draft.changes)

    def text(shape: Shape | None) -> str:
        value = wording.sizes_text(table.evaluate.shape(shape)) if table.runs else ""
        return table.printer.shape(shape) + (value and f" = {value}")

    more = count > _LISTED and Message("The first {n}:", n=_LISTED)
    safe.caption(sentences(Plural("{n:,} valid shape changes.", "{n:,} valid shapes change.", count), more))
    safe.fields(
        {
            selection.title(c.tensor): Message("was {before}\nnow {after}", before=text(c.before), after=text(c.after))
            for c in draft.changes[:_LISTED]
        }
    )


def _edit_text(selection: Selection, draft: Draft) -> str:
    edit, printer = draft.edit, selection.table.printer
    if edit is None:
        return ""
    if isinstance(edit, SetValidShape):
        return labelled(selection.title(edit.tensor), Message("valid shape = {shape}", shape=printer.shape(edit.shape)))
    operation = draft.function.operation_by_id[edit.operation]
    title = f"{operation.opcode} {operation.id}"
    if isinstance(edit, Relink):
        before = draft.history[-2].function.operation_by_id[edit.operation]
        positions = listed(positions_of_input(before, edit.position))
        return labelled(title, Message("input {n} = {tensor}", n=positions, tensor=selection.title(edit.tensor)))
    value = typed.attribute_text(draft.result, operation, edit.name, printer)
    return labelled(title, f"{edit.name} = {value}" if value else Message("{name} removed", name=edit.name))
