"""Runs or checks each test function in a folder, as the commands do, and counts the results."""

import ast
import hashlib
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from time import monotonic
from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace

import tilescope
from tilescope.caching import Cache
from tilescope.checks.verdict import Findings, Verdict
from tilescope.compile.checking import check_session, run_to_the_end
from tilescope.compile.computing import Computer
from tilescope.compile.interpreter import Interpreter
from tilescope.compile.session import Compute, Job, Session, run_source
from tilescope.compile.source import TENSOR_GRAPHS, TO_CHECK, TO_COMPUTE, Dumps, Source
from tilescope.diagnostics import InputError, Severity
from tilescope.graph.run import Run
from tilescope.inference.opcodes import Core, find_computation, find_opcode, set_parts, temporary_opcodes
from tilescope.rules.tile.numeric.interface import Block, Update

PASSED, FAILED, UNDECIDED = (verdict.value for verdict in Verdict)
REFUSED, NO_KERNEL, SEVERAL_DEVICES = (
    "refused by the compiler",
    "ends well and calls no kernel",
    "needs several devices",
)
NOTICED, UNNOTICED = "fails with a wrong numeric function", "still passes with a wrong numeric function"


class Test(NamedTuple):
    source: Source
    needs_several_devices: bool


class Result(NamedTuple):
    source: Source
    outcome: str
    cause: str = ""


def find_tests(folder: Path) -> Iterator[Test]:
    """Every `test…` function of every Python file, also those in `Test…` classes and those that are marked to skip."""
    for file in [folder] if folder.is_file() else sorted(folder.rglob("*.py")):
        try:
            body = ast.parse(file.read_bytes()).body
        except (SyntaxError, ValueError) as error:
            print(f"{file} is left out: {error}", file=sys.stderr)
            continue
        classes = [node for node in body if isinstance(node, ast.ClassDef) and node.name.startswith("Test")]
        for prefix, nodes in (("", body), *((f"{owner.name}::", owner.body) for owner in classes)):
            tests = {n.name: n for n in nodes if isinstance(n, ast.FunctionDef) and n.name.startswith("test")}
            for name, node in tests.items():
                yield Test(Source(file, prefix + name), any(map(_asks_for_devices, node.decorator_list)))


def _asks_for_devices(decorator: ast.expr) -> bool:
    match decorator:
        case ast.Call(ast.Attribute(attr="world_size"), [ast.Constant(int() as count)]):
            return count > 1
    return False


