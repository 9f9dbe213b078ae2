"""Compiles, executes and checks the mutants. Each stage does only what its folder does not hold yet."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from conformance.slips import store
from conformance.slips.executing import Effect, Executed, Original
from conformance.slips.making import make
from conformance.slips.scoring import Score, check, meets_target, new_alarms, summary

COMPILE, EXECUTE, CHECK = STAGES = "compile", "execute", "check"


class Options(NamedTuple):
    kept: Path
    stages: Collection[str]
    tests: re.Pattern[str]
    mutants: re.Pattern[str]
    per_kind: int
    seed: int
    timeout: float


def run_slips(folder: Path, options: Options) -> int:
    """Prints each result as it comes, and then the counts. The exit status is 1 if under 90% were caught."""
    options.kept.mkdir(parents=True, exist_ok=True)
    kept = options.kept.resolve()
    if COMPILE in options.stages:
        for line in make(folder, kept, options.tests, options.per_kind, options.seed, options.timeout):
            print(line, flush=True)
    scores = []
    for kernel in store.kernels(kept) if {EXECUTE, CHECK} & set(options.stages) else ():
        for score in _scores(kernel, options):
            print(score, flush=True)
            scores.append(score)
    if CHECK not in options.stages:
        return 0
    print(*summary(scores), sep="\n")
    return int(not meets_target(scores))


def _scores(kernel: Path, options: Options) -> Iterator[Score]:
    original = Original(kernel)
    for mutant in store.mutants(kernel):
        name, slip = f"{kernel.name}/{mutant.name}", store.load(mutant / store.SLIP, store.Slip)
        if slip is None or not options.mutants.search(name):
            continue
        if EXECUTE in options.stages and not (mutant / store.EXECUTION).exists():
            store.save(mutant / store.EXECUTION, original.compare(mutant))
        if (executed := store.load(mutant / store.EXECUTION, Executed)) is None:
            continue
        if CHECK in options.stages and executed.effect is Effect.REAL:
            checked = check(mutant)
            yield Score(name, slip, executed, checked, new_alarms(check(kernel / store.ORIGINAL), checked))
        else:
            yield Score(name, slip, executed)
