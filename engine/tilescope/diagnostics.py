"""What went wrong, where and why. The parts stay apart, so that each front end can present or translate them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import reduce
from typing import NamedTuple, TypeAlias

from tilescope.language import N_, _, ngettext, pgettext


class Message:
    """A template and its arguments. It is translated when it becomes a string."""

    __slots__ = ("arguments", "template")

    def __init__(self, template: str, /, **arguments: object) -> None:
        self.template = template
        self.arguments: Mapping[str, object] = arguments

    def __str__(self) -> str:
        return _(self.template).format_map(self.arguments)

    def __repr__(self) -> str:
        return f"Message({str(self)!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Message) and (self.template, self.arguments) == (other.template, other.arguments)

    def __hash__(self) -> int:
        """Other arguments can be lists, which have no hash."""
        return hash((self.template, frozenset(v for v in self.arguments.values() if isinstance(v, str | int))))


Words: TypeAlias = str | Message
NONE = Message("none")


class Plural(Message):
    """A message whose wording depends on the count `n`."""

    __slots__ = ("count", "plural")

    def __init__(self, singular: str, plural: str, /, n: int, **arguments: object) -> None:
        super().__init__(singular, n=n, **arguments)
        self.plural, self.count = plural, n

    def __str__(self) -> str:
        return ngettext(self.template, self.plural, self.count).format_map(self.arguments)


def translatable(value: object) -> object:
    """For an argument that may be a plain phrase. A single word is taken for a name, and stays as it is."""
    is_phrase = isinstance(value, str) and " " in value
    return Message(str(value)) if is_phrase and not set("{}").intersection(str(value)) else value


def with_and(items: Iterable[object]) -> object:
    """`a and b and c`, translated when it becomes a string."""
    return reduce(lambda first, second: Message("{first} and {second}", first=first, second=second), items)


def with_or(items: Iterable[object]) -> object:
    """`a, b or c`"""
    *others, last = items
    return Message("{first} or {second}", first=", ".join(map(str, others)), second=last) if others else last


def some_of(names: Sequence[Words], shown: int) -> Words:
    """`a, b and 5 more`, translated when it becomes a string."""
    if not names:
        return NONE
    first = reduce(lambda earlier, name: Message("{earlier}, {name}", earlier=earlier, name=name), names[:shown])
    return first if len(names) <= shown else Message("{names} and {n:,} more", names=first, n=len(names) - shown)


def listed(names: Iterable[object]) -> str:
    """Names or nouns, with the language's mark between them."""
    return pgettext("between names", ", ").join(map(str, names))


def phrases(*parts: object) -> str:
    """Parts of one sentence. Empty ones are left out."""
    return pgettext("between phrases", ", ").join(str(part) for part in parts if part)


def clauses(*parts: object) -> str:
    return pgettext("between clauses", "; ").join(str(part) for part in parts if part)


def sentences(*parts: object) -> str:
    """Chinese puts no space between them."""
    texts = [str(part) for part in parts if part] or [""]
    return reduce(lambda first, second: _("{first} {second}").format(first=first, second=second), texts)


def labelled(label: object, text: object) -> str:
    """`label: text`, or the one that is not empty."""
    return _("{label}: {text}").format(label=label, text=text) if label and text else str(label or text)


class Severity(StrEnum):
    ERROR = N_("error")
    WARNING = N_("warning")
    NOTE = N_("note")


class Place(NamedTuple):
    file: str = ""
    function: str = ""
    operation: int | None = None
    opcode: str = ""
    tensor: int | str | None = None
    within: Words = ""
    """A place in the text, such as a line or the path of a field."""

    def __str__(self) -> str:
        inside = phrases(
            self.function and Message("function {name}", name=self.function),
            self.operation is not None and Message("operation {id} ({opcode})", id=self.operation, opcode=self.opcode),
            self.tensor is not None and Message("tensor {id}", id=self.tensor),
            self.within,
        )
        return labelled(self.file, inside)


@dataclass(frozen=True)
class Diagnostic:
    code: str
    severity: Severity
    place: Place
    message: Message
    hint: Message | None = None

    def __str__(self) -> str:
        return sentences(labelled(str(self.place), Message("{sentence}.", sentence=self.message)), self.hint)


class PicklableError(Exception):
    """For an exception whose constructor takes other arguments than its `args`, with which pickle would call it."""

    def __reduce__(self) -> tuple[object, ...]:
        return _without_constructor, (type(self), self.args), vars(self)


def _without_constructor(kind: type[Exception], args: tuple[object, ...]) -> Exception:
    return kind.__new__(kind, *args)


class InputError(PicklableError):
    """Input that cannot be used at all. Anything less is a `Diagnostic` beside the result."""

    def __init__(self, place: Place, cause: Message, hint: Message | None = None) -> None:
        self.diagnostic = Diagnostic("bad-input", Severity.ERROR, place, cause, hint)
        super().__init__(str(self.diagnostic))

    def in_file(self, file: str) -> "InputError":
        """The same error, for a reader that was given only bytes."""
        found = self.diagnostic
        return InputError(found.place._replace(file=file), found.message, found.hint)


class CannotRunError(InputError):
    """The input may be right, but Tilescope cannot tell what it computes."""


class ChoiceError(InputError, ValueError):
    """A name that is not one of a fixed few. It is a ValueError too, as an enum's own refusal is."""

    def __init__(self, cause: Message, choices: Iterable[object]) -> None:
        super().__init__(Place(), cause, Message("Choose one of: {names}", names=", ".join(map(str, choices))))
