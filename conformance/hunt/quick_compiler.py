"""Compiles one small kernel after another in one process. Forking torch for each would cost more than compiling."""

import importlib
import inspect
import os
import runpy
import signal
import tempfile
from multiprocessing import get_context
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Self

from conformance.worker import argument
from tilescope.compile.child import import_compiler
from tilescope.compile.child.forks import fork, send_output_to

STRATEGY = "PVC2_OOO"
TIMEOUT_SECONDS = 30


class RefusedError(Exception):
    """The compiler refused the kernel, or crashed on it."""


class QuickCompiler:
    def __init__(self) -> None:
        self._home = tempfile.TemporaryDirectory(prefix="hunt-")
        context = get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, self._home.name), daemon=True)
        self._process.start()
        theirs.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()
        self._home.cleanup()

    def compile(self, file: Path, passes: tuple[str, ...] | None) -> Path:
        """The run of the file's function `kernel`, beside the file. It has the dumps of `passes`, or else of all."""
        self._pipe.send((file, passes))
        if refusal := self._pipe.recv():
            raise RefusedError(refusal)
        return max(file.parent.glob("output/*"))


def _serve(pipe: Connection, home: str) -> None:
    """One fork compiles until a kernel is refused, which spoils the compiler's global state. Then the next begins."""

    def compile_until_refused() -> int:
        while True:
            request = pipe.recv()
            signal.alarm(TIMEOUT_SECONDS)
            refusal = _compile(*request)
            signal.alarm(0)
            pipe.send(refusal)
            if refusal:
                return 0

    send_output_to(Path(home, "compiler.log"))
    import_compiler(home)
    importlib.import_module("torch")
    while True:
        if os.waitpid(fork(compile_until_refused), 0)[1]:
            pipe.send("the compiler crashed, or did not end")


def _compile(file: Path, passes: tuple[str, ...] | None) -> str:
    """Gives the reason for a refusal, or an empty text."""
    pypto = importlib.import_module("pypto")

    def set_dumps(is_on: bool) -> None:
        for name in passes or ():
            for key in ("dump_graph", "print_graph"):
                pypto.pypto_impl.SetPassConfig(STRATEGY, name, key, is_on)

    os.environ["TILE_FWK_OUTPUT_DIR"] = str(file.parent / "output")
    function = runpy.run_path(str(file))["kernel"]
    kernel = pypto.frontend.jit(
        function,
        host_options={"compile_stage": pypto.CompStage.EXECUTE_GRAPH, "compile_monitor_enable": False},
        debug_options={"compile_debug_mode": int(passes is None)},
    )
    tensors = []
    for name, parameter in inspect.signature(function).parameters.items():
        declared = parameter.annotation.status_shape or parameter.annotation.shape
        dynamic = [axis for axis, size in enumerate(declared) if size is pypto.DYNAMIC]
        tensors.append(pypto.from_torch(argument(parameter.annotation), name, dynamic_axis=dynamic))
    try:
        pypto.pypto_impl.DeviceInit()
        with pypto.options("jit_scope"):
            set_dumps(True)
            kernel.compile(tensors)
            set_dumps(False)
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return ""
