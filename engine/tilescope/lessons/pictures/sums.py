"""Real numbers in the tiles, garbage in their padding, and the column sums that follow from the valid shapes."""

import random
from collections.abc import Sequence

from tilescope.diagnostics import InputError, Message, Place
from tilescope.language import _
from tilescope.lessons.example import Tile
from tilescope.lessons.pictures.cut import shown_iterations
from tilescope.lessons.pictures.figure import View, block, figure, framed, largest, line, text
from tilescope.render.wording import sizes_text

_MAX_ROWS, _MAX_COLUMNS, _MAX_TILES, _MAX_SUMMED = 8, 4, 4, 5000


def _cells(tile: Tile, iteration: int) -> list[list[tuple[int, str]]]:
    """Each cell's number and look. A cell keeps its number while a slider moves."""
    rng = random.Random(iteration)

    def cell(position: tuple[int, int]) -> tuple[int, str]:
        data, garbage = rng.randint(1, 9), rng.randint(20, 99)
        is_data, is_taken = (all(map(int.__lt__, position, sizes)) for sizes in (tile.real, tile.stated))
        return (data, "data" if is_taken else "lost") if is_data else (garbage, "leak" if is_taken else "padding")

    return [[cell((row, column)) for column in range(tile.room[1])] for row in range(tile.room[0])]


def _table(rows: Sequence[Sequence[tuple[object, str]]]) -> str:
    cells = ("".join(f'<td class="ts-{look}">{number}</td>' for number, look in row) for row in rows)
    return f'<table class="ts-numbers">{"".join(f"<tr>{row}</tr>" for row in cells)}</table>'


def draw(view: View) -> str:
    example, name = view.example, view.pair()[1]
    tensor, iterations = example.tensor(name), example.iterations(view.values)
    room = example.tile(tensor, view.values).room
    if len(room) != 2 or room[0] > _MAX_ROWS or room[1] > _MAX_COLUMNS or len(iterations) > _MAX_SUMMED:
        cause = Message("numbers fit in a tile of at most {rows} × {columns}", rows=_MAX_ROWS, columns=_MAX_COLUMNS)
        raise InputError(Place(), cause)
    tiles = {number: example.tile(tensor, view.in_iteration(number)) for number in iterations}
    cells = {number: _cells(tile, number) for number, tile in tiles.items()}
    drawn = [
        block("ts-arrow", "…")
        if number is None
        else figure(
            f"{example.loops[0].index} = {number}",
            _table(cells[number]),
            [line(_("valid shape"), sizes_text(tiles[number].stated))] * ("valid" in view.step.labels),
        )
        for number in shown_iterations(iterations, _MAX_TILES)
    ]
    rows = [row for tile in cells.values() for row in tile]

    def totals(*looks: str) -> list[int]:
        return [sum(row[column][0] for row in rows if row[column][1] in looks) for column in range(room[1])]

    computed, right = totals("data", "leak"), totals("data", "lost")
    look = "right" if computed == right else "wrong"
    sums = [
        f"<small>{text(_('The kernel’s column sums'))}</small>",
        _table([[(total, look) for total in computed]]),
        f'<b class="ts-{look}">{text(_("✓ right") if computed == right else _("✗ wrong"))}</b>',
        f"<small>{text(_('The sums of the data'))}</small>",
        _table([[(total, "plain") for total in right]]),
    ]
    most = min(len(example.iterations(largest(view))), _MAX_TILES)
    return framed(
        view, [*drawn, block("ts-arrow", "→"), block("ts-totals", *sums)], room[0], (most + 2) * (room[1] + 1)
    )
