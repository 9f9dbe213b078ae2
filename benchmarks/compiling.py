"""Compile a kernel with PyPTO, and cache its output beside the time that it took."""

import hashlib
import json
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

from benchmarks.processes import Cost, cost_of
from conformance.compiler import COMPILER_VERSION

_PROGRAM = """
import pathlib, sys
from conformance.worker import compile_file
folder = pathlib.Path(sys.argv[1])
compile_file(folder / "kernel.py", folder, folder / "compiler.log", sys.argv[2])
"""


class Compiled(NamedTuple):
    output: Path
    cost: Cost


def compiled(source: str, cache: Path, only_pass: str = "", *, again: bool = False) -> Compiled:
    """The run of the function `kernel` in `source`: every pass's dumps, or only one's."""
    folder = cache / hashlib.sha256(f"{COMPILER_VERSION}\n{only_pass}\n{source}".encode()).hexdigest()[:12]
    # Written last, so that an interrupted compilation is repeated.
    record = folder / "cost.json"
    if again or not record.exists():
        print(f"compiling into {folder}, with its errors in compiler.log", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        (folder / "kernel.py").write_text(source, encoding="utf-8")
        record.write_text(json.dumps(cost_of([sys.executable, "-c", _PROGRAM, folder, only_pass])))
    (output,) = folder.glob("output/*")
    return Compiled(output, Cost(*json.loads(record.read_text())))
