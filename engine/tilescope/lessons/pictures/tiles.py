"""Tensors side by side, with the operations that lead from one to the next."""

from collections.abc import Iterator

from tilescope.diagnostics import InputError, Message, Place
from tilescope.language import _
from tilescope.lessons import glossary
from tilescope.lessons.example import Tile
from tilescope.lessons.pictures.figure import (
    Cover,
    View,
    block,
    drawn_width,
    figure,
    framed,
    grid,
    largest,
    line,
    plane,
    text,
)
from tilescope.render.graph.colours import subgraph_colour
from tilescope.render.wording import opcode_text, sizes_text

_GAP_CELLS = 3


def draw(view: View) -> str:
    example, names = view.example, view.step.show
    if not names:
        raise InputError(Place(), Message("name the tensors to draw"))
    drawn = []
    for number, name in enumerate(names):
        tile, is_hidden = example.tile(example.tensor(name), view.values), view.hides(name)
        if is_hidden and tile.is_whole:
            tile = tile._replace(room=(3, 3))  # Its outline would be the answer.
        drawn += [_arrow(view, name)] * bool(number)
        drawn.append(figure(name, grid(tile, is_hidden=is_hidden), _captions(view, name, tile)))
    planes = [plane(example.tile(example.tensor(name), largest(view)).room) for name in names]
    across = sum(max(drawn_width(columns), 3) + _GAP_CELLS for _rows, columns in planes)
    return framed(view, drawn, max(rows for rows, _columns in planes), across)


def _arrow(view: View, name: str) -> str:
    """Empty before an input, which stands beside its neighbour and does not come from it."""
    writer = next(iter(view.example.function.writers.get(view.example.tensor(name), ())), None)
    if writer is None:
        return block("ts-beside")
    label = view.translate(word) if (word := view.example.label(writer)) else opcode_text(writer.opcode)
    return block("ts-arrow", f"<small>{text(label)}</small>→")


def _captions(view: View, name: str, tile: Tile) -> Iterator[str]:
    example, labels, question = view.example, view.step.labels, view.step.question
    tensor = example.tensor(name)
    is_asked = question is not None and question.kind == "shape" and view.is_in_question(name)
    stated = "?" if is_asked and view.cover is Cover.ALL else sizes_text(tile.stated)
    formula = example.printer.shape(example.stated.shapes[tensor].valid)
    if is_asked and view.cover is not Cover.NOTHING:
        formula = "?" if example.is_known_late or "valid" in labels else stated
    if example.is_known_late:
        yield line(_("known before"), formula)
        yield line(_("turns out"), stated)
    elif tile.is_whole:
        yield line(_("shape"), stated)
    else:
        if "static" in labels:
            yield line(_("static shape"), sizes_text(tile.room))
        if "valid" in labels:
            yield line(_("valid shape"), stated)
        if "formula" in labels:
            yield line(_("valid shape") * ("valid" not in labels), formula)
    if "memory" in labels and (memory := example.function.tensors[tensor].memory):
        yield f"<span>{glossary.marked(memory)}</span>"
    if "subgraph" in labels:
        yield from _subgraphs(view, name)


def _subgraphs(view: View, name: str) -> Iterator[str]:
    function, tensor = view.example.function, view.example.tensor(name)
    writers, readers = ({op.subgraph for op in ops.get(tensor, ())} for ops in (function.writers, function.readers))
    roles = [(_("subgraph {number}"), number) for number in sorted(writers | readers)]
    if len(roles) > 1:
        roles = [(_("outcast of {number}"), number) for number in sorted(writers)]
        roles += [(_("incast of {number}"), number) for number in sorted(readers - writers)]
    for title, number in roles:
        label = glossary.marked(title.format(number=number))
        yield f'<span class="ts-tag" style="--tint:{subgraph_colour(number)}">{label}</span>'
