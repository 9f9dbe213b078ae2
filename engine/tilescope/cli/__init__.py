"""The `tilescope` command."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence
from contextlib import ExitStack

from tilescope.cli.arguments import build_parser
from tilescope.cli.output import BAD_INPUT, tell
from tilescope.cli.source_arguments import parse_arguments
from tilescope.diagnostics import InputError
from tilescope.interrupts import INTERRUPTED, end_start_up

__all__ = ["main"]


def main(arguments: Sequence[str] | None = None) -> int:
    # Graphs are millions of objects with no cycles, and the default collects every few hundred.
    gc.set_threshold(1_000_000)
    if arguments is None:
        atexit.register(gc.freeze)  # Python's last collection would free them one by one.
        # NumPy's idle threads would keep a core busy for a while after its import, and after each product.
        os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    # A stream that the shell has closed is None.
    sys.stdout, sys.stderr = sys.stdout or io.StringIO(), sys.stderr or io.StringIO()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        end_start_up()
        options = parse_arguments(build_parser(), sys.argv[1:] if arguments is None else arguments)
        with ExitStack() as options.resources:
            status: int = options.command(options)
    except InputError as error:
        tell(error.diagnostic)
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    return status
