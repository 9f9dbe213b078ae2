"""Moves a finding to the line to change: the loop for a wrong count, and the view for a wrong valid shape."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from tilescope.checks.findings import Code, Finding
from tilescope.graph.model import DYNAMIC, Operation, TensorId
from tilescope.graph.scope import Loop
from tilescope.inference.dependence import Flow
from tilescope.kernel.site import Move, Site
from tilescope.kernel.tails import as_written, has_wrong_tail, is_tail, stating_upstream, without_remainder
from tilescope.kernel.text import line_of_loop
from tilescope.kernel.whole import Kernel
from tilescope.symbolic import (
    Evaluator,
    Expr,
    ExpressionError,
    Kind,
    integer,
    runtime,
    simplify,
    substitute,
    symbol,
    variables,
)
from tilescope.symbolic.terms import subterms

_TOO_FEW = (Code.OUTPUT_GAP, Code.UNREAD_TAIL, Code.LENGTH_MISMATCH)
_TOO_MANY = (Code.READ_OUTSIDE, Code.WRITE_OUTSIDE, Code.NEGATIVE_SIZE)


def operation_of(kernel: Kernel, finding: Finding) -> tuple[Site, Operation] | None:
    for site in kernel.sites:
        function = site.result.specialised
        is_here = (site.stage, function.name) == (finding.pass_name, finding.place.function)
        if is_here and finding.place.operation in site.position:
            return site, function.operation_by_id[finding.place.operation or 0]
    return None


def cause_of(kernel: Kernel, finding: Finding) -> Loop | Operation | None:
    """None where the finding's own operation is to blame, or it is not clear what is."""
    if (found := operation_of(kernel, finding)) is None:
        return None
    site, operation = found
    move = next((m for m in (*site.windows.values(), *site.placements) if m.operation.id == operation.id), None)
    with suppress(ExpressionError):
        if finding.code is Code.ELEMENT_OUTSIDE:
            return _runs_past_its_table(kernel, site, finding.witness)
        if finding.code is Code.OPERANDS_DISAGREE:
            return _odd_operand(kernel, site, operation, finding.witness)
        if finding.code is Code.PADDING_LEAK:
            return _cut_short(kernel, site, operation)
        if move and (loop := _miscounted(kernel, site, move, finding)):
            return loop
        if move and finding.code is Code.WRITE_OUTSIDE:
            return _too_large(kernel, site, move, finding.witness)
    return None


def _miscounted(kernel: Kernel, site: Site, move: Move, finding: Finding) -> Loop | None:
    # A check can have named the loop itself.
    named = (
        loop for loop in site.result.scope.loops if finding.source and line_of_loop(kernel, loop) == finding.source
    )
    if finding.code in _TOO_FEW and (found := next(named, None) or _never_runs(kernel, site, finding.witness)):
        return found
    for loop in reversed(site.result.scope.loops):
        axes = [axis for axis, at in enumerate(move.offset) if symbol(loop.index) in set(subterms([at]))]
        # A loop that counts positions, as `loop_unroll` does, ends where the tensor does.
        end = without_remainder(as_written(kernel, loop)[1].end)
        ends = (simplify(end - site.limit(move.tensor)[d]) for d in axes if move.offset[d] is symbol(loop.index))
        if (excess := next(ends, integer(0)).constant) and finding.code in (_TOO_MANY if excess > 0 else _TOO_FEW):
            return loop
        is_wrong = _stops_early if finding.code in _TOO_FEW else _runs_on if finding.code in _TOO_MANY else None
        with suppress(ExpressionError):
            if axes and is_wrong and is_wrong(_Blocks(kernel, site, move, loop, axes[0], finding.witness)):
                return loop
    return None