class Suite:
    def __init__(self, interpreter: Interpreter, timeout: float, dumps: Dumps = TO_CHECK) -> None:
        """`dumps` are those for a check."""
        self._interpreter, self._timeout, self._dumps = interpreter, timeout, dumps
        self._checked = Cache()

    def results(self, test: Test, *, checks: bool, spoils: bool) -> Iterator[Result]:
        if test.needs_several_devices:
            yield Result(test.source, SEVERAL_DEVICES)
            return
        with tempfile.TemporaryDirectory() as scratch:
            try:
                if checks:
                    yield self._check(test.source, Path(scratch))
                    return
                result, session = self._run(test.source, Path(scratch))
                yield result
                if spoils and result.outcome == PASSED and (opcode := _last_opcode(session)):
                    with temporary_opcodes():
                        _spoil(opcode)
                        is_noticed = self._run(test.source, Path(scratch))[0].outcome == FAILED
                    yield Result(test.source, NOTICED if is_noticed else UNNOTICED, opcode)
            except InputError as error:
                yield Result(test.source, FAILED, str(error))

    def _session(self, job: Job, compute: Compute | None, scratch: Path) -> Session:
        return run_source(self._interpreter, job, Path(tempfile.mkdtemp(dir=scratch)), compute)

    def _run(self, source: Source, scratch: Path) -> tuple[Result, Session]:
        computer = Computer(deadline=monotonic() + self._timeout)
        session = self._session(Job(source, TO_COMPUTE, self._timeout), computer, scratch)
        if doubt := session.doubt(source):
            return Result(source, UNDECIDED, str(doubt)), session
        if session.status:
            is_refused = any(kernel.refusal for kernel in session.kernels)
            return Result(source, REFUSED if is_refused else FAILED, str(session.problems[0])), session
        return Result(source, PASSED if session.called else NO_KERNEL), session

    def _check(self, source: Source, scratch: Path) -> Result:
        job = Job(source, self._dumps, self._timeout)
        session = run_to_the_end(job, lambda job, compute: self._session(job, compute, scratch))
        if not session.kernels:
            return Result(source, UNDECIDED if session.problems else NO_KERNEL, " ".join(map(str, session.problems)))
        if refusals := [kernel.refusal for kernel in session.kernels if kernel.refusal]:
            return Result(source, REFUSED, str(refusals[0]))
        findings = check_session(session, job, self._check_once).findings
        reasons = [f for f in findings if f.severity is not Severity.NOTE or f.code.check.leaves_undecided]
        codes = Counter(finding.code.value for finding in reasons)
        cause = ", ".join([*(f"{count} {code}" for code, count in codes.items()), *map(str, session.obstacles)])
        return Result(source, findings.verdict.value, cause)

    def _check_once(self, run: Run) -> Findings:
        """Many tests call one kernel, and differ only in dynamic sizes."""
        content = run.program.document.content if run.program else b""
        record = run.record and msgspec.json.encode(replace(run.record, calls=()))
        return self._checked.get((hashlib.sha256(content).digest(), record), lambda: tilescope.check(run))


def _last_opcode(session: Session) -> str | None:
    """Of those that compute and do not only move data, in the last kernel that was called."""
    functions = [entry.load() for entry in session.called[-1].run.stage.entries]
    opcodes = [operation.opcode for function in functions for operation in function.operations]
    return next((name for name in reversed(opcodes) if find_opcode(name).core in (Core.CUBE, Core.VECTOR)), None)


def _spoil(opcode: str) -> None:
    """Its first result becomes `2 * x + 1`, or `not x`."""
    right = find_computation(opcode)

    def wrong(step: object) -> Any:
        results = right(step) if right else None
        first = results if isinstance(results, Block | Update) else results[0]  # type: ignore[index]
        data = np.asarray(first.data)
        first.data = ~data if data.dtype == bool else (2 * data + 1).astype(data.dtype)
        return results

    set_parts(opcode, compute=wrong)


def run_suite(folder: Path, timeout: float, only: re.Pattern[str], *, checks: str | None, spoils: bool) -> int:
    """Prints each result as it comes, and then the counts. The exit status is 1 if a test failed."""
    tests = [test for test in find_tests(folder) if re.search(only, str(test.source))]
    counts: Counter[str] = Counter()
    with Interpreter() as interpreter:
        suite = Suite(interpreter, timeout, TENSOR_GRAPHS if checks == "tensor" else TO_CHECK)
        for test in tests:
            began = monotonic()
            for result in suite.results(test, checks=bool(checks), spoils=spoils):
                counts[result.outcome] += 1
                cause = f": {result.cause}" if result.cause else ""
                print(f"{result.outcome}: {result.source} ({monotonic() - began:.0f} s){cause}", flush=True)
    total = len(tests) - counts[SEVERAL_DEVICES]
    print(f"\n{len(tests)} test functions in {folder}, of which {total} need one device:")
    for outcome in (PASSED, FAILED, UNDECIDED, REFUSED, NO_KERNEL):
        print(f"  {counts[outcome]:4} {outcome} ({counts[outcome] / max(total, 1):.1%})")
    if spoils:
        print(f"Of {counts[NOTICED] + counts[UNNOTICED]} that passed and compute, {counts[NOTICED]} fail when spoiled.")
    return int(bool(counts[FAILED]) or not tests)
