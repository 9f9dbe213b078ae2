"""Damaged lesson files, with every step drawn where they load, and damaged answers."""

import json
import tomllib
from importlib.resources import files
from pathlib import Path

from tests.fuzz.damage import damaged_bytes, damaged_tree, mistyped
from tests.fuzz.harness import assert_clear, fuzz
from tilescope import InputError
from tilescope.lessons import pictures
from tilescope.lessons.reading import read_lesson
from tilescope.symbolic import ExpressionError

# The seventh checks a whole run each time that it is read.
LESSONS = [path.read_bytes() for path in sorted((files("tilescope.lessons") / "course").glob("[1-6]*.toml"))]
EVERY_KEY = (Path(__file__).parents[1] / "lessons" / "version_1.toml").read_bytes()


def toml_of(value, between=", "):
    if isinstance(value, dict):
        pairs = between.join(f"{toml_of(key)} = {toml_of(item)}" for key, item in value.items())
        return pairs if between == "\n" else f"{{{pairs}}}"
    return f"[{', '.join(map(toml_of, value))}]" if isinstance(value, list) else json.dumps(value, ensure_ascii=False)


def test_lessons():
    def make(rng):
        lesson = tomllib.loads((data := EVERY_KEY if rng.random() < 0.05 else rng.choice(LESSONS)).decode())
        if rng.random() < 0.25:
            return damaged_bytes(data, rng)
        lesson["steps"] = [rng.choice(lesson["steps"])]
        return toml_of(damaged_tree(lesson, rng), "\n").encode(errors="replace")

    def read(data):
        for slide in read_lesson(data, "damaged.toml").slides:
            largest = slide.example.settled({name: slider.max for name, slider in slide.sliders.items()})
            for values in filter(slide.example.runs_at, (slide.start, largest)):
                assert_clear(pictures.draw(slide.step, slide.example, values, str))

    fuzz(make, read, (InputError, ExpressionError))


def test_answers():
    exercises = [slide.exercise for data in LESSONS for slide in read_lesson(data, "lesson").slides if slide.exercise]
    answers = ["[min(n - 16*i, 16), 64]", "6 × 64", "n % 16", "(n + 15) / 16", "[8, -1]", "yes"]

    def read(typed):
        number, text = typed
        assert_clear(exercises[number].judge(text))

    fuzz(lambda rng: (rng.randrange(len(exercises)), mistyped(rng.choice(answers), rng)), read, refusals=())
