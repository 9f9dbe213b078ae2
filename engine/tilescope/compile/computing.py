"""Computes a kernel's call with the executor, in place of the device."""

import math
from collections.abc import Callable
from pathlib import Path
from time import monotonic

import numpy as np

from tilescope.caching import Cache
from tilescope.compile.events import Called, Passed, Reply
from tilescope.compile.refusals import Problem
from tilescope.compile.session import Kernel
from tilescope.compile.source import COMPUTED_PASS
from tilescope.diagnostics import CannotRunError, InputError, Message, Place
from tilescope.execute import problems
from tilescope.execute.executable import Executable
from tilescope.graph.record import Parameter
from tilescope.graph.run import Run
from tilescope.rules.tile.numeric.interface import Array, NotRunnableError
from tilescope.rules.tile.numeric.rounding import storage_type

_PREPARED_KERNELS = 8


class Computer:
    """Answers each call of a session. `deadline` is on the clock `monotonic`."""

    def __init__(
        self,
        pass_name: str | None = None,
        deadline: float = math.inf,
        on_problem: Callable[[problems.Problem], object] | None = None,
        *,
        exact: bool = False,
    ) -> None:
        self._pass_name, self._deadline, self._on_problem, self._exact = pass_name, deadline, on_problem, exact
        self._prepared = Cache(_PREPARED_KERNELS)

    def __call__(self, kernel: Kernel, call: Called) -> Reply | Problem:
        """A problem says why the call cannot run. Arguments that do not fit are an error in the caller's code."""
        parameters = kernel.record.parameters
        if len(call.arguments) != len(parameters):
            cause = Message(
                "{kernel} has {wanted} parameters, and was given {given} tensors",
                kernel=kernel.record.kernel, wanted=len(parameters), given=len(call.arguments),
            )  # fmt: skip
            return Reply(error=str(cause))
        try:
            return Reply(written=self._compute(kernel, call))
        except (CannotRunError, InputError) as error:
            found = error.diagnostic
            if not isinstance(error, CannotRunError):
                return Reply(error=str(found))
            line = call.at.source if call.at else None
            cause = Message("cannot run {kernel}: {cause}", kernel=kernel.record.kernel, cause=found.message)
            return Problem(line, cause, found.hint)

    def _compute(self, kernel: Kernel, call: Called) -> tuple[int, ...]:
        """Returns the positions of the arguments whose files it wrote."""
        executable = self._prepared.get(kernel, lambda: self._prepare(kernel.run))
        names = [parameter.name for parameter in kernel.record.parameters]
        arrays = {
            parameter.name: _array(parameter, argument, Path(file), _static_shape(executable, parameter.name))
            for parameter, argument, file in zip(kernel.record.parameters, call.arguments, call.files, strict=True)
        }
        if unknown := [name for name in executable.parameters if name not in arrays]:
            cause = Message("it reads {name}, which is not one of its parameters", name=unknown[0])
            raise CannotRunError(Place(), cause)
        execution = executable.run(arrays, progress=self._check_time, place=Place(kernel.record.kernel))
        if self._on_problem:
            for problem in execution.problems:
                self._on_problem(problem)
        for name, output in execution.outputs.items():
            output.astype(arrays[name].dtype, copy=False).tofile(call.files[names.index(name)])
        return tuple(map(names.index, execution.outputs))

    def _prepare(self, run: Run) -> Executable:
        default = COMPUTED_PASS if run.find_stage(COMPUTED_PASS) else None
        return Executable(run.choose(self._pass_name or default), exact=self._exact)

    def _check_time(self, *_: int) -> None:
        if monotonic() > self._deadline:
            raise TimeoutError


def _static_shape(executable: Executable, name: str) -> tuple[int, ...] | None:
    shape = executable.parameters[name].shape if name in executable.parameters else None
    sizes = tuple(size.constant for size in shape or () if size.constant is not None)
    return sizes if shape and len(sizes) == len(shape) else None


def _array(parameter: Parameter, argument: Passed, file: Path, static: tuple[int, ...] | None) -> Array:
    """As on the device, the kernel sees only bytes: its own dtype applies, and its own shape if that is static."""
    try:
        kind = storage_type(parameter.dtype)
    except NotRunnableError as error:
        raise CannotRunError(Place(), error.message) from None
    count = file.stat().st_size // kind.itemsize
    if count != math.prod(argument.shape):
        cause = Message("the elements of {name} are not as wide as {dtype}", name=parameter.name, dtype=parameter.dtype)
        raise InputError(Place(), cause)
    return np.fromfile(file, kind).reshape(static if static and math.prod(static) == count else argument.shape)