def _never_runs(kernel: Kernel, site: Site, witness: Mapping[str, int]) -> Loop | None:
    """The outermost loop whose count is rounded down to nothing."""
    values = {loop.index: 0 for loop in site.result.scope.loops} | dict(witness)
    for loop in site.result.scope.loops:
        count = as_written(kernel, loop)[1].end
        dividends = [Evaluator(values).attempt(term.args[0]) for term in subterms([count]) if term.kind is Kind.DIV]
        with suppress(ExpressionError):
            if any((n or 0) > 0 for n in dividends) and not _turns(kernel, loop, values):
                return loop
    return None


class _Blocks:
    """Where one loop puts a move along one axis, at the witness's sizes."""

    def __init__(
        self, kernel: Kernel, site: Site, move: Move, loop: Loop, axis: int, witness: Mapping[str, int]
    ) -> None:
        self._index, self._move, self._axis = loop.index, move, axis
        self.values = {each.index: 0 for each in site.result.scope.loops} | dict(witness)
        self.turns = _turns(kernel, loop, self.values)
        self.limit = Evaluator(self.values).attempt(site.limit(move.tensor)[axis])
        tensor = move.operation.inputs[0] if site.flow(move.operation) is Flow.PLACE else move.operation.outputs[0]
        self.tile = site.static(tensor)[axis]
        # As it is stated: what the loop's range makes of it does not hold outside that range.
        self._size = (site.result.shapes[tensor].raw or move.size)[axis]
        self.has_tail = symbol(loop.index) in variables([self._size])
        self.is_paged = any(
            runtime.indexed_tensor(term) and symbol(loop.index) in set(subterms([term]))
            for term in subterms([move.offset[axis]])
        )
        first, second = (substitute(move.offset[axis], {loop.index: turn}) for turn in (0, self.turns.step))
        self.lie_side_by_side = self.is_paged or Evaluator(self.values).attempt(simplify(second - first)) == self.tile
        counted = set(variables([loop.end]))
        sized = variables([self._size if self.has_tail else site.limit(move.tensor)[axis]])
        # A tail that is taken from another size than the count is the view's mistake.
        self.counts_it = not counted or not counted.isdisjoint(sized)
        self.at = self.values[loop.index]

    def start(self, turn: int) -> int | None:
        return None if self.is_paged else self._value(self._move.offset[self._axis], turn)

    def size(self, turn: int) -> int | None:
        return self._value(self._size, turn)

    def _value(self, term: Expr, turn: int) -> int | None:
        return Evaluator({**self.values, self._index: turn}).attempt(term)


def _turns(kernel: Kernel, loop: Loop, values: Mapping[str, int]) -> range:
    (first, last), value = as_written(kernel, loop), Evaluator(values)
    return range(value(first.begin), value(last.end), value(last.step) or 1)


def _stops_early(blocks: _Blocks) -> bool:
    """Whether its blocks are whole, and there is data for one more, before the first or after the last."""
    turns = blocks.turns
    if not blocks.lie_side_by_side or any((blocks.size(turn) or blocks.tile) < blocks.tile for turn in turns[-1:]):
        return blocks.lie_side_by_side and turns.start > 0 < turns.step
    following = turns.start + len(turns) * turns.step
    start, size = blocks.start(following), blocks.size(following)
    if start is not None and blocks.limit is not None and start >= blocks.limit:
        return turns.start > 0 < turns.step
    return (size or 0) > 0 if blocks.has_tail else blocks.limit is not None and start is not None


def _runs_on(blocks: _Blocks) -> bool:
    """Whether the fault is in a last block that begins where the data has ended."""
    if not blocks.lie_side_by_side or blocks.at not in blocks.turns[-1:]:
        return False
    start, size = blocks.start(blocks.at), blocks.size(blocks.at)
    is_outside = start is not None and blocks.limit is not None and start >= blocks.limit
    return blocks.counts_it and len(blocks.turns) > 1 and (is_outside or (size is not None and size < 0))


