"""Whether planted damage changes an output, and which pass the check then names."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from random import Random

import numpy as np

import tilescope
from conformance.damage.kinds import KINDS
from conformance.damage.planting import plant
from tilescope.execute.executable import Executable
from tilescope.execute.execution import Execution
from tilescope.execute.fitting import fit
from tilescope.execute.seeding import kernel_of, seeded_inputs
from tilescope.graph.run import Run
from tilescope.miscompiles.finding import Miscompiled
from tilescope.symbolic import name_of

TARGET = 0.95
NAMED, OTHER_PASS, MISSED, HARMLESS = "named", "another pass", "missed", "harmless"
_RANDOM_SIZES = 8
_SEEDS = range(100, 100 + _RANDOM_SIZES)


def right_executions(run: Run, random: Random) -> list[Execution]:
    """Of the last graphs, at random sizes and on other numbers than the check's, so that its choice is on trial too."""
    last, found = Executable(run.choose("last")), []
    kernel = kernel_of(last)
    usual = fit(kernel, {}, 0).sizes
    for seed in _SEEDS:
        bound = {name: random.randint(1, usual[name] * 3 // 2) for name in sorted(map(name_of, kernel.free_sizes))}
        inputs = seeded_inputs(last, bound, seed)
        if (execution := last.run(*inputs)).ok:
            found.append(execution)
    return found


def changes_an_output(run: Run, right: list[Execution]) -> bool:
    """In any bit. Graphs that can no longer be run have changed too."""
    try:
        last = Executable(run.choose("last"))
        for before in right:
            after = last.run(before.inputs, before.sizes)
            for name, array in before.outputs.items():
                if name not in after.outputs or after.poison(name).any():
                    return True
                if not np.array_equal(after.outputs[name].astype(np.float64), array.astype(np.float64), equal_nan=True):
                    return True
    except tilescope.InputError:
        return True
    return False


@dataclass
class Score:
    outcomes: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    runs: int = 0
    executions: list[int] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    def add(self, run: Run, cases: int, seed: object) -> None:
        """`cases` of each kind. A run that does not pass the check as it is cannot be used."""
        if tilescope.check(run).verdict is not tilescope.Verdict.PASSED:
            return
        self.runs += 1
        right = right_executions(run, Random(f"{seed}"))
        for kind in KINDS:
            for case in range(cases):
                if (planted := plant(run, kind, Random(f"{seed} {kind.name} {case}"))) is None:
                    break
                if not changes_an_output(planted.run, right):
                    self.outcomes[kind.name][HARMLESS] += 1
                    continue
                findings = tilescope.check(planted.run)
                found = next((finding for finding in findings if isinstance(finding, Miscompiled)), None)
                outcome = MISSED if found is None else NAMED if found.pass_name == planted.pass_name else OTHER_PASS
                self.outcomes[kind.name][outcome] += 1
                self.executions += [found.executions] if found else []
                if outcome != NAMED:
                    said = (
                        found.pass_name if found else [str(each.message) for each in findings if each.code != "needs"]
                    )
                    self.failures.append(
                        f"{run.name}: {kind.name} {case}, {planted.about}, from {planted.pass_name}: {said}"
                    )

    @property
    def share(self) -> float:
        total = sum(self.outcomes.values(), Counter[str]())
        return total[NAMED] / max(total.total() - total[HARMLESS], 1)

    def lines(self) -> Iterator[str]:
        yield from self.failures
        for name, counts in (*self.outcomes.items(), ("all", sum(self.outcomes.values(), Counter[str]()))):
            yield f"{name:24}" + ", ".join(f"{counts[each]} {each}" for each in (NAMED, OTHER_PASS, MISSED, HARMLESS))
        yield f"{self.share:.1%} of the damage that changes an output is named at its pass, in {self.runs} runs"
        if self.executions:
            mean, most = np.mean(self.executions), max(self.executions)
            yield f"naming it took {mean:.1f} executions on average, and {most} at most"
