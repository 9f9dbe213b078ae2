"""Finds the pass from which a result stays wrong, in a logarithmic number of executions."""

from collections.abc import Callable

from tilescope.diagnostics import InputError
from tilescope.miscompiles.chain import Link
from tilescope.miscompiles.differences import Difference
from tilescope.miscompiles.trials import Tester, Trial

_KINDS_OF_WRONG = 3


def last_right_and_first_wrong(tester: Tester, trial: Trial) -> tuple[Link, Link]:
    """The last graphs must differ. Graphs that cannot be run are passed over.

    A pass can be wrong and the next one repair it, and a plain bisection could end there. So this one looks for where
    the last graphs' own wrong elements begin. If the graphs before that are wrong in another way, it goes on from them.
    """
    links, start = list(tester.chain), tester.executions

    def first_where(holds: Callable[[Difference], bool], high: int) -> int:
        low = max((k for k in range(high) if trial.differences.get(links[k].stage, ...) is None), default=0)
        while high - low > 1:
            middle = (low + high) // 2
            try:
                found = tester.difference(links[middle].stage, trial)
            except InputError:
                del links[middle]
                high -= 1
                continue
            low, high = (low, middle) if found and holds(found) else (middle, high)
        return high

    wrong = len(links) - 1
    for _ in range(_KINDS_OF_WRONG):
        target = tester.difference(links[wrong].stage, trial)
        assert target is not None
        wrong = first_where(target.is_like, wrong)
        if tester.difference(links[wrong - 1].stage, trial) is None:
            break
        wrong -= 1
    else:
        wrong = first_where(lambda _difference: True, wrong)
    tester.bisecting += tester.executions - start
    return links[wrong - 1], links[wrong]
