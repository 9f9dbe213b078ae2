"""One execution of a kernel's file: the kernels that it called, and how it ended."""

import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from tilescope.compile import events, refusals
from tilescope.compile.events import Reply
from tilescope.compile.interpreter import Interpreter
from tilescope.compile.refusals import Problem
from tilescope.compile.source import Dumps, Source, no_such_test
from tilescope.formats.runs import open_path
from tilescope.graph.record import RECORD_FILE, Argument, Call, Record
from tilescope.graph.run import Run

CPU_NOTE = "note: no NPU was used. PyPTO compiled each kernel here, and the results are from the CPU."
_MAX_RECORDED_CALLS = 100


@dataclass(eq=False)
class Kernel:
    """One kernel at one signature."""

    name: str
    """Unique in its session: a second signature of `softmax` is `softmax-2`."""
    label: str
    """What messages call its run."""
    folder: Path
    record: Record
    refusal: Problem | None = None

    @cached_property
    def run(self) -> Run:
        (run,) = open_path(self.folder, self.label).values()
        return run

    def writes(self, name: str) -> bool:
        parameters = self.run.parameters
        return parameters is None or any(each.is_written and each.name == name for each in parameters.tensors)

    def add(self, call: Call) -> None:
        if call not in self.record.calls and len(self.record.calls) < _MAX_RECORDED_CALLS:
            self.record = replace(self.record, calls=(*self.record.calls, call))
            self.save_record()
            if "run" in vars(self):
                self.run.memo.clear()

    def keep_only(self, calls: Iterable[Call]) -> None:
        self.record = replace(self.record, calls=tuple(dict.fromkeys(calls))[:_MAX_RECORDED_CALLS])
        self.save_record()
        vars(self).pop("run", None)

    def save_record(self) -> None:
        (self.folder / RECORD_FILE).write_bytes(msgspec.json.encode(self.record))


Compute = Callable[[Kernel, events.Called], Reply | Problem]
"""Gives the reply to a call, or why the call cannot run."""


