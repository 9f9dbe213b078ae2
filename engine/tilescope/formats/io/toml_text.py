"""TOML as it is typed on a Chinese keyboard, and the lines of its keys."""

import re
import tomllib
from collections.abc import Iterator
from typing import TypeAlias

from tilescope.symbolic.parsing import half_width

_KEPT = "|".join(
    [
        r'"""(?:[^"\\]++|\\.|"(?!""))*+"{0,5}',
        r"'''(?:[^']++|'(?!''))*+'{0,5}",
        r'"(?:[^"\\\n]++|\\.)*+"?',
        r"'[^'\n]*+'?",
        r"#[^\n]*",
    ]
)
"""The four kinds of string, and a comment."""
_TOKEN = re.compile(rf'(?P<kept>{_KEPT})|[“”](?P<curly>[^"“”\n]*+)[“”"]|[\w-]++|[^\x00-\x7f]', re.DOTALL)


def with_plain_punctuation(text: str) -> str:
    """Outside strings and comments, punctuation becomes ASCII and a bare name such as 行数 gets its quotes."""

    def plain(found: re.Match[str]) -> str:
        if found["kept"]:
            return found[0]
        if found["curly"] is not None:
            return f'"{found["curly"]}"'
        word = half_width(found[0])
        return word if word.isascii() else f'"{word}"'

    return text if text.isascii() else _TOKEN.sub(plain, text)


KeyPath: TypeAlias = tuple[str | int, ...]
_PIECE = re.compile(rf"{_KEPT}|[\w-]++|\S|\n", re.DOTALL)


def key_lines(text: str) -> dict[KeyPath, int]:
    """The line on which each table, key and item of an array starts, which tomllib does not tell. The text is valid."""
    lines: dict[KeyPath, int] = {}
    counts: dict[KeyPath, int] = {}
    """Of the tables in each array of tables."""
    table: KeyPath = ()
    pieces = _pieces(text)

    def noted(path: KeyPath, line: int) -> KeyPath:
        lines.setdefault(path, line)
        return path

    def key(path: KeyPath, first: str, line: int) -> KeyPath:
        """Reads a dotted key, and the sign after it."""
        path = noted((*path, next(iter(tomllib.loads(f"{first} = 0"))) if first[0] in "\"'" else first), line)
        if next(pieces)[0] != ".":
            return path
        return key((*path, counts[path] - 1) if path in counts else path, *next(pieces))

    def value(path: KeyPath, first: str) -> str:
        """Reads a value, and returns the piece after it."""
        if first in ("[", "{"):
            number, (piece, line) = 0, next(pieces)
            while piece not in ("]", "}"):
                if piece in (",", "\n"):
                    piece, line = next(pieces)
                elif first == "[":
                    piece, number = value(noted((*path, number), line), piece), number + 1
                else:
                    piece = value(key(path, piece, line), next(pieces)[0])
        return next(piece for piece, _line in pieces if piece in (",", "]", "}", "\n"))

    for piece, line in pieces:
        if piece == "[":
            if (first := next(pieces)[0]) == "[":
                array = key((), *next(pieces))
                counts[array] = counts.get(array, 0) + 1
                table = noted((*array, counts[array] - 1), line)
            else:
                table = key((), first, line)
        elif piece not in ("]", "\n"):
            value(key(table, piece, line), next(pieces)[0])
    return lines


def _pieces(text: str) -> Iterator[tuple[str, int]]:
    line = 1
    for piece in _PIECE.findall(f"{text}\n"):
        if not piece.startswith("#"):
            yield piece, line
        line += piece.count("\n")
