"""Test `tilescope check` on the generated kernels, against a brute-force replay that uses no solver."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field

import tilescope
from conformance.compiler import Compiled
from conformance.generator import Kernel
from tilescope.execute.replay.executor import AMPLE, replay
from tilescope.kernel.whole import is_size, read_kernel
from tilescope.symbolic import name_of, variables
from tilescope.symbolic.terms import subterms

LONG = 1024
"""A length read from a tensor that fills any generated tile."""


@dataclass
class Tally:
    correct: int = 0
    planted: int = 0
    shown: int = 0
    """Planted faults that the replay shows."""
    found: int = 0
    unstated: int = 0
    """Of those, the ones that get only the warning which asks for a precondition."""
    at_line: int = 0
    single: int = 0
    undecided: int = 0
    missed: list[str] = field(default_factory=list)
    false_alarms: list[str] = field(default_factory=list)
    proven: list[str] = field(default_factory=list)
    """Alarms on kernels that were meant to be correct, where the replay shows the fault too."""

    def add(self, kernel: Kernel, run: Compiled) -> None:
        loaded = tilescope.load(run.output)
        findings = tilescope.check(loaded, tensor_only=True)
        alarms = [finding for finding in findings if finding.severity != "note"]
        self.undecided += any(finding.code == "undecided" for finding in findings)
        shown = brute_force(loaded)
        text = f"{run.source}: " + "; ".join(f"{alarm.code} at {alarm.source}" for alarm in alarms)
        if shown and not alarms:
            self.missed.append(f"{run.source}: {shown}")
        if kernel.fault is None:
            self.correct += 1
            if alarms:
                (self.proven if shown else self.false_alarms).append(text)
            return
        self.planted += 1
        self.shown += bool(shown)
        self.found += bool(alarms)
        self.unstated += {alarm.code for alarm in alarms} == {"unstated-precondition"}
        self.single += len(alarms) == 1
        self.at_line += any(alarm.source and alarm.source.line in kernel.fault_lines for alarm in alarms)

    def lines(self) -> Iterator[str]:
        yield (
            f"planted:  {self.planted} faults; replay shows {self.shown}; check finds {self.found}, "
            f"{self.at_line} at their line and {self.single} as a single finding; "
            f"{self.unstated} only as an unstated precondition"
        )
        yield f"correct:  {self.correct} kernels; {len(self.false_alarms)} false alarms, {len(self.proven)} real faults"
        yield f"open:     {self.undecided} kernels with an undecided check"
        for heading, texts in (("missed", self.missed), ("false alarm", self.false_alarms), ("real", self.proven)):
            yield from (f"  {heading}: {text}" for text in texts)

    def failures(self) -> Iterator[str]:
        if self.missed:
            yield "check misses a fault that the replay shows"
        if self.false_alarms:
            yield "check raises a false alarm"


def brute_force(run: tilescope.Run) -> str:
    """What goes wrong at some small sizes and lengths, whatever other sizes the caller passes. Empty if nothing."""
    kernel = read_kernel(run)
    loops = {loop for site in kernel.sites for loop in site.result.scope.loops}
    from_data = [name_of(term) for term in kernel.variables if not is_size(term)]
    readings = [dict.fromkeys(from_data, value) for value in (1, LONG)] if from_data else [{}]
    choices = {}
    for size in sorted(kernel.free_sizes, key=name_of):
        limits = [limit for loop in loops if size in variables(loop.limits) for limit in loop.limits]
        block = max([1, *(term.constant or 0 for term in subterms(limits))])
        choices[name_of(size)] = sorted({1, block, block + 1, 2 * block + block // 2 + 1})
    for values in itertools.product(*choices.values()):
        sizes = dict(zip(choices, values, strict=True))
        for bound in (sizes | read for read in readings):
            events = (next(replay(kernel, bound, guess=guess), None) for guess in dict.fromkeys([AMPLE, *values]))
            if (first := next(events)) and all(events):
                return f"{first.happening.name} at {first.operation.opcode} {first.operation.id}, with {bound}"
    return ""
