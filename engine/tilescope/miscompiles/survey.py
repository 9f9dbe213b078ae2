"""Runs the tensor graphs and the last graphs at the chosen sizes, until they differ or the work runs out."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from tilescope.diagnostics import CannotRunError, InputError
from tilescope.execute.arrays import sizes_of
from tilescope.execute.seeding import Inputs
from tilescope.kernel.whole import Kernel
from tilescope.miscompiles.goals import Goal
from tilescope.miscompiles.knobs import Setting
from tilescope.miscompiles.sizes import Coverage
from tilescope.miscompiles.trials import Tester, Trial
from tilescope.miscompiles.work import work_of_arrays, work_of_bodies
from tilescope.symbolic import Evaluator

MAX_SIZES = 48
LEAST_WORK = 60_000
WORK_PER_STEP = 6
"""The work grows with the graphs, as the compiler's own time does."""
FIRST_TRIAL = 3_000_000
"""A kernel is run once even if that is more than its share."""
_SHRINKING_TRIALS = 24


@dataclass
class Tally:
    sizes: int = 0
    """How many were compared."""
    too_large: int = 0
    rejected: int = 0
    """Sizes at which the tensor graphs themselves go wrong, or a precondition does not hold."""
    seen: list[Mapping[str, int]] = field(default_factory=list)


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
        """At the smallest sizes that were found to show it."""
        for setting, trial, met in self.trials():
            progress()
            if not trial.reference.ok:
                self.tally.rejected += 1
                continue
            self.count(met)
            if self.tester.difference(self.last, trial):
                return self._shrunk(setting, trial)
        return None

    def count(self, met: set[Goal]) -> None:
        self.tally.sizes += 1
        self.coverage.record(met)

    def trials(self) -> Iterator[tuple[Setting | None, Trial, set[Goal]]]:
        for setting in self.coverage.settings():
            bound = self.coverage.knobs.bound(setting or {})
            if bound in self.tally.seen:
                continue
            self.tally.seen.append(bound)
            met: set[Goal] = set()
            if trial := self._trial(setting, met):
                yield setting, trial, met

    def _trial(self, setting: Setting | None, met: set[Goal]) -> Trial | None:
        knobs, tally = self.coverage.knobs, self.tally
        work = self.coverage.forecast(knobs.usual if setting is None else setting).work
        allowed = self._spare if tally.sizes else max(self._spare, FIRST_TRIAL + self._spare - self._budget)
        if work + self._array_work > allowed or tally.sizes >= MAX_SIZES or tally.rejected >= MAX_SIZES:
            tally.too_large += 1
            return None
        bound = knobs.bound(setting or {})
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
        if not self._meets_preconditions(inputs, bound):
            tally.rejected += 1
            return None
        self._spare -= work
        return self.tester.trial(bound, inputs, self.coverage.watcher(met))

    def _meets_preconditions(self, inputs: Inputs, bound: Mapping[str, int]) -> bool:
        source = self.tester.source
        parameters = {**source.variables.doubtful, **source.parameters}
        values = sizes_of(inputs.arrays, parameters, {**bound, **inputs.values}, source.place)
        return all(Evaluator(values).attempt(fact) != 0 for fact in self._kernel.facts)

    def _shrunk(self, setting: Setting | None, trial: Trial) -> Trial:
        """Lowers each knob in turn: to the first breakpoint that still shows a difference, and then by halves."""
        attempts = iter(range(_SHRINKING_TRIALS))
        self._spare = self._budget

        def failing(candidate: Setting) -> Trial | None:
            found = None if next(attempts, None) is None else self._trial(candidate, set())
            return found if found and found.reference.ok and self.tester.difference(self.last, found) else None

        if setting is None:
            setting = self.coverage.knobs.usual
            if (found := failing(setting)) is None:
                return trial  # It takes lengths that differ from each other.
            trial = found
        best = dict(setting)
        for name in best:
            low = 0
            steps = iter(self.coverage.breakpoints(name))
            while best[name] - low > 1:
                value = next((n for n in steps if low < n < best[name]), None)
                value = value or (low + best[name]) // 2
                if found := failing(best | {name: value}):
                    best[name], trial = value, found
                else:
                    low = value
        return trial
