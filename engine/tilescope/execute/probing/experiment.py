"""A kernel with fixed inputs, which can be run again and again, within limits that suit a person who waits."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from math import prod
from time import monotonic
from typing import Any, NamedTuple

from tilescope.caching import Cache
from tilescope.diagnostics import CannotRunError, InputError, Message, Place, listed
from tilescope.execute.arrays import converted, sizes_of
from tilescope.execute.executable import Executable, Observer
from tilescope.execute.execution import Execution
from tilescope.execute.machine import check_bytes
from tilescope.execute.observing import Executed
from tilescope.execute.problems import Code, Problem
from tilescope.execute.seeding import kernel_of, seeded_inputs
from tilescope.execute.variables import Parameter
from tilescope.graph.model import TensorId
from tilescope.graph.run import Run
from tilescope.rules.tile.numeric.interface import Array, NotRunnableError
from tilescope.rules.tile.numeric.rounding import storage_type
from tilescope.shapes.bindings import Role, free_variables
from tilescope.symbolic import Evaluator, ExpressionError, name_of, parse, runtime

MAX_BYTES = 2**30
MAX_SECONDS = 60
PADDING = 9.0
"""Seeded numbers lie between -1 and 1, so this one stands out, and its exponential still fits in FP16."""
_PREPARED = 4
_REPORT_SECONDS = 0.4

Report = Callable[[float], object]
"""Is told now and then how much of a long run is done, from 0 to 1. It can raise to end the run."""


class Settings(NamedTuple):
    seed: int = 0
    padding: float = PADDING
    exact: bool = False


USUAL = Settings()


def prepared(run: Run, *, exact: bool = False, dead: tuple[str, TensorId] | None = None) -> Executable:
    """`dead` is a function's name and one of its tensors, to be computed although no output needs it."""
    kept = {dead[0]: [dead[1]]} if dead else {}
    return run.memo.get(prepared, lambda: Cache(_PREPARED)).get(
        (run.chosen_pass, exact, dead), lambda: Executable(replace(run, chosen_function=None), exact=exact, kept=kept)
    )


def without_following_sizes(run: Run, defaults: Mapping[str, int]) -> dict[str, int]:
    """Leaves out the sizes that bound no loop, such as most outputs'. They are better fitted to the others."""
    kernel = kernel_of(prepared(run))
    following = {name_of(term) for term in kernel.variables if runtime.sized_tensor(term)}
    following -= set(map(name_of, kernel.free_sizes))
    return {name: n for name, n in defaults.items() if name not in following}


