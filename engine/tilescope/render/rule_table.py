"""The rules as an HTML table, in which a long formula wraps."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from tilescope.language import N_, _
from tilescope.render.catalogue import RuleRow
from tilescope.render.markup import button, span


class _Column(NamedTuple):
    title: str
    cell: Callable[[RuleRow], str | int]
    look: str = ""
    tip: str = ""
    is_of_tiles: bool = False
    """Whether only PyPTO's rules have it."""


_COLUMNS = (
    _Column(N_("opcode"), lambda row: row.opcode),
    _Column(N_("formula"), lambda row: _(row.formula), "formula"),
    _Column(N_("family"), lambda row: row.family),
    _Column(N_("version"), lambda row: _(row.version), is_of_tiles=True),
    _Column(N_("evidence"), lambda row: _(row.evidence)),
    _Column(N_("compared"), lambda row: row.operations or 0, "number", N_("Operations compared"), is_of_tiles=True),
    _Column(N_("runs"), lambda row: "✓" * row.runs, "", N_("Whether Tilescope can run it on numbers"), True),
)


def searched_text(row: RuleRow) -> str:
    return f"{row.opcode} {row.family} {_(row.version)} {_(row.evidence)}".casefold()


def rules_html(rows: Sequence[RuleRow], sorted_by: int, descends: bool) -> str:
    """The rows are of one dialect. Action: `sort:N`, where N is a column."""
    columns = {k: column for k, column in enumerate(_COLUMNS) if rows[0].dialect == "PyPTO" or not column.is_of_tiles}
    arrows = {sorted_by: " ↓" if descends else " ↑"}
    head = "".join(
        f"<th>{button(_(column.title) + arrows.get(k, ''), f'sort:{k}', title=_(column.tip))}</th>"
        for k, column in columns.items()
    )

    def key(row: RuleRow) -> tuple[int, str]:
        cell = _COLUMNS[sorted_by].cell(row)
        return (cell, "") if isinstance(cell, int) else (0, cell.casefold())

    body = "".join(
        "<tr>" + "".join(f'<td class="{c.look}">{span(c.cell(row) or "")}</td>' for c in columns.values()) + "</tr>"
        for row in sorted(rows, key=key, reverse=descends)
    )
    return f'<table class="rules"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>'
