"""What keeps a replay's time and memory bounded."""

from dataclasses import dataclass

from tilescope.diagnostics import Message

MAX_ITERATIONS = 20_000
MAX_ELEMENTS = 2**27
"""In one tensor."""
MAX_HELD = 2**29
"""In all tensors at one time."""
MAX_STEPS = 1_000_000
ELEMENTS_PER_STEP = 2**14


class TooLargeError(Exception):
    """The replay would take too much time or memory."""


@dataclass
class Allowance:
    """The steps that replays have left. An operation takes one, and more where its tensors are large."""

    steps: int = MAX_STEPS

    def spend(self, steps: int) -> None:
        if steps > self.steps:
            raise TooLargeError(Message("it would take too long"))
        self.steps -= steps
