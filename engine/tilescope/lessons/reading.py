"""Reads a lesson file, and tries every step, so that a mistake shows before the class and not during it."""

import tomllib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import msgspec

from tilescope.diagnostics import Diagnostic, InputError, Message, Place, Severity
from tilescope.formats.io import limits, toml_text
from tilescope.formats.io.text import as_text
from tilescope.graph.model import TensorId
from tilescope.inference.validation import UNKNOWN_ATTRIBUTE
from tilescope.lessons import pictures, prose
from tilescope.lessons.answers import DoubtfulExercise, Exercise, exercise_of
from tilescope.lessons.example import Example, Values
from tilescope.lessons.graphs import Beside, mistakes, open_example, respelt
from tilescope.lessons.places import Places
from tilescope.lessons.schema import MAX_BYTES, VERSION, LessonRecord, Question, Slider, Step
from tilescope.symbolic import ExpressionError


@dataclass(frozen=True, eq=False)
class Slide:
    """A step, ready to be shown."""

    step: Step
    example: Example
    sliders: Mapping[str, Slider]
    start: Values
    exercise: Exercise | None


@dataclass(frozen=True, eq=False)
class Lesson:
    title: str
    summary: str
    slides: list[Slide]
    text: str
    warnings: list[Diagnostic]
    """Mistakes in its graphs that do not stop it from being shown."""


def read_lesson(data: bytes, name: str, beside: Beside = None) -> Lesson:
    """Raises InputError."""
    try:
        limits.check_size(len(data), MAX_BYTES)
        lesson = _Reader(as_text(data), beside).read()
    except InputError as error:
        raise error.in_file(name) from None
    return replace(lesson, warnings=[replace(each, place=each.place._replace(file=name)) for each in lesson.warnings])