@dataclass
class Session:
    """It answers the events of the process that runs the file. Each kernel's run is a folder in `runs`."""

    name: str
    scratch: Path
    compute: Compute | None = None
    kernels: list[Kernel] = field(default_factory=list)
    called: list[Kernel] = field(default_factory=list)
    """One for each call."""
    calls: list[Call] = field(default_factory=list)
    """In the order of `called`."""
    unavailable: list[events.Unavailable] = field(default_factory=list)
    imported: list[Path] = field(default_factory=list)
    stop: Problem | None = None
    """Why the file did not reach its end."""
    has_timed_out: bool = False
    lacks_results: bool = False
    lacks_test: bool = False
    status: int = 0
    _not_computed: list[Problem] = field(default_factory=list)
    _passed: dict[int, list[tuple[Kernel, str]]] = field(default_factory=dict)
    """By address: the parameters that a tensor was passed for."""
    _compiling: events.Compiling | None = None
    _by_number: dict[int, Kernel] = field(default_factory=dict)

    @property
    def runs(self) -> Path:
        return self.scratch / "runs"

    @property
    def cannot_run(self) -> list[Problem]:
        """Why a comparison of the file's has no meaning."""
        return [*self._not_computed, *map(refusals.unavailable, self.unavailable)]

    @property
    def obstacles(self) -> list[Problem]:
        """What kept the file from reaching its end, and so perhaps from calling further kernels."""
        if self.status > 0 and self.cannot_run:
            return self.cannot_run[-1:]
        return [self.stop] if self.stop else []

    @property
    def problems(self) -> list[Problem]:
        return [kernel.refusal for kernel in self.kernels if kernel.refusal] + self.obstacles

    def doubt(self, source: Source) -> Problem | None:
        """Why the file's own exit status says nothing about its kernels. As in pytest, a test need not call one."""
        if self.cannot_run or self.has_timed_out:
            return (self.cannot_run or self.obstacles)[0]
        return None if self.status or self.called or source.test else refusals.no_calls(source)

    def handle(self, event: events.JobEvent) -> Reply:
        match event:
            case events.Compiling():
                self._compiling = event
            case events.Compiled():
                refusal = self._add_kernel(event).refusal
                return Reply(error=str(refusal) if refusal else None)
            case events.Called():
                return self._call(event)
            case events.Unavailable():
                self.unavailable.append(event)
            case events.Finished():
                self.imported, self.lacks_results = list(map(Path, event.imported)), event.lacks_results
            case events.NoSuchTest():
                self.lacks_test = True
            case events.Stopped():
                self.stop = refusals.stopped(event, self.scratch / "output.log")
        return Reply()

    def begin_again(self) -> None:
        """Forgets the calls, and keeps the kernels."""
        self.called, self.calls, self.unavailable, self._not_computed = [], [], [], []

    def end(self, status: int) -> None:
        self.status = status
        if status < 0 and self._compiling:
            shutil.copy(self.scratch / "stack.txt", self.scratch / str(self._compiling.number))
            self._add_kernel(events.Compiled(self._compiling.number, status=status))
        if status < 0:
            self.stop = refusals.killed(status, self.scratch / "stack.txt")
        elif status and self.stop is None:
            self.stop = refusals.exited(status, None, self.scratch / "output.log")

    def time_out(self, seconds: float) -> None:
        self.has_timed_out = True
        self.stop = refusals.timed_out(seconds, self._compiling, self.scratch / "stack.txt")

    def _add_kernel(self, event: events.Compiled) -> Kernel:
        begun, self._compiling = self._compiling, None
        assert begun is not None
        record = Record(
            kernel=begun.name,
            at=begun.at,
            parameters=tuple(replace(each, slot=slot) for each, slot in zip_longest(begun.parameters, event.slots)),
            constants=begun.constants,
            loops=event.loops,
            assembles=event.assembles,
            uses=event.uses,
            variables=event.variables,
            where_constants=event.where_constants,
            dropped_valid_shapes=event.dropped_valid_shapes,
        )
        name = self._unused_name(begun.name)
        kernel = self._by_number[event.number] = Kernel(name, f"{self.name}/{name}", self.runs / name, record)
        work = self.scratch / str(event.number)
        self.runs.mkdir(exist_ok=True)
        # The compiler names its folders by the time, and can begin one before the kernel's own.
        if outputs := sorted(work.glob("output/*")):
            outputs[-1].rename(kernel.folder)
        kernel.folder.mkdir(exist_ok=True)
        kernel.refusal = refusals.refusal(event, record, work, kernel.folder)
        kernel.save_record()
        self.kernels.append(kernel)
        return kernel

    def _unused_name(self, wanted: str) -> str:
        stem = "".join(letter if letter.isalnum() else "_" for letter in wanted)[:60] or "kernel"
        count = sum(kernel.name.partition("-")[0] == stem for kernel in self.kernels)
        return f"{stem}-{count + 1}" if count else stem

    def _call(self, event: events.Called) -> Reply:
        kernel = self._by_number[event.number]
        self.called.append(kernel)
        self.calls.append(call := Call(event.at, tuple(map(self._recorded, event.arguments))))
        kernel.add(call)
        if self.compute is None:
            for parameter, argument in zip(kernel.record.parameters, event.arguments, strict=False):
                self._passed.setdefault(argument.address, []).append((kernel, parameter.name))
            return Reply()
        if isinstance(reply := self.compute(kernel, event), Reply):
            return reply
        self._not_computed.append(reply)
        return Reply(cannot_run=str(reply))

    def _recorded(self, argument: events.Passed) -> Argument:
        """Where an earlier kernel should have written the values, and was not computed, they mean nothing."""
        earlier = dict.fromkeys(self._passed.get(argument.address, ()) if argument.values else ())
        is_stale = any(kernel.writes(name) for kernel, name in earlier)
        return Argument(argument.shape, argument.dtype, None if is_stale else argument.values)


class Job(NamedTuple):
    source: Source
    dumps: Dumps
    timeout: float
    shows_output: bool = False


def run_source(interpreter: Interpreter, job: Job, scratch: Path, compute: Compute | None = None) -> Session:
    """Runs the file. Without `compute`, kernels are only compiled, and the file's failed assertions are ignored."""
    source = job.source
    session = Session(str(source), scratch, compute)
    request = {
        "file": str(source.file.absolute()),
        "test": source.test,
        "arguments": source.arguments,
        "scratch": str(scratch),
        "dumps": job.dumps._asdict(),
        "computes": compute is not None,
        "is_quiet": not job.shows_output,
    }
    try:
        session.end(interpreter.run(request, session.handle, job.timeout))
    except TimeoutError:
        session.time_out(job.timeout)
    if session.lacks_test:
        raise no_such_test(source)
    return session
