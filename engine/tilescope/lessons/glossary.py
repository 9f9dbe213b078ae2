"""The one glossary, from which every tooltip on a term comes."""

import re
from collections.abc import Iterable
from functools import cache
from html import escape
from importlib.resources import files

import msgspec

from tilescope import language
from tilescope.lessons.translation import built_in


class Term(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    meaning: str
    also: tuple[str, ...] = ()
    """Other English spellings, beside the plural."""


@cache
def english_terms() -> dict[str, Term]:
    content = msgspec.toml.decode((files(__package__) / "glossary.toml").read_bytes(), type=dict[str, list[Term]])
    return {term.name: term for term in content["terms"]}


def title(term: str) -> str:
    return built_in(language.current()).pgettext("term", term)


def meaning(term: str) -> str:
    return built_in(language.current()).gettext(english_terms()[term].meaning)


def explained(terms: Iterable[str]) -> str:
    """Several terms as one Markdown tooltip."""
    return "\n\n".join(f"**{title(term)}**: {meaning(term)}" for term in terms)


def marked(text: str, seen: set[str] | None = None) -> str:
    """The text as HTML, with a tooltip on the first use of each term that is not in `seen`, to which it is added."""
    pattern, spellings = _spellings(language.current())
    seen = set() if seen is None else seen
    parts = pattern.split(text)
    html = list(map(escape, parts))
    for k in range(1, len(parts), 2):
        if (term := spellings[parts[k].lower()]) not in seen:
            seen.add(term)
            html[k] = f'<span class="ts-term" tabindex="0" data-tip="{escape(meaning(term))}">{html[k]}</span>'
    return "".join(html)


@cache
def _spellings(reader: str) -> tuple[re.Pattern[str], dict[str, str]]:
    spellings = {}
    for name, term in english_terms().items():
        for spelling in (name, f"{name}s", *term.also, built_in(reader).pgettext("term", name)):
            spellings[spelling.lower()] = name
    # A Latin term must be a whole word, and no part of a name or a path. Chinese has no spaces to tell by.
    choices = [
        rf"(?<![\w./]){re.escape(text)}(?![\w/]|\.\w)" if text.isascii() else re.escape(text)
        for text in sorted(spellings, key=len, reverse=True)
    ]
    return re.compile(f"({'|'.join(choices)})", re.IGNORECASE | re.ASCII), spellings
