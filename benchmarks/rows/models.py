"""`check` and `report` on each kernel of a folder, against the time that the compiler needs for the same kernel."""

import hashlib
import json
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.comparison import Comparison, Faster
from benchmarks.inputs import Inputs
from benchmarks.processes import ROOT, TILESCOPE, Cost, cost_of
from benchmarks.sampling import Sampler
from conformance.first_calls.choosing import Test, root_of, tests_by_kernel
from tilescope.compile.interpreter import Interpreter
from tilescope.compile.session import Job, run_source
from tilescope.compile.source import TO_CHECK, Dumps

OWN_MODELS = ROOT / "benchmarks" / "models"
_DRIVER = ROOT / "benchmarks" / "timed_compile.py"
_NO_DUMPS = Dumps(())
_TIMEOUT_SECONDS = 1800
_STATUSES = {"check": (0, 1, 3), "report": (0, 1)}
"""A verdict of any kind took its time."""


def against_compiler(folder: Path, only: re.Pattern[str], inputs: Inputs, sampler: Sampler) -> Iterator[Comparison]:
    sources = hashlib.sha256(b"".join(file.read_bytes() for file in sorted(root_of(folder).rglob("*.py"))))
    costs: dict[Path, Cost] = {}
    for tests in tests_by_kernel(folder, only):
        place = inputs.folder / hashlib.sha256(sources.digest() + str(tests[0]).encode()).hexdigest()[:12]
        costs |= _compiled(tests, place, again=inputs.recompile)
    if not costs:
        raise RuntimeError(f"no test in {folder} calls a kernel that compiles")
    for run, cost in {run.name: (run, cost) for run, cost in costs.items()}.values():
        for command, statuses in _STATUSES.items():
            ours = sampler.seconds(sampler.repeat(partial(cost_of, [*TILESCOPE, command, run], statuses)))
            yield Comparison(f"`{command}`, {run.name}", ours, "PyPTO compiling it", sampler.seconds([cost]), Faster())


def _compiled(tests: list[Test], place: Path, *, again: bool) -> dict[Path, Cost]:
    """Each kernel's run, and the time of a second compilation that dumps no pass."""
    record = place / "costs.json"  # Written last, so that an interrupted compilation is repeated.
    if again or not record.exists():
        shutil.rmtree(place, ignore_errors=True)
        place.mkdir(parents=True)
        with Interpreter() as interpreter:
            test = next((test for test in tests if _compile(interpreter, test, TO_CHECK, place)), None)
            record.write_text(json.dumps(_compile(interpreter, test, _NO_DUMPS) if test else {}))
    costs = json.loads(record.read_text())
    return {place / name: Cost(*cost) for name, cost in costs.items() if (place / name).exists()}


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
                    shutil.move(kernel.folder, keep / name)
    return costs
