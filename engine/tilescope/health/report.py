"""Everything that the health report says of one graph, each part worked out when it is first asked for."""

from collections import Counter
from collections.abc import Mapping
from functools import cached_property

from tilescope.graph import facts
from tilescope.graph.chips import CAPACITY
from tilescope.graph.folding import Piece
from tilescope.health.contiguity import Contiguity, check_contiguity, read_tensors
from tilescope.health.cores import OpcodeCount, count_opcodes
from tilescope.health.coverage import Coverage
from tilescope.health.memory import MemoryUse, Peak, measure_memory
from tilescope.health.overflow import Tiles, tiles_at
from tilescope.health.sizes import ReportSizes
from tilescope.health.sweep import Sweep, SweepRange, default_range, sweep_padding
from tilescope.health.topology import Topology, measure_topology
from tilescope.health.totals import Totals, sum_work
from tilescope.health.work import Measure
from tilescope.kernel.source_lines import Line, lines_of, tensor_graph_of


class Health:
    """Sums are over all that `coverage` holds. The rest describes its shown function."""

    def __init__(self, coverage: Coverage, given: Mapping[str, int]) -> None:
        self.coverage = coverage
        self.inspection = coverage.shown
        self.function = coverage.shown.function
        self._given = given

    @cached_property
    def sizes(self) -> ReportSizes:
        return ReportSizes(self.coverage, self._given)

    @cached_property
    def has_memories(self) -> bool:
        return any(tensor.memory for i in self.coverage.inspections for tensor in i.function.tensors.values())

    @cached_property
    def opcodes(self) -> list[OpcodeCount]:
        return count_opcodes(self.function)

    @cached_property
    def topology(self) -> Topology:
        return measure_topology(self.inspection.result.order)

    @cached_property
    def memory(self) -> MemoryUse:
        return measure_memory(self.inspection.result)

    def overflows(self, chip: str) -> dict[Peak, list[Tiles]]:
        """The peaks that are over the chip's capacity, the largest first, each with what it holds."""
        over = [peak for peak in self.memory.peaks if peak.bytes > CAPACITY[chip].get(peak.memory, peak.bytes)]
        return {peak: tiles_at(peak, self._lines) for peak in sorted(over, key=lambda peak: -peak.bytes)}

    @cached_property
    def _lines(self) -> dict[int, Line]:
        return lines_of(self.inspection.result, tensor_graph_of(self.coverage.run, self.function))

    @cached_property
    def groups(self) -> list[list[Piece]]:
        """Subgraphs of the same structure, the largest group first."""
        folds = self.inspection.structure.folds if facts.is_partitioned(self.function) else []
        groups = [[piece for piece in fold if piece.subgraph >= 0] for fold in folds]
        return sorted(filter(None, groups), key=len, reverse=True)

    @cached_property
    def totals(self) -> Totals:
        return sum_work(self.coverage, self.sizes.values)

    @property
    def left_out(self) -> Counter[Measure]:
        return sum((work.left_out for _, work in self.coverage.work), Counter())

    def sweep(self, over: SweepRange | None = None) -> Sweep | None:
        """None where the graph has no size to vary."""
        if not self.sizes.free:
            return None
        return sweep_padding(self.coverage, self.sizes, over or default_range(self.sizes, self.sizes.free[0]))

    def contiguity(self, tensors: str) -> Contiguity:
        chosen = read_tensors(tensors, self.function)
        return check_contiguity(self.inspection.result, chosen, self.sizes.one_iteration)
