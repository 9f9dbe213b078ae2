"""Finds the pass from which a result stays wrong, in a logarithmic number of executions."""

from collections.abc import Callable
from contextlib import suppress

from tilescope.diagnostics import InputError
from tilescope.miscompiles.chain import Link
from tilescope.miscompiles.differences import Difference
from tilescope.miscompiles.trials import Tester, Trial

_KINDS_OF_WRONG = 3


def last_right_and_first_wrong(tester: Tester, trial: Trial) -> tuple[Link, Link]:
    """The last graphs must differ. Graphs that cannot be run are passed over.

    A pass can be wrong and a later one repair it, and a plain bisection could end there. So the graphs 1, 2, 4, …
    passes after its answer are tried too. If one of them is right, the search goes on from there.
    """
    start, search = tester.executions, _Search(tester, trial)
    wrong = search.first_wrong()
    while search.is_repaired_after(wrong):
        wrong = search.first_wrong()
    tester.bisecting += tester.executions - start
    return search.links[wrong - 1], search.links[wrong]


class _Search:
    def __init__(self, tester: Tester, trial: Trial) -> None:
        self._tester, self._trial, self.links = tester, trial, list(tester.chain)

    def _difference(self, place: int) -> Difference | None:
        return self._tester.difference(self.links[place].stage, self._trial)

    def first_wrong(self) -> int:
        """Where the last graphs' own wrong elements begin. If the graphs before are wrong in another way, theirs."""
        wrong = len(self.links) - 1
        for _ in range(_KINDS_OF_WRONG):
            target = self._difference(wrong)
            assert target is not None
            wrong = self._first_where(target.is_like, wrong)
            if self._difference(wrong - 1) is None:
                return wrong
            wrong -= 1
        return self._first_where(lambda _difference: True, wrong)

    def _first_where(self, holds: Callable[[Difference], bool], high: int) -> int:
        known = self._trial.differences
        low = max((k for k in range(high) if known.get(self.links[k].stage, ...) is None), default=0)
        while high - low > 1:
            middle = (low + high) // 2
            try:
                found = self._difference(middle)
            except InputError:
                del self.links[middle]
                high -= 1
                continue
            low, high = (low, middle) if found and holds(found) else (middle, high)
        return high

    def is_repaired_after(self, wrong: int) -> bool:
        for power in range((len(self.links) - 1 - wrong).bit_length()):
            with suppress(InputError):
                if self._difference(wrong + 2**power) is None:
                    return True
        return False
