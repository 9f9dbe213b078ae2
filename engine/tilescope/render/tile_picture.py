"""A tile in its tensor as SVG: the grid of tiles, this tile, its valid part, its padding and any overrun."""

from collections.abc import Iterator, Sequence
from html import escape
from itertools import pairwise
from typing import NamedTuple

from tilescope.diagnostics import phrases
from tilescope.kernel.tile_place import Span
from tilescope.language import _
from tilescope.render import wording
from tilescope.render.graph import colours
from tilescope.render.text import printable

_VALID, _OUTSIDE = colours.PALETTE[2], colours.PALETTE[6]
_WIDTH, _HEIGHT, _LEFT, _TOP, _LEGEND = 230, 150, 62, 22, 150
_LEAST_TILE = 0.22
"""Of an axis. A large tensor is squeezed around the tile, which would otherwise vanish."""
_LEAST_BAND, _LEAST_GRID = 3, 4
_FLAT = Span(1, 0, 1, 1)


class _Scale:
    def __init__(self, span: Span, origin: int, length: int) -> None:
        self.span = span
        end, valid_end = span.start + span.tile, span.start + max(span.valid, 0)
        self.edges = sorted({0, max(span.whole, 0), span.start, end, valid_end, span.start + span.filled})
        total = max(self.edges[-1] - self.edges[0], 1)
        stretch = max(1, _LEAST_TILE * (total - span.tile) / ((1 - _LEAST_TILE) * max(span.tile, 1)))
        weights = [(b - a) * (stretch if span.start <= a < end else 1) for a, b in pairwise(self.edges)]
        weights = [max(weight, sum(weights) * _LEAST_BAND / length) for weight in weights]
        self.is_to_scale = stretch == 1
        self._pixels = [origin + length * sum(weights[:k]) / (sum(weights) or 1) for k in range(len(self.edges))]

    def __call__(self, position: int) -> float:
        for (a, b), (left, right) in zip(pairwise(self.edges), pairwise(self._pixels), strict=True):
            if position <= b:
                return left + (right - left) * (position - a) / (b - a)
        return self._pixels[-1]

    def grid(self) -> Iterator[float]:
        """The edges of the tiles that line up with this one, thinned where they would merge."""
        span, last = self.span, self(0)
        if span.tile > 0:
            step = span.tile * max(1, span.whole // span.tile // 100)
            for position in range(span.start % step, span.whole, step):
                if self(position) - last >= _LEAST_GRID:
                    yield (last := self(position))

    def ticks(self, room: int) -> list[int]:
        """The positions that matter most, as far as their labels keep apart."""
        span, shown = self.span, list[int]()
        for position in (span.start, max(span.whole, 0), span.start + span.filled, span.start + span.tile, 0):
            if all(abs(self(position) - self(other)) >= room for other in shown):
                shown.append(position)
        return shown


class _Look(NamedTuple):
    name: str
    style: str


_TENSOR = _Look("tensor", 'fill="currentColor" fill-opacity=".07" stroke="currentColor" stroke-opacity=".6"')
_DATA = _Look("valid", f'fill="{_VALID}"')
_PADDING = _Look("padding", 'fill="url(#ts-padding)"')
_OVERRUN = _Look("overrun", 'fill="url(#ts-overrun)"')
_LEAK = _Look("leak", 'fill="url(#ts-leak)"')
_TILE = _Look("tile", 'fill="none" stroke="currentColor" stroke-width="2"')
_PATTERNS = "".join(
    f'<pattern id="ts-{name}" width="6" height="6" patternUnits="userSpaceOnUse" patternTransform="rotate({angle})">'
    f'<rect width="6" height="6" fill="{ground}"/><path d="M3 0v6" stroke="{ink}" stroke-width="{width}"/></pattern>'
    for name, angle, ground, ink, width in (
        ("padding", 45, colours.NEUTRAL, colours.LINE, 1),
        ("leak", 45, colours.PALETTE[1], colours.WARNING, 2.5),
        ("overrun", -45, _OUTSIDE, colours.ERROR, 2.5),
    )
)


def telling_axes(spans: Sequence[Span]) -> tuple[int, ...]:
    """The two axes most worth drawing: those that overrun, are partial or are tiled, and then the last."""

    def interest(axis: int) -> tuple[bool, bool, bool, bool, int]:
        span = spans[axis]
        return span.overrun > 0, span.filled != span.tile, span.tile != span.whole, span.tile > 1, axis

    return tuple(sorted(sorted(range(len(spans)), key=interest)[-2:]))


def remarks(spans: Sequence[Span], whole: str) -> list[str]:
    """What is wrong at these sizes, on any axis."""
    if any(span.valid <= 0 for span in spans):
        return []
    found = []
    for axis, span in enumerate(spans):
        if span.overrun:
            first, last = span.start, span.start + span.valid - 1
            text = _("Axis {axis}: positions {first} to {last} are valid, and {tensor} has {size}.")
            found.append(text.format(axis=axis, first=first, last=last, tensor=whole, size=span.whole))
        if span.filled < span.valid:
            text = _("Axis {axis}: {valid} positions are valid, and the inputs fill only {filled}.")
            found.append(text.format(axis=axis, valid=span.valid, filled=span.filled))
        if span.valid > span.tile:
            text = _("Axis {axis}: {valid} positions are valid, and the tile has {size}.")
            found.append(text.format(axis=axis, valid=span.valid, size=span.tile))
    return found


def tile_svg(spans: Sequence[Span], axes: Sequence[int], whole: str) -> str:
    """`axes` run down and across; a single one runs across. Lines and text take the page's colour."""
    down, across = ([_FLAT, *(spans[axis] for axis in axes)])[-2:]
    height = _HEIGHT if len(axes) > 1 else _HEIGHT // 4
    y, x = _Scale(down, _TOP, height), _Scale(across, _LEFT, _WIDTH)

    def box(look: _Look, rows: tuple[int, int], columns: tuple[int, int]) -> str:
        if rows[0] >= rows[1] or columns[0] >= columns[1]:
            return ""
        (top, bottom), (left, right) = map(y, rows), map(x, columns)
        frame = f'x="{left:.1f}" y="{top:.1f}" width="{right - left:.1f}" height="{bottom - top:.1f}"'
        return f'<rect class="{look.name}" {frame} {look.style}/>'

    shown = (down, across)
    tile = [(span.start, span.start + span.tile) for span in shown]
    has_data = all(span.valid > 0 for span in spans)
    valid = [(span.start, span.start + span.valid * has_data) for span in shown]
    inside = [(max(s.start, 0), min(s.start + min(s.valid * has_data, s.tile), s.whole)) for s in shown]
    is_filled = all(span.filled for span in spans)
    data = [(a, min(b, s.start + s.filled * is_filled)) for (a, b), s in zip(inside, shown, strict=True)]
    lines = [f"M{x(0):.1f} {at:.1f}H{x(across.whole):.1f}" for at in y.grid()]
    lines += [f"M{at:.1f} {y(0):.1f}V{y(down.whole):.1f}" for at in x.grid()]
    parts = [
        box(_TENSOR, (0, down.whole), (0, across.whole)),
        f'<path class="grid" d="{"".join(lines)}" stroke="currentColor" stroke-opacity=".3"/>',
        box(_PADDING, *tile) if valid != tile else "",
        box(_OVERRUN, *valid) if valid != inside else "",
        box(_LEAK, *inside) if data != inside else "",
        box(_DATA, *data),
        box(_TILE, *tile),
        *(_text(x(at), _TOP - 7, str(at), "middle") for at in x.ticks(8 * len(str(x.edges[-1])) + 4)),
        *(_text(_LEFT - 6, y(at) + 4, str(at), "end") for at in (y.ticks(13) if len(axes) > 1 else ())),
    ]
    looks = {_TENSOR: whole, _TILE: _("this tile"), _DATA: _("valid"), _PADDING: _("padding")}
    faults = {_OVERRUN: _("overrun"), _LEAK: _("padding as data")}
    parts += _legend(looks | {look: name for look, name in faults.items() if f'class="{look.name}"' in "".join(parts)})
    ways = wording.directions_text(*[None, None, *axes][-2:])
    enlarged = not (x.is_to_scale and y.is_to_scale) and _("tile enlarged")
    parts.append(_text(_LEFT, _TOP + height + 17, phrases(ways, enlarged), "start"))
    label = escape(_("The tile in its tensor"))
    size = f'viewBox="0 0 {_LEFT + _WIDTH + _LEGEND} {_TOP + max(height, 80) + 22}"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} role="img" aria-label="{label}" font-size="13">'
        f"<defs>{_PATTERNS}</defs>{''.join(parts)}</svg>"
    )


def _text(x: float, y: float, text: str, anchor: str) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="currentColor">{escape(printable(text))}</text>'


def _legend(looks: dict[_Look, str]) -> Iterator[str]:
    left = _LEFT + _WIDTH + 22
    for row, (look, name) in enumerate(looks.items()):
        yield f'<rect x="{left}" y="{_TOP + 20 * row}" width="16" height="13" {look.style}/>'
        yield _text(left + 22, _TOP + 20 * row + 11, name if len(name) <= 15 else f"{name[:14]}…", "start")
