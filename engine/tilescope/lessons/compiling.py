"""Runs a lesson's kernel on small whole numbers, as it was written and as each pass of the compiler left it."""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from tilescope.diagnostics import InputError, Message, Place
from tilescope.execute.regions import first_element
from tilescope.lessons.example import Example, Values
from tilescope.lessons.summing import digits
from tilescope.miscompiles.bisection import last_right_and_first_wrong
from tilescope.miscompiles.chain import Link
from tilescope.miscompiles.differences import afterwards, poison_of
from tilescope.miscompiles.trials import Tester, Trial
from tilescope.rules.tile.numeric.interface import Array
from tilescope.rules.tile.numeric.rounding import is_float


class Result(NamedTuple):
    """One output, with its first axis down and the others across."""

    numbers: Array
    poison: Array
    differs: Array
    """From the kernel as it was written."""


class Compilation:
    """At one setting of the sizes. Raises InputError for a run that lacks passes, or cannot be run."""

    def __init__(self, example: Example, sizes: Mapping[str, int]) -> None:
        self._run, tester = example.run, Tester(example.run)
        self.passes: dict[int, Link] = {
            link.number: link for link in tester.chain if link.number is not None and not link.is_before
        }
        slider = example.sliders.get(example.pass_slider)
        if slider is None or not self.passes.keys() >= set(range(slider.min, slider.max + 1)):
            cause = Message("this needs a `pass_slider`, and a run that has each pass in that slider's range")
            raise InputError(Place(), cause)
        self._sizes, self._inputs = sizes, tester.inputs(sizes)
        for name, parameter in tester.source.parameters.items():
            if parameter.is_read and is_float(parameter.dtype):
                self._inputs.arrays[name][...] = digits(self._inputs.arrays[name].shape)
        trial = tester.trial(sizes, self._inputs)
        self._reference = trial.reference
        if not trial.reference.outputs:
            raise InputError(Place(), Message("the kernel writes no output"))
        self.is_kernel_right = trial.reference.ok
        last = tester.difference(tester.chain[-1].stage, trial)
        self.first_wrong: Link | None = last and last_right_and_first_wrong(tester, trial)[1]
        poisoned = {name: mask for name in trial.reference.outputs if (mask := trial.reference.poison(name)).any()}
        wrong = poisoned or (last.masks if last else {})
        self.output = next(iter(wrong or trial.reference.outputs))
        self.first_wrong_row = first_element(_plane(wrong[self.output]))[0] if wrong else None
        numbers = _plane(afterwards(trial.reference, self.output))
        self.written = Result(numbers, _plane(poison_of(trial.reference, self.output)), np.zeros(numbers.shape, bool))
        self._results: dict[int, tuple[Result, bool]] = {}

    def after(self, number: int) -> tuple[Result, bool]:
        """The output after that pass, and whether the whole result agrees with the kernel as it was written."""
        if number not in self._results:
            # Browsers share a compilation, and a tester serves one thread.
            tester, stage = Tester(self._run), self.passes[number].stage
            execution = tester.execute(stage, self._inputs)
            difference = tester.compare(stage, Trial(self._sizes, self._inputs, self._reference), execution)
            numbers = afterwards(execution, self.output)
            differs = (difference.masks if difference else {}).get(self.output, np.zeros(numbers.shape, bool))
            planes = map(_plane, (numbers, poison_of(execution, self.output), differs))
            self._results[number] = Result(*planes), difference is None
        return self._results[number]


def compilation(example: Example, values: Values) -> Compilation:
    sizes = {name: n for name, n in example.settled(values).items() if name in example.sliders}
    sizes.pop(example.pass_slider, None)
    return _compilation(example, frozenset(example.long_names(sizes).items()))


@lru_cache(maxsize=32)
def _compilation(example: Example, sizes: frozenset[tuple[str, int]]) -> Compilation:
    return Compilation(example, dict(sizes))


def _plane(array: Array) -> Array:
    return array.reshape(len(array) if array.ndim > 1 else 1, -1)
