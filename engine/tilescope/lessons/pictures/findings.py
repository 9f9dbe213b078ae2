"""What the checker says of the lesson's graph."""

from functools import lru_cache

from tilescope.checks.verdict import Findings, Verdict
from tilescope.diagnostics import Severity
from tilescope.graph.chips import DEFAULT_CHIP
from tilescope.language import _
from tilescope.lessons.example import Example
from tilescope.lessons.pictures import passes, tiles
from tilescope.lessons.pictures.figure import View, block, text
from tilescope.render.wording import values_text

_LISTED = 3


@lru_cache(maxsize=16)
def _findings(example: Example) -> Findings:
    from tilescope.checks.checker import check_run
    from tilescope.miscompiles.chain import whole
    from tilescope.miscompiles.checking import check_with_passes

    if example.pass_slider:
        return check_with_passes(whole(example.run), (), DEFAULT_CHIP, None)
    return check_run(example.run, (), DEFAULT_CHIP, None)


def draw(view: View) -> str:
    cards, findings = [], _findings(view.example)
    for found in [found for found in findings if found.severity is not Severity.NOTE][:_LISTED]:
        at = values_text(view.example.short_names(found.witness), {})
        parts = [f"<b>{text(found.source or found.code)}</b>", block("", text(found.message))]
        parts += [block("", text(_("It happens at {at}.").format(at=at)))] * bool(at)
        cards.append(block("ts-notice ts-error", *parts))
    is_passed = findings.verdict is Verdict.PASSED
    otherwise = _("The checker finds nothing wrong.") if is_passed else _("The checker cannot decide this graph.")
    said = "".join(cards) or block("ts-notice ts-note", text(otherwise))
    if view.example.pass_slider:
        return said + passes.draw(view)
    return said + (tiles.draw(view) if view.step.show else "")
