"""A step's picture, as HTML for ui/teaching.css. Its text is real text, so it wraps and grows with the page's."""

from collections.abc import Callable

from tilescope.lessons.example import Example, Values
from tilescope.lessons.pictures import cut, findings, passes, sums, tiles
from tilescope.lessons.pictures.figure import Cover, View
from tilescope.lessons.schema import Step

_KINDS: dict[str, Callable[[View], str]] = {
    "tiles": tiles.draw,
    "cut": cut.draw,
    "sum": sums.draw,
    "findings": findings.draw,
    "passes": passes.draw,
}


def draw(
    step: Step, example: Example, values: Values, translate: Callable[[str], str], cover: Cover = Cover.NOTHING
) -> str:
    """Raises InputError and ExpressionError."""
    view = View(step, example, values, translate, cover)
    return f'<div class="ts-picture">{_KINDS[step.picture](view)}</div>'


def check(step: Step, example: Example, values: Values) -> None:
    """Raises as `draw` would, but does not wait for the checks."""
    if step.picture != "findings":
        draw(step, example, values, str)
    elif example.pass_slider:
        passes.draw(View(step, example, values, str, Cover.NOTHING))
    elif step.show:
        tiles.draw(View(step, example, values, str, Cover.NOTHING))
