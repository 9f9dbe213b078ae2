"""The health report for a terminal."""

import textwrap
from collections.abc import Mapping, Sequence

from tilescope.health.contiguity import Contiguity
from tilescope.health.report import Health
from tilescope.health.sweep import Sweep
from tilescope.render import wording
from tilescope.render.health import sections as graph
from tilescope.render.health import sums
from tilescope.render.health.plots import text_plot
from tilescope.render.text import aligned, printable

_ROWS = 24
_WIDTH = 100


def report_text(
    health: Health, chip: str, sweep: Sweep | None, contiguity: Sequence[Contiguity], names: Mapping[str, str]
) -> str:
    call = wording.call_text(health.inspection)
    heading = printable(f"{health.function.name}: {graph.summary(health)}{call and f', called as {call}'}")
    if len(health.coverage.functions) > 1:
        heading += "\nUp to the sums, the report is of this function alone. --function chooses another."
    parts = [
        heading,
        _text(graph.opcodes_section(health)),
        _text(graph.fans_section(health)),
        _text(graph.path_section(health)),
        _text(graph.groups_section(health)),
        _text(graph.memory_section(health, chip)),
        *map(_text, graph.overflow_sections(health, chip)),
        _text(sums.coverage_section(health, names)),
        _text(sums.traffic_section(health)),
        _text(sums.padding_section(health)),
        _text(sums.sweep_section(health, sweep, names), text_plot(sweep) if sweep else ()),
        *(_text(graph.contiguity_section(health, found, names)) for found in contiguity),
    ]
    return "\n\n".join(parts)


def _text(section: graph.Section, picture: Sequence[str] = ()) -> str:
    # No-break spaces keep a size and its value on one line.
    notes = [printable(note).replace(" = ", "\xa0=\xa0") for note in section.notes]
    lines = [line.replace("\xa0", " ") for note in notes for line in textwrap.wrap(note, _WIDTH)]
    if section.rows:
        lines += aligned(section.header, [list(map(_cell, row)) for row in section.rows[:_ROWS]]).split("\n")
    if len(section.rows) > _ROWS:
        lines.append(f"… and {len(section.rows) - _ROWS:,} more. --format json lists all.")
    return "\n".join([printable(section.title), *(f"  {line}" for line in (*lines, *picture))])


def _cell(value: str | int | float | None) -> str | None:
    return graph.percent_text(value) if isinstance(value, float) else f"{value:,}" if isinstance(value, int) else value
