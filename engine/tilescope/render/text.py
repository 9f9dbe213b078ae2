"""Rows as aligned text and as CSV. Names from a file stay text in a terminal and in a spreadsheet."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Sequence

_UNPRINTABLE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_FORMULA_STARTS = tuple("=+-@\t\r\n＝＋－＠")
_WIDEST = 100
"""A longer cell pushes the rest of its own row alone."""


def printable(text: str, *, newlines: bool = False) -> str:
    """The text with its control characters spelled out."""
    text = _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
    return text if newlines else text.replace("\n", "\\n")


def text_width(text: str) -> int:
    return len(text) if text.isascii() else sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def aligned(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Columns that are empty in every row are left out."""
    cells = [["" if cell is None else printable(str(cell)) for cell in row] for row in rows]
    shown = [k for k in range(len(header)) if not cells or any(row[k] for row in cells)]
    lines = [[row[k] for k in shown] for row in (list(map(printable, header)), *cells)]
    columns = []
    for column in zip(*lines, strict=True):
        widths = [text_width(cell[:_WIDEST]) for cell in column]
        widest = min(max(widths), _WIDEST)
        columns.append([cell + " " * (widest - width) for cell, width in zip(column, widths, strict=True)])
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))


def as_csv(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    def inert(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS) else cell

    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(inert, header))
    writer.writerows([inert(cell) for cell in row] for row in rows)
    return text.getvalue()
