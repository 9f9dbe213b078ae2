"""Reads a lesson file, and tries every step, so that a mistake shows before the class and not during it."""

import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from tilescope.diagnostics import Diagnostic, InputError, Message, Place
from tilescope.formats.io import json_text, limits, toml_text
from tilescope.formats.io.text import as_text
from tilescope.lessons import pictures, prose
from tilescope.lessons.answers import Exercise, exercise_of
from tilescope.lessons.example import Example, Values
from tilescope.lessons.graphs import mistakes, open_example
from tilescope.lessons.schema import CHOICES, MAX_BYTES, VERSION, LessonRecord, Slider, Step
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


def read_lesson(data: bytes, name: str, folder: Path | None = None) -> Lesson:
    """Raises InputError. The graph files that it names are looked for in `folder`."""
    try:
        limits.check_size(len(data), MAX_BYTES)
        lesson = _Reader(as_text(data)).read(folder)
    except InputError as error:
        raise error.in_file(name) from None
    return replace(lesson, warnings=[replace(each, place=each.place._replace(file=name)) for each in lesson.warnings])


class _Reader:
    def __init__(self, text: str) -> None:
        self._text = text

    def read(self, folder: Path | None) -> Lesson:
        content = self._content()
        # msgspec's paths leave out the keys of a table, and count steps from 0.
        for name, table in _items(content.get("sliders")):
            with self._in_table("sliders", name):
                _check_slider(name, msgspec.convert(table, Slider))
        for number, table in _items(content.get("steps")):
            with self._in_step(number):
                msgspec.convert(table, Step)
        with _at(""):
            record = msgspec.convert(content, LessonRecord)
        examples = {}
        for name, table in record.graphs.items():
            with self._in_table("graphs", name):
                examples[name] = open_example(name, table, record.sliders, folder)
        slides = []
        for number, step in enumerate(record.steps):
            with self._in_step(number):
                slides.append(_slide(step, examples))
        warnings = [
            replace(found, place=Place(within=_within(self._table("graphs", name), found.place)))
            for name, example in examples.items()
            for found in mistakes(example)
        ]
        return Lesson(record.title, record.summary, slides, self._text, warnings)

    def _content(self) -> dict[str, Any]:
        try:
            content = tomllib.loads(toml_text.with_plain_punctuation(self._text))
        except (ValueError, RecursionError) as error:
            cause, _, where = str(error).removesuffix(")").partition(" (at ")
            raise InputError(Place(within=where), Message("this is not TOML: {cause}", cause=cause)) from None
        if "lesson" not in content:
            raise InputError(Place(), Message("a lesson starts with `lesson = {version}`", version=VERSION))
        if content["lesson"] != VERSION:
            found = repr(content["lesson"])[:40]
            cause_text = Message(
                "format version {found} is unknown; this release reads {known}", found=found, known=VERSION
            )
            raise InputError(Place(within="lesson"), cause_text)
        return content

    def _in_step(self, number: int | str) -> AbstractContextManager[None]:
        lines = self._lines(r"\[\[\s*steps\s*\]\]")
        if not isinstance(number, int):
            return _at("steps")
        return _at(", ".join([*lines[number : number + 1], str(Message("step {number}", number=number + 1))]))

    def _in_table(self, group: str, name: int | str) -> AbstractContextManager[None]:
        return _at(self._table(group, name))

    def _table(self, group: str, name: int | str) -> str:
        key = re.escape(str(name))
        lines = self._lines(rf"\[\s*{group}\.{key}\s*[\].]") or self._lines(rf"{key}\s*=")
        return ", ".join([*lines[:1], f"{group}.{name}"])

    def _lines(self, start: str) -> list[str]:
        pattern = re.compile(rf"\s*{start}")
        found = [number for number, line in enumerate(self._text.split("\n"), 1) if pattern.match(line)]
        return [str(Message("line {number}", number=number)) for number in found[:100]]


def _within(table: str, place: Place) -> Message:
    return Message("{earlier}, {name}", earlier=table, name=place._replace(file="", function=""))


def _items(group: object) -> Iterable[tuple[int | str, object]]:
    return group.items() if isinstance(group, dict) else enumerate(group) if isinstance(group, list) else ()


@contextmanager
def _at(where: str) -> Iterator[None]:
    """Puts the place in front of whatever goes wrong in the block."""

    def place(within: object) -> Place:
        return Place(within=", ".join(filter(None, (where, str(within)))))

    try:
        yield
    except msgspec.ValidationError as error:
        within, cause = json_text.mismatch(error)
        choices = CHOICES.get(within.partition("[")[0])
        hint = Message("Choose one of {names}.", names=", ".join(choices)) if choices else None
        raise InputError(place(within), cause, hint) from None
    except ExpressionError as error:
        raise InputError(place(""), Message("{cause}", cause=error)) from None
    except InputError as error:
        found = error.diagnostic
        raise InputError(place(found.place._replace(function="")), found.message, found.hint) from None


def _check_slider(name: int | str, slider: Slider) -> None:
    if not str(name).isidentifier():
        raise InputError(Place(), Message("{name} is not a plain name, such as n", name=name))
    if not slider.min <= slider.start <= slider.max or slider.min == slider.max:
        raise InputError(Place(), Message("a slider needs min <= start <= max, and min < max"))


def _known(names: Iterable[str], known: Mapping[str, object], cause: Message) -> None:
    for name in names:
        if name not in known:
            raise InputError(Place(within=name), cause, Message("It has: {names}", names=", ".join(known)))


def _slide(step: Step, examples: Mapping[str, Example]) -> Slide:
    graph = step.graph or next(iter(examples))
    _known([graph], examples, Message("the lesson has no such graph"))
    example, question = examples[graph], step.question
    given = {**step.set, **(question.at if question else {})}
    _known([*(step.sliders or ()), *given], example.sliders, Message("the graph has no such slider"))
    for name, value in given.items():
        if not example.sliders[name].min <= value <= example.sliders[name].max:
            raise InputError(Place(within=name), Message("{value} is outside the slider's range", value=value))
    start = example.settled(given)
    if not example.runs_at(start) or not given.items() <= start.items():
        raise InputError(Place(), Message("the graph does not run at the step's sizes"))
    with _at("show"):
        pictures.check(step, example, start)
    texts = {"text": step.text} | (
        {"question.ask": question.ask, "question.explain": question.explain} if question else {}
    )
    for field, text in texts.items():
        with _at(field):
            prose.filled(text, example, start)
    with _at("question"):
        exercise = exercise_of(question, example, step.show) if question else None
    sliders = {name: example.sliders[name] for name in (example.sliders if step.sliders is None else step.sliders)}
    return Slide(step, example, sliders, start, exercise)
