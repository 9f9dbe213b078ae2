"""A step's sliders. The picture follows while one is dragged."""

from collections.abc import Callable

from tilescope.lessons.example import Values
from tilescope.lessons.pictures.figure import Cover
from tilescope.ui.lesson.progress import Attempt
from tilescope.ui.widgets import live_control


def show(attempt: Attempt, subject: str, translate: Callable[[str], str]) -> None:
    question, values = attempt.slide.step.question, attempt.values
    # A prediction is about the sizes that it names.
    held = {*question.at, question.slider} if question and attempt.cover is Cover.ALL else set()
    # A wrong answer may fail only at a size beyond a slider's end.
    ranges = {
        name: range(min(slider.min, values[name]), max(slider.max, values[name]) + 1)
        for name, slider in attempt.slide.sliders.items()
    }

    def move(moved: Values) -> None:
        attempt.move({name: value for name, value in moved.items() if value in ranges.get(name, ())})

    sliders = [
        {
            "name": name,
            "label": slider.label and translate(slider.label),
            "min": ranges[name][0],
            "max": ranges[name][-1],
            "value": values[name],
            "disabled": name in held,
        }
        for name, slider in attempt.slide.sliders.items()
    ]
    live_control.show(__package__, "sliders", subject, {"sliders": sliders}, move)
