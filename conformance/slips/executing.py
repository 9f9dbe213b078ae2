"""Executes a kernel and each of its mutants on the same tensors. That alone decides which mutants are real faults."""

from collections.abc import Iterable, Iterator, Sequence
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
    """Whether the mutant stays inside its tensors, uses no padding and writes the same elements, in every trial."""


class Reference(NamedTuple):
    trial: Trial
    execution: Execution


class Original:
    def __init__(self, kernel: Path) -> None:
        self._kernel = kernel

    @cached_property
    def references(self) -> list[Reference]:
        """The small calls first. Each has no kind of problem that the recorded call does not have."""
        run = tilescope.load(self._kernel / store.ORIGINAL / store.RUN)
        assert run.record is not None
        executable, call = Executable(run), recorded_call(self._kernel / store.ARGUMENTS, run.record)
        recorded = Reference(call, executable.run(call.arrays))

        def clean(variations: Iterable[Sequence[Trial]]) -> Iterator[Reference]:
            for guesses in variations:
                for trial in guesses:
                    try:
                        execution = executable.run(trial.arrays)
                    except InputError:  # The sizes do not fit one another.
                        continue
                    if _problems(execution) <= _problems(recorded.execution):
                        yield Reference(trial, execution)
                        break

        variations = Variations(executable, run.record, call)
        short = list(clean(variations.of_lengths()))
        return [*short, *clean(variations.of_sizes(short[0].trial if short else call)), recorded]

    def compare(self, mutant: Path) -> Executed:
        if not (mutant / store.RUN).exists():
            return Executed(Effect.REFUSED, (mutant / store.REFUSAL).read_text())
        wrong_numbers = None
        try:
            executable = Executable(tilescope.load(mutant / store.RUN))
            for trial, expected in self.references:
                found = executable.run(trial.arrays)
                if symptom := _new_error(expected, found) or _other_elements(expected, found):
                    return Executed(Effect.REAL, symptom, trial.name)
                if not wrong_numbers and (symptom := _other_numbers(expected, found)):
                    wrong_numbers = Executed(Effect.REAL, symptom, trial.name, is_only_numbers=True)
        except (CannotRunError, InputError) as error:
            return wrong_numbers or Executed(Effect.NOT_EXECUTED, str(error))
        return wrong_numbers or Executed(Effect.HARMLESS)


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
    counts = ((name, _differing(output, found.outputs[name])) for name, output in expected.outputs.items())
    return next((f"{count:,} elements of {name} differ" for name, count in counts if count), "")


def _differing(expected: Array, found: Array) -> int:
    """Rounding does not count, since a sum over other padding can be taken in another order."""
    bits = np.dtype(f"u{expected.itemsize}")
    changed = expected.view(bits) != found.view(bits)
    if expected.dtype.kind in "biu" or not changed.any():
        return int(changed.sum())
    old, new = (array[changed].astype(np.float64) for array in (expected, found))
    scale = np.abs(old[np.isfinite(old)]).max(initial=0)
    return int((~np.isclose(new, old, rtol=2 * _STEP_OF_BF16, atol=_STEP_OF_BF16 * scale, equal_nan=True)).sum())
