"""Compile kernels with PyPTO, and cache the runs on disk."""

import hashlib
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from tilescope.compile.interpreter import COMPILER_VERSION as COMPILER_VERSION
from tilescope.compile.interpreter import Interpreter
from tilescope.compile.session import Job, Session, run_source
from tilescope.compile.source import Dumps, Source

DEFAULT_CACHE = Path("build/conformance")
TIMEOUT_SECONDS = 120.0
DUMPED = Dumps(("RemoveRedundantReshape", "ExpandFunction", "InferDynShape", "SubgraphToFunction", "CodegenPreproc"))
KEPT_FILES = (
    "program.json",
    "*/*_TensorGraph.json",
    "*/*_TileGraph.json",
    "*/*_BlockGraph_*.json",
    "Pass_*_InferDynShape/*.json",
    "Pass_*_SubgraphToFunction/*.json",
    # The first graphs and the last, with the listings that hold the attributes which the JSON loses.
    "Pass_*_RemoveRedundantReshape/Before_*",
    "Pass_*_CodegenPreproc/After_*",
)


class CompilerMissingError(RuntimeError):
    """A kernel is not in the cache, and this environment cannot compile it."""


@dataclass(frozen=True)
class Compiled:
    """One entry of the cache: a kernel, and what the compiler made of it."""

    folder: Path

    @property
    def source(self) -> Path:
        """The kernel's file, at the path that the dumps name."""
        return self.folder / "kernel.py"

    @property
    def output(self) -> Path:
        """The run, in the compiler's own layout."""
        return self.folder / "output"

    @property
    def verdict(self) -> Path:
        """Written last, so that an interrupted compilation is repeated. Empty if the kernel compiled."""
        return self.folder / "refusal.txt"

    @property
    def refusal(self) -> str | None:
        """Why the compiler refused the kernel, or None if it compiled."""
        return self.verdict.read_text() or None

    def pairs(self) -> list[tuple[Path, Path]]:
        """The dumps before and after InferDynShape, for each function."""
        befores = sorted(self.output.glob("Pass_*_InferDynShape/Before_*.json"))
        return [(before, before.with_name(before.name.replace("Before", "After", 1))) for before in befores]


def compile_kernels(
    sources: Iterable[str], cache: Path = DEFAULT_CACHE, jobs: int = 1, timeout: float = TIMEOUT_SECONDS
) -> Iterator[Compiled]:
    """Yield the run of each source, in order. Only a source that is not in the cache needs the compiler."""
    ordered, own = list(sources), threading.local()

    def interpreter() -> Interpreter:
        """One for each thread, started when it is first needed."""
        if not hasattr(own, "interpreter"):
            own.interpreter = resources.enter_context(Interpreter())
        started: Interpreter = own.interpreter
        return started

    with ExitStack() as resources:
        pool = ThreadPoolExecutor(jobs)
        try:
            runs = {each: pool.submit(_cached, each, cache, timeout, interpreter) for each in dict.fromkeys(ordered)}
            for source in ordered:
                yield runs[source].result()
        finally:
            pool.shutdown(cancel_futures=True)


def compile_file(interpreter: Interpreter, file: Path, scratch: Path, dumps: Dumps, timeout: float) -> Session:
    """Compile the plain function `kernel` of a file, which `worker.py` calls."""
    source = Source(Path(__file__).with_name("worker.py"), arguments=(str(file),))
    return run_source(interpreter, Job(source, dumps, timeout), scratch)


def cache_entry(source: str, cache: Path = DEFAULT_CACHE) -> Compiled:
    """Where the run of `source` is, or will be."""
    return Compiled(cache.resolve() / hashlib.sha256(f"{COMPILER_VERSION}\n{source}".encode()).hexdigest()[:16])


def _cached(source: str, cache: Path, timeout: float, interpreter: Callable[[], Interpreter]) -> Compiled:
    entry = cache_entry(source, cache)
    if not entry.verdict.exists() or (entry.refusal or "").startswith("timed out"):
        require_compiler()
        shutil.rmtree(entry.folder, ignore_errors=True)
        entry.folder.mkdir(parents=True)
        entry.source.write_text(source)
        entry.verdict.write_text(_compile(entry, timeout, interpreter()))
    return entry


def require_compiler() -> None:
    """Stop before a missing package is cached as the refusal of every kernel."""
    try:
        found = version("pypto")
        version("torch")
    except PackageNotFoundError as error:
        raise CompilerMissingError(f"{error.name} is not installed") from error
    if found != COMPILER_VERSION:
        raise CompilerMissingError(f"pypto is {found}, not {COMPILER_VERSION}")


def _compile(entry: Compiled, timeout: float, interpreter: Interpreter) -> str:
    """Fill `entry.output`, and return the reason for a refusal or an empty string."""
    with tempfile.TemporaryDirectory() as scratch:
        session = compile_file(interpreter, entry.source, Path(scratch), DUMPED, timeout)
        for kernel in session.kernels:
            _keep(kernel.folder, entry.output)
    if session.has_timed_out:
        return f"timed out after {timeout:g} s"
    if problems := session.problems:
        return str(problems[0].message)
    return "" if entry.pairs() and (entry.output / "program.json").exists() else "the compiler left no complete run"


def _keep(run: Path, output: Path) -> None:
    for pattern in KEPT_FILES:
        for file in run.glob(pattern):
            target = output / file.relative_to(run)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(file, target)
