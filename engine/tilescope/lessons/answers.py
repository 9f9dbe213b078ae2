"""Works out a question's answer from its graph, and judges a learner's."""

import re
import unicodedata
from collections.abc import Sequence
from enum import StrEnum
from itertools import accumulate
from typing import NamedTuple

from tilescope.diagnostics import InputError, Message, Place
from tilescope.graph.model import DYNAMIC, UNKNOWN_RANK
from tilescope.lessons.example import Example, Values
from tilescope.lessons.schema import LARGEST_SIZE, Question
from tilescope.render.wording import sizes_text, values_text
from tilescope.shapes.comparison import Agreement
from tilescope.symbolic import ExpressionError, Shape, name_of, parse, substitute, variables

_NO_RANK = (UNKNOWN_RANK,)
_BRACKETS = {"[": "]", "(": ")", "【": "】"}
_TIMES = re.compile(r"×|(?<=[\d\s)])[xX](?=[\d\s(-])")
_PRODUCT_OF_NUMBERS = re.compile(r"\d+(\s*[*\s]\s*\d+)+")


class Mark(StrEnum):
    RIGHT = "right"
    WRONG = "wrong"
    UNREAD = "unread"
    """It could not be judged, and so reveals nothing."""
    SHOWN = "shown"


class Verdict(NamedTuple):
    mark: Mark
    message: Message
    values: Values
    """Where to put the sliders, so that the picture shows it."""


class _UnreadError(Exception):
    def __init__(self, message: Message) -> None:
        self.message = message


def _at(values: Values) -> str:
    return values_text(values, {})


class Exercise:
    """Raises InputError for a question that has no answer."""

    choices: Sequence[str] = ()
    """Empty where the answer is typed."""
    answer: str
    """As it could be typed."""
    shown_at: Values

    def __init__(self, question: Question, example: Example, shown: Sequence[str]) -> None:
        self.question, self.example, self.shown = question, example, shown
        self._solve()

    def judge(self, typed: str) -> Verdict:
        try:
            if not (text := unicodedata.normalize("NFKC", typed).strip()):
                raise _UnreadError(Message("Give an answer first."))
            return self._judge(text)
        except _UnreadError as error:
            return Verdict(Mark.UNREAD, error.message, {})
        except ExpressionError as error:
            return Verdict(Mark.UNREAD, Message("That is not an expression: {cause}.", cause=error), {})

    def reveal(self) -> Verdict:
        return Verdict(Mark.SHOWN, Message("The answer is {answer}.", answer=self.answer), self.shown_at)

    def _solve(self) -> None:
        raise NotImplementedError

    def _judge(self, text: str) -> Verdict:
        raise NotImplementedError

    def _fault(self, name: str, fixed: Values) -> Values | None:
        """A size at which the tensor's stated valid shape is not the real one."""
        example, tensor = self.example, self.example.tensor(name)
        stated, real = (result.shapes[tensor].valid or () for result in (example.stated, example.real))
        agreement, values = example.difference(stated, real, fixed)
        return values if agreement is Agreement.DIFFERS else None

    def _fault_text(self, name: str, values: Values) -> Message:
        tile = self.example.tile(self.example.tensor(name), values)
        return Message(
            "At {at}, {name} claims {stated}, and {real} holds data.",
            at=_at(values), name=name, stated=sizes_text(tile.stated), real=sizes_text(tile.real),
        )  # fmt: skip