def _runs_past_its_table(kernel: Kernel, site: Site, witness: Mapping[str, int]) -> Loop | None:
    loops = site.result.scope.loops
    terms = [*(n for loop in loops for n in loop.limits), *(at for m in site.windows.values() for at in m.offset)]
    elements = [term for term in subterms(terms) if runtime.indexed_tensor(term)]
    for loop in loops:
        tables = {runtime.indexed_tensor(each) for each in elements if symbol(loop.index) in set(subterms([each]))}
        is_over_table = not tables.isdisjoint(map(runtime.sized_tensor, subterms([loop.end])))
        if is_over_table and witness.get(loop.index) in _turns(kernel, loop, witness)[-1:]:
            return loop
    return None


def _too_large(kernel: Kernel, site: Site, move: Move, witness: Mapping[str, int]) -> Operation | None:
    """The view whose valid shape is written, if the write begins inside its tensor and that shape is no tail."""
    value, written = Evaluator(witness), move.operation.inputs[0]
    for axis, limit in enumerate(site.limit(move.tensor)):
        start, end, room = map(value.attempt, (move.offset[axis], move.end[axis], limit))
        if start is not None and end is not None and room is not None and 0 <= start < room < end:
            return next(_misstated(kernel, site, written, axis), None)
    return None


def _odd_operand(kernel: Kernel, site: Site, operation: Operation, witness: Mapping[str, int]) -> Operation | None:
    """Of two sizes that should be one, that which is not the loop's tail, or that which the kernel did not state."""
    if site.flow(operation) is Flow.MATMUL:
        pairs = [list(zip(operation.inputs, site.inner_axes(operation), strict=False))]
    else:
        rank = len(site.static(operation.outputs[0]))
        pairs = [[(t, d) for t in operation.inputs if site.static(t)[d:][:1] > (1,)] for d in range(rank)]
    for pair in pairs:
        if len({Evaluator(witness).attempt(site.valid(tensor)[axis]) for tensor, axis in pair}) > 1:
            odd = [found for tensor, axis in pair if (found := next(_misstated(kernel, site, tensor, axis), None))]
            unstated = [op for op in odd if _is_unstated(site, op)]
            return next((each[0] for each in (odd, unstated) if len(each) == 1), None)
    return None


def _cut_short(kernel: Kernel, site: Site, operation: Operation) -> Operation | None:
    """Where a leak begins at an assemble or a right tail, the one earlier view that has a wrong tail."""
    valid = zip(site.valid(operation.outputs[0]), site.static(operation.outputs[0]), strict=True)
    if site.flow(operation) is not Flow.PLACE and not any(is_tail(kernel, site, *axis) for axis in valid):
        return None
    wrong = [op for op in stating_upstream(site, operation.outputs[0]) if has_wrong_tail(kernel, site, op)]
    return wrong[0] if len({op.source for op in wrong}) == 1 else None


def _misstated(kernel: Kernel, site: Site, tensor: TensorId, axis: int) -> Iterator[Operation]:
    """Nothing for a size that is a loop's tail. Otherwise the operations that state it, the nearest first."""
    size, tile = site.valid(tensor)[axis], site.static(tensor)[axis]
    if tile == DYNAMIC or is_tail(kernel, site, size, tile):
        return
    for op in stating_upstream(site, tensor):
        # A whole tile is what any view has that states nothing.
        is_inherited = size.constant != tile and any(_has_size(site, t, size, tile) for t in op.inputs)
        if _has_size(site, op.outputs[0], size, tile) and not is_inherited:
            yield op


def _has_size(site: Site, tensor: TensorId, size: Expr, tile: int) -> bool:
    return (tile, size) in zip(site.static(tensor), site.valid(tensor), strict=False)


def _is_unstated(site: Site, operation: Operation) -> bool:
    sizes: Sequence[Expr] = site.result.shapes[operation.outputs[0]].raw or ()
    return all(size.constant is not None or runtime.is_view_dimension(size) for size in sizes)
