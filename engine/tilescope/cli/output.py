"""What every command prints and returns."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TextIO

import msgspec

from tilescope.cli.progress import line_wiped
from tilescope.diagnostics import Diagnostic, InputError, Message, Place, Severity
from tilescope.render.text import printable

BAD_INPUT = 2
_SHOWN = 50
_BOLD_COLOURS = {"error": "1;31", "warning": "1;33", "note": "1;36"}
_SEVERITY = r"(?m)^(error|warning|note)(\[[a-z-]+\])?(?=:)"


def say(text: str) -> None:
    with line_wiped():
        _print(text, sys.stderr)


def tell(diagnostic: Diagnostic) -> None:
    say(f"{diagnostic.severity}: {diagnostic}")


def tell_all(diagnostics: Iterable[Diagnostic]) -> int:
    """Print each once, errors first, and give the exit status."""
    distinct = sorted({str(found): found for found in diagnostics}.values(), key=lambda d: d.severity != Severity.ERROR)
    for diagnostic in distinct[:_SHOWN]:
        tell(diagnostic)
    if len(distinct) > _SHOWN:
        say(f"… and {len(distinct) - _SHOWN} more")
    return BAD_INPUT if any(found.severity is Severity.ERROR for found in distinct) else 0


def write_text(text: str) -> None:
    """Lines for a person to read."""
    _print(text, sys.stdout)


def write_json(value: object) -> None:
    write_bytes(msgspec.json.format(msgspec.json.encode(value)) + b"\n")


def write_bytes(data: bytes) -> None:
    """A file or a pipe gets the very bytes, whatever the locale. A terminal would obey the escapes among them."""
    if sys.stdout.isatty() or not hasattr(sys.stdout, "buffer"):
        write_text(data.decode(errors="backslashreplace").replace("\r\n", "\n").removesuffix("\n"))
    else:
        with _flushing(sys.stdout):
            sys.stdout.buffer.write(data)


def _print(text: str, stream: TextIO) -> None:
    text = printable(text, newlines=True)
    if _takes_colour(stream):
        text = re.sub(_SEVERITY, lambda found: f"\x1b[{_BOLD_COLOURS[found[1]]}m{found[0]}\x1b[0m", text)
    with _flushing(stream):
        print(text, file=stream)


def _takes_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM", "dumb") != "dumb"


@contextmanager
def _flushing(stream: TextIO) -> Iterator[None]:
    """A reader that leaves, as `head` does, is no error, and does not change the command's exit status."""
    try:
        yield
        stream.flush()
    except OSError as error:
        # Python flushes again on exit, which would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if stream is sys.stdout and not isinstance(error, BrokenPipeError):
            raise unwritable("standard output", error) from None


def unwritable(name: str, error: OSError) -> InputError:
    return InputError(Place(name), Message("it cannot be written: {cause}", cause=error.strerror))