class ShapeExercise(Exercise):
    """What is this tensor's valid shape, or one size of it?"""

    def _solve(self) -> None:
        example, axis = self.example, self.question.axis
        self._tensor = example.tensor(self.question.tensor)
        valid = example.real.shapes[self._tensor].valid
        if axis is not None and axis >= len(valid or ()):
            raise InputError(Place(), Message("{name} has no axis {axis}", name=self.question.tensor, axis=axis))
        self._axes = slice(None) if axis is None else slice(axis, axis + 1)
        self._expected = valid and valid[self._axes]
        self.shown_at = self.question.at
        bound = example.long_names(self.question.at)
        sizes = [example.real.simplify(substitute(size, bound)) for size in self._expected or ()]
        self.answer = example.printer.shape(None if valid is None else sizes)
        if axis is not None:
            self.answer = self.answer[1:-1]
        elif sizes and all(size.constant is not None for size in sizes) and not example.is_known_late:
            self.answer = sizes_text([size.constant for size in sizes])

    def _judge(self, text: str) -> Verdict:
        typed = self._read(text)
        if self.example.is_known_late:
            return self._judge_unknowns(typed)
        expected = self._expected or ()
        if len(typed) != len(expected):
            raise _UnreadError(
                Message("Give one size for each axis, {count} in all, with commas between.", count=len(expected))
                if self.question.axis is None
                else Message("Give one size.")
            )
        agreement, values = self.example.difference(typed, expected, self.question.at)
        if agreement is Agreement.SAME:
            return self._right()
        if agreement is not Agreement.DIFFERS:
            raise _UnreadError(Message("It is right wherever it was tried, but too hard to prove. Try a simpler form."))
        return self._wrong(typed, values)

    def _read(self, text: str) -> Shape:
        parts = [text] if self.question.axis is not None else _split(text)
        for variable in variables(map(parse, parts)):
            if name_of(variable) not in self.example.symbols:
                names = ", ".join([*self.example.symbols, "min", "max"])
                raise _UnreadError(
                    Message("{name} has no meaning here. Use numbers and {names}.", name=name_of(variable), names=names)
                )
        return tuple(map(self.example.term, parts))

    def _right(self) -> Verdict:
        return Verdict(Mark.RIGHT, Message("Right: {answer}.", answer=self.answer), self.shown_at)

    def _wrong(self, typed: Shape, values: Values) -> Verdict:
        yours, real = self.example.evaluator(values).shape(typed), self.example.tile(self._tensor, values).real
        message = Message(
            "Not yet. At {at} yours gives {yours}, and it should be {real}.",
            at=_at(values), yours=sizes_text(yours), real=sizes_text(real[self._axes]),
        )  # fmt: skip
        return Verdict(Mark.WRONG, message, values)

    def _judge_unknowns(self, typed: Shape) -> Verdict:
        """The answer must say what is known before the graph runs: no more, and no less."""
        example, claims = self.example, tuple(self.example.real.simplify(size).constant for size in typed)
        known = _NO_RANK if self._expected is None else [n.constant for n in self._expected]
        if claims == tuple(DYNAMIC if n is None else n for n in known):
            return self._right()
        if None in claims:
            raise _UnreadError(Message("Use numbers alone, with -1 for a size that is not known yet."))
        for values in example.settings(self.question.at) if claims != _NO_RANK else ():
            real = example.tile(self._tensor, values).real[self._axes]
            if len(real) != len(claims):
                message = Message(
                    "Not yet. At {at} its rank is {real}, and yours is {yours}.",
                    at=_at(values), real=len(real), yours=len(claims),
                )  # fmt: skip
                return Verdict(Mark.WRONG, message, values)
            if any(c not in (DYNAMIC, n) for c, n in zip(claims, real, strict=True)):
                return self._wrong(typed, values)
        values = example.settled(self.question.at)
        real = example.tile(self._tensor, values).real[self._axes]
        if self._expected is not None and (
            claims == _NO_RANK or any(c == DYNAMIC and n is not None for c, n in zip(claims, known, strict=False))
        ):
            cause = Message(
                "Not yet: more than that is known. At {at} it is {real}. Move the slider, and see what never changes.",
                at=_at(values), real=sizes_text(real),
            )  # fmt: skip
        else:
            cause = Message(
                "Not yet. At {at} it is {real}, but that is not known before the run.",
                at=_at(values), real=sizes_text(real),
            )  # fmt: skip
        return Verdict(Mark.WRONG, cause, values)


