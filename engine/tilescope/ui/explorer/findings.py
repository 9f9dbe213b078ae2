"""The checker's findings. Choosing one selects its node and sets its witness sizes."""

import base64
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial

import streamlit as st

from tilescope.checks.findings import Code, Finding
from tilescope.checks.ignores import apply_ignores
from tilescope.checks.verdict import Findings, Verdict
from tilescope.diagnostics import InputError, Place, Severity
from tilescope.explain.effects import can_have_effect
from tilescope.graph.calls import scopes_of
from tilescope.graph.chips import CAPACITY, DEFAULT_CHIP
from tilescope.graph.model import SourceLine, Version
from tilescope.graph.run import Run
from tilescope.language import _
from tilescope.miscompiles.finding import Miscompiled
from tilescope.render import findings as rendering
from tilescope.render import verdicts, wording
from tilescope.render.graph.scene import NodeKind, Subject
from tilescope.ui.explorer import added_lines, kernel_text, mends, preconditions
from tilescope.ui.explorer.choice import Chosen, go_to, show_graph
from tilescope.ui.state import bound, navigation, page_switch, session
from tilescope.ui.widgets import safe

_LISTED = 50
_TONES = {Verdict.PASSED: "right", Verdict.FAILED: "error", Verdict.UNDECIDED: "warning"}


def are_known(chosen: Chosen) -> bool:
    """Whether the run's first check has ended, or the person has asked for its findings."""
    return bool(st.session_state.get(chosen.name.whole_run.key("checked"))) or session.view().panel == "findings"


def findings_of(chosen: Chosen, facts: tuple[str, ...] | None = None) -> Findings:
    """Of the whole run, whichever of its graphs is shown. By default, under the usable lines that were added."""
    return apply_ignores(_all_findings(chosen, facts), chosen.run, partial(kernel_text.lines_of, chosen.source))


def _options(chosen: Chosen, facts: tuple[str, ...] | None = None) -> tuple[tuple[str, ...], str, str | None]:
    return added_lines.added(chosen).usable if facts is None else facts, session.view().chip, chosen.version


def _all_findings(chosen: Chosen, facts: tuple[str, ...] | None = None) -> Findings:
    with st.spinner(_("Checking…")):
        return pending_check(chosen, facts)[1]()


def pending_check(chosen: Chosen, facts: tuple[str, ...] | None = None) -> tuple[Hashable, Callable[[], Findings]]:
    """What the check depends on, and a call that gives it in any thread."""
    source, options = added_lines.with_source(chosen), _options(chosen, facts)
    key = source, *options
    return key, partial(session.current().findings.get, key, partial(before_ignores, source.run, *options))


def before_ignores(
    run: Run, facts: tuple[str, ...] = (), chip: str = DEFAULT_CHIP, version: str | None = None, *,
    tensor_only: bool = False,
) -> Findings:  # fmt: skip
    """The part that is kept. The ignore comments are read each time, since the source can be edited or uploaded."""
    from tilescope.miscompiles.checking import check_with_passes

    return check_with_passes(run, facts, chip, Version(version) if version else None, tensor_only=tensor_only)


def show(chosen: Chosen) -> None:
    with st.container(horizontal=True, wrap=False):
        preconditions.field(chosen)
        st.selectbox(_("Chip"), list(CAPACITY), label_visibility="collapsed", width=140, **bound.to("chip"))
    try:
        preconditions.explain_typed(chosen)
        findings = findings_of(chosen)
    except InputError as error:
        safe.diagnostic(error.diagnostic)
        return
    options = _options(chosen)
    if lines := options[0]:
        preconditions.effect_of_last(findings_of(chosen, lines[:-1]), findings, lines[-1])
    _verdict(findings, is_brief=bool(lines))
    preconditions.show(chosen, findings, partial(reveal, chosen))
    numbered = [
        (number, finding) for number, finding in enumerate(findings[:_LISTED]) if finding.code is not Code.NEEDS
    ]
    slots = [(finding, _card(chosen, finding, number)) for number, finding in numbered]
    mends.fill(chosen, slots, _all_findings(chosen), lambda run: before_ignores(run, *options, tensor_only=True))
    if len(findings) > _LISTED:
        safe.caption(_("… and {count:,} more. `tilescope check` lists all.").format(count=len(findings) - _LISTED))


