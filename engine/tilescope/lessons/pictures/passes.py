"""A corner of the kernel's output as it was written, beside the same corner after one pass of the compiler."""

from typing import TYPE_CHECKING

from tilescope.language import _
from tilescope.lessons.pictures.figure import Cover, View, block, figure, framed, line, number_text, text

if TYPE_CHECKING:
    from tilescope.lessons.compiling import Compilation, Result

_ROWS, _COLUMNS, _ROWS_BEFORE = 6, 4, 2


def draw(view: View) -> str:
    from tilescope.lessons.compiling import compilation  # Other pictures need no executor.

    found = compilation(view.example, view.values)
    number = view.values[view.example.pass_slider]
    result, agrees = found.after(number)
    height = len(found.written.numbers)
    first = height if found.first_wrong_row is None else found.first_wrong_row - _ROWS_BEFORE
    rows = range(height)[max(min(first, height - _ROWS), 0) :][:_ROWS]
    if not found.is_kernel_right:
        written = _verdict("wrong", _("✗ made from padding") if found.written.poison.any() else _("✗ wrong"))
    else:
        written = _verdict("right", _("✓ made from data"))
    after = _verdict("right", _("✓ the same")) if agrees else _verdict("wrong", _("✗ different"))
    when = line(_("after pass {number}").format(number=number), "")
    drawn = [
        figure(found.output, _table(found.written, rows), [line(_("as written"), ""), written]),
        block("ts-arrow", "→"),
        figure(found.output, _table(result, rows), [when, after]),
    ]
    return _strip(view, found, number) + framed(view, drawn, _ROWS, 2 * _COLUMNS + 6)


def _verdict(look: str, words: str) -> str:
    return f'<b class="ts-judged ts-{look}">{text(words)}</b>'


def _table(result: "Result", rows: range) -> str:
    def cell(at: tuple[int, int]) -> str:
        look = "leak" if result.poison[at] else "changed" if result.differs[at] else "data"
        return f'<td class="ts-cell-{look}">{"?" if result.poison[at] else number_text(float(result.numbers[at]))}</td>'

    columns = range(result.numbers.shape[1])[:_COLUMNS]
    lines = (f"<tr><th>{row}</th>{''.join(cell((row, column)) for column in columns)}</tr>" for row in rows)
    return f'<table class="ts-numbers ts-rows">{"".join(lines)}</table>'


def _strip(view: View, found: "Compilation", current: int) -> str:
    """A box for each pass. All are coloured once the learner has found the first wrong one."""
    question, slider = view.step.question, view.example.sliders[view.example.pass_slider]
    shows_all = question is not None and question.kind == "first-wrong-pass" and view.cover is Cover.NOTHING

    def box(number: int) -> str:
        look = ("ts-right" if found.after(number)[1] else "ts-wrong") if shows_all or number == current else ""
        return block(f"{look} {'ts-current' * (number == current)}")

    name = f"<code>{current} {text(found.passes[current].pass_name)}</code>"
    return block("ts-passes", block("", *map(box, range(slider.min, slider.max + 1))), name)
