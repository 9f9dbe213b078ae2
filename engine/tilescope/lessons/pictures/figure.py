"""What the pictures share: a tensor as a grid of cells, its caption, and the legend."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum, auto
from html import escape
from itertools import product
from math import prod
from typing import NamedTuple

from tilescope.diagnostics import InputError, Message, Place
from tilescope.graph.reach import downstream
from tilescope.language import N_, _
from tilescope.lessons import glossary
from tilescope.lessons.example import Example, Sizes, Tile, Values
from tilescope.lessons.schema import Step
from tilescope.render.text import printable

_MAX_ROWS, _MAX_COLUMNS, _SQUEEZED_COLUMNS = 32, 12, 6
"""A larger tensor is squeezed, and drawn without its cells."""
_MAX_BANDS = 64
_LOOKS = {
    "data": N_("data"),
    "padding": N_("padding"),
    "leak": N_("padding taken for data"),
    "lost": N_("data taken for padding"),
}


class Cover(Enum):
    """How much of the answer to a step's question its picture leaves out."""

    ALL = auto()
    FORMULA = auto()
    """After a wrong answer the cells show why, and the formula is still to be found."""
    NOTHING = auto()


class View(NamedTuple):
    step: Step
    example: Example
    values: Values
    translate: Callable[[str], str]
    cover: Cover

    def hides(self, name: str) -> bool:
        """Whether the tensor's cells would give the answer away."""
        return self.cover is Cover.ALL and self.is_in_question(name)

    def is_in_question(self, name: str) -> bool:
        question, example = self.step.question, self.example
        if question is None:
            return False
        if question.kind != "shape":
            return example.tensor(name) in example.function.writers
        asked = example.tensor(question.tensor)
        return example.tensor(name) in downstream(example.function, [asked])

    def pair(self) -> tuple[str, str]:
        """For a picture of all iterations: the whole tensor, and its tile."""
        if len(self.step.show) != 2 or not self.example.loops:
            raise InputError(Place(), Message("this picture needs a loop, and two tensors: a whole one and its tile"))
        return self.step.show[0], self.step.show[1]

    def in_iteration(self, index: int) -> Values:
        return self.example.settled({**self.values, self.example.loops[0].index: index})


def text(content: object) -> str:
    return escape(printable(str(content)))


def number_text(number: float) -> str:
    return f"{number:.0f}" if number.is_integer() else f"{number:.3g}"


def block(look: str, *parts: str, style: str = "") -> str:
    return f'<div class="{look}" style="{style}">{"".join(parts)}</div>'


def line(label: str, value: object) -> str:
    return f"<span><small>{glossary.marked(label)}</small> <b>{text(value)}</b></span>"


def figure(title: str, drawing: str, captions: Iterable[str], look: str = "") -> str:
    caption = f"<figcaption>{''.join(captions)}</figcaption>"
    return f'<figure class="{look}"><code>{text(title)}</code>{caption}{drawing}</figure>'


def plane(sizes: Sizes) -> tuple[int, int]:
    """The first axis runs down, and all others across. A single axis runs across."""
    return (sizes[0], prod(sizes[1:])) if len(sizes) > 1 else (1, prod(sizes))


def drawn_width(columns: int) -> int:
    return columns if columns <= _MAX_COLUMNS else _SQUEEZED_COLUMNS


def grid(tile: Tile, *parts: str, is_hidden: bool = False) -> str:
    rows, columns = plane(tile.room)
    size = f"--rows:{min(rows, _MAX_ROWS)};--columns:{drawn_width(columns)}"
    if is_hidden:
        return block("ts-grid ts-hidden", "?", style=size)
    both = tuple(map(min, tile.stated, tile.real))
    layers = {"padding": tile.room, "leak": tile.stated, "lost": tile.real, "data": both}
    boxes = [
        box
        for look, sizes in layers.items()
        if look == "data" or sizes != both
        if look != "padding" or tile.room not in (tile.stated, tile.real)
        for box in _boxes(look, sizes, tile.room)
    ]
    steps = [100 / max(n, 1) if n <= limit else 100 for n, limit in ((columns, _MAX_COLUMNS), (rows, _MAX_ROWS))]
    if len(tile.room) > 2 and columns:
        boxes.append(block("ts-lines ts-bands", style=f"background-size:{100 * tile.room[-1] / columns:.4f}% 100%"))
    lines = block("ts-lines", style=f"background-size:{steps[0]:.4f}% {steps[1]:.4f}%")
    return block("ts-grid", *boxes, lines, *parts, style=size)


def _boxes(look: str, sizes: Sizes, room: Sizes) -> Iterator[str]:
    rows, columns = plane(room)
    if prod(room[1:-1]) > _MAX_BANDS:
        raise InputError(Place(), Message("a tensor of {shape} has too many axes to draw", shape=list(room)))
    sizes = tuple(map(min, sizes, room))
    if not prod(sizes):
        return
    for position in product(*map(range, sizes[1:-1])):
        left = sum(at * prod(room[axis + 2 :]) for axis, at in enumerate(position))
        shares = (left / columns, (sizes[-1] if sizes else 1) / columns, plane(sizes)[0] / rows)
        yield block(f"ts-{look}", style="left:{:.3%};width:{:.3%};height:{:.3%}".format(*shares))


def framed(view: View, drawn: Sequence[str], rows: int, columns: float) -> str:
    """`rows` and `columns` are the cells to leave room for, so that a slider does not change the scale."""
    body = "".join(drawn)
    entries = [
        f'<span><i class="ts-{look}"></i>{glossary.marked(_(title))}</span>'
        for look, title in _LOOKS.items()
        if f'class="ts-{look}"' in body
    ]
    legend = block("ts-legend", *entries * (view.step.legend and len(entries) > 1))
    style = f"--down:{max(min(rows, _MAX_ROWS), 1)};--across:{max(columns, 1)}"
    return block("ts-figures", body, style=style) + legend


def largest(view: View) -> Values:
    """The sliders at their ends or, where the graph does not run there, as they are."""
    moving = view.example.sliders if view.step.sliders is None else view.step.sliders
    values = view.example.settled({**view.values, **{name: view.example.sliders[name].max for name in moving}})
    return values if view.example.runs_at(values) else view.values
