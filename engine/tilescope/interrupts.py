"""Lets Ctrl+C end the command quietly while Python is still importing it, which is before `main` can catch anything.

The package imports this module first. A program that only imports the library is left alone.
"""

import os
import signal
import sys

INTERRUPTED = 130


def _is_the_command() -> bool:
    if sys.argv[:1] == ["-m"]:  # Python is still looking for the module, whose name stands before the arguments.
        return sys.orig_argv[-len(sys.argv)] in ("tilescope", "-mtilescope")
    return bool(sys.argv) and os.path.basename(sys.argv[0]) in ("tilescope", "tilescope.exe")  # noqa: PTH119


def _leave(_signal: int, _frame: object) -> None:
    os._exit(INTERRUPTED)  # Nothing is open yet, and an exception inside an import can turn into another error.


def end_start_up() -> None:
    """From here on Ctrl+C raises KeyboardInterrupt again, so that a command can clean up."""
    if signal.getsignal(signal.SIGINT) is _leave:
        signal.signal(signal.SIGINT, signal.default_int_handler)


if _is_the_command() and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
    signal.signal(signal.SIGINT, _leave)