class _Reader:
    def __init__(self, text: str, beside: Beside) -> None:
        self._text, self._beside = text, beside
        plain = toml_text.with_plain_punctuation(text)
        self._content = _content(plain)
        self._places = Places(plain, self._content)
        self._examples: dict[str, Example] = {}
        self._respelt: dict[str, Example] = {}
        """The graphs that have a misspelt attribute, as they were probably meant."""

    def read(self) -> Lesson:
        record, warnings = self._record(), []
        for name, table in record.graphs.items():
            with self._places.at("graphs", name):
                example = self._examples[name] = open_example(name, table, record.sliders, self._beside)
            for found in mistakes(example):
                inner = found.place._replace(file="")
                warnings.append(replace(found, place=self._places.of(("graphs", name), inner, found.message)))
            if (meant := respelt(table, example)) != table:
                with suppress(InputError, ExpressionError):
                    self._respelt[name] = open_example(name, meant, record.sliders, self._beside)
        slides = [self._slide(number, step) for number, step in enumerate(record.steps)]
        for number, slide in enumerate(slides):
            if isinstance(slide.exercise, DoubtfulExercise):
                cause = Message("a misspelt attribute changes the answer, so no answer to this question is marked")
                place = self._places.of(("steps", number, "question"), Place(), cause)
                hint = Message("Correct the attribute in the lesson's file.")
                warnings.append(Diagnostic(UNKNOWN_ATTRIBUTE, Severity.WARNING, place, cause, hint))
        return Lesson(record.title, record.summary, slides, self._text, warnings)

    def _record(self) -> LessonRecord:
        # msgspec's paths leave out the keys of a table, and count steps from 0.
        for name, table in _items(self._content.get("sliders")):
            with self._places.at("sliders", name):
                _check_slider(name, msgspec.convert(table, Slider))
        for number, table in _items(self._content.get("steps")):
            with self._places.at("steps", number):
                msgspec.convert(table, Step)
        with self._places.at():
            return msgspec.convert(self._content, LessonRecord)

    def _slide(self, number: int, step: Step) -> Slide:
        at = partial(self._places.at, "steps", number)
        graph, question = step.graph or next(iter(self._examples)), step.question
        with at("graph"):
            _known([graph], self._examples, Message("the lesson has no such graph"))
        example = self._examples[graph]
        start = self._start(number, step, graph)
        with at("show"):
            used = list(map(example.tensor, step.show))
        if question and question.kind in ("shape", "failing-size"):
            with at("question"):
                used.append(example.tensor(question.tensor))
        with self._graph_first(graph, used, start), at("show" if step.picture == "tiles" else "picture"):
            pictures.check(step, example, start)
        with at("text"):
            prose.filled(step.text, example, start)
        with self._graph_first(graph, used, start):
            exercise = self._exercise(number, step, question, graph, start) if question else None
        sliders = {name: example.sliders[name] for name in (example.sliders if step.sliders is None else step.sliders)}
        return Slide(step, example, sliders, start, exercise)

    @contextmanager
    def _graph_first(self, graph: str, used: Iterable[TensorId], values: Values) -> Iterator[None]:
        """A step that fails because of its graph is reported at the graph's line."""
        try:
            yield
        except InputError:
            with self._places.at("graphs", graph):
                for tensor in used:
                    self._examples[graph].tile(tensor, values)
            raise

    def _start(self, number: int, step: Step, graph: str) -> Values:
        example, fixed = self._examples[graph], step.question.at if step.question else {}
        with self._places.at("steps", number, "sliders"):
            _known(step.sliders or (), example.sliders, Message("the graph has no such slider"))
        with self._places.at("steps", number, "set"):
            _check_values({name: value for name, value in step.set.items() if name not in fixed}, example)
        with self._places.at("steps", number, "question", "at"):
            _check_values(fixed, example)
        given = step.set | fixed
        with self._places.at("graphs", graph):
            start = example.settled(given)
            runs = example.runs_at(start)
        if not runs or not given.items() <= start.items():
            with self._places.at("steps", number, *(("question", "at") if fixed else ("set",) if given else ())):
                raise InputError(Place(), Message("the graph does not run at the step's sizes"))
        return start

    def _exercise(self, number: int, step: Step, question: Question, graph: str, start: Values) -> Exercise:
        example = self._examples[graph]
        for key, text in (("ask", question.ask), ("explain", question.explain)):
            with self._places.at("steps", number, "question", key):
                prose.filled(text, example, start)
        with self._places.at("steps", number, "question"):
            exercise = exercise_of(question, example, step.show)
        if graph in self._respelt:
            with suppress(InputError, ExpressionError):
                if exercise_of(question, self._respelt[graph], step.show).answer != exercise.answer:
                    return DoubtfulExercise(exercise)
        return exercise


def _content(text: str) -> dict[str, Any]:
    try:
        content = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        cause, _, where = str(error).removesuffix(")").partition(" (at ")
        raise InputError(Place(within=where), Message("this is not TOML: {cause}", cause=cause)) from None
    if limits.is_too_deep(content):
        raise limits.too_deep(Place())
    if "lesson" not in content:
        raise InputError(Place(), Message("a lesson starts with `lesson = {version}`", version=VERSION))
    if content["lesson"] != VERSION:
        found = repr(content["lesson"])[:40]
        cause_text = Message(
            "format version {found} is unknown; this release reads {known}", found=found, known=VERSION
        )
        raise InputError(Place(within="lesson"), cause_text)
    return content


def _items(group: object) -> Iterable[tuple[int | str, object]]:
    return group.items() if isinstance(group, dict) else enumerate(group) if isinstance(group, list) else ()


def _check_slider(name: int | str, slider: Slider) -> None:
    if not str(name).isidentifier():
        raise InputError(Place(), Message("{name} is not a plain name, such as n", name=name))
    if not slider.min <= slider.start <= slider.max or slider.min == slider.max:
        raise InputError(Place(), Message("a slider needs min <= start <= max, and min < max"))


def _check_values(values: Values, example: Example) -> None:
    _known(values, example.sliders, Message("the graph has no such slider"))
    for name, value in values.items():
        if not example.sliders[name].min <= value <= example.sliders[name].max:
            raise InputError(Place(within=name), Message("{value} is outside the slider's range", value=value))


def _known(names: Iterable[str], known: Mapping[str, object], cause: Message) -> None:
    for name in names:
        if name not in known:
            raise InputError(Place(within=name), cause, Message("It has: {names}", names=", ".join(known)))
