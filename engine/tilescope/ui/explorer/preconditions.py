"""The list of a kernel's preconditions, beside its findings. A line can be added, to see what it settles."""

import shlex
from collections.abc import Callable, Sequence

import streamlit as st

from tilescope.checks.findings import Code, Finding
from tilescope.checks.verdict import Findings, Stated, Verdict
from tilescope.diagnostics import Diagnostic, Message, Severity, labelled, phrases, sentences
from tilescope.kernel.preconditions.comments import as_comment, statements_in
from tilescope.kernel.preconditions.stated import names_of
from tilescope.language import _
from tilescope.render import preconditions as rendering
from tilescope.ui.explorer import added_lines
from tilescope.ui.explorer.choice import Chosen
from tilescope.ui.server.streamlit_internals import Container
from tilescope.ui.state import session
from tilescope.ui.widgets import safe

_LISTED = 20
_SHORT_LIST = 3


def field(chosen: Chosen) -> None:
    key = chosen.name.whole_run.key("assume")

    def take() -> None:
        if _add(chosen, st.session_state[key]):
            st.session_state[key] = ""

    st.text_input(
        _("Assume"), placeholder=_("Add a precondition, as in x.shape[0] % 32 == 0"), key=key, on_change=take,
        label_visibility="collapsed", persist_state="session",
    )  # fmt: skip


def _add(chosen: Chosen, text: str) -> bool:
    """Whether it was added. A wrong text stays in the field, where it can be corrected."""
    new = tuple(statements_in(text))
    if any(line in added_lines.added(chosen, new).refused for line in new):
        return False
    _append(new)
    return True


def _append(lines: Sequence[str]) -> None:
    session.change(assume="; ".join(dict.fromkeys([*added_lines.texts(), *lines])))


def offer(chosen: Chosen, finding: Finding, number: int) -> None:
    """A warning that asks for a line gets a button that adds it."""
    if finding.code is Code.UNSTATED_PRECONDITION:
        lines = statements_in(str(finding.message.arguments["claim"]))
        st.button(_("Add this precondition"), key=f"add_{number}", on_click=_append, args=(lines,))


def _remove(text: str) -> None:
    session.change(assume="; ".join(line for line in added_lines.texts() if line != text))


def explain_typed(chosen: Chosen) -> None:
    typed = tuple(statements_in(st.session_state.get(chosen.name.whole_run.key("assume"), "")))
    refused = added_lines.added(chosen, typed).refused
    for found in (refused[line] for line in typed if line in refused):
        safe.notice(Severity.ERROR, labelled(_("Not added"), _reason(found)))


def _reason(found: Diagnostic) -> str:
    return sentences(Message("{sentence}.", sentence=found.message), found.hint)


def effect_of_last(before: Findings, after: Findings, text: str) -> None:
    gone, new = _only_in(before, after), _only_in(after, before)
    items = [labelled(word, _named(each)) for word, some in ((_("Settled"), gone), (_("New"), new)) for each in some]
    title = _("With {text}:") if items else _("{text} settles nothing.")
    rows = "".join(f"<li>{safe.html_text(item)}</li>" for item in items[:_LISTED])
    st.html(
        f'<div class="ts-notice ts-settled ts-{"right" if gone else "note"}" role="status">'
        f"{safe.html_text(title.format(text=text))}{f'<ul>{rows}</ul>' if rows else ''}</div>"
    )


def _only_in(findings: Findings, others: Findings) -> list[Finding]:
    """A fault that only gets another counterexample is the same one."""

    def identity(finding: Finding) -> object:
        is_worded = finding.severity is Severity.NOTE or finding.code is Code.BROKEN_PRECONDITION
        return finding.code, str(finding.message) if is_worded else finding.source or finding.place

    known = set(map(identity, others))
    return [finding for finding in findings if identity(finding) not in known]


def _named(finding: Finding) -> object:
    if finding.code is Code.NEEDS:
        return finding.message
    return Message("{text} at {line}", text=finding.code, line=finding.source) if finding.source else finding.code


def show(chosen: Chosen, findings: Findings, reveal: Callable[[Finding], None]) -> None:
    added, inferred = added_lines.added(chosen), rendering.inferred(findings)
    if not (count := len(findings.stated) + len(added.refused) + len(inferred)):
        return
    # A long list must not push the errors out of sight.
    is_open = count <= _SHORT_LIST or any(added) or findings.verdict is not Verdict.FAILED
    title = _("Preconditions ({count})").format(count=count)
    with st.expander(title, expanded=is_open), st.container(gap="xxsmall", key="preconditions"):
        for number, stated in enumerate(findings.stated):
            _stated(stated, number)
        for number, (text, refusal) in enumerate(added.refused.items(), len(findings.stated)):
            with _row(f"stated_{number}"):
                _line(text, labelled(_("Not used"), _reason(refusal)), is_wrong=True)
                st.button(_("Remove"), key=f"remove_{number}", type="tertiary", on_click=_remove, args=(text,))
        if added.usable:
            _to_paste(chosen, added.usable)
        for number, finding in ((k, each) for k, each in enumerate(findings) if each.code is Code.NEEDS):
            with _row(f"finding_{number}"):
                _line(finding.message, rendering.inferred_text(finding))
                if finding.place.operation is not None:
                    st.button(_("Show"), key=f"show_{number}", type="tertiary", on_click=reveal, args=(finding,))


def _row(key: str) -> Container:
    return st.container(horizontal=True, vertical_alignment="center", wrap=False, key=key)


def _line(text: object, note: str, *, is_wrong: bool = False) -> None:
    st.html(
        f'<div class="ts-precondition{" ts-wrong" * is_wrong}"><code>{safe.html_text(text)}</code> '
        f"<span>{safe.html_text(note)}</span></div>"
    )


def _stated(stated: Stated, number: int) -> None:
    origin = rendering.origin_text(stated) if stated.source else _("added here")
    with _row(f"stated_{number}"):
        _line(
            f"requires {stated.text}", phrases(origin, rendering.calls_text(stated)), is_wrong=stated.calls_broken > 0
        )
        if not stated.source:
            st.button(_("Remove"), key=f"remove_{number}", type="tertiary", on_click=_remove, args=(stated.text,))


def _to_paste(chosen: Chosen, lines: Sequence[str]) -> None:
    if function := names_of(added_lines.kernel_of(chosen)).signature.function:
        safe.caption(_("To keep what you added, paste this above {function}:").format(function=function))
    elif chosen.function.is_dump:
        safe.caption(_("To keep what you added, paste this above the kernel:"))
    else:
        safe.caption(_("This graph has no kernel source. Give this to `tilescope check`:"))
        st.code(" ".join(f"--assume {shlex.quote(line)}" for line in lines), language=None, wrap_lines=True)
        return
    st.code("\n".join(map(as_comment, lines)), language=None, wrap_lines=True)
