"""Which graphs a sum covers. A kernel is one function for each branch and each unrolled body of its loops."""

from collections.abc import Sequence
from enum import StrEnum
from functools import cached_property

from tilescope.graph.calls import scopes_of
from tilescope.graph.model import Function, GraphKind
from tilescope.graph.run import Run
from tilescope.health.counting import ShapeCounter
from tilescope.health.work import Work
from tilescope.inference.driver import infer_function
from tilescope.shapes.bindings import Variable
from tilescope.shapes.inspection import Inspection


class Extent(StrEnum):
    KERNEL = "kernel"
    FUNCTION = "function"
    CALL = "call"
    """One of the places in which a function runs."""


class Coverage:
    def __init__(self, run: Run, shown: Inspection, extent: Extent = Extent.KERNEL) -> None:
        """Without the kernel's loops nothing says how often another function runs, so `shown` stands alone."""
        result = shown.result
        has_program = run.program is not None and result.scope.has_ranges
        self.run, self.shown = run, shown
        self.extent = extent if has_program else Extent.FUNCTION
        self.inspections: list[Inspection] = []
        self.unreached: list[str] = []
        """Functions of the pass that no loop of the kernel calls."""
        if not has_program or extent is Extent.CALL:
            self.inspections.append(shown)
            return
        for function in _peers(run, shown.function) if extent is Extent.KERNEL else [shown.function]:
            scopes = [scope for scope in scopes_of(run, function) if scope.has_ranges]
            if not scopes:
                self.unreached.append(function.name)
            elif function is shown.function and len(scopes) == 1:
                self.inspections.append(shown)
            else:
                self.inspections += [
                    Inspection(infer_function(function, scope, result.policy, result.version)) for scope in scopes
                ]

    @property
    def has_ranges(self) -> bool:
        return self.shown.result.scope.has_ranges

    @cached_property
    def functions(self) -> list[str]:
        return list(dict.fromkeys(inspection.function.name for inspection in self.inspections))

    @cached_property
    def variables(self) -> dict[str, Variable]:
        return {v.name: v for inspection in (self.shown, *self.inspections) for v in inspection.variables}

    @cached_property
    def ranged(self) -> set[str]:
        """The indices whose loops are known."""
        return {loop.index for inspection in self.inspections for loop in inspection.iterations.loops}

    @cached_property
    def work(self) -> Sequence[tuple[Inspection, Work]]:
        return [(inspection, Work(inspection.result)) for inspection in self.inspections]

    @cached_property
    def counters(self) -> Sequence[tuple[ShapeCounter, Work]]:
        return [(ShapeCounter(inspection.iterations, work.sizes), work) for inspection, work in self.work]


def _peers(run: Run, shown: Function) -> list[Function]:
    """The pass's functions of the same kind: its tile graphs, roots and leaves each describe the whole kernel."""
    apart = (GraphKind.LEAF, GraphKind.ROOT, GraphKind.CONTROL)

    def level(kind: GraphKind | None) -> GraphKind | None:
        return kind if kind in apart else None

    loaded = [
        entry.load() for entry in run.stage.entries if entry.kind is None or level(entry.kind) is level(shown.kind)
    ]
    # A leaf that several functions share is stored with each of them.
    peers = {f.hash if f.kind is GraphKind.LEAF else f.name: f for f in (*loaded, shown)}
    return [function for function in peers.values() if level(function.kind) is level(shown.kind)]
