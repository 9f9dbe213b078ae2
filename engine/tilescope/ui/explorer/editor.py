"""Editing a graph as text. The result opens beside the original, and a mistake loses nothing."""

import streamlit as st

from tilescope.checks.findings import Finding
from tilescope.diagnostics import Diagnostic, InputError, Message
from tilescope.formats.native.writer import write_native
from tilescope.formats.runs import open_graph
from tilescope.graph.model import Provenance
from tilescope.language import _
from tilescope.ui.explorer.choice import Chosen
from tilescope.ui.inspector import memory
from tilescope.ui.inspector.copies import open_beside
from tilescope.ui.state import session
from tilescope.ui.state.session import Trial
from tilescope.ui.widgets import safe

_MAX_OPERATIONS = 1000
_LISTED = 3


def _structural_findings(chosen: Chosen) -> list[Finding]:
    from tilescope.checks.checker import structural_findings

    return session.current().views.get(("structure", chosen.run), lambda: structural_findings(chosen.run))


def show(chosen: Chosen) -> None:
    state, result = session.current(), chosen.inspection.result
    if len(result.function.operations) > _MAX_OPERATIONS:
        text = Message(
            "This graph has more than {limit:,} operations, too many to edit as text.", limit=_MAX_OPERATIONS
        )
        safe.notice("note", text)
        return
    source = chosen.source
    key = (chosen.name.whole_run if source.is_edit else chosen.name).key("text")  # An edit may rename its function.
    is_ours = chosen.run.is_single_file and result.function.provenance is Provenance.TYPED
    refused: dict[str, tuple[str, Diagnostic]] = source.kept.get("refused texts", dict)
    if key not in st.session_state:
        original = chosen.run.entry.read().content.decode() if is_ours else write_native(result.function, result.scope)
        st.session_state[key] = refused[key][0] if key in refused else original

    def apply() -> None:
        typed = st.session_state[key]
        refused.pop(key, None)
        try:
            run = open_graph(typed.encode(errors="replace"), _("the edited text"))
            run.entry.load()
        except InputError as error:
            refused[key] = typed, error.diagnostic
            return
        open_before = source.open
        if source.is_edit:
            memory.forget_drafts(source, but=chosen.run)  # Those of earlier texts cannot be reached.
            state.replace_runs(source, lambda: {"edit": run})
        else:
            open_beside(source, run)
        edited = state.shown

        def undo(cause: Diagnostic) -> None:
            state.replace_runs(source, open_before)
            if edited is not source:
                state.close(edited)
            state.show(source)
            refused[key] = typed, cause

        state.trial = Trial(edited, undo)

    if key in refused:
        safe.notice("error", f"{refused[key][1]}\n" + _("The last graph that worked is still shown."))
    for finding in _structural_findings(chosen)[:_LISTED] if is_ours else ():
        place = finding.place._replace(file="", function="")
        safe.diagnostic(Diagnostic(finding.code, finding.severity, place, finding.message, finding.fix))
    st.text_area(
        _("Graph text"),
        key=key,
        height="stretch",
        on_change=apply,
        label_visibility="collapsed",
        persist_state="session",
    )
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        # Leaving the text applies it, so the button need only be somewhere to click.
        st.button(_("Apply"), type="primary", help=_("Or press Ctrl+Enter."))
        st.download_button(_("Save"), st.session_state[key], "graph.json", "application/json", on_click="ignore")
        safe.caption(
            _("Policy derive carries a change downstream.")
            if is_ours
            else _("This is the graph in our own format. Policy derive carries a change downstream.")
        )
