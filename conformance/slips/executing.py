"""Executes a kernel and each of its mutants on the same tensors. That alone decides which mutants are real faults."""

from collections.abc import Iterable, Iterator
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

import tilescope
from conformance.slips import store
from conformance.slips.trials import Trial, Variations, recorded_call
from tilescope.diagnostics import CannotRunError, InputError, Severity
from tilescope.execute.executable import Executable
from tilescope.execute.execution import Execution
from tilescope.rules.tile.numeric.interface import Array

_STEP_OF_BF16 = 2.0**-7


class Effect(StrEnum):
    REAL = "real"
    HARMLESS = "gives the original's results"
    REFUSED = "is refused by the compiler"
    NOT_EXECUTED = "cannot be executed"


class Executed(msgspec.Struct, frozen=True):
    effect: Effect
    symptom: str = ""
    trial: str = ""
    """The call at which it showed."""
    is_only_numbers: bool = False
    """Whether the mutant stays inside its tensors, uses no padding and writes the same elements, at each call tried."""


class Reference(NamedTuple):
    trial: Trial
    execution: Execution


class Original:
    """A kernel's results at each trial, each computed when a mutant first needs it."""

    def __init__(self, kernel: Path) -> None:
        self._kernel = kernel
        self._small: list[Reference] = []
        self._further = self._small_references()

    @cached_property
    def _run(self) -> tilescope.Run:
        return tilescope.load(self._kernel / store.ORIGINAL / store.RUN)

    @cached_property
    def _executable(self) -> Executable:
        return Executable(self._run)

    @cached_property
    def _call(self) -> Trial:
        assert self._run.record is not None
        return recorded_call(self._kernel / store.ARGUMENTS, self._run.record)

    @cached_property
    def _recorded(self) -> Reference:
        return Reference(self._call, self._executable.run(self._call.arrays))

    def _small_references(self) -> Iterator[Reference]:
        assert self._run.record is not None
        variations, short = Variations(self._executable, self._run.record, self._call), []
        for reference in filter(None, map(self._first_clean, variations.of_lengths())):
            short.append(reference.trial)
            yield reference
        yield from filter(None, map(self._first_clean, variations.of_sizes([*short, self._call][0])))

    def _first_clean(self, guesses: Iterable[Trial]) -> Reference | None:
        """The first with no kind of problem that the recorded call does not have."""
        for trial in guesses:
            try:
                execution = self._executable.run(trial.arrays)
            except InputError:  # The sizes do not fit one another.
                continue
            if not execution.problems or _problems(execution) <= _problems(self._recorded.execution):
                return Reference(trial, execution)
        return None

    def small(self) -> Iterator[Reference]:
        yield from self._small
        for reference in self._further:
            self._small.append(reference)
            yield reference

    def compare(self, mutant: Path) -> Executed:
        """The recorded call can be large, so it is tried only if no small one shows a difference."""
        if not (mutant / store.RUN).exists():
            return Executed(Effect.REFUSED, (mutant / store.REFUSAL).read_text())
        try:
            executable = Executable(tilescope.load(mutant / store.RUN))
            return _fault(executable, self.small()) or _fault(executable, [self._recorded]) or Executed(Effect.HARMLESS)
        except (CannotRunError, InputError) as error:
            return Executed(Effect.NOT_EXECUTED, str(error))


def _fault(mutant: Executable, references: Iterable[Reference]) -> Executed | None:
    wrong_numbers = None
    for trial, expected in references:
        found = mutant.run(trial.arrays)
        if symptom := _new_error(expected, found) or _other_elements(expected, found):
            return Executed(Effect.REAL, symptom, trial.name)
        if not wrong_numbers and (symptom := _other_numbers(expected, found)):
            wrong_numbers = Executed(Effect.REAL, symptom, trial.name, is_only_numbers=True)
    return wrong_numbers


def _problems(execution: Execution) -> set[tuple[str, str]]:
    return {(problem.code, problem.tensor) for problem in execution.problems}


def _new_error(expected: Execution, found: Execution) -> str:
    known = _problems(expected)
    errors = (each for each in found.problems if each.severity is Severity.ERROR)
    return next((f"{each.code}: {each.message}" for each in errors if (each.code, each.tensor) not in known), "")


def _other_elements(expected: Execution, found: Execution) -> str:
    for name in expected.outputs:
        if name not in found.outputs:
            return f"{name} is not written"
        if count := np.count_nonzero(expected.written(name) != found.written(name)):
            return f"{count:,} elements of {name} are written by only one of the two"
    return ""


def _other_numbers(expected: Execution, found: Execution) -> str:
    counts = ((name, differing(output, found.outputs[name])) for name, output in expected.outputs.items())
    return next((f"{count:,} elements of {name} differ" for name, count in counts if count), "")


def differing(expected: Array, found: Array) -> int:
    """Rounding does not count, since a sum over other padding can be taken in another order."""
    bits = np.dtype(f"u{expected.itemsize}")
    changed = expected.view(bits) != found.view(bits)
    if expected.dtype.kind in "biu" or not changed.any():
        return int(changed.sum())
    old, new = (array[changed].astype(np.float64) for array in (expected, found))
    scale = np.abs(old[np.isfinite(old)]).max(initial=0)
    return int((~np.isclose(new, old, rtol=2 * _STEP_OF_BF16, atol=_STEP_OF_BF16 * scale, equal_nan=True)).sum())
