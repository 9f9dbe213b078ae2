"""A script that compiles a kernel's mutants at the kernel's first call, so that the test makes its inputs only once."""

import ctypes
import gc
import inspect
import shutil
import sys
import tokenize
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import CodeType, FrameType, FunctionType

import torch

sys.path.append(str(Path(__file__).parents[2]))

from conformance.first_calls.driving import FirstCall, drive
from conformance.slips import store
from conformance.slips.edits import Edit, choose, find_sites
from conformance.slips.making import CALLS, Settings


def compile_mutants(call: FirstCall, settings: Settings) -> None:
    folder, function = Path(settings.store, call.name), call.kernel._original_func
    if (folder / store.ORIGIN).exists():
        return

    def compile_into(target: Path) -> None:
        with Path(settings.scratch, CALLS).open("a") as calls:
            print(target, file=calls)
        call.compile()

    shutil.rmtree(folder, ignore_errors=True)  # An interrupted run can have left a part.
    (folder / store.ORIGINAL).mkdir(parents=True)
    _save_arguments(folder / store.ARGUMENTS, call)
    with _tracing(settings.root, Path(settings.scratch, "lines")) as lines:
        compile_into(folder / store.ORIGINAL)
    body, first = inspect.getsourcelines(function)  # PyPTO walks the kernel's tree, and does not run it.
    lines.setdefault(function.__code__.co_filename, set()).update(range(first, first + len(body)))
    sites = [(file, site) for file, live in lines.items() for site in find_sites(_text_of(file), live)]
    for file, edit in choose(sites, settings.per_kind, settings.seed):
        target = folder / f"{edit.kind}-{Path(file).stem[:12]}-{edit.start[0]}-{edit.start[1]}"
        target.mkdir(exist_ok=True)
        store.save(target / store.SLIP, store.Slip(edit.kind, Path(file).name, edit.start[0], edit.old, edit.new))
        with _mutated(file, edit, target / Path(file).name, function):
            compile_into(target)
    store.save(folder / store.ORIGINAL / store.ORIGIN, store.Origin(str(call.test), len(sites)))


def _text_of(file: str) -> str:
    with tokenize.open(file) as stream:
        return stream.read()


def _save_arguments(folder: Path, call: FirstCall) -> None:
    folder.mkdir(exist_ok=True)
    tensors, _, declared = call.kernel._parse_call_args(call.arguments, call.named)
    with torch._C.DisableTorchFunction():
        for tensor, declaration in zip(tensors, declared, strict=True):
            dense = tensor.detach().cpu().contiguous()
            size = dense.numel() * dense.element_size()
            (folder / f"{declaration.name}.bin").write_bytes((ctypes.c_char * size).from_address(dense.data_ptr()))


@contextmanager
def _tracing(root: str, log: Path) -> Iterator[dict[str, set[int]]]:
    """The lines of the functions under `root` that run, by file. They pass through `log`, as the compiler is a fork."""
    seen: set[CodeType] = set()
    lines: dict[str, set[int]] = {}

    def on_event(frame: FrameType, event: str, _: object) -> None:
        if event == "call" and (code := frame.f_code).co_filename.startswith(root) and code not in seen:
            seen.add(code)
            stream.writelines(f"{code.co_filename} {line}\n" for _, _, line in code.co_lines() if line)
            stream.flush()

    with log.open("w") as stream:
        sys.setprofile(on_event)  # Tilescope has the trace function, to record the kernel's variables.
        try:
            yield lines
        finally:
            sys.setprofile(None)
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


if __name__ == "__main__":
    drive(compile_mutants, Settings)
