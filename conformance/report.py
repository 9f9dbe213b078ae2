"""Run the stages over compiled kernels, and judge the outcome."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from conformance.compare import Mode, Pair, Score, compare
from conformance.compiler import COMPILER_VERSION, Compiled
from conformance.dumps import HAS_NO_RULE
from conformance.mutation import Mutant, try_mutants
from conformance.subject import infer_dump

REQUIRED_KERNELS = 300
REQUIRED_OPCODES = 90
SHOWN_DISAGREEMENTS = 10


@dataclass
class Report:
    compiled: int = 0
    refused: list[Compiled] = field(default_factory=list)
    functions: int = 0
    opcodes: Counter[str] = field(default_factory=Counter)
    """How many operations were compared, for each opcode that the compiler has a rule for."""
    scores: dict[Mode, Score] = field(default_factory=lambda: {mode: Score() for mode in Mode})
    mutants: list[Mutant] = field(default_factory=list)

    def lines(self) -> Iterator[str]:
        yield f"kernels:  {self.compiled} compiled into {self.functions} functions, {len(self.refused)} refused"
        yield from (f"  {run.source}: {run.refusal}" for run in self.refused)
        yield f"opcodes:  {len(self.opcodes)}, in {self.opcodes.total()} operations"
        for mode, score in self.scores.items():
            agreeing = score.tensors - len(score.disagreements)
            yield (
                f"{mode + ':':9} {agreeing} of {score.tensors} tensors agree ({_percent(agreeing, score.tensors)}); "
                f"with no inference, {_percent(score.already_right, score.tensors)} would"
            )
            first_in_file = {miss.file: miss for miss in reversed(score.disagreements)}
            yield from (f"  {miss}" for miss in list(first_in_file.values())[:SHOWN_DISAGREEMENTS])
        yield f"mutants:  {sum(mutant.caught for mutant in self.mutants)} of {len(self.mutants)} caught"
        if echoes := [mutant.opcode for mutant in self.mutants if not mutant.caught and mutant.may_be_right]:
            yield f"  an echo gives the right result for {', '.join(echoes)}"
        yield from (f"  unnoticed: {mutant.opcode} giving {mutant.mutation}" for mutant in self._unnoticed())

    def failures(self, full_size: bool) -> Iterator[str]:
        """Why the run fails. A small run need only agree: it is too small to cover the opcodes."""
        if not self.compiled:
            yield "no kernel compiled"
        if any(score.disagreements for score in self.scores.values()):
            yield "the engine disagrees with the compiler"
        if full_size and self.compiled < REQUIRED_KERNELS:
            yield f"fewer than {REQUIRED_KERNELS} kernels compiled"
        if full_size and len(self.opcodes) < REQUIRED_OPCODES:
            yield f"the kernels use fewer than {REQUIRED_OPCODES} opcodes"
        if full_size and self._unnoticed():
            yield "a wrong rule goes unnoticed"

    def evidence(self) -> str:
        opcodes = dict(sorted(self.opcodes.items()))
        return json.dumps({"compiler": COMPILER_VERSION, "kernels": self.compiled, "opcodes": opcodes}, indent=2) + "\n"

    def _unnoticed(self) -> list[Mutant]:
        return [mutant for mutant in self.mutants if not mutant.caught and not mutant.may_be_right]


def examine(runs: Iterable[Compiled]) -> Report:
    report = Report()
    passing: dict[str, list[Pair]] = {}
    for run in runs:
        if run.refusal:
            report.refused.append(run)
            continue
        report.compiled += 1
        for pair in (Pair(*files) for files in run.pairs()):
            report.functions += 1
            opcodes = {opcode: count for opcode, count in pair.opcodes().items() if opcode not in HAS_NO_RULE}
            report.opcodes.update(opcodes)
            scores = {mode: compare(pair, mode, infer_dump) for mode in Mode}
            for mode, score in scores.items():
                report.scores[mode].add(score)
            for opcode in opcodes:
                # A pair that fails anyway would seem to catch every mutant.
                passing.setdefault(opcode, []).extend([] if scores[Mode.STRIPPED].disagreements else [pair])
    report.mutants = list(try_mutants(passing))
    return report


def _percent(part: int, whole: int) -> str:
    """Rounded down, so that one miss never reads as 100%."""
    return f"{part * 1000 // max(whole, 1) / 10:.1f}%"
