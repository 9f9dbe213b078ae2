"""What every command prints and returns."""

import sys
from collections.abc import Iterable

import msgspec

from tilescope.cli.progress import line_wiped
from tilescope.diagnostics import Diagnostic, Severity
from tilescope.render.text import printable

BAD_INPUT = 2
_SHOWN = 50


def say(text: str) -> None:
    with line_wiped():
        print(printable(text, newlines=True), file=sys.stderr)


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
    print(printable(text, newlines=True))


def write_json(value: object) -> None:
    write_bytes(msgspec.json.format(msgspec.json.encode(value)) + b"\n")


def write_bytes(data: bytes) -> None:
    """A file or a pipe gets the very bytes, whatever the locale. A terminal would obey the escapes among them."""
    if sys.stdout.isatty():
        write_text(data.decode(errors="backslashreplace").replace("\r\n", "\n").removesuffix("\n"))
    elif hasattr(sys.stdout, "buffer"):
        sys.stdout.flush()
        sys.stdout.buffer.write(data)
    else:
        sys.stdout.write(data.decode())
