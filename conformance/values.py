"""Run each kernel's tensor graph and its last graph on numbers, and compare both with its NumPy."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

import tilescope
from conformance import compiler_faults
from conformance.generator import Kernel
from conformance.reference import CASES, Array, Expected, arguments, expected
from tilescope.execute.graphs import Graphs
from tilescope.graph.model import Function, GraphKind

TENSOR, LAST = "tensor", "last"
GRAPHS = (TENSOR, LAST)
CANNOT_RUN = "it cannot be run: "
LEAST_COMPARED = 0.9
"""The share of the written elements that a full run must compare."""


class Call(NamedTuple):
    name: str
    arguments: Mapping[str, Array]
    expected: Mapping[str, Expected]


def calls_of(kernel: Kernel) -> list[Call]:
    drawn = {case.name: arguments(kernel, case) for case in CASES}
    return [Call(name, given, expected(kernel, given)) for name, given in drawn.items()]


def disagreement(run: tilescope.Run, graph: str, calls: list[Call]) -> str:
    """The first thing that is wrong, or an empty text. A graph that cannot be run is wrong too."""
    for call in calls:
        try:
            execution = tilescope.run(run, call.arguments, pass_name=None if graph == TENSOR else graph)
        except tilescope.InputError as error:
            return f"{CANNOT_RUN}{error}"
        if not execution.ok:
            return f"with {call.name}: {execution.problems[0]}"
        for name, wanted in call.expected.items():
            found = execution.outputs.get(name, call.arguments[name])
            if (differs := wanted.differs(found)).any():
                at = tuple(np.argwhere(differs)[0].tolist())
                first = f"{name}{list(at)} is {found[at]}, and NumPy gives {wanted.values[at]}"
                return f"with {call.name}: {differs.sum()} elements differ; {first}"
    return ""


def _functions(run: tilescope.Run, graph: str) -> list[Function]:
    stage = Graphs(run.choose(None if graph == TENSOR else graph)).stage
    return [entry.load() for entry in stage.entries if graph == TENSOR or entry.kind is GraphKind.LEAF]


def compiler_fault(run: tilescope.Run, graph: str, calls: list[Call]) -> str | None:
    """The known fault that explains a disagreement."""
    if found := compiler_faults.found_in(_functions(run, TENSOR), compiler_faults.IN_TENSOR_GRAPHS):
        return found
    if graph == TENSOR:
        return None
    with compiler_faults.shapes_of_the_tile_graph():
        if not disagreement(run, graph, calls):
            return compiler_faults.SHAPES_IN_LEAVES
    return compiler_faults.found_in(_functions(run, LAST), compiler_faults.IN_LEAVES)


@dataclass
class ValueTally:
    correct: int = 0
    agreeing: dict[str, int] = field(default_factory=lambda: dict.fromkeys(GRAPHS, 0))
    written: int = 0
    compared: int = 0
    miscompiled: dict[str, dict[int, None]] = field(default_factory=lambda: defaultdict(dict))
    """For each fault of the compiler, the seeds of the kernels that have it."""
    unexplained: list[str] = field(default_factory=list)
    planted: int = 0
    hidden: list[str] = field(default_factory=list)
    """Planted faults that neither graph shows."""

    def add(self, kernel: Kernel, output: Path) -> None:
        run, calls = tilescope.load(output), calls_of(kernel)
        if kernel.fault:
            self.planted += 1
            found = (disagreement(run, graph, calls) for graph in GRAPHS)
            if not any(wrong and not wrong.startswith(CANNOT_RUN) for wrong in found):
                self.hidden.append(f"{output}: {kernel.fault}")
            return
        self.correct += 1
        for wanted in (wanted for call in calls for wanted in call.expected.values()):
            self.written += int(wanted.is_written.sum())
            self.compared += int((wanted.is_written & wanted.is_compared).sum())
        for graph in GRAPHS:
            if not (wrong := disagreement(run, graph, calls)):
                self.agreeing[graph] += 1
            elif fault := compiler_fault(run, graph, calls):
                self.miscompiled[fault][kernel.seed] = None
            else:
                self.unexplained.append(f"seed {kernel.seed}, {output}, {graph} graph: {wrong}")

    def lines(self) -> Iterator[str]:
        yield (
            f"values:   of {self.correct} correct kernels, {self.agreeing[TENSOR]} agree with NumPy on the tensor "
            f"graph and {self.agreeing[LAST]} on the last; {self.compared} of {self.written} written elements compared"
        )
        for fault, seeds in sorted(self.miscompiled.items(), key=lambda item: -len(item[1])):
            yield f"  compiler's fault in {len(seeds)}: {fault}; seeds {', '.join(map(str, seeds))}"
        yield from (f"  unexplained: {text}" for text in self.unexplained)
        yield f"effects:  {self.planted - len(self.hidden)} of {self.planted} planted faults show on numbers"
        yield from (f"  hidden: {text}" for text in self.hidden)

    def failures(self, full_size: bool) -> Iterator[str]:
        if self.unexplained:
            yield "a kernel disagrees with NumPy, and no known fault of the compiler explains it"
        if full_size and self.hidden:
            yield "a planted fault does not show on numbers"
        if full_size and self.compared < LEAST_COMPARED * self.written:
            yield f"fewer than {LEAST_COMPARED:.0%} of the written elements were compared"
