"""A lesson's text as HTML: paragraphs, **bold**, `code`, and numbers in braces that follow the sliders."""

import re
from collections.abc import Callable
from html import escape

from tilescope.lessons import glossary
from tilescope.lessons.example import Example, Values
from tilescope.render.text import printable
from tilescope.render.wording import sizes_text

_FIELD = re.compile(r"\{([^{}]+)\}")
_SPAN = re.compile(r"(`[^`]+`|\*\*[^*]+\*\*)")


def paragraphs(text: str) -> list[str]:
    """Each is one message of a catalogue."""
    return [" ".join(part.split()) for part in re.split(r"\n\s*\n", text) if part.strip()]


def filled(text: str, example: Example, values: Values) -> str:
    """`{n - 8}` becomes a number, and `{rows.valid}` and `{rows.static}` shapes. Raises for what has no value."""

    def value(found: re.Match[str]) -> str:
        name, _, part = found[1].strip().rpartition(".")
        if part not in ("valid", "static"):
            return str(example.evaluator(values)(example.term(found[1])))
        tile = example.tile(example.tensor(name), values)
        return sizes_text(tile.real if part == "valid" else tile.room).replace(" ", "\N{NO-BREAK SPACE}")

    return _FIELD.sub(value, text)


def as_html(text: str, translate: Callable[[str], str], example: Example, values: Values) -> str:
    seen: set[str] = set()

    def span(part: str, is_marked_up: bool) -> str:
        if not is_marked_up:
            return glossary.marked(part, seen)
        return f"<code>{escape(part[1:-1])}</code>" if part[0] == "`" else f"<b>{glossary.marked(part[2:-2], seen)}</b>"

    lines = [_SPAN.split(printable(filled(translate(line), example, values))) for line in paragraphs(text)]
    return "".join(f"<p>{''.join(span(part, k % 2 == 1) for k, part in enumerate(line))}</p>" for line in lines)
