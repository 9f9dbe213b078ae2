"""How much work one check may do. It is counted in steps, so that a busy machine gives the same findings."""

from dataclasses import dataclass, field
from enum import IntEnum
from time import thread_time

from tilescope.execute.replay.limits import Allowance

QUERY_STEPS = 4_000_000
CHECK_STEPS = 40_000_000
STEPS_PER_OPERATION = 4_000
CHECK_SECONDS = 120
"""Of CPU time. It is a backstop, for the work that is not counted."""


class Cost(IntEnum):
    """A step is one of z3's resource units. Our own work is charged as the steps that take about as long."""

    TERM = 50
    SUSPICION = 200
    TAINT = 500
    QUERY = 2_000


@dataclass
class Budget:
    steps: int = CHECK_STEPS
    query_steps: int = QUERY_STEPS
    seconds: float = CHECK_SECONDS
    replays: Allowance = field(default_factory=Allowance)
    _failures: int = 0
    _began: float = field(default_factory=thread_time)

    @staticmethod
    def for_graph(operations: int) -> "Budget":
        return Budget(CHECK_STEPS + STEPS_PER_OPERATION * operations)

    @property
    def is_spent(self) -> bool:
        return self.steps <= 0 or thread_time() - self._began >= self.seconds

    @property
    def next_query(self) -> int:
        """A kernel that keeps the solver busy, as products of sizes do, gets less and less patience."""
        return min(self.query_steps >> min(self._failures, 4), self.steps)

    def spend(self, steps: int, *, in_vain: bool = False) -> None:
        self.steps -= steps
        self._failures += in_vain
