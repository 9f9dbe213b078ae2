"""Works out a question's answer from its graph, and judges a learner's."""

import re
from collections.abc import Sequence
from contextlib import suppress
from enum import StrEnum
from typing import NamedTuple

from tilescope.diagnostics import InputError, Message, Place, with_or
from tilescope.graph.model import DYNAMIC, UNKNOWN_RANK
from tilescope.language import N_
from tilescope.lessons.example import Example, Values
from tilescope.lessons.schema import LARGEST_SIZE, Question
from tilescope.lessons.typed import UnreadError, read_shape, read_size
from tilescope.render.wording import sizes_text, values_text
from tilescope.shapes.comparison import Agreement
from tilescope.symbolic import ExpressionError, Shape, parse, simplify, substitute
from tilescope.symbolic.parsing import plain

_NO_RANK = (UNKNOWN_RANK,)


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
    keeps_cover: bool = False
    """Whether the picture stays covered after a wrong answer, because its cells would give the answer away."""


def _at(values: Values) -> str:
    return values_text(values, {})


class Exercise:
    """Raises InputError for a question that has no answer."""

    choices: Sequence[str] = ()
    """Empty where the answer is typed."""
    has_words = False
    """Whether the choices are words to translate, and not names."""
    answer: str
    """As it could be typed."""
    shown_at: Values

    def __init__(self, question: Question, example: Example, shown: Sequence[str]) -> None:
        self.question, self.example, self.shown = question, example, shown
        self._solve()

    def judge(self, typed: str) -> Verdict:
        try:
            return self._judge(typed)
        except UnreadError as error:
            cause = error.message
        except ExpressionError:
            cause = Message("That has no value at some size: it may divide by 0.")
        return Verdict(Mark.UNREAD, Message("{cause} {hint}", cause=cause, hint=self._what_to_type()), {})

    def reveal(self) -> Verdict:
        return Verdict(Mark.SHOWN, Message("The answer is {answer}.", answer=self.answer), self.shown_at)

    def _solve(self) -> None:
        raise NotImplementedError

    def _judge(self, text: str) -> Verdict:
        raise NotImplementedError

    def _what_to_type(self) -> Message:
        return Message("Choose one of {names}.", names=", ".join(self.choices))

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
        self._is_numbers = bool(sizes) and all(size.constant is not None for size in sizes)
        self.answer = example.printer.shape(None if valid is None else sizes)
        if axis is not None:
            self.answer = self.answer[1:-1]
        elif self._is_numbers and not example.is_known_late:
            self.answer = sizes_text([size.constant for size in sizes])

    def _what_to_type(self) -> Message:
        names = ", ".join(self.example.symbols)
        if self.example.is_known_late:
            return Message("Type numbers such as [5, -1], with -1 for a size that is not known yet.")
        form = Message("Type the sizes with commas between them, such as [7, 9].")
        if self.question.axis is not None:
            form = Message("Type one size.")
        usable = Message("A size can use whole numbers, {names}, + - * /, min and max.", names=names)
        return Message("{cause} {hint}", cause=form, hint=usable) if names else form

    def _judge(self, text: str) -> Verdict:
        example, axis = self.example, self.question.axis
        if axis is None:
            return self._judge_sizes(tuple(map(example.term, read_shape(text, example.spellings))))
        whole = example.real.shapes[self._tensor].valid or ()
        typed: Shape = ()
        with suppress(UnreadError):
            typed = tuple(map(example.term, read_shape(text, example.spellings)))
        is_whole = len(typed) == len(whole) > 1
        if is_whole and example.difference(typed, whole, self.question.at)[0] is Agreement.SAME:
            return self._right()
        try:
            return self._judge_sizes((example.term(read_size(text, example.spellings)),))
        except UnreadError:
            if not is_whole:
                raise
        verdict = self._judge_sizes(typed[self._axes])
        note = Message("Only axis {axis} was asked for, so your other sizes were not marked.", axis=axis)
        return verdict._replace(message=Message("{cause} {hint}", cause=verdict.message, hint=note))

    def _judge_sizes(self, typed: Shape) -> Verdict:
        if self.example.is_known_late:
            return self._judge_unknowns(typed)._replace(keeps_cover=self._is_numbers)
        expected = self._expected or ()
        if len(typed) != len(expected):
            raise UnreadError(Message("Give one size for each axis, {count} in all.", count=len(expected)))
        agreement, values = self.example.difference(typed, expected, self.question.at)
        if agreement is Agreement.SAME:
            return self._right()
        if agreement is not Agreement.DIFFERS:
            raise UnreadError(Message("It is right wherever it was tried, but too hard to prove. Try a simpler form."))
        return self._wrong(typed, values)

    def _right(self) -> Verdict:
        return Verdict(Mark.RIGHT, Message("Right: {answer}.", answer=self.answer), self.shown_at)

    def _wrong(self, typed: Shape, values: Values) -> Verdict:
        """A counterexample to a formula leaves the formula to be found. Where numbers are asked, it is the answer."""
        yours, real = self.example.evaluator(values).shape(typed), self.example.tile(self._tensor, values).real
        if not self._is_numbers:
            message = Message(
                "Not yet. At {at} yours gives {yours}, and it should be {real}.",
                at=_at(values), yours=sizes_text(yours), real=sizes_text(real[self._axes]),
            )  # fmt: skip
            return Verdict(Mark.WRONG, message, values)
        sizes = zip(range(len(real))[self._axes], yours or (), real[self._axes], strict=True)
        left_open = [DYNAMIC] if self.example.is_known_late else []
        axis, size, right = next(each for each in sizes if each[1] not in (each[2], *left_open))
        if size is not None and size > right:
            cause = Message("your size on axis {axis} is too large", axis=axis)
        else:
            cause = Message("your size on axis {axis} is too small", axis=axis)
        said = Message("Not yet: at {at}, {cause}.", at=_at(values), cause=cause)
        return Verdict(Mark.WRONG, said if values else Message("Not yet: {cause}.", cause=cause), values, True)

    def _judge_unknowns(self, typed: Shape) -> Verdict:
        """The answer must say what is known before the graph runs: no more, and no less."""
        example, claims = self.example, tuple(self.example.real.simplify(size).constant for size in typed)
        known = _NO_RANK if self._expected is None else [n.constant for n in self._expected]
        if claims == tuple(DYNAMIC if n is None else n for n in known):
            return self._right()
        if None in claims:
            raise UnreadError(Message("Use numbers alone."))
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
                "Not yet: more than that is known. What is the same at {at} and at any other size?", at=_at(values)
            )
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

    def _what_to_type(self) -> Message:
        low = self.example.sliders[self.question.slider].min
        return Message("Give a whole number from {low} to {high}.", low=low, high=LARGEST_SIZE)

    def _judge(self, text: str) -> Verdict:
        example, name, slider = self.example, self.question.tensor, self.question.slider
        size = example.real.simplify(example.term(read_size(text, example.spellings))).constant
        if size is None or not example.sliders[slider].min <= size <= LARGEST_SIZE:
            raise UnreadError(Message("That cannot be the value of {name}.", name=slider))
        fixed = {**self.question.at, slider: size}
        if (values := self._fault(name, fixed)) is not None:
            return Verdict(Mark.RIGHT, Message("Right. {fault}", fault=self._fault_text(name, values)), values)
        message = Message(
            "Not yet. At {at}, all that {name} claims is data, so the result is right.",
            at=_at({slider: size}), name=name,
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
            raise UnreadError(Message("Give an answer first."))
        values = self._faults.get(text, self.shown_at)
        fault = self._fault_text(text, values)
        if text == self.answer:
            return Verdict(Mark.RIGHT, Message("Right. {fault}", fault=fault), values)
        message = (
            Message("Not yet: {name} is wrong too, but not the first. {fault}", name=text, fault=fault)
            if text in self._faults
            else Message("Not yet: {name} is right at every size. {fault}", name=text, fault=fault)
        )
        return Verdict(Mark.WRONG, message, values, keeps_cover=True)


class CauseExercise(Exercise):
    """Is the wrong result the kernel's fault, or the compiler's?"""

    choices = (N_("the kernel"), N_("the compiler"))
    has_words = True

    def _solve(self) -> None:
        from tilescope.lessons.compiling import compilation

        found = compilation(self.example, self.question.at)
        if found.is_kernel_right and not found.first_wrong:
            raise InputError(Place(), Message("the result is right before and after the compiler's passes"))
        self.answer, self.shown_at = self.choices[found.is_kernel_right], self.question.at

    def reveal(self) -> Verdict:
        return Verdict(Mark.SHOWN, Message("The answer is {answer}.", answer=Message(self.answer)), self.shown_at)

    def _what_to_type(self) -> Message:
        return Message("Choose one of {names}.", names=with_or(map(Message, self.choices)))

    def _judge(self, text: str) -> Verdict:
        if text not in self.choices:
            raise UnreadError(Message("Give an answer first."))
        if text == self.answer:
            return Verdict(Mark.RIGHT, Message("Right: {answer}.", answer=Message(text)), self.shown_at)
        earliest = {self.example.pass_slider: self.example.sliders[self.example.pass_slider].min}
        message = Message("Not yet. Look at the result as written, and at {at}. Is it right?", at=_at(earliest))
        return Verdict(Mark.WRONG, message, {**self.shown_at, **earliest})


class FirstWrongPassExercise(Exercise):
    """From which pass on is the result wrong?"""

    def _solve(self) -> None:
        from tilescope.lessons.compiling import compilation

        self._compilation = compilation(self.example, self.question.at)
        self._slider = self.example.sliders[self.example.pass_slider]
        if (link := self._compilation.first_wrong) is None or link.number is None:
            raise InputError(Place(), Message("no pass makes the result wrong"))
        self._number, self.answer = link.number, f"{link.number} {link.pass_name}"
        self.shown_at = {**self.question.at, self.example.pass_slider: link.number}

    def _what_to_type(self) -> Message:
        return Message("Give a whole number from {low} to {high}.", low=self._slider.min, high=self._slider.max)

    def _judge(self, text: str) -> Verdict:
        passes, slider = self._compilation.passes, self.example.pass_slider
        named = [
            number for number, link in passes.items() if link.pass_name.casefold() in plain(text).casefold().split()
        ]
        typed = re.sub("pass|[第个号]", "", text, flags=re.IGNORECASE)
        number = named[0] if named else simplify(parse(read_size(typed, [slider]))).constant
        if number is None or not self._slider.min <= number <= self._slider.max:
            raise UnreadError(Message("That cannot be the value of {name}.", name=slider))
        if number == self._number:
            return Verdict(Mark.RIGHT, Message("Right: {answer}.", answer=self.answer), self.shown_at)
        at = _at({slider: number})
        if number > self._number:
            message = Message("Not yet. The result is already different before {at}.", at=at)
        else:
            message = Message("Not yet. The pass that you want comes after {at}.", at=at)
        return Verdict(Mark.WRONG, message, {**self.question.at, slider: number})


class DoubtfulExercise(Exercise):
    """A question whose answer depends on a misspelt attribute. A learner must not be blamed for the file's mistake."""

    def __init__(self, written: Exercise) -> None:
        self.question, self.example, self.shown = written.question, written.example, written.shown
        self.choices, self.answer, self.shown_at = written.choices, written.answer, written.shown_at

    def judge(self, typed: str) -> Verdict:
        return self.reveal()

    def reveal(self) -> Verdict:
        message = Message("This question cannot be marked until the teacher corrects a misspelt attribute in its file.")
        return Verdict(Mark.UNREAD, message, {})


_KINDS: dict[str, type[Exercise]] = {
    "shape": ShapeExercise,
    "failing-size": FailingSizeExercise,
    "first-wrong": FirstWrongExercise,
    "cause": CauseExercise,
    "first-wrong-pass": FirstWrongPassExercise,
}


def exercise_of(question: Question, example: Example, shown: Sequence[str]) -> Exercise:
    return _KINDS[question.kind](question, example, shown)
