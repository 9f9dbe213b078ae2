"""Which tensors a table lists, and in which order. With no filter and no sorting, that takes no row to find out."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from tilescope import language
from tilescope.caching import Cache, once_per_object
from tilescope.graph.model import TensorId
from tilescope.render.table import COLUMNS, TensorTable, is_constant, translated
from tilescope.shapes.inspection import Inspection

_SEARCHED = ("tensor", "producer", "role", "dtype", "memory", "static", "inferred", "source", "differs")
_OF_A_VALUE = frozenset("-0123456789×")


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


def listing(table: TensorTable, wanted: Wanted) -> dict[TensorId, int]:
    """Each listed tensor's position."""
    tensors = list(table.inspection.result.shapes)
    if table.inspection.is_model and not wanted.with_constants:
        tensors = [tensor for tensor in tensors if not is_constant(table.inspection.function, tensor)]
    for word in map(str.casefold, wanted.words):
        texts, may_be_value = _rows_of(table).texts, _OF_A_VALUE.issuperset(word)
        tensors = [t for t in tensors if word in texts[t] or (may_be_value and word in table.value_text(t))]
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
        return lambda tensor: None if None in (values := table.values(tensor) or ()) else values
    rows, cell = _rows_of(table).rows, COLUMNS[column]
    return lambda tensor: cell(rows[tensor])


def _sorted(tensors: Sequence[TensorId], cell: Callable[[TensorId], Any], descends: bool) -> list[TensorId]:
    """Those with no value come last either way."""
    cells = {tensor: cell(tensor) for tensor in tensors}
    known = sorted((tensor for tensor in tensors if cells[tensor] is not None), key=cells.__getitem__, reverse=descends)
    return known + [tensor for tensor in tensors if cells[tensor] is None]
