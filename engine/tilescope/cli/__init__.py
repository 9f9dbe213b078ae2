"""The `tilescope` command."""

import gc
import io
import os
import sys
from collections.abc import Sequence

from tilescope.cli.arguments import build_parser
from tilescope.cli.output import BAD_INPUT, tell
from tilescope.diagnostics import InputError

__all__ = ["main"]


def main(arguments: Sequence[str] | None = None) -> int:
    # Graphs are millions of objects with no cycles, and the default collects every few hundred.
    gc.set_threshold(200_000)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    options = build_parser().parse_args(arguments)
    try:
        status: int = options.command(options)
        sys.stdout.flush()
    except InputError as error:
        tell(error.diagnostic)
        return BAD_INPUT
    except BrokenPipeError:
        # Python flushes stdout again on exit, which would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        return 130
    return status
