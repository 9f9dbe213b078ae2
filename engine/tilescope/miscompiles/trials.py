"""Runs any pass's graphs on the inputs of one trial, and compares them with the tensor graphs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from zlib import crc32

import numpy as np

from tilescope.caching import Cache
from tilescope.execute.executable import BodyObserver, Executable, Observer
from tilescope.execute.execution import Execution
from tilescope.execute.graphs import Graphs
from tilescope.execute.noise import Noise
from tilescope.execute.seeding import Inputs, seeded_inputs
from tilescope.graph.run import Run, Stage
from tilescope.miscompiles.chain import Link, chain_of, whole
from tilescope.miscompiles.differences import (
    Difference,
    afterwards,
    differing_numbers,
    distance,
    new_poison,
    overruns_of,
)
from tilescope.rules.tile.numeric.interface import Array
from tilescope.rules.tile.numeric.rounding import is_float
from tilescope.symbolic import Expr

SEED = 0
MAX_BYTES = 2 * 2**30
_FIRST_CONTENT = 0.4375, 101
"""What an output holds at first, for floating-point and for other dtypes. A lost write of 0 shows on it."""
_NOISY_RUNS = 6
_KEPT_EXECUTABLES = 4


@dataclass(eq=False)
class Trial:
    """One choice of sizes, with its inputs and what the tensor graphs make of them in float64."""

    bound: Mapping[str, int]
    inputs: Inputs
    reference: Execution
    differences: dict[Stage, Difference | None] = field(default_factory=dict)
    culprit: tuple[Link, Link] | None = None
    """The last graphs that are right, and the first from which the result stays wrong."""
    confirmed: Cache = field(default_factory=Cache)
    rounded: Execution | None = None
    """The reference in the kernel's own dtypes."""
    unsteady: dict[str, Array] | None = None
    """The elements that another order of a sum can change by more than the tolerance."""


class Tester:
    """Each method can raise InputError for graphs that cannot be run."""

    def __init__(self, run: Run, facts: Sequence[Expr] = ()) -> None:
        """Seeded sizes meet the `facts` where they can."""
        self.run, self.facts = whole(run), tuple(facts)
        self.chain: list[Link] = chain_of(self.run)
        self.executions = 0
        self.bisecting = 0
        """Those of the executions that looked for a pass."""
        self._ends, self._others = Cache(), Cache(_KEPT_EXECUTABLES)

    @property
    def source(self) -> Executable:
        """The tensor graphs."""
        return self.executable(self.chain[0].stage)

    def executable(self, stage: Stage, *, exact: bool = True) -> Executable:
        kept = self._ends if stage in (self.chain[0].stage, self.chain[-1].stage) else self._others
        return kept.get((stage, exact), lambda: Executable(self.run.choose(stage.name), exact=exact))

    def graphs(self, stage: Stage) -> Graphs:
        return Graphs(self.run.choose(stage.name))

    def inputs(self, bound: Mapping[str, int]) -> Inputs:
        found = seeded_inputs(self.source, bound, SEED, max_bytes=MAX_BYTES, expected=self.facts)
        for name, parameter in self.source.parameters.items():
            if parameter.is_written and not parameter.is_read and parameter.values is None:
                found.arrays[name].fill(_FIRST_CONTENT[not is_float(parameter.dtype)])
        return found

    def trial(
        self, bound: Mapping[str, int], inputs: Inputs | None = None, on_body: BodyObserver | None = None
    ) -> Trial:
        inputs = inputs or self.inputs(bound)
        self.executions += 1
        return Trial(bound, inputs, self.source.run(*inputs, on_body=on_body))

    def execute(
        self, stage: Stage, inputs: Inputs, *, exact: bool = True, observer: Observer | None = None
    ) -> Execution:
        self.executions += 1
        return self.executable(stage, exact=exact).run(*inputs, observer=observer)

    def rounded_reference(self, trial: Trial) -> Execution:
        trial.rounded = trial.rounded or self.execute(self.chain[0].stage, trial.inputs, exact=False)
        return trial.rounded

    def difference(self, stage: Stage, trial: Trial) -> Difference | None:
        """None where the graphs agree with the tensor graphs."""
        if stage is not self.chain[0].stage and stage not in trial.differences:
            trial.differences[stage] = self.compare(stage, trial, self.execute(stage, trial.inputs))
        return trial.differences.get(stage)

    def compare(self, stage: Stage, trial: Trial, execution: Execution) -> Difference | None:
        masks = dict(new_poison(trial.reference, execution))
        for name, mask in self._beyond_rounding(stage, trial, execution).items():
            masks[name] = mask | masks.get(name, False)
        overruns = overruns_of(execution)
        return Difference(masks, overruns) if masks or overruns else None

    def _beyond_rounding(self, stage: Stage, trial: Trial, execution: Execution) -> dict[str, Array]:
        """In float64 no cast rounds. A number must differ there, and about as much in the kernel's own dtypes."""
        masks = dict(differing_numbers(trial.reference, execution))
        if not masks:
            return {}
        # Most passes keep a fault as it is, and then the answer is known.
        key = tuple(
            (name, crc32(afterwards(execution, name)[mask].astype(np.float32).tobytes()), crc32(mask.tobytes()))
            for name, mask in masks.items()
        )
        return trial.confirmed.get(key, lambda: self._confirmed(stage, trial, execution, masks))

    def _confirmed(self, stage: Stage, trial: Trial, execution: Execution, masks: dict[str, Array]) -> dict[str, Array]:
        unsteady = self._unsteady(trial)
        reference, rounded = self.rounded_reference(trial), self.execute(stage, trial.inputs, exact=False)
        for name, mask in masks.items():
            mask[mask] = (
                distance(reference, rounded, name, mask) >= distance(trial.reference, execution, name, mask) / 2
            )
            if name in unsteady:
                mask &= ~unsteady[name]
        return {name: mask for name, mask in masks.items() if mask.any()}

    def _unsteady(self, trial: Trial) -> dict[str, Array]:
        """A floor or a comparison after a sum can turn the last bit of float64 into a large difference."""
        if trial.unsteady is None:
            found: dict[str, Array] = {}
            for run in range(_NOISY_RUNS):
                self.executions += 1
                noisy = self.source.run(*trial.inputs, noise=Noise(run))
                moved = dict(differing_numbers(trial.reference, noisy))
                found |= {name: mask | found.get(name, False) for name, mask in moved.items()}
                if run and not found:
                    break
            trial.unsteady = found
        return trial.unsteady
