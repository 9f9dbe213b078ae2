"""`[tool.tilescope]` in pyproject.toml gives the options that the command line does not."""

import os
import tomllib
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path

import msgspec

from tilescope.cli.explain import codes_named
from tilescope.cli.output import say
from tilescope.diagnostics import InputError, Message, Place
from tilescope.formats.io import json_text, toml_text
from tilescope.formats.io.streams import is_standard_input, read_file, reading
from tilescope.formats.io.text import as_text
from tilescope.graph.chips import CAPACITY, DEFAULT_CHIP
from tilescope.graph.model import Version

_TABLE = "tool.tilescope"
_MAX_BYTES = 2**22
_RUN_CODE = ("python", "rules")


def _codes(value: object) -> list[str]:
    names = msgspec.convert(value, list[str])
    codes_named(names, "")
    return names


def _one_of(choices: Sequence[str]) -> Callable[[object], str]:
    def read(value: object) -> str:
        text = msgspec.convert(value, str).casefold()
        if found := next((choice for choice in choices if text and choice.casefold().endswith(text)), None):
            return found
        hint = Message("Choose one of: {names}", names=", ".join(choices))
        raise InputError(Place(), Message("{value!r} is unknown", value=value), hint)

    return read


def _path(value: object) -> Path:
    if not (text := msgspec.convert(value, str)) or "\0" in text:
        raise InputError(Place(), Message("it is not a path"))
    return Path(text)


_READERS: dict[str, Callable[[object], object]] = {
    "assume": lambda value: msgspec.convert(value, list[str]),
    "baseline": _path,
    "chip": _one_of(list(CAPACITY)),
    "ignore": _codes,
    "pypto-version": _one_of([version.value for version in Version]),
    "select": _codes,
    "strict": lambda value: msgspec.convert(value, bool),
}


def apply_settings(options: Namespace) -> None:
    """Fills in the options that this command has and was not given, and says which."""
    file = None if options.no_settings else _nearest_file(options.path)
    flag_selects = codes_named(getattr(options, "select", ()), "--select")
    options.from_settings = {}
    for key, value in _read(file).items() if file else ():
        name = key.replace("-", "_")
        is_replaced = key == "baseline" and getattr(options, "write_baseline", None)
        if file and name in options and not is_replaced and getattr(options, name) in (None, []):
            setattr(options, name, file.parent / value if isinstance(value, Path) else value)
            options.from_settings[key] = Place(str(file), within=f"{_TABLE}.{key}")
    if "ignore" in options.from_settings:
        options.ignore = sorted(codes_named(options.ignore, "") - flag_selects)
    if options.from_settings:
        say(f"note: settings from {file}: {', '.join(options.from_settings)}")
    options.chip = options.chip or DEFAULT_CHIP


@contextmanager
def naming_the_setting(options: Namespace, key: str, about: str = "") -> Iterator[None]:
    """Some values prove wrong only when they are used. An error with the word `about` then names their setting."""
    try:
        yield
    except InputError as error:
        found = error.diagnostic
        if key not in options.from_settings or about not in f"{found.place.within} {found.message}":
            raise
        cause = Message("{place}: {cause}", place=found.place, cause=found.message)
        raise InputError(options.from_settings[key], cause, found.hint) from None


def _nearest_file(checked: Path) -> Path | None:
    """Above the checked path. A run can lie outside the project, so then above the working folder."""
    starts = [Path.cwd()] if is_standard_input(checked) else [Path(os.path.normpath(checked.absolute())), Path.cwd()]
    files = (folder / "pyproject.toml" for start in starts for folder in (start, *start.parents))
    return next(filter(os.path.isfile, files), None)


def _read(file: Path) -> dict[str, object]:
    with reading(str(file)):
        text = as_text(read_file(file, _MAX_BYTES))
    if "tilescope" not in text.casefold():  # Its mistakes are then none of our business.
        return {}
    try:
        tools = tomllib.loads(toml_text.with_plain_punctuation(text)).get("tool")
    except (ValueError, RecursionError) as error:
        cause, _, where = str(error).removesuffix(")").partition(" (at ")
        raise InputError(Place(str(file), within=where), Message("this is not TOML: {cause}", cause=cause)) from None
    tables = [table for name, table in tools.items() if name.casefold() == "tilescope"] if type(tools) is dict else []
    if not all(isinstance(table, dict) for table in tables):
        raise InputError(Place(str(file), within=_TABLE), Message("it must be a table"))
    return dict(_setting(file, key, value) for table in tables for key, value in table.items())


def _setting(file: Path, typed_key: str, value: object) -> tuple[str, object]:
    place, key = Place(str(file), within=f"{_TABLE}.{typed_key}"), typed_key.casefold().replace("_", "-")
    if key in _RUN_CODE:
        hint = Message("Give --{key} on the command line.", key=key)
        raise InputError(place, Message("a setting cannot name code to run"), hint)
    if key not in _READERS:
        hint = Message("The settings are: {names}", names=", ".join(_READERS))
        if close := get_close_matches(key, _READERS, 1):
            hint = Message("Did you mean {code}? {rest}", code=close[0], rest=hint)
        raise InputError(place, Message("there is no such setting"), hint)
    try:
        return key, _READERS[key](value)
    except msgspec.ValidationError as error:
        where, cause = json_text.mismatch(error, str(place.within))
        raise InputError(place._replace(within=where), cause) from None
    except InputError as error:
        raise InputError(place, error.diagnostic.message, error.diagnostic.hint) from None
