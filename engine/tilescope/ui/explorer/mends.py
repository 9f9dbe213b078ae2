"""The diff that mends a finding. It takes another check, so it is filled in once the findings are on the page."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeAlias

import streamlit as st

from tilescope.caching import Cache, once_per_object, sharing_work
from tilescope.checks.findings import Finding, Mend
from tilescope.checks.verdict import Findings
from tilescope.diagnostics import labelled
from tilescope.graph.run import Run
from tilescope.language import _
from tilescope.mends.offering import UNTRIED, with_mends
from tilescope.render import findings as rendering
from tilescope.ui.explorer import kernel_text
from tilescope.ui.explorer.choice import Chosen
from tilescope.ui.widgets import safe

Slot: TypeAlias = Callable[[str], object]
"""Puts HTML in a finding's card."""
_LOOKS = {"@": "ts-diff-place", "-": "ts-diff-old", "+": "ts-diff-new"}


def fill(
    chosen: Chosen, slots: Sequence[tuple[Finding, Slot]], before: Findings, check: Callable[[Run], Findings]
) -> None:
    """`before` is what `check` gave for the run. The mends are kept with it."""
    run = replace(chosen.run, source_lines=partial(kernel_text.lines_of, chosen.source))
    findings = [finding for finding, _slot in slots]
    files = sorted({line.file for each in findings for line in (each.source, *each.callers) if line})
    texts = tuple(tuple(run.source_lines(file) or ()) for file in files)
    key = (texts, tuple((each.code, each.source) for each in findings))

    @sharing_work()
    def work() -> Findings:
        return with_mends(before.with_findings(findings), before, run, check)

    if any(texts):
        with st.spinner(_("Trying patches…")):
            mended = _kept(before).get(key, work)
        for (_finding, slot), found in zip(slots, mended, strict=True):
            if found.mend:
                slot(_as_html(found.mend))
        for each in (each for each in mended.checked.left_out if each.kind == UNTRIED):
            safe.caption(labelled(_("Left out"), each.text))


@once_per_object
def _kept(_findings: Findings) -> Cache:
    return Cache(2)


def _as_html(mend: Mend) -> str:
    lines = "".join(
        f'<div class="{_LOOKS[line[0]]}">{safe.html_text(line)}</div>' for line in rendering.mend_diff(mend)
    )
    title = safe.html_text(rendering.mend_title(mend))
    return f'<div class="ts-mend"><p>{title}</p><div class="ts-diff">{lines}</div></div>'
