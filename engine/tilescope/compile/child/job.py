"""Runs the user's file, or one test in it, as Python would."""

from __future__ import annotations

import ast
import atexit
import inspect
import os
import signal
import sys
import threading
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any

from . import Ask, Event
from .comparisons import GUARD, Guard, LargeProducts, guarded
from .forks import send_output_to, write_stack_on_crash
from .interception import intercept
from .lines import as_event, is_users, last_users_line
from .unavailable import CannotRun

_PYTEST_MARKS = {"parametrize", "usefixtures", "xfail"}
_PYTEST_HOOKS = {"setup_module", "setup_function", "pytestmark"}


class _NoSuchTest(BaseException):
    pass


def run_job(job: Event, ask: Ask) -> int:
    """The file's exit status."""
    scratch, file = Path(job["scratch"]), Path(job["file"])
    signal.signal(signal.SIGINT, signal.default_int_handler)
    write_stack_on_crash(scratch / "stack.txt")
    ask({"type": "Started", "pid": os.getpid()})
    if job["is_quiet"]:
        send_output_to(scratch / "output.log")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    try:
        kernels = intercept(ask, scratch, job["dumps"], job["computes"])
    except AttributeError as error:  # This version of PyPTO or torch lacks something that is taken over.
        ask({"type": "Unusable", "reason": str(error)})
        return 1
    products, guard = LargeProducts(), None
    if not job["computes"]:
        products.__enter__()
        guard = Guard(lambda: not kernels.is_compiling and (kernels.has_skipped or products.has_skipped))
    loaded_before = set(sys.modules)
    sys.argv = [str(file), *job["arguments"]]
    try:
        if job["test"]:
            return _run_test(file, job["test"], guard)
        sys.path.insert(0, str(file.parent))
        _load(file, "__main__", guard)
    except SystemExit as stop:
        if stop.code is None or stop.code == 0:
            return 0
        ask(_stopped(stop, file))
        if isinstance(stop.code, int):
            return stop.code
        print(stop.code, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except _NoSuchTest:
        ask({"type": "NoSuchTest"})
        return 2
    except CannotRun:
        return 3
    except BaseException as error:
        if type(error).__name__ in ("Skipped", "SkipTest"):
            print(f"skipped: {error}", file=sys.stderr)
            return 0
        ask(_stopped(error, file))
        _print_traceback(error)
        return 1
    finally:
        for thread in threading.enumerate():
            if not thread.daemon and thread is not threading.current_thread():
                thread.join()
        atexit._run_exitfuncs()
        imported = _own_files(set(sys.modules) - loaded_before)
        ask({"type": "Finished", "imported": imported, "lacks_results": kernels.has_skipped or products.has_skipped})
    return 0


def _load(file: Path, name: str, guard: Guard | None) -> ModuleType:
    tree = ast.parse(file.read_bytes(), str(file))
    module = sys.modules[name] = ModuleType(name)
    vars(module).update({"__file__": str(file), "__package__": name.rpartition(".")[0], GUARD: guard})
    exec(compile(guarded(tree) if guard else tree, str(file), "exec", dont_inherit=True), vars(module))
    return module


def _run_test(file: Path, test: str, guard: Guard | None) -> int:
    """A plain function is called. pytest runs a test that needs it, in the module that is already loaded."""
    root = file.parent
    while (root / "__init__.py").is_file():
        root = root.parent
    sys.path[:0] = dict.fromkeys([str(root), str(file.parent)])
    module = _load(file, ".".join(file.with_suffix("").relative_to(root).parts), guard)
    target = getattr(module, test.partition("::")[0].partition("[")[0], None)
    if not callable(target):
        raise _NoSuchTest
    if not test.isidentifier() or _needs_pytest(target, module):
        import pytest

        return int(pytest.main([f"{file}::{test}", "-q", "-s", "-p", "no:cacheprovider"]))
    target()
    return 0


def _needs_pytest(target: Any, module: ModuleType) -> bool:
    if inspect.isclass(target) or _PYTEST_HOOKS & vars(module).keys():
        return True
    marks = {mark.name for mark in getattr(target, "pytestmark", ())}
    parameters = inspect.signature(target).parameters.values()
    has_arguments = any(each.default is each.empty and each.kind < each.VAR_POSITIONAL for each in parameters)
    return has_arguments or bool(marks & _PYTEST_MARKS) or _has_automatic_fixtures(Path(module.__file__ or ""))


def _has_automatic_fixtures(file: Path) -> bool:
    files = [file, *(folder / "conftest.py" for folder in file.parents)]
    return any(b"autouse" in each.read_bytes() for each in files if each.is_file())


def _own_files(modules: set[str]) -> list[str]:
    files = [getattr(sys.modules[name], "__dict__", {}).get("__file__") for name in modules]
    return [file for file in files if isinstance(file, str) and is_users(file) and "site-packages" not in file]


def _stopped(error: BaseException, file: Path) -> Event:
    lines = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    text = str(error)
    if isinstance(error, SyntaxError):
        text = error.msg
        lines.append((error.filename or str(file), error.lineno or 1))
    at = as_event(last_users_line(lines, str(file)))
    return {"type": "Stopped", "kind": type(error).__name__, "text": text, "at": at}


def _print_traceback(error: BaseException) -> None:
    """Without the frames of this package."""
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if Path(frame.filename).parent != Path(__file__).parent]
    print("".join(report.format()), end="", file=sys.stderr)
