"""Writing a file so that it is never seen half written."""

import os
import shutil
import sys
from pathlib import Path

from tilescope.cli.output import unwritable, write_bytes


def save(path: Path, content: bytes) -> None:
    """An earlier file stays whole until the new one is, and keeps its permissions and the links that lead to it.

    `-` is standard output. That, a pipe and a device cannot be replaced, and are written to.
    """
    try:
        if _is_stdout(path):
            write_bytes(content)
        elif path.exists() and not path.is_file():
            path.write_bytes(content)
        else:
            _replace(Path(os.path.realpath(path)), content)
    except BrokenPipeError:
        return
    except OSError as error:
        raise unwritable(str(path), error) from None


def _is_stdout(path: Path) -> bool:
    """/dev/stdout can lead to an ordinary file, which the shell has opened and may be appending to."""
    try:
        return str(path) == "-" or os.path.samestat(path.stat(), os.fstat(sys.stdout.fileno()))
    except OSError:
        return False


def _replace(path: Path, content: bytes) -> None:
    is_there = os.path.lexists(path)
    if is_there:
        # Renaming would not notice that the file is read-only.
        path.open("r+b").close()
    draft = path.with_name(f".tilescope-{os.urandom(6).hex()}")
    try:
        with draft.open("xb") as file:
            if is_there:
                shutil.copymode(path, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
