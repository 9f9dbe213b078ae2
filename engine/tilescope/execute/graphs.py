"""Finds a kernel's graphs as one pass left them: a body for each function, and the leaves that it calls."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from tilescope.diagnostics import CannotRunError, Message, Place
from tilescope.formats.pypto.listings import lost_attributes, with_listing
from tilescope.formats.pypto.placed_offsets import with_placed_offsets
from tilescope.formats.pypto.where_constants import with_where_constants
from tilescope.graph.document import Header
from tilescope.graph.model import Function, GraphKind, StaticShape
from tilescope.graph.run import PROGRAM, Entry, Run, Stage
from tilescope.symbolic import Shape

LAST = "last"
_EARLIEST = ("tensor", "Before_RemoveRedundantReshape")
_PARTITIONED = ("After_SubgraphToFunction", "Begin_BlockGraph")
_SHAPES_INFERRED = ("After_InferDynShape", "End_TileGraph")
_HELD_ELSEWHERE = ("valid_shape", "l1_to_l0_offset", "l1_to_l0_tile", "inplace_info")
"""Lost attributes that the dump repeats in another field."""
_NOT_BODIES = (GraphKind.CONTROL, GraphKind.ROOT, GraphKind.LEAF)
_SAME_GRAPHS = {
    "Begin_TensorGraph": ("Before_InferTensorFormat", "Before_RemoveRedundantReshape"),
    "End_TensorGraph": ("Before_ExpandFunction",),
    "Begin_TileGraph": ("After_ExpandFunction",),
    "End_TileGraph": ("After_InferDynShape",),
    "Begin_BlockGraph": ("After_SubgraphToFunction",),
    "End_BlockGraph": ("After_CodegenPreproc",),
    PROGRAM: ("After_CodegenPreproc",),
}
"""Only the passes have listings. These hold the same graphs as the stages that have none."""


def chosen_stage(run: Run) -> Stage:
    """By default the tensor graphs, which are the kernel as its author wrote it."""
    if run.chosen_pass is None:
        return run.find_stage(*_EARLIEST) or run.stage
    if run.chosen_pass.casefold() == LAST:
        passes = [stage for stage in run.stages if stage.name.startswith("After") and _has_leaves(stage)]
        return run.find_stage("After_CodegenPreproc", PROGRAM) or (passes or run.stages)[-1]
    return run.stage


def _has_leaves(stage: Stage) -> bool:
    return any(entry.kind is GraphKind.LEAF for entry in stage.entries)


def _named(stage: Stage | None, name: str) -> Entry | None:
    return next((entry for entry in (stage.entries if stage else ()) if entry.name == name), None)


class Graphs:
    def __init__(self, run: Run) -> None:
        self.run, self.stage = run, chosen_stage(run)
        self.has_leaves = _has_leaves(self.stage)

    @cached_property
    def headers(self) -> list[Header]:
        """The functions that compute, in the order of the source."""
        if self.run.program:
            if headers := {header.magic: header for header, _ in self.run.program.sites()}:
                return list(headers.values())
            raise CannotRunError(Place(self.run.name), Message("it holds no tensor graph or tile graph"))
        entries = [entry for entry in self.stage.entries if entry.kind not in _NOT_BODIES]
        if not entries:
            cause = Message("it holds no tensor graph or tile graph")
            raise CannotRunError(Place(self.run.name), cause, Message("Open the whole run that it belongs to."))
        found = [entry.read_header() for entry in entries]
        return sorted((header for header in found if header.kind not in _NOT_BODIES), key=lambda header: header.magic)

    @cached_property
    def has_final_shapes(self) -> bool:
        """Whether the compiler has already applied its valid-shape rules."""
        inferred = [self.run.find_stage(name) for name in _SHAPES_INFERRED]
        return self.has_leaves or self.stage in inferred or self.stage.name.endswith("SubgraphToFunction")

    def earliest(self, header: Header) -> Function:
        """The function's tensor graph, or else the earliest graph that the run has of it."""
        if self.run.is_single_file:
            return self.stage.entries[0].read().function(header)
        stages = (self.run.find_stage(*_EARLIEST), *self.run.stages)
        entry = next(filter(None, (_named(stage, header.name) for stage in stages)), None)
        return (entry or self._missing(header.name)).load()

    def body(self, header: Header) -> Function:
        """The function as the pass left it. Once there are leaves, that is its execute graph."""
        if not self.has_leaves:
            entry = self.stage.entries[0] if len(self.stage.entries) == 1 and self.run.is_single_file else None
            return self._with_listing(entry or _named(self.stage, header.name) or self._missing(header.name))
        for stage in filter(None, (self.stage, self.run.find_stage(PROGRAM))):
            for entry in stage.entries:
                if entry.name == f"{header.name}_ROOT" or (entry.header and entry.header.magic == header.root):
                    # An execute graph has the incasts and outcasts of its tile graph, and not their slots.
                    root, early = entry.load(), self.earliest(header)
                    sides = zip((*root.incasts, *root.outcasts), (*early.incasts, *early.outcasts), strict=False)
                    slots = {own: early.slots.get(own) or early.slots.get(twin, ()) for own, twin in sides}
                    return replace(root, slots=slots)
        return self._missing(f"{header.name}_ROOT").load()

    def last_tile_graph(self, header: Header) -> Function | None:
        entry = _named(self.run.find_stage(*_SHAPES_INFERRED), header.name)
        return entry.load() if entry else None

    def tiled_loads(self, header: Header) -> list[tuple[Shape, StaticShape]]:
        """The valid shape and the size of each tile that the function loads into UB, where the run has its tiles."""
        if (function := self.last_tile_graph(header)) is None:
            return []
        tiles = (function.tensors.get(t) for op in function.operations if op.opcode == "COPY_IN" for t in op.outputs)
        return list({(t.declared, t.shape) for t in tiles if t and t.memory == "UB" and t.declared and t.shape})

    def leaf(self, hash: str) -> Function:
        stages = filter(None, (self.stage, self.run.find_stage(PROGRAM)))
        entry = next((entry for stage in stages for entry in self._leaves(stage, hash)), None)
        return self._with_listing(entry or self._missing(hash))

    def partitioned(self, leaf: Function) -> Function | None:
        """The same leaf before its sizes became `sym_…` names."""
        stages = filter(None, map(self.run.find_stage, _PARTITIONED))
        found = (entry.load() for stage in stages for entry in self._leaves(stage, leaf.hash))
        return next((earlier for earlier in found if earlier.magic == leaf.magic), None)

    def _leaves(self, stage: Stage, hash: str) -> Iterator[Entry]:
        def index() -> dict[str, list[Entry]]:
            found: dict[str, list[Entry]] = {}
            for entry in stage.entries:
                if entry.kind is GraphKind.LEAF:
                    # A pass names a leaf's file after its hash, which saves reading it.
                    is_named = "_LEAF_program_id_" in entry.name
                    key = entry.name.rpartition("_")[2] if is_named else entry.read_header().hash
                    found.setdefault(key, []).append(entry)
            return found

        return iter(self.run.memo.get((Graphs, stage.name), index).get(hash, ()))

    def _before_copies(self) -> Iterator[Function]:
        stage = self.run.find_stage("Before_GenerateMoveOp", "After_IntraSubgraphAdapter", "Begin_TileGraph")
        return (entry.load() for entry in (stage.entries if stage else ()))

    def _with_listing(self, entry: Entry) -> Function:
        function = with_where_constants(entry.load(), self.run.source_lines, self.run.record)
        function = with_placed_offsets(function, self._before_copies)
        if not any(lost_attributes(operation, _HELD_ELSEWHERE) for operation in function.operations):
            return function
        twins: list[Entry | None] = [entry]
        for stage in filter(None, map(self.run.find_stage, _SAME_GRAPHS.get(self.stage.name, ()))):
            is_leaf = function.kind is GraphKind.LEAF
            twins += self._leaves(stage, function.hash) if is_leaf else [_named(stage, function.name)]
        listing = next(filter(None, (twin.listing() for twin in twins if twin)), None)
        return with_listing(function, listing, _HELD_ELSEWHERE) if listing else function

    def _missing(self, name: str) -> Entry:
        cause = Message("{stage} has no graph for the function {name}", stage=self.stage.name, name=name)
        raise CannotRunError(Place(self.run.name), cause, Message("`tilescope list` shows the passes."))
