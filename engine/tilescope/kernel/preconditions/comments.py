"""Finds the `# tilescope: requires …` comments of a kernel and of the helpers that it calls."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from typing import NamedTuple, TypeAlias

from tilescope.diagnostics import Message
from tilescope.formats.io.statements import Statement, statements_by_line
from tilescope.graph.model import SourceLine
from tilescope.kernel.preconditions.names import Standpoint
from tilescope.symbolic.parsing import half_width, plain

ReadLines: TypeAlias = Callable[[str], Sequence[str] | None]
"""Gives the lines of a source file that a graph names, or None where it is not at hand."""

_KEYWORD = "requires"
_COMMENT = re.compile(r"#\s*tilescope\s*:\s*([a-z]+)\b\s*:?([^#]*)", re.IGNORECASE)
_SYNONYMS = ("assume", "assumes", "assert", "needs", "expects")


class Comment(NamedTuple):
    text: str
    standpoint: Standpoint
    mistake: tuple[Message, Message] | None = None
    """A cause and a hint, if the comment cannot be used whatever its text says."""


def as_comment(text: str) -> str:
    return f"# tilescope: {_KEYWORD} {text}"


def statements_in(text: str) -> list[str]:
    """One line can hold several, with semicolons between them. A whole comment can be pasted where one is typed."""
    found = _COMMENT.match(text := plain(text))
    text = found[2] if found and found[1].lower() == _KEYWORD else re.sub(rf"(?i)^{_KEYWORD} (?=[\w(])", "", text)
    return [part.strip() for part in text.split(";") if part.strip()]


def mentions_tilescope(lines: Sequence[str]) -> bool:
    return "tilescope" in half_width("\n".join(lines)).casefold()


def comments_in(file: str, lines: Sequence[str], called: Mapping[str, int]) -> Iterator[Comment]:
    """`called` has a line in each function of this file that the kernel runs, by the function's plain name."""
    if not mentions_tilescope(lines):
        return
    by_line = statements_by_line(lines)
    statements = [statement for first, statement in by_line.items() if first == statement.lines[0]]
    functions = _functions(statements, called)
    for position, statement in enumerate(statements):
        for line, comment in statement.comments:
            for word, text in _COMMENT.findall(half_width(comment)):
                owner = _owner(statements, position)
                is_around = any(function.startswith(f"{owner}.") for function in functions)
                if _is_meant(word.lower()) and (owner in functions or is_around or not owner):
                    standpoint = Standpoint(owner.rpartition(".")[2], SourceLine(file, line))
                    mistake = _mistake(word, text, owner)
                    parts = [plain(text)] if mistake else statements_in(text)
                    yield from (Comment(part, standpoint, mistake) for part in parts)


def _functions(statements: Sequence[Statement], called: Mapping[str, int]) -> set[str]:
    """By name, since a new comment moves the lines of a kept run. Lines only tell functions of one name apart."""
    nearest: dict[str, tuple[int, str]] = {}
    for statement in statements:
        if (name := statement.function.rpartition(".")[2]) in called:
            candidate = abs(statement.lines[0] - called[name]), statement.function
            nearest[name] = min(candidate, nearest.get(name, candidate))
    return {function for _, function in nearest.values() if function}


def _owner(statements: Sequence[Statement], position: int) -> str:
    """The function that a comment is in, or just above."""
    own = statements[position]
    following = next((statements[k] for k in range(position, len(statements)) if statements[k].text), own)
    outer = following.function.rpartition(".")[0]
    is_above = following.text.startswith(("@", "def ")) and own.function in (outer, following.function)
    return following.function if is_above else own.function


def _is_meant(word: str) -> bool:
    return word in _SYNONYMS or bool(get_close_matches(word, [_KEYWORD], 1, 0.7))


def _mistake(word: str, text: str, owner: str) -> tuple[Message, Message] | None:
    if word.lower() != _KEYWORD:
        cause = Message("`tilescope: {word}` means nothing", word=word)
        return cause, Message("Did you mean {name}?", name=_KEYWORD)
    if not statements_in(text):
        return Message("the comment states nothing"), Message("Write {text}.", text=as_comment("rows % 128 == 0"))
    if not owner:
        return Message("the comment belongs to no function"), Message("Move it into the kernel, or just above it.")
    return None
