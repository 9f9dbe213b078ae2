"""An SVG of how a tiling shares the work among the cores."""

from tilescope.cann.tilings import Split
from tilescope.language import _
from tilescope.render.graph.colours import INK, LINE, PALETTE

_WIDTH, _HEIGHT, _LEFT, _TOP, _BAR_HEIGHT = 680, 150, 80, 24, 100
_MOST_BARS = 512
FULL, TAIL = PALETTE[:2]


def split_svg(split: Split, core_count: int, ink: str = INK) -> str:
    """A bar for each core, as high as its share of the work. An idle core is an empty outline."""
    slots = max(core_count, split.count, 1)
    # Past the limit, one bar stands for several cores. The last busy core still gets its own height.
    bars = min(slots, _MOST_BARS)
    step, base = (_WIDTH - _LEFT) / bars, _TOP + _BAR_HEIGHT
    last = (split.count - 1) * bars // slots
    has_tail = 0 < split.tail < split.piece

    def text(x: float, y: float, words: str, anchor: str) -> str:
        return f'<text x="{x:.1f}" y="{y}" text-anchor="{anchor}" fill="{ink}">{words}</text>'

    parts = [
        text(_LEFT - 6, _TOP + 9, f"{split.piece:,}", "end"),
        text(_LEFT - 6, base, "0", "end"),
        text(_LEFT, base + 17, _("core {n}").format(n=0), "start"),
        text(_WIDTH - 1, base + 17, _("core {n}").format(n=slots - 1), "end"),
    ]
    for bar in range(bars):
        place = f'x="{_LEFT + bar * step:.1f}" width="{step * 0.8:.1f}"'
        parts.append(f'<rect {place} y="{_TOP}" height="{_BAR_HEIGHT}" fill="none" stroke="{LINE}" opacity="0.35"/>')
        if bar <= last:
            is_tail = has_tail and bar == last
            height = max(_BAR_HEIGHT * split.tail // split.piece, 2) if is_tail else _BAR_HEIGHT
            parts.append(f'<rect {place} y="{base - height}" height="{height}" fill="{TAIL if is_tail else FULL}"/>')
    if has_tail:
        label = _("tail of {tail:,} on core {core}").format(tail=split.tail, core=split.count - 1)
        x, is_right = _LEFT + (last + 0.4) * step, last > bars / 2
        parts.append(
            text(
                x + (4 if is_right else -4),
                _TOP - 7,
                f"{label} ▾" if is_right else f"▾ {label}",
                "end" if is_right else "start",
            )
        )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{_HEIGHT}" viewBox="0 0 {_WIDTH} {_HEIGHT}" '
        f'font-family="sans-serif" font-size="12">{"".join(parts)}</svg>'
    )
