"""An SVG of which input axis became which output axis."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import NamedTuple

from tilescope.cann.answer import Answer, sizes_json
from tilescope.cann.axes import Axis, Link
from tilescope.language import _
from tilescope.render.graph.colours import INK, LINE, PALETTE
from tilescope.render.text import printable, text_width
from tilescope.symbolic import Shape

_TOP, _BOTTOM, _BOX_HEIGHT, _HEIGHT = 22, 126, 30, 180
_CHARACTER, _GAP, _MARGIN, _SCALE = 8, 26, 4, 1.25
_LONGEST_TEXT, _MOST_TENSORS, _FEW_TENSORS = 16, 12, 4


class _Box(NamedTuple):
    x: float
    width: float
    text: str


class _Row(NamedTuple):
    boxes: dict[Axis, _Box]
    names: list[_Box]
    width: float


def axes_svg(answer: Answer, links: Sequence[Link], ink: str = INK) -> str:
    """Inputs above and outputs below. `ink` is the colour of text on the page's own background."""
    labels = answer.call.input_instances.labels()
    # The box of a constant would show its length, which is easily taken for its value.
    inputs = {k: (labels[k], tensor.shape) for k, tensor in enumerate(answer.call.inputs) if tensor.values is None}
    if len(inputs) > _FEW_TENSORS:
        inputs = {k: inputs[k] for k in sorted({link.source[0] for link in links} or {min(inputs)})}
    above, below = _row(inputs), _row({k: (out.name, out.shape) for k, out in enumerate(answer.outputs)})
    width = max(above.width, below.width) + 2 * _MARGIN
    top_shift, bottom_shift = (width - above.width) / 2, (width - below.width) / 2
    drawn = [link for link in links if link.source in above.boxes and link.target in below.boxes]
    colours = _colours(drawn)
    parts = []
    for link in drawn:
        source, target = above.boxes[link.source], below.boxes[link.target]
        x1, x2 = top_shift + source.x + source.width / 2, bottom_shift + target.x + target.width / 2
        y1, middle = _TOP + _BOX_HEIGHT, (_TOP + _BOX_HEIGHT + _BOTTOM) / 2
        parts.append(
            f'<path d="M{x1} {y1} C{x1} {middle} {x2} {middle} {x2} {_BOTTOM}" fill="none" stroke="{colours[link]}" '
            f'stroke-width="3" stroke-dasharray="{"none" if link.is_copy else "6 4"}"/>'
        )
    parts += _boxes(above, top_shift, _TOP, _TOP - 8, {link.source: colours[link] for link in reversed(drawn)}, ink)
    fills = {link.target: colours[link] for link in drawn}
    parts += _boxes(below, bottom_shift, _BOTTOM, _BOTTOM + _BOX_HEIGHT + 17, fills, ink)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width * _SCALE}" viewBox="0 0 {width} {_HEIGHT}" '
        f'font-family="monospace" font-size="13" text-anchor="middle">{"".join(parts)}</svg>'
    )


def _colours(links: Sequence[Link]) -> dict[Link, str]:
    """One colour for each output axis, shared by those that have the same sources."""
    sources = {link.target: tuple(other.source for other in links if other.target == link.target) for link in links}
    numbers = {group: k for k, group in enumerate(dict.fromkeys(sources[axis] for axis in sorted(sources)))}
    return {link: PALETTE[numbers[sources[link.target]] % len(PALETTE)] for link in links}


def _row(tensors: Mapping[int, tuple[str, Shape | None]]) -> _Row:
    boxes, names, x = {}, [], 0.0
    for k, (name, shape) in list(tensors.items())[:_MOST_TENSORS]:
        texts = [str(size) for size in sizes_json(shape)] if shape else [_("any rank" if shape is None else "scalar")]
        texts = [text if len(text) <= _LONGEST_TEXT else f"{text[: _LONGEST_TEXT - 1]}…" for text in texts]
        widths = [max(text_width(text) * _CHARACTER + 14, 38) for text in texts]
        whole = max(sum(widths), len(name) * _CHARACTER)
        start = x + (whole - sum(widths)) / 2
        for axis, text in enumerate(texts):
            boxes[k, axis] = _Box(start + sum(widths[:axis]), widths[axis], text)
        names.append(_Box(x, whole, name))
        x += whole + _GAP
    if len(tensors) > _MOST_TENSORS:
        names.append(_Box(x, 12 * _CHARACTER, _("+{n} more").format(n=len(tensors) - _MOST_TENSORS)))
        x += 12 * _CHARACTER + _GAP
    return _Row(boxes, names, max(x - _GAP, 0))


def _boxes(row: _Row, shift: float, y: int, name_y: int, fills: Mapping[Axis, str], ink: str) -> list[str]:
    def text(box: _Box, baseline: int, colour: str) -> str:
        middle = shift + box.x + box.width / 2
        return f'<text x="{middle}" y="{baseline}" fill="{colour}">{escape(printable(box.text))}</text>'

    return [text(name, name_y, ink) for name in row.names] + [
        f'<rect x="{shift + box.x + 1}" y="{y}" width="{box.width - 2}" height="{_BOX_HEIGHT}" rx="4" '
        f'fill="{fills.get(axis, "none")}" stroke="{LINE}"/>' + text(box, y + 20, INK if axis in fills else ink)
        for axis, box in row.boxes.items()
    ]
