"""One entry of the table of steps."""

import random
from collections.abc import Callable
from dataclasses import dataclass

from conformance.generator.builder import Builder
from conformance.generator.model import Value


@dataclass(frozen=True)
class Step:
    """Writes a few statements that turn one value into the next, or raises InapplicableError."""

    name: str
    apply: Callable[[Builder, Value], Value]
    block: Callable[[random.Random], list[int]] | None = None
    """For a step that no ordinary block suits: its input's sizes. It then opens a kernel, and is never drawn."""
    alone: bool = False
    """Whether the step must be the only one, because it is large or changes how the others compile."""


def steps(*functions: Callable[[Builder, Value], Value]) -> tuple[Step, ...]:
    return tuple(Step(function.__name__, function) for function in functions)
