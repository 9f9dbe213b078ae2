"""Runs the tensor graphs and the last graphs at the chosen sizes, until they differ or the work runs out."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace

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
LEAST_WORK = 25_000
WORK_PER_STEP = 3
"""The work grows with the graphs, as the compiler's own time does."""
_REFUSALS = 4
"""After so many sizes that were too much work, no more are looked for."""
FIRST_TRIAL = 1_000_000
"""A kernel is run once even if that is more than its share. Only the first two small settings get this."""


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

    def __init__(self, tester: Tester, kernel: Kernel, effort: int = 1) -> None:
        """`effort` multiplies the limits on the sizes and on the work."""
        # Seeding needs the same sites, and would read them again.
        plain = tester.run.memo.get(Kernel, lambda: replace(kernel, facts=(), stated=()))
        self._most, self._first = effort * MAX_SIZES, effort * FIRST_TRIAL
        self.tester, self._kernel, self.last = tester, kernel, tester.chain[-1].stage
        work = work_of_bodies([tester.source, tester.executable(self.last)])
        self.coverage = Coverage(kernel, plain, tester.source.structure, work)
        self.tally = Tally()
        self._budget = self._spare = effort * float(LEAST_WORK + WORK_PER_STEP * sum(work.values()))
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

    @property
    def is_limited(self) -> bool:
        """Whether more work would reach more."""
        return bool(self.coverage.open and (self.tally.too_large or self.coverage.is_limited))

    def count(self, trial: Trial, met: set[Goal]) -> None:
        self.tally.compared.append(trial.bound)
        self.coverage.record(met)

    def trials(self) -> Iterator[tuple[Trial, set[Goal]]]:
        """Each with the goals that it meets. Those that are passed to `count` steer the later ones."""
        seen: list[dict[str, int]] = []
        for setting in self.coverage.settings():
            if (bound := self._bound(setting)) not in seen:
                seen.append(bound)
                met: set[Goal] = set()
                if max(self.tally.sizes, self.tally.rejected) >= self._most:
                    self.tally.too_large += 1
                elif trial := self._attempt(setting, met):
                    yield trial, met
                self.coverage.affordable = self._spare - self._array_work
                if self.tally.too_large >= _REFUSALS:
                    return

    def _bound(self, setting: Setting) -> dict[str, int]:
        return self.coverage.knobs.bound(setting) if setting else self.coverage.knobs.varied()

    def _attempt(self, setting: Setting, met: set[Goal] | None = None) -> Trial | None:
        """None for sizes that are too much work, or that break a precondition."""
        knobs, tally = self.coverage.knobs, self.tally
        work = self.coverage.forecast(setting or knobs.usual).work
        is_first = not tally.compared and tally.rejected < 2 and (bool(setting) or not knobs.usual)
        if work + self._array_work > self._spare + self._first * is_first:
            tally.too_large += 1
            return None
        bound = self._bound(setting)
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