class FailingSizeExercise(Exercise):
    """At which value of this slider is the tensor's stated valid shape wrong?"""

    def _solve(self) -> None:
        if self.question.slider not in self.example.sliders:
            raise InputError(Place(), Message("`slider` must name one of the graph's sliders"))
        if (values := self._fault(self.question.tensor, self.question.at)) is None:
            raise InputError(Place(), Message("no size makes {name} wrong", name=self.question.tensor))
        self.shown_at, self.answer = values, str(values[self.question.slider])

    def reveal(self) -> Verdict:
        return Verdict(Mark.SHOWN, Message("One answer is {answer}.", answer=self.answer), self.shown_at)

    def _judge(self, text: str) -> Verdict:
        example, name, slider = self.example, self.question.tensor, self.question.slider
        size = example.real.simplify(parse(re.sub(rf"^{re.escape(slider)}\s*=", "", text))).constant
        low = example.sliders[slider].min
        if size is None or not low <= size <= LARGEST_SIZE:
            raise _UnreadError(Message("Give a whole number from {low} to {high}.", low=low, high=LARGEST_SIZE))
        fixed = {**self.question.at, slider: size}
        if (values := self._fault(name, fixed)) is not None:
            return Verdict(Mark.RIGHT, Message("Right. {fault}", fault=self._fault_text(name, values)), values)
        message = Message(
            "Not yet. At {at}, all that {name} claims is data, so the result is right. {fault}",
            at=_at({slider: size}), name=name, fault=self._fault_text(name, self.shown_at),
        )  # fmt: skip
        return Verdict(Mark.WRONG, message, example.settled(fixed))


class FirstWrongExercise(Exercise):
    """Which of the shown tensors is the first whose stated valid shape is wrong?"""

    def _solve(self) -> None:
        self.choices, order = self.shown, list(self.example.real.shapes)
        self._faults = {
            name: values for name in self.shown if (values := self._fault(name, self.question.at)) is not None
        }
        if not self._faults:
            raise InputError(Place(), Message("none of the tensors in `show` has a wrong valid shape"))
        self.answer = min(self._faults, key=lambda name: order.index(self.example.tensor(name)))
        self.shown_at = self._faults[self.answer]

    def _judge(self, text: str) -> Verdict:
        if text not in self.choices:
            raise _UnreadError(Message("Choose one of {names}.", names=", ".join(self.choices)))
        fault = self._fault_text(self.answer, self.shown_at)
        if text == self.answer:
            return Verdict(Mark.RIGHT, Message("Right. {fault}", fault=fault), self.shown_at)
        message = (
            Message("Not yet: {name} is wrong too, but not the first. {fault}", name=text, fault=fault)
            if text in self._faults
            else Message("Not yet: {name} is right at every size. {fault}", name=text, fault=fault)
        )
        return Verdict(Mark.WRONG, message, self.shown_at)


_KINDS: dict[str, type[Exercise]] = {
    "shape": ShapeExercise,
    "failing-size": FailingSizeExercise,
    "first-wrong": FirstWrongExercise,
}


def exercise_of(question: Question, example: Example, shown: Sequence[str]) -> Exercise:
    return _KINDS[question.kind](question, example, shown)


def _split(text: str) -> list[str]:
    """The sizes in `[a, b]`, `a, b`, `a × b`, `6x4` or `6*4`."""
    if _PRODUCT_OF_NUMBERS.fullmatch(text):
        return re.findall(r"\d+", text)
    if _BRACKETS.get(text[0]) == text[-1] and 0 not in _depths(text)[:-1]:
        text = text[1:-1]
    depths = _depths(text)
    commas = [k for k, character in enumerate(text) if character in ",、" and not depths[k]]
    cuts = commas or [found.start() for found in _TIMES.finditer(text) if not depths[found.start()]]
    return [text[start + 1 : end] for start, end in zip([-1, *cuts], [*cuts, len(text)], strict=True)]


def _depths(text: str) -> list[int]:
    """How many brackets are open after each character."""
    return list(accumulate((character in _BRACKETS) - (character in _BRACKETS.values()) for character in text))
