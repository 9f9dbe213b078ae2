"""What one browser has moved and answered in the lessons."""

from dataclasses import dataclass, field
from typing import cast

import streamlit as st

from tilescope.lessons.answers import Mark, Verdict
from tilescope.lessons.example import Values
from tilescope.lessons.pictures.figure import Cover
from tilescope.lessons.reading import Lesson, Slide


@dataclass(eq=False)
class Attempt:
    """At one step."""

    slide: Slide
    values: dict[str, int] = field(default_factory=dict)
    verdict: Verdict | None = None
    cover: Cover = Cover.ALL
    is_solved: bool = False

    def move(self, values: Values) -> None:
        self.values |= values
        if self.slide.exercise and values.keys() & self.slide.exercise.question.at.keys():
            self.verdict = None  # It spoke of other sizes.

    def record(self, verdict: Verdict) -> None:
        self.verdict = verdict
        if verdict.mark is not Mark.UNREAD:
            self.values = {**self.slide.start, **verdict.values}
            is_open = verdict.mark is Mark.WRONG and self.cover is not Cover.NOTHING
            self.cover = (self.cover if verdict.keeps_cover else Cover.FORMULA) if is_open else Cover.NOTHING
        self.is_solved |= verdict.mark is Mark.RIGHT


def _attempts() -> dict[tuple[str, int], Attempt]:
    return cast("dict[tuple[str, int], Attempt]", st.session_state.setdefault("attempts", {}))


def attempt(name: str, lesson: Lesson, position: int) -> Attempt:
    """It starts afresh when the teacher has changed the lesson."""
    slide, known = lesson.slides[position], _attempts().get((name, position))
    if known is None or known.slide is not slide:
        known = _attempts()[name, position] = Attempt(slide, dict(slide.start))
    return known


def score(name: str, lesson: Lesson) -> tuple[int, int]:
    """Questions answered rightly, and questions in all."""
    asked = [_attempts().get((name, position)) for position, slide in enumerate(lesson.slides) if slide.exercise]
    return sum(bool(known and known.is_solved) for known in asked), len(asked)
