"""Compiles each kernel of a folder and its mutants to tensor graphs."""

import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import msgspec

from conformance.first_calls.choosing import Test, root_of, tests_by_kernel
from conformance.slips import store
from tilescope.compile.interpreter import Interpreter
from tilescope.compile.session import Job, run_source
from tilescope.compile.source import TENSOR_GRAPHS

CALLS = "calls"
"""In a job's scratch folder: for each compilation, a line with the folder that its run belongs in."""
_DRIVER = Path(__file__).with_name("driver.py")


class Settings(msgspec.Struct, frozen=True):
    root: str
    store: str
    scratch: str
    per_kind: int
    seed: int


def make(folder: Path, kept: Path, only: re.Pattern[str], per_kind: int, seed: int, timeout: float) -> Iterator[str]:
    """Gives a line for each test that it runs."""
    done = {origin.test for each in store.kernels(kept) if (origin := store.load(each / store.ORIGIN, store.Origin))}
    groups = [tests for tests in tests_by_kernel(folder, only) if done.isdisjoint(map(str, tests))]
    with Interpreter() as interpreter:
        for tests in groups:
            for test in tests:
                with tempfile.TemporaryDirectory(dir=kept) as scratch:
                    settings = Settings(str(root_of(folder)), str(kept), scratch, per_kind, seed)
                    made, problems = _make(interpreter, test, settings, timeout)
                yield f"{test}: {'; '.join([*(made or ['no new kernel']), *problems])}"
                if made or not problems:
                    break


def _make(interpreter: Interpreter, test: Test, settings: Settings, timeout: float) -> tuple[list[str], list[str]]:
    """The kernels whose mutants are all compiled, and what stopped the test."""
    session = run_source(
        interpreter, Job(test.under(_DRIVER, settings), TENSOR_GRAPHS, timeout), Path(settings.scratch)
    )
    calls = Path(settings.scratch, CALLS)
    targets = list(map(Path, calls.read_text().splitlines() if calls.exists() else ()))
    for target, kernel in zip(targets, session.kernels, strict=False):
        shutil.rmtree(target / store.RUN, ignore_errors=True)
        if kernel.refusal:
            (target / store.REFUSAL).write_text(str(kernel.refusal))
        else:
            kernel.folder.rename(target / store.RUN)
    made, problems = [], list(map(str, session.obstacles))
    for original in (target for target in targets if (target / store.ORIGIN).exists()):
        if (original / store.RUN).exists():
            (original / store.ORIGIN).rename(original.parent / store.ORIGIN)
            made.append(f"{original.parent.name} with {len(store.mutants(original.parent))} mutants")
        else:
            problems.append((original / store.REFUSAL).read_text())
    return made, problems
