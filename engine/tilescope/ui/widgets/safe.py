"""Shows a user's text as text. Streamlit reads most strings as Markdown, where `![x](URL)` makes a request."""

import re
from collections.abc import Iterable, Mapping
from html import escape

import streamlit as st

from tilescope.diagnostics import Diagnostic
from tilescope.lessons import glossary
from tilescope.render.text import printable

NO_BUILT_IN_CSV = '[data-testid="stElementToolbarButton"]:has([aria-label="Download as CSV"]) { display: none; }'
"""A table's own export leaves a leading `=` a formula. Streamlit's setting against it would stop copying too."""


def html_text(text: object) -> str:
    return escape(printable(str(text), newlines=True))


def with_terms(text: object) -> str:
    """As `html_text`, with the glossary's tooltips."""
    return glossary.marked(printable(str(text), newlines=True))


def code(text: str) -> str:
    """A Markdown code span, for a widget's label."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {printable(text)} {fence}"


def notice(kind: str, text: object) -> None:
    """`kind` is error, warning or note."""
    st.html(f'<div class="ts-notice ts-{kind}" role="status">{html_text(text)}</div>')


def diagnostic(found: Diagnostic) -> None:
    notice(found.severity, found)


def caption(text: object) -> None:
    st.html(f'<div class="ts-caption">{with_terms(text)}</div>')


def heading(title: object, detail: object = "") -> None:
    st.html(f'<div class="ts-heading"><b>{html_text(title)}</b> <span>{with_terms(detail)}</span></div>')


def formulas(lines: Iterable[str]) -> None:
    st.html("".join(f'<div class="ts-formula">{html_text(line)}</div>' for line in lines) or "<div></div>")


def fields(values: Mapping[str, object]) -> None:
    """Names and values in two columns. Empty values are left out."""
    rows = [f"<dt>{with_terms(name)}</dt><dd>{with_terms(value)}</dd>" for name, value in values.items() if value != ""]
    st.html(f'<dl class="ts-fields">{"".join(rows)}</dl>')


def script(name: str, code: str) -> None:
    """Run JavaScript of our own, which takes no room on the page. A user's text in it must be URL-encoded."""
    with st.container(key=f"script_{name}"):
        st.html(f"<div hidden></div><script>{code}</script>", unsafe_allow_javascript=True)
