"""Comparisons as a table, for a terminal or for Markdown."""

from collections.abc import Sequence
from statistics import median

from benchmarks.comparison import Comparison
from tilescope.render.text import aligned

_HEADER = ("Work", "Tilescope", "Against", "Its figure", "Ratio", "Target", "Met")
_VERDICTS = {True: "yes", False: "NO", None: ""}


def as_text(comparisons: Sequence[Comparison]) -> str:
    return aligned(_HEADER, list(map(_cells, comparisons)))


def as_line(found: Comparison) -> str:
    return "  ".join(filter(None, _cells(found)))


def as_markdown(comparisons: Sequence[Comparison]) -> str:
    lines = [_HEADER, ["---"] * len(_HEADER), *map(_cells, comparisons)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def figure(values: Sequence[float], unit: str) -> str:
    """The median, and how many measurements it is of."""
    if not values:
        return ""
    middle = median(values)
    if unit == "s":
        text = f"{middle:.2f} s" if middle >= 1 else f"{1000 * middle:.0f} ms"
    else:
        text = f"{middle:,.{1 if unit == 'MB' and middle < 10 else 0}f} {unit}"
    return f"{text} ({len(values)})"


def _cells(found: Comparison) -> list[str]:
    ours, theirs = figure(found.ours, found.unit), figure(found.theirs, found.unit)
    return [found.work, ours, found.against, theirs, found.ratio, str(found.target), _VERDICTS[found.is_met]]
