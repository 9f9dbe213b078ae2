"""Compare an engine's valid shapes with those that the compiler's InferDynShape pass left."""

import json
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from conformance.dumps import Json, Shape, operations, strip, valid_shapes, writers
from conformance.scalars import counterexample

Engine = Callable[[Json], Json]
"""Takes a dump, and returns it with the valid shapes inferred."""


class Mode(StrEnum):
    PLAIN = "plain"
    STRIPPED = "stripped"


@dataclass(frozen=True)
class Pair:
    """One function, before and after the pass."""

    before: Path
    after: Path

    def opcodes(self) -> Counter[str]:
        return Counter(op["opcode"] for _, op in operations(json.loads(self.before.read_bytes())))


@dataclass(frozen=True)
class Disagreement:
    file: Path
    tensor: int
    opcode: str
    reason: str

    def __str__(self) -> str:
        return f"{self.file}: tensor {self.tensor} ({self.opcode}): {self.reason}"


@dataclass
class Score:
    """The outcome of comparing any number of pairs in one mode."""

    tensors: int = 0
    already_right: int = 0
    """How many tensors the engine's input had right: the score of an engine that does nothing."""
    disagreements: list[Disagreement] = field(default_factory=list)
    crashes: int = 0

    def add(self, other: "Score") -> None:
        self.tensors += other.tensors
        self.already_right += other.already_right
        self.disagreements += other.disagreements
        self.crashes += other.crashes


def compare(pair: Pair, mode: Mode, engine: Engine) -> Score:
    """Score every tensor that has a valid shape after the pass. An error of the engine misses them all."""
    given = json.loads(pair.before.read_bytes())
    if mode == Mode.STRIPPED:
        given = strip(given)
    declared, written = valid_shapes(given), writers(given)
    expected = {key: shape for key, shape in valid_shapes(json.loads(pair.after.read_bytes())).items() if shape}
    try:
        inferred, failure = valid_shapes(engine(given)), None
    except Exception as error:
        inferred, failure = {}, f"the engine failed: {error!r}"
    score = Score(len(expected), sum(not difference(shape, declared.get(key, ())) for key, shape in expected.items()))
    score.crashes = int(failure is not None)
    # In the order of the operations, so that the first disagreement tends to be a cause and not a consequence.
    for key in dict.fromkeys([*written, *expected]):
        if key in expected and (reason := failure or difference(expected[key], inferred.get(key, ()))):
            opcode = written[key][-1]["opcode"] if key in written else "no writer"
            score.disagreements.append(Disagreement(pair.before, key[1], opcode, reason))
    return score


def difference(expected: Shape, actual: Shape) -> str | None:
    """How two valid shapes differ by value, if they do."""
    if not actual:
        return "we have no valid shape"
    if len(actual) != len(expected):
        return f"the compiler has rank {len(expected)}, we have rank {len(actual)}"
    for axis, (wanted, given) in enumerate(zip(expected, actual, strict=True)):
        if found := counterexample(wanted, given):
            return f"on axis {axis} {found}"
    return None
