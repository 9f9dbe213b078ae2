"""What one browser has moved and answered in the lessons. It outlives a reload, and the answers a closed tab."""

from dataclasses import dataclass, field

from tilescope.caching import Cache
from tilescope.lessons.answers import Mark, Verdict
from tilescope.lessons.example import Values
from tilescope.lessons.pictures.figure import Cover
from tilescope.lessons.reading import Lesson, Slide
from tilescope.ui.state import session

_KEPT_STEPS = 500


@dataclass
class Answer:
    """The last that was checked. It holds no graph, so it can be kept for long."""

    text: str = ""
    is_solved: bool = False


@dataclass(eq=False)
class Attempt:
    """At one step."""

    slide: Slide
    answer: Answer
    values: dict[str, int] = field(default_factory=dict)
    verdict: Verdict | None = None
    cover: Cover = Cover.ALL

    def move(self, values: Values) -> None:
        self.values |= values
        if self.slide.exercise and values.keys() & self.slide.exercise.question.at.keys():
            self.verdict = None  # It spoke of other sizes.

    def check(self, text: str) -> None:
        if self.slide.exercise:
            self.answer.text = text
            self.record(self.slide.exercise.judge(text))

    def record(self, verdict: Verdict) -> None:
        self.verdict = verdict
        if verdict.mark is not Mark.UNREAD:
            self.values = {**self.slide.start, **verdict.values}
            is_open = verdict.mark is Mark.WRONG and self.cover is not Cover.NOTHING
            self.cover = (self.cover if verdict.keeps_cover else Cover.FORMULA) if is_open else Cover.NOTHING
        self.answer.is_solved |= verdict.mark is Mark.RIGHT


def _answer(name: str, lesson: Lesson, position: int) -> Answer:
    """It starts afresh when the teacher has changed the lesson."""
    answers = session.current().browser.lasting.get("answers", lambda: Cache(_KEPT_STEPS))
    return answers.get((name, hash(lesson.text), position), Answer)


def attempt(name: str, lesson: Lesson, position: int) -> Attempt:
    slide = lesson.slides[position]

    def resumed() -> Attempt:
        found = Attempt(slide, _answer(name, lesson, position), dict(slide.start))
        if found.answer.text:
            found.check(found.answer.text)
        return found

    return session.current().browser.kept.get("attempts", lambda: Cache(_KEPT_STEPS)).get((name, slide), resumed)


def score(name: str, lesson: Lesson) -> tuple[int, int]:
    """Questions answered rightly, and questions in all."""
    asked = [_answer(name, lesson, position) for position, slide in enumerate(lesson.slides) if slide.exercise]
    return sum(answer.is_solved for answer in asked), len(asked)
