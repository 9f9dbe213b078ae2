"""The options for a kernel's own Python file."""

import math
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence
from pathlib import Path

DEFAULT_TIMEOUT = 900.0
_MAX_TIMEOUT = 10**6


def _seconds(text: str) -> float:
    seconds = float(text) if re.fullmatch(r"\d+\.?\d*", text) else math.nan
    if not 0 < seconds <= _MAX_TIMEOUT:
        raise ArgumentTypeError(f"{text!r} is not a number of seconds above 0 and up to {_MAX_TIMEOUT}")
    return seconds


def add_source_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("for FILE.py[::test], which is run; its own arguments follow --")
    group.add_argument("--python", metavar="PATH", help="the Python that has pypto and torch (default: this one)")
    text = "stop the file after this time (default: %(default)g)"
    group.add_argument("--timeout", type=_seconds, default=DEFAULT_TIMEOUT, metavar="SECONDS", help=text)
    group.add_argument("--keep", type=Path, metavar="DIR", help="save each kernel's run in this folder")


def parse_arguments(parser: ArgumentParser, arguments: Sequence[str]) -> Namespace:
    """What follows `--` belongs to a Python file that is named before it. Otherwise `--` only ends the options."""
    end = arguments.index("--") if "--" in arguments else 0
    if end and not any(re.search(r"(?i)\.py(::|$)", word) for word in _without_rules(arguments[:end])):
        end = 0
    options = parser.parse_args(arguments[:end] if end else arguments)
    options.file_arguments = tuple(arguments[end + 1 :]) if end else ()
    return options


def _without_rules(words: Sequence[str]) -> list[str]:
    """The file after `--rules` is Python too."""
    pairs = zip(["", *words], words, strict=False)
    return [word for before, word in pairs if before != "--rules" and not word.startswith("-")]
