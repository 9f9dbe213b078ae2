"""A finding's effect as HTML for ui/app.css: the wrong number beside the right one."""

from collections.abc import Mapping

from tilescope.diagnostics import phrases
from tilescope.explain.effects.effect import Effect, Reduction
from tilescope.language import _
from tilescope.render import wording
from tilescope.render.markup import block, span
from tilescope.render.values.text import element_text, number_text

_CELLS = 8


def effect_html(effect: Effect, names: Mapping[str, str]) -> str:
    parts = []
    if effect.wrong is not None:
        element, sizes = element_text(effect.tensor, effect.element), wording.values_text(effect.sizes, names)
        right = effect.right.number if effect.right else None
        parts += [
            block(
                "ts-caption",
                span(_("{element}, at {sizes}").format(element=element, sizes=sizes) if sizes else element),
            ),
            block(
                "ts-pair",
                _number("ts-wrong-number", _("✗ The kernel gives"), number_text(effect.wrong)),
                _number("ts-unknown-number", _("The right number"), "?")
                if right is None
                else _number("ts-right-number", _("✓ The right number"), number_text(right)),
            ),
        ]
    if effect.reduction:
        parts += _reduction(effect.reduction)
    parts += [block("ts-reason", span(text)) for text in (effect.story, effect.right and effect.right.reason) if text]
    return block("ts-effect", *parts)


def _number(look: str, title: str, number: str) -> str:
    return block(look, span(title), f"<b>{span(number)}</b>")


def _reduction(reduction: Reduction) -> list[str]:
    opcode, winner, is_poisoned = reduction.location.place.opcode, reduction.winner, reduction.is_poisoned
    if winner is not None and is_poisoned[winner]:
        text = _("Padding wins the maximum.") if "MAX" in opcode else _("Padding wins the minimum.")
    else:
        text = _("Padding enters the sum.") if "SUM" in opcode else _("Padding enters the reduction.")
    count = _("data in {data:,} of its {total:,} numbers").format(data=is_poisoned.count(False), total=len(is_poisoned))
    # The cells that are shown lie around the place where the data ends.
    first = max(min(is_poisoned.index(True) - _CELLS // 2, len(is_poisoned) - _CELLS), 0)
    shown = range(first, min(first + _CELLS, len(is_poisoned)))
    cells = [
        span(
            number_text(reduction.numbers[k], 3),
            f"ts-cell {'ts-stale' if is_poisoned[k] else 'ts-real'} {'ts-winner' * (k == winner)}",
            _("padding") if is_poisoned[k] else _("data"),
        )
        for k in shown
    ]
    cells = [span("…")] * (first > 0) + cells + [span("…")] * (shown.stop < len(is_poisoned))
    result = span(number_text(reduction.result, 3), "ts-cell ts-result")
    legend = [span("", "ts-swatch ts-real"), span(_("data")), span("", "ts-swatch ts-stale"), span(_("padding"))]
    return [
        block("", f"<b>{span(text)}</b>"),
        block("ts-cells", *cells, span("→"), result),
        block("ts-reason", *legend, span("·"), span(phrases(opcode, reduction.location.line, count))),
    ]
