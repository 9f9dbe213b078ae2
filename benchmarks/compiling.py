"""Compile a kernel with PyPTO, and cache its output beside the time that it took."""

import hashlib
import json
import resource
import shutil
import sys
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.processes import Cost, cost_of_call, in_fresh_process
from conformance.compiler import COMPILER_VERSION, compile_file
from tilescope.compile.interpreter import Interpreter
from tilescope.compile.source import ALL_PASSES, Dumps

_TIMEOUT_SECONDS = 1800


class Compiled(NamedTuple):
    output: Path
    cost: Cost


def compiled(source: str, cache: Path, only_pass: str = "", *, again: bool = False) -> Compiled:
    """The run of the function `kernel` in `source`: every pass's dumps, or only one's."""
    folder = cache / hashlib.sha256(f"{COMPILER_VERSION}\n{only_pass}\n{source}".encode()).hexdigest()[:12]
    # Written last, so that an interrupted compilation is repeated.
    record = folder / "cost.json"
    if again or not record.exists():
        print(f"compiling into {folder}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        (folder / "kernel.py").write_text(source, encoding="utf-8")
        work = partial(_compile, folder, Dumps((only_pass,)) if only_pass else ALL_PASSES)
        record.write_text(json.dumps(in_fresh_process(cost_of_call, work, resource.RUSAGE_CHILDREN)))
    (output,) = folder.glob("output/*")
    return Compiled(output, Cost(*json.loads(record.read_text())))


def _compile(folder: Path, dumps: Dumps) -> None:
    with Interpreter() as interpreter:
        session = compile_file(interpreter, folder / "kernel.py", folder, dumps, _TIMEOUT_SECONDS)
    if session.problems:
        raise RuntimeError(str(session.problems[0]))
    session.runs.rename(folder / "output")