def _verdict(findings: Findings, *, is_brief: bool) -> None:
    verdict, summary = safe.html_text(verdicts.title(findings)), safe.html_text(rendering.summary(findings))
    checked = safe.html_text(verdicts.checked_text(findings.checked))
    left_out = "".join(f"<li>{safe.html_text(found.text)}</li>" for found in findings.checked.left_out)
    # What was left out matters most where no finding says what is wrong.
    state = "" if is_brief or findings.verdict is Verdict.FAILED else " open"
    details = f"<details{state}><summary>{safe.html_text(_('Left out'))}</summary><ul>{left_out}</ul></details>"
    st.html(
        f'<div class="ts-notice ts-verdict ts-{_TONES[findings.verdict]}" role="status">'
        f"<b>{verdict}</b> <span>{summary}</span><p>{checked}</p>{details if left_out else ''}</div>"
    )


def _explanation(finding: Finding) -> None:
    check, title = finding.code.check, _("What does this mean?")
    how = _("This example has the finding with its - lines. With its + lines, it does not.")
    st.html(
        f'<details class="ts-explanation"><summary>{safe.html_text(title)}</summary>'
        f"<p>{safe.html_text(check.explanation)}</p><p>{safe.html_text(how)}</p>"
        f"<pre><code>{safe.html_text(check.example)}</code></pre></details>"
    )


def _card(chosen: Chosen, finding: Finding, number: int) -> mends.Slot:
    """Returns the place for its mend."""
    with st.container(border=True, gap="xsmall", key=f"finding_{number}"):
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            place = line_text(finding.source, is_near=not finding.is_own_line)
            safe.heading(finding.code, " · ".join(filter(None, (_(finding.severity), place))))
            if finding.place.operation is not None:
                st.button(_("Show"), key=f"show_{number}", on_click=reveal, args=(chosen, finding))
        safe.notice(finding.severity, finding.message)
        if isinstance(finding, Miscompiled):
            st.button(_("Show Before and After"), key=f"culprit_of_{number}", on_click=_open_culprit)
        if can_have_effect(finding):
            _effect(chosen, finding, number)
        if finding.severity is not Severity.NOTE or finding.place.operation is None:
            lines = {_(label): text for label, text in rendering.related_lines(finding).items()}
            names = {**finding.names, **chosen.source.names}
            safe.fields({**lines, _("counterexample"): wording.values_text(finding.witness, names)})
            safe.caption(finding.fix)
        preconditions.offer(chosen, finding, number)
        slot = st.empty()
        if finding.picture:
            safe.caption(_("Replay of {what}:").format(what=rendering.picture_title(finding.picture)))
            svg = base64.b64encode(rendering.picture_svg(finding.picture).encode()).decode()
            alt = safe.html_text(_("The replay of this finding"))
            st.html(f'<img alt="{alt}" src="data:image/svg+xml;base64,{svg}">')
        _explanation(finding)
    return slot.html


def _effect(chosen: Chosen, finding: Finding, number: int) -> None:
    key = chosen.name.whole_run.key("effect", number, finding.code, finding.place.operation)
    if st.toggle(_("Show its effect on the numbers"), key=key, persist_state="session"):
        # The executor is loaded only once numbers are asked for.
        from tilescope.ui.values import effect

        effect.show(chosen, finding)


def line_text(source: SourceLine | None, *, is_near: bool) -> str:
    return _("near {line}").format(line=source) if source and is_near else str(source or "")


def reveal(chosen: Chosen, finding: Finding) -> None:
    if isinstance(finding, Miscompiled) and (found := finding.divergence):
        reveal_place(chosen, finding, finding.stages[not found.is_removed], finding.place, found.location.call)
    else:
        chosen.source.values.update(finding.witness)
        go_to(chosen, finding.pass_name, finding.place.function)
    session.current().wanted = Subject(NodeKind.OPERATION, finding.place.operation or 0)


def reveal_place(chosen: Chosen, finding: Finding, stage: str, place: Place, subgraph: int | None) -> None:
    """Go to a graph of any pass at the finding's sizes. A leaf is shown at the call of this subgraph."""
    from tilescope.miscompiles.blame import entry_at

    chosen.source.values.update(finding.witness)
    entry = entry_at(chosen.run.choose(stage).stage, place.file, place.function)
    graph = chosen.run.choose(stage, entry.name if entry else None)
    calls = [scope.call and scope.call.subgraph for scope in scopes_of(graph, graph.function)]
    show_graph(replace(chosen.name.at(graph), call=calls.index(subgraph) if subgraph in calls else None))


def _open_culprit() -> None:
    session.change(shows_culprit=True)
    page_switch.open_page("Run")


def settle_wanted(chosen: Chosen) -> None:
    """Select the node that a click on another graph's behalf asked for, now that its graph is loaded."""
    state = session.current()
    if state.wanted:
        navigation.reveal(chosen, state.wanted)
        state.wanted = None
