"""A whole tensor, beside the tiles that its loop cuts it into."""

from tilescope.language import _
from tilescope.lessons.pictures.figure import View, block, drawn_width, figure, framed, grid, largest, line, plane
from tilescope.render.wording import sizes_text

_MAX_TILES = 5


def shown_iterations(iterations: range, limit: int) -> list[int | None]:
    """None stands for those in the middle that are left out."""
    return list(iterations) if len(iterations) <= limit else [*iterations[: limit - 2], None, iterations[-1]]


def draw(view: View) -> str:
    example, (whole_name, tile_name) = view.example, view.pair()
    whole, index = example.tile(example.tensor(whole_name), view.values), example.loops[0].index
    rows, columns = plane(example.tile(example.tensor(tile_name), view.values).room)
    cuts = block("ts-lines ts-cuts", style=f"background-size:100% {100 * rows / max(plane(whole.room)[0], 1):.4f}%")
    drawn = [
        figure(whole_name, grid(whole, cuts), [line(_("shape"), sizes_text(whole.stated))], "ts-small"),
        block("ts-arrow", "→"),
    ]
    is_hidden = view.hides(tile_name)
    for number in shown_iterations(example.iterations(view.values), _MAX_TILES):
        if number is None:
            drawn.append(block("ts-arrow", "…"))
            continue
        tile = example.tile(example.tensor(tile_name), view.in_iteration(number))
        caption = line(_("valid shape"), "?" if is_hidden else sizes_text(tile.stated))
        drawn.append(figure(f"{index} = {number}", grid(tile, is_hidden=is_hidden), [caption]))
    most = largest(view)
    tiles = min(len(example.iterations(most)), _MAX_TILES)
    height = max(rows, min(plane(example.tile(example.tensor(whole_name), most).room)[0], 32) // 2)
    return framed(view, drawn, height, (tiles + 1) * (drawn_width(columns) + 2))
