"""`check` and `report` on each kernel of a folder, against the time that the compiler needs for the same kernel."""

import compileall
import hashlib
import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.comparison import Comparison, Faster
from benchmarks.inputs import Inputs
from benchmarks.processes import ROOT, TILESCOPE, Command, Cost, cost_of
from benchmarks.sampling import Sampler
from conformance.first_calls.choosing import Test, root_of, tests_by_kernel
from tilescope.compile.interpreter import Interpreter
from tilescope.compile.session import Job, run_source
from tilescope.compile.source import TENSOR_GRAPHS, TO_CHECK, Dumps

OWN_MODELS = ROOT / "benchmarks" / "models"
_DRIVER = ROOT / "benchmarks" / "timed_compile.py"
_NO_DUMPS = Dumps(())
_TIMEOUT_SECONDS = 1800
_STATUSES = {"check": (0, 1, 3), "report": (0, 1)}
"""A verdict of any kind took its time."""
_SPEED_UP = Faster(5)


class _Kernel(NamedTuple):
    run: Path
    tensor_graphs: Path
    """All that `check FILE.py --tensor-only` has the compiler write."""
    compiling: Cost
    dumping: Cost
    """To compile it, and to write the passes that `check` reads."""


def against_compiler(folder: Path, only: re.Pattern[str], inputs: Inputs, sampler: Sampler) -> Iterator[Comparison]:
    for name, kernel in _kernels(folder, only, inputs).items():
        compiling, dumping = sampler.seconds([kernel.compiling]), sampler.seconds([kernel.dumping])
        whole = _seconds(sampler, "check", kernel.run)
        yield Comparison(f"`check`, {name}", whole, "PyPTO compiling it", compiling, Faster())
        yield Comparison("… the same", whole, "PyPTO compiling and dumping it", dumping, Faster())
        early = _seconds(sampler, "check", kernel.tensor_graphs)
        yield Comparison("… its tensor graphs alone", early, "PyPTO compiling it", compiling, Faster())
        report = _seconds(sampler, "report", kernel.run)
        yield Comparison(f"`report`, {name}", report, "PyPTO compiling it", compiling, Faster())


def against_commit(
    commit: str, folder: Path, only: re.Pattern[str], inputs: Inputs, sampler: Sampler
) -> Iterator[Comparison]:
    """On the tensor graphs, since not every commit runs the last graphs."""
    with tempfile.TemporaryDirectory() as checkout:
        archive = subprocess.run(["git", "archive", commit, "engine"], cwd=ROOT, capture_output=True, check=False)
        if archive.returncode:
            raise RuntimeError(f"there is no commit {commit} with an engine")
        subprocess.run(["tar", "-x", "-C", checkout], input=archive.stdout, check=True)
        compileall.compile_dir(checkout, quiet=1)
        programs = TILESCOPE, ["env", f"PYTHONPATH={checkout}/engine", *TILESCOPE]
        for name, kernel in _kernels(folder, only, inputs).items():
            pairs = sampler.repeat(partial(_checks_in_turn, programs, kernel.tensor_graphs))
            now, then = map(sampler.seconds, zip(*pairs, strict=True))
            yield Comparison(f"`check`, the tensor graphs of {name}", now, f"itself at {commit}", then, _SPEED_UP)


def _checks_in_turn(programs: Iterable[Command], run: Path) -> list[Cost]:
    """A machine's pace drifts, and so it does for both alike."""
    return [cost_of([*program, "check", run], _STATUSES["check"]) for program in programs]


def _seconds(sampler: Sampler, command: str, run: Path) -> list[float]:
    return sampler.seconds(sampler.repeat(partial(cost_of, [*TILESCOPE, command, run], _STATUSES[command])))


def _kernels(folder: Path, only: re.Pattern[str], inputs: Inputs) -> dict[str, _Kernel]:
    sources = hashlib.sha256(b"".join(file.read_bytes() for file in sorted(root_of(folder).rglob("*.py"))))
    found: dict[str, _Kernel] = {}
    for tests in tests_by_kernel(folder, only):
        place = inputs.folder / hashlib.sha256(sources.digest() + str(tests[0]).encode()).hexdigest()[:12]
        record = place / "times.json"  # Written last, so that an interrupted compilation is repeated.
        if inputs.recompile or not record.exists():
            record.write_text(json.dumps(_compile_each_way(tests, place)))
        for name, costs in json.loads(record.read_text()).items():
            found[name] = _Kernel(place / "whole" / name, place / "tensor" / name, *(Cost(*cost) for cost in costs))
    if not found:
        raise RuntimeError(f"no test in {folder} calls a kernel that compiles")
    return found


def _compile_each_way(tests: list[Test], place: Path) -> dict[str, list[list[float]]]:
    """With the first test whose kernels compile. By kernel, the cost with no dumps and with them."""
    shutil.rmtree(place, ignore_errors=True)
    place.mkdir(parents=True)
    with Interpreter() as interpreter:
        for test in tests:
            if dumping := _compile(interpreter, test, TO_CHECK, place / "whole"):
                early = _compile(interpreter, test, TENSOR_GRAPHS, place / "tensor")
                compiling = _compile(interpreter, test, _NO_DUMPS)
                return {
                    name: [compiling[name], dumping[name]] for name in dumping if name in early and name in compiling
                }
    return {}


def _compile(interpreter: Interpreter, test: Test, dumps: Dumps, keep: Path | None = None) -> dict[str, list[float]]:
    print(f"compiling {test}", file=sys.stderr)
    with tempfile.TemporaryDirectory() as scratch:
        log, costs = Path(scratch, "costs"), {}
        log.touch()
        session = run_source(interpreter, Job(test.under(_DRIVER, str(log)), dumps, _TIMEOUT_SECONDS), Path(scratch))
        for problem in session.problems:
            print(f"  left out: {problem}", file=sys.stderr)
        for kernel, (name, cost) in zip(session.kernels, map(json.loads, log.read_text().splitlines()), strict=False):
            if not kernel.refusal:
                costs[name] = cost
                if keep:
                    keep.mkdir(exist_ok=True)
                    shutil.move(kernel.folder, keep / name)
    return costs
