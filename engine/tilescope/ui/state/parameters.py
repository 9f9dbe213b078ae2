"""Reads a dataclass from an address's parameters, and writes it to them. It needs no Streamlit.

A field is text, a whole number, a bool, an enum, one of these or None, a tuple of these, or another such dataclass.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass, replace
from enum import Enum
from functools import cache
from typing import Any, NamedTuple, TypeAlias, TypeVar, get_args, get_origin, get_type_hints

from tilescope.diagnostics import InputError, Message, Place, listed
from tilescope.ui.state.typed_numbers import read_whole

T = TypeVar("T")
Query: TypeAlias = Mapping[str, Sequence[str]]

_QUOTED = 40


class Parameter(NamedTuple):
    """How the address holds a field. Give it with `Annotated`."""

    name: str | None = None
    """The field's own name by default. For a dataclass, it is the prefix of its fields' names."""
    pages: Collection[str] | None = None
    """The pages whose address holds it. On other pages it keeps its value."""
    words: Mapping[str, object] | None = None
    """Its values by their spelling, where that is not the enum's own."""
    is_place: bool = False
    """Whether a change adds a history entry, so that Back undoes it."""
    is_per_run: bool = False
    """Whether each run has a value of its own."""
    allowed: range = range(-(2**53), 2**53)
    """For a whole number."""


@cache
def parameters_of(kind: type) -> dict[str, Parameter]:
    hints = get_type_hints(kind, include_extras=True)
    return {name: getattr(hint, "__metadata__", [Parameter()])[0] for name, hint in hints.items()}


class _Field(NamedTuple):
    attribute: str
    name: str
    kind: Any
    """Of the value, or of each value of a tuple."""
    is_repeated: bool
    default: Any
    parameter: Parameter

    @property
    def words(self) -> Mapping[str, object]:
        if self.parameter.words:
            return self.parameter.words
        if issubclass(self.kind, Enum):
            return {member.value: member for member in self.kind}
        return {"no": False, "yes": True} if self.kind is bool else {}

    def parse(self, text: str) -> object:
        if words := self.words:
            found = [value for word, value in words.items() if word.casefold() == text.casefold()]
            if not found:
                raise unknown_word(self.name, text, words)
            return found[0]
        if self.kind is not int:
            return text
        try:
            return read_whole(text, self.parameter.allowed)
        except InputError as error:
            raise error.in_file(self.name) from None

    def spell(self, value: object) -> str:
        return next((word for word, meant in self.words.items() if meant == value), str(value))


def unknown_word(name: str, text: str, words: Collection[str]) -> InputError:
    cause = Message("there is no {name} {text}", name=name, text=text[:_QUOTED])
    return InputError(Place(), cause, Message("Choose one of: {names}", names=listed(words)))


@cache
def _fields(kind: type, page: str, prefix: str) -> list[_Field]:
    found, hints = [], get_type_hints(kind)
    for field in fields(kind):
        parameter, hint = parameters_of(kind)[field.name], hints[field.name]
        if parameter.pages is None or page in parameter.pages:
            name = prefix + (field.name if parameter.name is None else parameter.name)
            inner = (get_args(hint) or [hint])[0]
            found.append(_Field(field.name, name, inner, get_origin(hint) is tuple, field.default, parameter))
    return found


def read(query: Query, page: str, onto: T, refuse: Callable[[InputError], None], prefix: str = "") -> T:
    """`onto`, with the page's fields as the query gives them. One that is absent or refused gets its default."""
    given = {}
    kind: type = type(onto)
    for field in _fields(kind, page, prefix):
        if is_dataclass(field.kind):
            given[field.attribute] = read(query, page, field.default, refuse, field.name)
            continue
        texts, values = [text for text in query.get(field.name, ()) if text], []
        for text in texts if field.is_repeated else texts[-1:]:
            try:
                values.append(field.parse(text))
            except InputError as error:
                refuse(error)
        given[field.attribute] = field.default if not values else tuple(values) if field.is_repeated else values[0]
    return replace(onto, **given)  # type: ignore[type-var]


def write(value: object, page: str, prefix: str = "") -> dict[str, list[str]]:
    """A field that has its default is left out."""
    query: dict[str, list[str]] = {}
    kind: type = type(value)
    for field in _fields(kind, page, prefix):
        held = getattr(value, field.attribute)
        if is_dataclass(field.kind):
            query |= write(held, page, field.name)
        elif held != field.default:
            query[field.name] = list(map(field.spell, held if field.is_repeated else [held]))
    return query


def places(kind: type, page: str, prefix: str = "", *, is_all: bool = False) -> Iterator[str]:
    """The names of the parameters whose change adds a history entry."""
    for field in _fields(kind, page, prefix):
        is_place = is_all or field.parameter.is_place
        if is_dataclass(field.kind):
            yield from places(field.default.__class__, page, field.name, is_all=is_place)
        elif is_place:
            yield field.name
