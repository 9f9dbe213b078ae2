"""Which tensors a table lists, and in which order. With no filter and no sorting, that takes no row to find out."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from tilescope import language
from tilescope.caching import Cache, once_per_object
from tilescope.graph.model import TensorId
from tilescope.render.table import COLUMNS, TensorTable, is_constant, translated
from tilescope.shapes.inspection import Inspection
from tilescope.symbolic.parsing import plain

_SEARCHED = ("tensor", "producer", "role", "dtype", "memory", "static", "inferred", "source", "differs")
_OF_A_VALUE = frozenset("-0123456789× ")
_TIMES = re.compile(r"(?<![\w.])\d+(?: ?[×xX*] ?\d+)+(?!\w)")
_TERM = re.compile(r"(?:, | × ?|\S)+")
_DIGITS = re.compile(r"(\d{1,30})")


class Wanted(NamedTuple):
    words: tuple[str, ...] = ()
    """A row must hold them all, in any case."""
    with_constants: bool = False
    column: str = ""
    """To sort by. Empty for the graph's order."""
    descends: bool = False

    @property
    def follows_sizes(self) -> bool:
        return self.column in ("value", "share") or any(map(_OF_A_VALUE.issuperset, self.words))


class _AllRows:
    """Those cells of every row that no size changes."""

    def __init__(self, table: TensorTable) -> None:
        self.rows = {t: translated(table.row(t, with_iterations=False)) for t in table.inspection.result.shapes}

    @cached_property
    def texts(self) -> dict[TensorId, str]:
        return {t: "\n".join(str(COLUMNS[name](row)) for name in _SEARCHED).casefold() for t, row in self.rows.items()}


def filter_terms(text: str) -> tuple[str, ...]:
    """Its words. `6 × 64`, also typed as `6x64` or `6*64`, is one, and so is `[6, 64]`."""
    spelled = _TIMES.sub(lambda found: " × ".join(_DIGITS.findall(found[0])), plain(text))
    return tuple(term.strip() for term in _TERM.findall(re.sub(r" ?, ?", ", ", spelled)))


def _pattern(term: str) -> re.Pattern[str]:
    """A number must match whole: `6` is not in `16`. A word can be typed in part, as `FP3` is."""
    literal = re.escape(term.casefold())
    if any(character.isalpha() for character in term):
        return re.compile(literal)
    return re.compile(r"(?<!\d)" * term[0].isdigit() + literal + r"(?!\d)" * term[-1].isdigit())


def listing(table: TensorTable, wanted: Wanted) -> dict[TensorId, int]:
    """Each listed tensor's position."""
    tensors = list(table.inspection.result.shapes)
    if table.inspection.is_model and not wanted.with_constants:
        tensors = [tensor for tensor in tensors if not is_constant(table.inspection.function, tensor)]
    for word in wanted.words:
        texts, may_be_value, finds = _rows_of(table).texts, _OF_A_VALUE.issuperset(word), _pattern(word).search
        tensors = [t for t in tensors if finds(texts[t]) or (may_be_value and finds(table.value_text(t)))]
    if wanted.column:
        tensors = _sorted(tensors, _cell(table, wanted.column), wanted.descends)
    return {tensor: position for position, tensor in enumerate(tensors)}


def _rows_of(table: TensorTable) -> _AllRows:
    wording = (language.current(), *table.names.items())
    return _latest_rows(table.inspection).get(wording, lambda: _AllRows(table))


@once_per_object
def _latest_rows(_inspection: Inspection) -> Cache:
    return Cache(1)


def _cell(table: TensorTable, column: str) -> Callable[[TensorId], object]:
    if column == "share":
        return table.share
    if column == "value":
        return lambda tensor: None if (values := table.values(tensor)) is None or None in values else values
    rows, cell = _rows_of(table).rows, COLUMNS[column]
    return lambda tensor: _natural(cell(rows[tensor]))


def _natural(cell: object) -> object:
    """`#9` comes before `#10`, and `[8, 64]` before `[16, 64]`. An empty cell has no value."""
    if not isinstance(cell, str):
        return cell
    return [int(part) if k % 2 else part for k, part in enumerate(_DIGITS.split(cell.casefold()))] if cell else None


def _sorted(tensors: Sequence[TensorId], cell: Callable[[TensorId], Any], descends: bool) -> list[TensorId]:
    """Those with no value come last either way."""
    cells = {tensor: cell(tensor) for tensor in tensors}
    known = sorted((tensor for tensor in tensors if cells[tensor] is not None), key=cells.__getitem__, reverse=descends)
    return known + [tensor for tensor in tensors if cells[tensor] is None]
