"""Show that a wrong rule fails the comparison."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from conformance.compare import Mode, Pair, compare
from conformance.dumps import READS_DECLARED_SHAPE, READS_LOST_ATTRIBUTE
from conformance.subject import Mutation, infer_dump, wrong_rule

ALWAYS_WHOLE = frozenset({"RANGE", "FILLPAD", "L1_COPY_IN_CONV"})


@dataclass(frozen=True)
class Mutant:
    opcode: str
    mutation: Mutation
    caught: bool

    @property
    def may_be_right(self) -> bool:
        """Whether this is an echo for an opcode whose true result is the declared or the static shape."""
        echoing = READS_DECLARED_SHAPE | READS_LOST_ATTRIBUTE | ALWAYS_WHOLE
        return self.mutation == Mutation.ECHO and self.opcode in echoing


def try_mutants(pairs_by_opcode: Mapping[str, Sequence[Pair]]) -> Iterator[Mutant]:
    """Try each mutation of each opcode's rule, on pairs that the right rules pass."""
    for opcode, pairs in sorted(pairs_by_opcode.items()):
        smallest_first = sorted(pairs, key=lambda pair: pair.before.stat().st_size)
        for mutation in Mutation:
            with wrong_rule(opcode, mutation):
                scores = (compare(pair, Mode.STRIPPED, infer_dump) for pair in smallest_first)
                # A mutant that only crashes would say nothing about the comparison.
                caught = any(score.disagreements and not score.crashes for score in scores)
            yield Mutant(opcode, mutation, caught)
