"""Runs the tensor graphs and the last graphs at the chosen sizes, until they differ or the work runs out."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from tilescope.diagnostics import CannotRunError, InputError
from tilescope.execute.meeting import broken_by
from tilescope.kernel.whole import Kernel
from tilescope.miscompiles.goals import Goal
from tilescope.miscompiles.knobs import Setting
from tilescope.miscompiles.sizes import Coverage
from tilescope.miscompiles.trials import Tester, Trial
from tilescope.miscompiles.witness import best_witness
from tilescope.miscompiles.work import work_of_arrays, work_of_bodies

MAX_SIZES = 48
LEAST_WORK = 60_000
WORK_PER_STEP = 6
"""The work grows with the graphs, as the compiler's own time does."""
FIRST_TRIAL = 3_000_000
"""A kernel is run once even if that is more than its share."""


@dataclass
class Tally:
    compared: list[Mapping[str, int]] = field(default_factory=list)
    """The sizes at which both graphs ran."""
    too_large: int = 0
    rejected: int = 0
    """Sizes at which the tensor graphs themselves go wrong, or a precondition does not hold."""

    @property
    def sizes(self) -> int:
        return len(self.compared)


class Survey:
    """Raises InputError for graphs that cannot be run."""

    def __init__(self, tester: Tester, kernel: Kernel) -> None:
        self.tester, self._kernel, self.last = tester, kernel, tester.chain[-1].stage
        work = work_of_bodies([tester.source, tester.executable(self.last)])
        self.coverage = Coverage(kernel, tester.source.structure, work)
        self.tally = Tally()
        self._budget = self._spare = float(LEAST_WORK + WORK_PER_STEP * sum(work.values()))
        self._array_work = 0

    def first_difference(self, progress: Callable[[], object] = lambda: None) -> Trial | None:
        """A trial that knows its `culprit`, at the smallest sizes that were found to show it."""
        differing = self._differing(progress)
        if (first := next(differing, None)) is None:
            return None
        self._spare = 2 * self._budget
        return best_witness(self.tester, self.coverage, first, differing, self._attempt)

    def _differing(self, progress: Callable[[], object]) -> Iterator[Trial]:
        for trial, met in self.trials():
            progress()
            if not trial.reference.ok:
                self.tally.rejected += 1
                continue
            self.count(trial, met)
            if self.tester.difference(self.last, trial):
                yield trial

    def count(self, trial: Trial, met: set[Goal]) -> None:
        self.tally.compared.append(trial.bound)
        self.coverage.record(met)

    def trials(self) -> Iterator[tuple[Trial, set[Goal]]]:
        """Each with the goals that it meets. Those that are passed to `count` steer the later ones."""
        seen: list[Setting] = []
        for setting in self.coverage.settings():
            if setting not in seen:
                seen.append(setting)
                met: set[Goal] = set()
                if self.tally.sizes >= MAX_SIZES or self.tally.rejected >= MAX_SIZES:
                    self.tally.too_large += 1
                elif trial := self._attempt(setting, met):
                    yield trial, met

    def _attempt(self, setting: Setting, met: set[Goal] | None = None) -> Trial | None:
        """None for sizes that are too much work, or that break a precondition."""
        knobs, tally = self.coverage.knobs, self.tally
        work = self.coverage.forecast(setting or knobs.usual).work
        if work + self._array_work > self._spare + FIRST_TRIAL * (not tally.compared):
            tally.too_large += 1
            return None
        bound = knobs.bound(setting)
        try:
            inputs = self.tester.inputs(bound)
        except CannotRunError:
            raise
        except InputError:
            tally.too_large += 1
            return None
        arrays = work_of_arrays(inputs.arrays.values())
        self._array_work = min(self._array_work or arrays, arrays)
        self._spare -= arrays
        if broken_by(self._kernel, inputs.arrays, inputs.values):
            tally.rejected += 1
            return None
        self._spare -= work
        return self.tester.trial(bound, inputs, None if met is None else self.coverage.watcher(met))
