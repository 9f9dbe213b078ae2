"""The part of a driver that runs beside the test, in the compiler's process."""

import importlib
import os
import sys
from collections.abc import Callable
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple, TypeVar

import msgspec
import torch
from pypto.frontend.parser.entry import JitCallableWrapper

from conformance.first_calls.choosing import Test

T = TypeVar("T")


class FirstCall(NamedTuple):
    test: Test
    kernel: Any
    arguments: tuple[Any, ...]
    named: dict[str, Any]
    compile: Callable[[], None]
    """Compiles the kernel anew. Each use adds one kernel to the session."""

    @property
    def name(self) -> str:
        function = self.kernel._original_func
        return f"{Path(function.__code__.co_filename).stem}.{function.__qualname__.replace('.<locals>', '')}"


def drive(act: Callable[[FirstCall, T], None], kind: type[T]) -> None:
    """Runs the test that the command line names, with `act` in place of each kernel's first call.

    The process ends once all of the test's kernels have been called, so their expected results are never computed.
    """
    test, settings = msgspec.json.decode(sys.argv[1], type=Test), msgspec.json.decode(sys.argv[2], type=kind)
    job, guards, capture = (importlib.import_module(f"tilescope_child.{n}") for n in ("job", "comparisons", "capture"))
    intercepted, seen = JitCallableWrapper.__call__, set[CodeType]()

    def call(kernel: Any, /, *arguments: Any, **named: Any) -> None:
        if kernel._original_func.__code__ in seen:
            return
        seen.add(kernel._original_func.__code__)
        kernel._use_cache = False
        # A call that is being captured would be recorded only when the graph is replayed.
        capturing, capture.NPUGraph.capturing = capture.NPUGraph.capturing, None
        act(FirstCall(test, kernel, arguments, named, lambda: intercepted(kernel, *arguments, **named)), settings)
        capture.NPUGraph.capturing = capturing
        if len(seen) >= len(test.kernels):
            os._exit(0)

    JitCallableWrapper.__call__ = call
    sys.path.remove(str(Path(sys.argv[0]).parent))
    sys.argv[:] = [test.file]
    torch.manual_seed(0)
    job._run_test(Path(test.file), test.name, getattr(sys.modules["__main__"], guards.GUARD))
