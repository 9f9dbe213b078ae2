"""Small pieces of HTML for lists whose entries can be clicked. Every text is escaped here."""

from collections.abc import Iterable
from html import escape

from tilescope.compare.values import Detail
from tilescope.render.diff.changes import evidence
from tilescope.render.text import printable


def span(text: object, look: str = "", title: str = "") -> str:
    return f'<span class="{look}" title="{escape(printable(title))}">{escape(printable(str(text)))}</span>'


def button(text: object, action: str, look: str = "link", title: str = "") -> str:
    """`action` is what a click reports."""
    return f'<button class="{look}" data-action="{escape(action)}">{span(text, title=title)}</button>'


def block(look: str, *parts: str) -> str:
    return f'<div class="{look}">{" ".join(parts)}</div>'


def details(found: Iterable[Detail]) -> str:
    return "".join(
        block(
            "detail",
            span(f"{detail.name}:", "muted"),
            span(detail.before, "code before"),
            "→",
            span(detail.after, "code after"),
            block("muted", span(evidence(detail), "code")) if evidence(detail) else "",
        )
        for detail in found
    )
