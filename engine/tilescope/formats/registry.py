"""The formats of graph files. Each states itself as `FORMAT` in `formats/NAME/format.py`, and is found there."""

from collections.abc import Callable, Mapping
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pkgutil import iter_modules
from typing import Any, NamedTuple, TypeVar

from tilescope import formats
from tilescope.diagnostics import Message
from tilescope.graph.document import Document


class BinaryFormat(NamedTuple):
    start: bytes
    """What every such file starts with."""
    read: Callable[[bytes], Document]
    suffix: str
    damaged: Message
    """What to say of a file that has the suffix, and starts otherwise."""


class JsonFormat(NamedTuple):
    version_key: str
    """The top-level key that marks the format, and holds its version."""
    version: object
    read: Callable[[bytes, Any], Document]
    """Is given the text as UTF-8, and an object that has `fields` as its attributes."""
    fields: Mapping[str, Any] = {}
    """Top-level keys and their types. They are decoded with the version, so that a large file is parsed once."""
    prepare: Callable[[bytes], bytes] = bytes
    """Sees every JSON text before it is parsed, and may rewrite or refuse one of its own."""


F = TypeVar("F", BinaryFormat, JsonFormat)


def formats_of(kind: type[F]) -> list[F]:
    return [found for found in _all_formats() if isinstance(found, kind)]


@cache
def _all_formats() -> list[object]:
    names = [f"{formats.__name__}.{package.name}.format" for package in iter_modules(formats.__path__) if package.ispkg]
    return [import_module(name).FORMAT for name in names if find_spec(name)]
