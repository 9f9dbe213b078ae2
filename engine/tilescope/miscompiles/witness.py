"""Of the sizes at which the last graphs differ, finds those that show the earliest pass, and makes them small."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice

from tilescope.diagnostics import InputError
from tilescope.miscompiles.bisection import last_right_and_first_wrong
from tilescope.miscompiles.knobs import Setting
from tilescope.miscompiles.sizes import Coverage
from tilescope.miscompiles.trials import Tester, Trial

_SECOND_OPINIONS = 3
_SHRINKING_TRIALS = 24

Attempt = Callable[[Setting], Trial | None]


def best_witness(tester: Tester, coverage: Coverage, first: Trial, others: Iterator[Trial], attempt: Attempt) -> Trial:
    """A fault can need larger sizes at the pass that brings it in than it does later, so other sizes are asked too."""
    best, (right, wrong) = first, last_right_and_first_wrong(tester, first)
    with suppress(InputError):
        for other in islice(others, _SECOND_OPINIONS):
            if right is not tester.chain[0] and tester.difference(right.stage, other):
                found = last_right_and_first_wrong(tester, other)
                if tester.chain.index(found[1]) < tester.chain.index(wrong):
                    best, (right, wrong) = other, found
    attempts = iter(range(_SHRINKING_TRIALS))

    def showing_it(setting: Setting) -> Trial | None:
        with suppress(InputError):
            if (trial := None if next(attempts, None) is None else attempt(setting)) and trial.reference.ok:
                is_wrong = all(tester.difference(link.stage, trial) for link in (tester.chain[-1], wrong))
                return trial if is_wrong and not tester.difference(right.stage, trial) else None
        return None

    best = _shrunk(coverage, best, showing_it)
    best.culprit = right, wrong
    return best


def _shrunk(coverage: Coverage, trial: Trial, showing_it: Attempt) -> Trial:
    """Lowers each knob in turn: to the first breakpoint that still shows the fault, and then by halves."""
    best = coverage.knobs.setting(trial.bound)
    if coverage.knobs.bound(best) != trial.bound:
        if (found := showing_it(best)) is None:
            return trial  # It takes lengths that differ from each other.
        trial = found
    for name in best:
        low, steps = 0, iter(coverage.breakpoints(name))
        while best[name] - low > 1:
            value = next((n for n in steps if low < n < best[name]), (low + best[name]) // 2)
            if found := showing_it(best | {name: value}):
                best[name], trial = value, found
            else:
                low = value
    return trial
