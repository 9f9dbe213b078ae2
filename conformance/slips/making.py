"""Chooses one test for each kernel in a folder, and compiles the kernel and its mutants to tensor graphs."""

import ast
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path

import msgspec

from conformance.slips import store
from conformance.suite import find_tests
from tilescope.compile.interpreter import Interpreter
from tilescope.compile.session import Job, run_source
from tilescope.compile.source import TENSOR_GRAPHS, Source

CALLS = "calls"
"""In a job's scratch folder: for each compilation, a line with the folder that its run belongs in."""
_DRIVER = Path(__file__).with_name("driver.py")


class Request(msgspec.Struct, frozen=True):
    file: str
    test: str
    reachable: tuple[str, ...]
    root: str
    store: str
    scratch: str
    per_kind: int
    seed: int


def make(folder: Path, kept: Path, only: re.Pattern[str], per_kind: int, seed: int, timeout: float) -> Iterator[str]:
    """Gives a line for each test that it runs. One is left out if an earlier one of its file names the same kernels."""
    root = (folder.parent if folder.is_file() else folder).resolve()
    kernels = {name for file in root.rglob("*.py") for name, node in _definitions(file).items() if _has_kernel(node)}
    origins = filter(None, (store.load(each / store.ORIGIN, store.Origin) for each in store.kernels(kept)))
    done = {(origin.test.partition("::")[0], origin.reachable) for origin in origins}
    with Interpreter() as interpreter:
        for source, needs_several_devices in find_tests(folder.resolve()):
            reachable = tuple(sorted(_reachable(source.test, _definitions(source.file)) & kernels))
            if needs_several_devices or not only.search(str(source)) or (str(source.file), reachable) in done:
                continue
            with tempfile.TemporaryDirectory(dir=kept) as scratch:
                request = Request(
                    str(source.file), source.test, reachable, str(root), str(kept), scratch, per_kind, seed
                )
                made, problems = _make(interpreter, request, timeout)
            if made or not problems:
                done.add((str(source.file), reachable))
            yield f"{source}: {', '.join(made) or 'no new kernel'}{''.join(f'; {each}' for each in problems)}"


def _make(interpreter: Interpreter, request: Request, timeout: float) -> tuple[list[str], list[str]]:
    """The kernels whose mutants are all compiled, and what stopped the test."""
    job = Job(Source(_DRIVER, arguments=(msgspec.json.encode(request).decode(),)), TENSOR_GRAPHS, timeout)
    session = run_source(interpreter, job, Path(request.scratch))
    calls = Path(request.scratch, CALLS)
    targets = list(map(Path, calls.read_text().splitlines() if calls.exists() else ()))
    for target, kernel in zip(targets, session.kernels, strict=False):
        shutil.rmtree(target / store.RUN, ignore_errors=True)
        if kernel.refusal:
            (target / store.REFUSAL).write_text(str(kernel.refusal))
        else:
            kernel.folder.rename(target / store.RUN)
    made, problems = [], list(map(str, session.obstacles))
    for original in (target for target in targets if (target / store.ORIGIN).exists()):
        if (original / store.REFUSAL).exists():
            problems.append((original / store.REFUSAL).read_text())
        else:
            (original / store.ORIGIN).rename(original.parent / store.ORIGIN)
            made.append(f"{original.parent.name} with {len(store.mutants(original.parent))} mutants")
    return made, problems


@cache
def _definitions(file: Path) -> dict[str, ast.AST]:
    try:
        body = ast.parse(file.read_bytes()).body
    except (SyntaxError, ValueError):  # `find_tests` says so.
        return {}
    return {node.name: node for node in body if isinstance(node, ast.FunctionDef | ast.ClassDef)}


def _has_kernel(definition: ast.AST) -> bool:
    """Also true of a function that makes a kernel and returns it."""
    functions = (node for node in ast.walk(definition) if isinstance(node, ast.FunctionDef))
    return any(re.match(r"[\w.]*\bjit\b", ast.unparse(each)) for node in functions for each in node.decorator_list)


def _reachable(test: str, definitions: Mapping[str, ast.AST]) -> set[str]:
    """The names that a test uses, directly or through other functions of its file."""
    names = [test.partition("::")[0]]
    for name in names:
        for node in ast.walk(definitions[name]) if name in definitions else ():
            used = node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else None
            names += [used] if used and used not in names else []
    return set(names)
