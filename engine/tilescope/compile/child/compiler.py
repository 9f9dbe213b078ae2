"""Compiles one kernel on the CPU, with the dumps that were asked for."""

from __future__ import annotations

import ctypes
import json
import os
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import pypto
import torch
from pypto import pypto_impl

from . import Event
from .forks import fork, output_to, send_output_to, write_stack_on_crash
from .lines import Tracer, as_event, is_users
from .variables import Variables

_STRATEGY = "PVC2_OOO"


class Compiler:
    """Each method fills a folder: `output/` gets the run, and `compiler.log` what the compiler said."""

    def __init__(self, dumps: Event, tracer: Tracer) -> None:
        self._dumps, self._tracer = dumps, tracer
        self.variables = Variables()
        self.is_busy = False
        self._handled: BaseException | None = None
        """What the file itself was handling when it called the kernel."""

    def compile_in_fork(self, kernel: Any, tensors: Sequence[Any], folder: Path) -> Event:
        """The compiler keeps global state, can crash, and hangs after a refusal. A fork keeps all that away."""
        outcome = folder / "outcome.json"

        def work() -> int:
            self.is_busy = True
            torch.set_num_threads(1)  # A fork has none of the pool's threads.
            send_output_to(folder / "compiler.log")
            sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__  # pytest may have replaced them.
            write_stack_on_crash(folder / "stack.txt")
            refusal = None
            try:
                with self.variables.watching(self._tracer.notes):
                    self._compile(kernel, tensors)
            except Exception as error:
                refusal = self.refusal(error)
            outcome.write_text(json.dumps({"refusal": refusal, **self._tracer.notes}))
            return 0

        self._prepare(folder)
        status = os.waitstatus_to_exitcode(os.waitpid(fork(work), 0)[1])
        found: Event = json.loads(outcome.read_text()) if status == 0 and outcome.exists() else {"status": status or 1}
        return found

    @contextmanager
    def compiling_here(self, function: AbstractContextManager[Any], folder: Path) -> Iterator[Any]:
        """For `with pypto.function(…)`, whose body is the caller's own code and so cannot move to a fork."""
        self._prepare(folder)
        self._set_options()
        self.is_busy = True
        try:
            with ExitStack() as after_body, function as recorder:
                with self.variables.watching(self._tracer.notes, is_running=True):
                    yield recorder
                after_body.enter_context(output_to(folder / "compiler.log"))
        except Exception:
            with output_to(folder / "recovery.log"):
                _recover(folder / "recovery")
            raise
        finally:
            self.is_busy = False
            _stop_threads()

    def refusal(self, error: BaseException) -> Event:
        """The first error of a chain is the reason. The others come from unwinding."""
        chain = [error]
        while (earlier := chain[-1].__context__) and earlier not in (*chain, self._handled):
            chain.append(earlier)
        first = chain[-1]
        lines = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(first.__traceback__)]
        line = next((line for line in reversed(lines) if is_users(line[0])), self._tracer.failed_at)
        if line and hasattr(getattr(first, "node", None), "lineno"):  # The parser names what it rejects.
            line = line[0], vars(first)["node"].lineno
        return {"kind": type(first).__name__, "text": str(first), "at": as_event(line)}

    def _prepare(self, folder: Path) -> None:
        folder.mkdir()
        self._handled = sys.exc_info()[1]
        os.environ["TILE_FWK_OUTPUT_DIR"] = str(folder / "output")
        self._tracer.begin()

    def _overrides(self) -> dict[str, Event]:
        stage = pypto.CompStage.TENSOR_GRAPH if self._dumps["stops_early"] else pypto.CompStage.EXECUTE_GRAPH
        return {
            "host": {"compile_stage": stage, "compile_monitor_enable": False},
            "debug": {"compile_debug_mode": int(self._dumps["passes"] is None)},
            "verify": {"enable_pass_verify": False},
        }

    def _set_options(self) -> None:
        for group, options in self._overrides().items():
            getattr(pypto, f"set_{group}_options")(**options)
        for name in self._dumps["passes"] or ():
            # The listing holds the symbolic attributes that the JSON loses.
            for key in ("dump_graph", "print_graph"):
                pypto_impl.SetPassConfig(_STRATEGY, name, key, True)

    def _compile(self, kernel: Any, tensors: Sequence[Any]) -> None:
        """All other options of the kernel are kept."""
        for group, options in self._overrides().items():
            setattr(kernel, f"_{group}_options", {**(getattr(kernel, f"_{group}_options") or {}), **options})
        pypto_impl.DeviceInit()
        with pypto.options("jit_scope"):
            self._set_options()
            kernel.compile(list(tensors))


def _recover(folder: Path) -> None:
    """After a refusal, the compiler keeps the kernel's address, and refuses any kernel that is later allocated there.

    Only a function that is compiled to its end clears the address. If the first is allocated there, the second is not.
    """
    os.environ["TILE_FWK_OUTPUT_DIR"] = str(folder)
    pypto._controller.Controller.end_function()
    while pypto._utils._source_location_depth > 0:
        pypto._utils.clear_source_location()
    _stop_threads()
    pypto_impl.DeviceInit()
    tensors = {name: pypto.tensor([1], pypto.DT_FP32) for name in ("first", "second")}  # No two can share one.
    for name, tensor in tensors.items():
        with suppress(RuntimeError):
            pypto_impl.RecordFunc(name, [tensor.base()]).EndFunction()
            break
    pypto_impl.DeviceInit()


def _stop_threads() -> None:
    """The compiler's thread ends at a refusal and is not copied to a fork. The next kernel would wait for it forever.

    Once it is stopped, the compiler starts a new one. Python has no binding for `HostMachine::DestroyThread`.
    """
    library = ctypes.CDLL(None)
    machine = library["_ZN3npu8tile_fwk11HostMachine11GetInstanceEv"]
    machine.restype = ctypes.c_void_p
    for method in ("13DestroyThread", "19ClearStashFuncQueue"):
        library[f"_ZN3npu8tile_fwk11HostMachine{method}Ev"](ctypes.c_void_p(machine()))