class Experiment:
    """Raises InputError for a kernel that cannot be run, or that is too large.

    The arrays in `given` decide their own sizes. All others are seeded, at the sizes in `bound`.
    """

    def __init__(
        self, run: Run, bound: Mapping[str, int], given: Mapping[str, Any] = {}, settings: Settings = USUAL
    ) -> None:
        self.run, self.settings = run, settings
        self.executable = executable = prepared(run, exact=settings.exact)
        parameters = {**executable.variables.doubtful, **executable.parameters}
        self.ignored = [name for name in given if name not in parameters]
        """A dump does not name a parameter that the kernel never uses, so such an array is no error."""
        if given and len(self.ignored) == len(given):
            hint = Message("The kernel's parameters are: {names}", names=listed(executable.parameters))
            cause = Message("the kernel has no parameter {names}", names=listed(given))
            raise InputError(executable.place, cause, hint)
        given = {name: self._converted(given[name], p) for name, p in parameters.items() if name in given}
        bound = {name: n for name, n in bound.items() if not self._is_decided(name, given)}
        self._refuse_large(bound)
        self.arrays, self.values = seeded_inputs(executable, bound, settings.seed, given, MAX_BYTES)
        self.seeded = [name for name in self.arrays if name not in given and parameters[name].is_read]
        self._finished: Execution | None = None

    def _converted(self, array: Any, parameter: Parameter) -> Array:
        """Once, and not in each run."""
        place = self.executable.place
        try:
            return converted(array, parameter, place, exact=self.settings.exact)
        except NotRunnableError as error:
            raise CannotRunError(place._replace(tensor=parameter.name), error.message) from None

    def _is_decided(self, name: str, given: Mapping[str, Any]) -> bool:
        """Whether a given array has this size or this element."""
        shapes = (self.executable.parameters[known].shape for known in given if known in self.executable.parameters)
        is_named_size = any(str(size) == name for shape in shapes for size in shape or ())
        return is_named_size or any(name.startswith((f"{known}.shape[", f"{known}[")) for known in given)

    def _refuse_large(self, bound: Mapping[str, int]) -> None:
        """Fitting the other sizes goes through every iteration, so what is already too large is refused before."""
        evaluate, total = Evaluator(bound), 0
        for name, parameter in self.executable.parameters.items():
            count = prod(n or 1 for n in evaluate.shape(parameter.shape) or ())
            total += count * storage_type(parameter.dtype or "BOOL", self.settings.exact).itemsize
            check_bytes(total, name, self.executable.place, MAX_BYTES)

    def execute(
        self, observer: Observer | None = None, report: Report | None = None, executable: Executable | None = None
    ) -> Execution:
        """Runs it again, or runs a variant of it on the same inputs."""
        clock = Clock(self.executable.place, report)

        def observe(executed: Executed) -> None:
            if observer:
                observer(executed)
            clock.tick()

        execution = (executable or self.executable).run(
            self.arrays, self.values, padding=self.settings.padding, observer=observe, progress=clock.advance
        )
        if executable in (None, self.executable):
            self._finished = self._finished or execution
        return execution

    def execution(self, report: Report | None = None) -> Execution:
        """The result, from any run that has ended."""
        return self._finished or self.execute(report=report)

    @cached_property
    def is_one_iteration(self) -> bool:
        """Whether the graph came without its loops, so that only the iteration in `bound` runs."""
        sites = kernel_of(self.executable).sites
        return any(variable.role is Role.INDEX for site in sites if not site.result.scope.has_ranges
                   for variable in free_variables(site.result))  # fmt: skip

    def problems(self, report: Report | None = None) -> list[Problem]:
        """One iteration is not meant to fill an output."""
        problems = self.execution(report).problems
        return [found for found in problems if found.code is not Code.OUTPUT_GAP or not self.is_one_iteration]

    @cached_property
    def sizes(self) -> dict[str, int]:
        parameters = {**self.executable.variables.doubtful, **self.executable.parameters}
        return sizes_of(self.arrays, parameters, self.values, self.executable.place)

    def differing(self, bound: Mapping[str, int]) -> dict[str, int]:
        """The sizes and elements, such as `lengths[i]`, whose value in the arrays is not the one in `bound`."""
        evaluate = Evaluator({**bound, **self.sizes})
        found = {name: self.sizes.get(name, _element(name, self.arrays, evaluate)) for name in bound}
        return {name: n for name, n in found.items() if n is not None and n != bound[name]}


def _element(name: str, arrays: Mapping[str, Array], evaluate: Evaluator) -> int | None:
    try:
        term = parse(name)
        tensor = runtime.indexed_tensor(term)
        return int(arrays[tensor][tuple(map(evaluate, term.args[1:]))]) if tensor and tensor in arrays else None
    except (ExpressionError, IndexError, TypeError, ValueError, OverflowError):
        return None


class Clock:
    """Ends a piece of work at the limit on time, and reports its progress until then."""

    def __init__(self, place: Place, report: Report | None) -> None:
        self._place, self._report = place, report
        self._start = self._reported = monotonic()
        self._done = 0.0

    def advance(self, done: int, total: int) -> None:
        self._done = done / total

    def tick(self) -> None:
        if (now := monotonic()) - self._start > MAX_SECONDS:
            cause = Message("the run was stopped at the limit of {limit} seconds", limit=MAX_SECONDS)
            hint = Message("Choose smaller sizes, or use `tilescope run`, which has no limit on time.")
            raise InputError(self._place, cause, hint)
        if self._report and now - self._reported > _REPORT_SECONDS:
            self._reported = now
            self._report(self._done)
