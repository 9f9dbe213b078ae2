"""Runs as a kernel's own file does. It starts a test, and at each new kernel's call compiles the kernel's mutants.

So the test's inputs are made once, and what follows the last kernel's call is never computed.
"""

import ctypes
import gc
import importlib
import inspect
import os
import sys
import tokenize
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import CodeType, FrameType, FunctionType
from typing import Any

import msgspec
import torch
from pypto.frontend.parser.entry import JitCallableWrapper

sys.path.append(str(Path(__file__).parents[2]))

from conformance.slips import store
from conformance.slips.edits import Edit, choose, find_sites
from conformance.slips.making import CALLS, Request


class Driver:
    def __init__(self, request: Request) -> None:
        self._request, self._call = request, JitCallableWrapper.__call__
        self._seen: set[CodeType] = set()

    def __call__(self, kernel: Any, arguments: tuple[Any, ...], named: dict[str, Any]) -> None:
        function = kernel._original_func
        if function.__code__ in self._seen:
            return
        self._seen.add(function.__code__)
        name = function.__qualname__.replace(".<locals>", "")
        folder = Path(self._request.store, f"{Path(function.__code__.co_filename).stem}.{name}")
        if not (folder / store.ORIGIN).exists():
            # A call that is being captured would be recorded only when the graph is replayed.
            graphs: Any = importlib.import_module("tilescope_child.capture").NPUGraph
            capturing, graphs.capturing = graphs.capturing, None
            self._make(folder, kernel, arguments, named)
            graphs.capturing = capturing
        if len(self._seen) >= len(self._request.reachable):
            os._exit(0)

    def _make(self, folder: Path, kernel: Any, arguments: tuple[Any, ...], named: dict[str, Any]) -> None:
        def compile_into(target: Path) -> None:
            with Path(self._request.scratch, CALLS).open("a") as calls:
                print(target, file=calls)
            self._call(kernel, *arguments, **named)

        kernel._use_cache = False
        (folder / store.ORIGINAL).mkdir(parents=True, exist_ok=True)
        _save_arguments(folder / store.ARGUMENTS, kernel, arguments, named)
        with _tracing(self._request.root, Path(self._request.scratch, "lines")) as lines:
            compile_into(folder / store.ORIGINAL)
        body, first = inspect.getsourcelines(kernel._original_func)  # PyPTO walks its tree, and does not run it.
        lines.setdefault(kernel._original_func.__code__.co_filename, set()).update(range(first, first + len(body)))
        sites = [(file, site) for file, live in lines.items() for site in find_sites(_text_of(file), live)]
        for file, edit in choose(sites, self._request.per_kind, self._request.seed):
            target = folder / f"{edit.kind}-{Path(file).stem[:12]}-{edit.start[0]}-{edit.start[1]}"
            target.mkdir(exist_ok=True)
            store.save(target / store.SLIP, store.Slip(edit.kind, Path(file).name, edit.start[0], edit.old, edit.new))
            with _mutated(file, edit, target / Path(file).name, kernel._original_func):
                compile_into(target)
        test = f"{self._request.file}::{self._request.test}"
        store.save(folder / store.ORIGINAL / store.ORIGIN, store.Origin(test, self._request.reachable, len(sites)))


def _text_of(file: str) -> str:
    with tokenize.open(file) as stream:
        return stream.read()


def _save_arguments(folder: Path, kernel: Any, arguments: tuple[Any, ...], named: dict[str, Any]) -> None:
    folder.mkdir(exist_ok=True)
    tensors, _, declared = kernel._parse_call_args(arguments, named)
    with torch._C.DisableTorchFunction():
        for tensor, declaration in zip(tensors, declared, strict=True):
            dense = tensor.detach().cpu().contiguous()
            size = dense.numel() * dense.element_size()
            (folder / f"{declaration.name}.bin").write_bytes((ctypes.c_char * size).from_address(dense.data_ptr()))


@contextmanager
def _tracing(root: str, log: Path) -> Iterator[dict[str, set[int]]]:
    """The lines under `root` that run, by file. They pass through `log`, because the compiler runs in a fork."""
    seen: set[tuple[str, int]] = set()
    lines: dict[str, set[int]] = {}

    def on_line(frame: FrameType, *_: object) -> Any:
        if (line := (frame.f_code.co_filename, frame.f_lineno)) not in seen:
            seen.add(line)
            print(*line, file=stream, flush=True)
        return on_line

    with log.open("w") as stream:
        sys.settrace(lambda frame, *_: on_line if frame.f_code.co_filename.startswith(root) else None)
        try:
            yield lines
        finally:
            sys.settrace(None)
    for file, _, number in (entry.rpartition(" ") for entry in log.read_text().splitlines()):
        lines.setdefault(file, set()).add(int(number))


@contextmanager
def _mutated(file: str, edit: Edit, copy: Path, kernel: FunctionType) -> Iterator[None]:
    """The file's functions get the code of a changed copy, so that findings name the copy's lines."""
    copy.write_text(edit.applied(_text_of(file)), encoding="utf-8")
    codes = {(c.co_name, c.co_firstlineno): c for c in _codes(compile(copy.read_bytes(), str(copy), "exec"))}
    own = [each for each in gc.get_objects() if type(each) is FunctionType and each.__code__.co_filename == file]
    before = {function: function.__code__ for function in own}
    for function, code in before.items():
        changed = codes.get((code.co_name, code.co_firstlineno), code)
        if function is kernel:  # Only its text is read, and its closure must stay as it is.
            function.__code__ = code.replace(co_filename=str(copy))
        elif changed.co_freevars == code.co_freevars:
            function.__code__ = changed
    try:
        yield
    finally:
        for function, code in before.items():
            function.__code__ = code


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    yield from (inner for each in code.co_consts if isinstance(each, CodeType) for inner in _codes(each))


def main() -> None:
    request = msgspec.json.decode(sys.argv.pop(), type=Request)
    sys.path.remove(str(Path(__file__).parent))
    driver = Driver(request)
    JitCallableWrapper.__call__ = lambda kernel, /, *arguments, **named: driver(kernel, arguments, named)
    torch.manual_seed(request.seed)
    job, guard = (importlib.import_module(f"tilescope_child.{name}") for name in ("job", "comparisons"))
    job._run_test(Path(request.file), request.test, globals()[guard.GUARD])


if __name__ == "__main__":
    main()
