"""Real numbers in the tiles, garbage in their padding, and the column sums that follow from the valid shapes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from tilescope.diagnostics import InputError, Message, Place
from tilescope.language import _
from tilescope.lessons.example import Tile
from tilescope.lessons.pictures.cut import shown_iterations
from tilescope.lessons.pictures.figure import View, block, figure, framed, largest, line, number_text, text
from tilescope.render.wording import sizes_text

if TYPE_CHECKING:
    from tilescope.rules.tile.numeric.interface import Array

_MAX_ROWS, _MAX_COLUMNS, _MAX_TILES, _MAX_SUMMED = 8, 4, 4, 5000


def _cells(tile: Tile, numbers: "Array") -> list[list[tuple[str, str]]]:
    """Each cell's number and look."""

    def look(position: tuple[int, int]) -> str:
        is_data, is_taken = (all(map(int.__lt__, position, sizes)) for sizes in (tile.real, tile.stated))
        return ("data" if is_taken else "lost") if is_data else "leak" if is_taken else "padding"

    return [
        [(number_text(number), look((r, c))) for c, number in enumerate(row)] for r, row in enumerate(numbers.tolist())
    ]


def _table(rows: Sequence[Sequence[tuple[object, str]]]) -> str:
    cells = ("".join(f'<td class="ts-{look}">{number}</td>' for number, look in row) for row in rows)
    return f'<table class="ts-numbers">{"".join(f"<tr>{row}</tr>" for row in cells)}</table>'


def draw(view: View) -> str:
    from tilescope.lessons.summing import column_sums  # Other pictures need no executor.

    example, name = view.example, view.pair()[1]
    tensor, iterations = example.tensor(name), example.iterations(view.values)
    room = example.tile(tensor, view.values).room
    if len(room) != 2 or room[0] > _MAX_ROWS or room[1] > _MAX_COLUMNS or len(iterations) > _MAX_SUMMED:
        cause = Message("numbers fit in a tile of at most {rows} × {columns}", rows=_MAX_ROWS, columns=_MAX_COLUMNS)
        raise InputError(Place(), cause)
    tiles = {number: example.tile(tensor, view.in_iteration(number)) for number in iterations}
    numbers, computed, right = column_sums(example, view.values, example.tensor(view.pair()[0]), tensor, tiles)
    drawn = [
        block("ts-arrow", "…")
        if number is None
        else figure(
            f"{example.loops[0].index} = {number}",
            _table(_cells(tiles[number], numbers[number])),
            [line(_("valid shape"), sizes_text(tiles[number].stated))] * ("valid" in view.step.labels),
        )
        for number in shown_iterations(iterations, _MAX_TILES)
    ]
    look = "right" if computed == right else "wrong"
    sums = [
        f"<small>{text(_('The kernel’s column sums'))}</small>",
        _table([[(number_text(total), look) for total in computed]]),
        f'<b class="ts-{look}">{text(_("✓ right") if computed == right else _("✗ wrong"))}</b>',
        f"<small>{text(_('The sums of the data'))}</small>",
        _table([[(number_text(total), "plain") for total in right]]),
    ]
    most = min(len(example.iterations(largest(view))), _MAX_TILES)
    return framed(
        view, [*drawn, block("ts-arrow", "→"), block("ts-totals", *sums)], room[0], (most + 2) * (room[1] + 1)
    )
