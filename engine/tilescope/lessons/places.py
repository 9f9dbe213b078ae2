"""Says on which line of a lesson's file a mistake is."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, reduce
from operator import getitem
from typing import Any

import msgspec

from tilescope.diagnostics import InputError, Message, Place, Words
from tilescope.formats.io import json_text
from tilescope.formats.io.toml_text import KeyPath, key_lines
from tilescope.graph.model import attribute_name
from tilescope.lessons.schema import CHOICES
from tilescope.symbolic import ExpressionError


class _PlacedError(InputError):
    """It has its line already."""


class Places:
    def __init__(self, text: str, content: Any) -> None:
        self._text, self._content = text, content

    @cached_property
    def _lines(self) -> dict[KeyPath, int]:
        return key_lines(self._text)

    @contextmanager
    def at(self, *path: str | int) -> Iterator[None]:
        """Puts the place in front of whatever goes wrong in the block."""
        try:
            yield
        except _PlacedError:
            raise
        except msgspec.ValidationError as error:
            within, cause = json_text.mismatch(error)
            choices = CHOICES.get(within.partition("[")[0])
            hint = Message("Choose one of {names}.", names=", ".join(choices)) if choices else None
            raise _PlacedError(self.of(path, Place(within=within), cause), cause, hint) from None
        except ExpressionError as error:
            place = self.of(path, Place(), Message(str(error.template), **error.arguments))
            raise _PlacedError(place, Message("{cause}", cause=error)) from None
        except InputError as error:
            found = error.diagnostic
            raise _PlacedError(self.of(path, found.place, found.message), found.message, found.hint) from None

    def of(self, path: KeyPath, inner: Place, cause: Message) -> Place:
        """`inner` is the place inside the table at `path`, as a graph's reader or msgspec gives it."""
        full = (*path, *_keys(inner))
        if field := re.search("unknown field `(.*)`", str(cause.arguments.get("cause", ""))):
            full = (*full, field[1])
        while full and full not in self._lines:
            full = full[:-1]
        if full and (name := cause.arguments.get("name")):
            full = next(_mentions(reduce(getitem, full, self._content), str(name), full), full)
        parts: list[object] = [Message("line {number}", number=self._lines[full])] if full else []
        parts += [*_titles(path), inner._replace(function="")]
        joined = [part for part in parts if str(part)]
        return Place(within=reduce(_then, joined[1:], Message("{cause}", cause=joined[0])) if joined else "")


def _then(earlier: Message, part: object) -> Message:
    return Message("{earlier}, {name}", earlier=earlier, name=part)


def _titles(path: KeyPath) -> list[Words]:
    match path:
        case ["steps", int(number), *rest]:
            return [Message("step {number}", number=number + 1), ".".join(map(str, rest))]
    return [".".join(map(str, path))]


def _keys(place: Place) -> Iterator[str | int]:
    if place.file:  # It is in another file, which the lesson only names.
        return
    if place.operation is not None:
        yield from ("operations", place.operation)
    elif place.tensor is not None:
        yield from ("tensors", place.tensor)
    for index, key in re.findall(r"\[(\d+)\]|([^.\[]+)", str(place.within)):
        yield key or int(index)


def _mentions(value: object, name: str, path: KeyPath) -> Iterator[KeyPath]:
    """The keys that are called `name`, and the values that use it."""
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, item in items:
        if isinstance(key, str) and attribute_name(key) == name:
            yield (*path, key)
        if key not in ("ask", "explain", "label"):
            yield from _mentions(item, name, (*path, key))
    if isinstance(value, str) and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", value):
        yield path
