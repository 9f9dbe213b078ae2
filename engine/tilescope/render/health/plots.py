"""The share of padding over a range of sizes, as text and as a Vega-Lite chart."""

from collections.abc import Sequence
from math import ceil
from typing import Any

from tilescope.health.sweep import Sweep
from tilescope.health.work import Measure
from tilescope.language import _
from tilescope.render.health.sections import percent_text
from tilescope.render.health.sums import MEASURE_TITLES

_COLUMNS, _ROWS = 72, 3
_EIGHTHS = " ▁▂▃▄▅▆▇█"
_MARGIN = " " * 6
# Each line shows through the dashes of those drawn after it, where they coincide.
_LINES = {
    Measure.CUBE: ("#f0a030", [1, 0]),
    Measure.VECTOR: ("#3b82f6", [5, 5]),
    Measure.MEMORY: ("#1fa37a", [2, 3]),
}


def text_plot(sweep: Sweep) -> list[str]:
    """Bars over one axis. Measures with equal shares are drawn once, and a column shows the worst of its sizes."""
    per_column = ceil(len(sweep.points) / _COLUMNS)
    repeat = max(1, _COLUMNS // len(sweep.points))
    lines, width = [], 0
    titles: dict[tuple[float | None, ...], list[str]] = {}
    for measure, series in sweep.shares.items():
        titles.setdefault(tuple(series), []).append(MEASURE_TITLES[measure])
    for shares, alike in titles.items():
        columns = [_worst(shares[k : k + per_column]) for k in range(0, len(shares), per_column) for _ in range(repeat)]
        known, width = [share for share in shares if share is not None], len(columns)
        lines.append(f"{' and '.join(alike)}: from {percent_text(min(known))} to {percent_text(max(known))}")
        for row in reversed(range(_ROWS)):
            scale = {_ROWS - 1: "100% ┤", 0: "  0% ┤"}.get(row, "     │")
            lines.append((scale + "".join(_cell(share, row) for share in columns)).rstrip())
    if lines:
        first, last = f"{sweep.points[0]:,}", f"{sweep.points[-1]:,}"
        note = f"(each column: the worst of {per_column} sizes)" * (per_column > 1)
        lines.append(_MARGIN + first + note.center(max(width - len(first) - len(last), 1)) + last)
    return lines


def _worst(shares: Sequence[float | None]) -> float | None:
    return max((share for share in shares if share is not None), default=None)


def _cell(share: float | None, row: int) -> str:
    if share is None:
        return "·" if row == 0 else " "
    return _EIGHTHS[max(0, min(ceil(share * _ROWS * 8) - row * 8, 8))]


def chart_spec(sweep: Sweep, axis_title: str, current: int) -> dict[str, Any]:
    """A rule marks `current`, the size at which the tables are made."""
    titles = [_(MEASURE_TITLES[measure]) for measure in sweep.shares]
    colours, dashes = zip(*(_LINES[measure] for measure in sweep.shares), strict=True)
    rows = [
        {"size": point, "measure": _(MEASURE_TITLES[measure]), "padding": share}
        for measure, shares in sweep.shares.items()
        for point, share in zip(sweep.points, shares, strict=True)
    ]
    _name, first, last = sweep.range
    size, padding = {"field": "size", "type": "quantitative"}, {"field": "padding", "type": "quantitative"}
    measure = {"field": "measure", "type": "nominal", "title": None}
    legend = {"orient": "top", "symbolType": "stroke", "symbolSize": 500, "symbolStrokeWidth": 2, "symbolOpacity": 1}
    encoding = {
        "x": size
        | {"title": axis_title, "scale": {"domain": [first, last], "nice": False}, "axis": {"tickMinStep": 1}},
        "y": padding | {"title": _("padding"), "scale": {"domain": [0, 1]}, "axis": {"format": "%", "tickCount": 4}},
        "color": measure | {"scale": {"domain": titles, "range": colours}, "legend": legend},
    }
    dashed = {"strokeDash": measure | {"scale": {"domain": titles, "range": dashes}, "legend": legend}}
    tooltip = [
        size | {"title": _("size")},
        {"field": "measure", "title": _("measure")},
        padding | {"title": _("padding"), "format": ".1%"},
    ]
    layers: list[dict[str, object]] = [
        {"mark": {"type": "line", "strokeWidth": 2.5}, "encoding": encoding | dashed},
        {
            "mark": {"type": "circle", "size": 70, "opacity": int(first == last)},
            "encoding": encoding | {"tooltip": tooltip},
        },
    ]
    if first <= current <= last:
        rule = {"type": "rule", "color": "gray", "strokeDash": [3, 3]}
        layers.append({"data": {"values": [{}]}, "mark": rule, "encoding": {"x": {"datum": current}}})
    return {"data": {"values": rows}, "layer": layers}
