"""What the checker says of the lesson's graph."""

from functools import lru_cache

from tilescope.checks.findings import Finding
from tilescope.diagnostics import Severity
from tilescope.graph.chips import DEFAULT_CHIP
from tilescope.language import _
from tilescope.lessons.example import Example
from tilescope.lessons.pictures import tiles
from tilescope.lessons.pictures.figure import View, block, text
from tilescope.render.wording import values_text

_LISTED = 3


@lru_cache(maxsize=16)
def _faults(example: Example) -> list[Finding]:
    from tilescope.checks.checker import check_run

    return [found for found in check_run(example.run, (), DEFAULT_CHIP, None) if found.severity is not Severity.NOTE]


def draw(view: View) -> str:
    cards = []
    for found in _faults(view.example)[:_LISTED]:
        at = values_text(view.example.short_names(found.witness), {})
        parts = [f"<b>{text(found.source or found.code)}</b>", block("", text(found.message))]
        parts += [block("", text(_("It happens at {at}.").format(at=at)))] * bool(at)
        cards.append(block("ts-notice ts-error", *parts))
    said = "".join(cards) or block("ts-notice ts-note", text(_("The checker finds nothing wrong.")))
    return said + (tiles.draw(view) if view.step.show else "")
