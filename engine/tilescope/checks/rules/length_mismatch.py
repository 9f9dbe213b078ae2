"""A loop over the blocks of a length does not take each position of it exactly once."""

from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from math import gcd

from tilescope.checks.findings import Code
from tilescope.checks.record import Check, Subject
from tilescope.checks.solving.conditions import equal, less, negated
from tilescope.checks.suspicions import Suspicion, saying
from tilescope.diagnostics import Message, Severity
from tilescope.graph.model import DYNAMIC, Operation
from tilescope.kernel.elements import elements_in, outside_elements, with_indices
from tilescope.kernel.extents import ignores_tail_of
from tilescope.kernel.site import Move, Site
from tilescope.kernel.tails import as_written
from tilescope.kernel.walks import Page, Tail, Walk, pages_of, stated_tails, walks_of
from tilescope.kernel.whole import Kernel, Use
from tilescope.symbolic import Evaluator, Expr, clamp, runtime, substitute, sums, variables

_ROUND_UP = Message("Round the loop's count up, as in (length + tile - 1) // tile.")
_TAIL = Message("Give the view a valid size of min(length - offset, tile), where offset is that of this block.")
_STRIDE = Message("Let the offset advance by the size of the block, so that the blocks lie side by side.")
_SUBTRACT = Message("Take the start from the end, as in starts[s + 1] - starts[s].")


def _suspicions(subject: Subject) -> Iterator[Suspicion]:
    kernel = subject.kernel
    for site in kernel.plainest_first if kernel.is_complete else ():
        walks = list(walks_of(kernel, site))
        tails = list(stated_tails(site)) if walks else []
        for walk in walks:
            walker = _Walker(kernel, site, walk)
            own = [tail for tail in tails if walker.owns(tail, walks)]
            yield from (found for tail in own for found in walker.strides(tail))
            # Where the length is a tensor's size, a wrong count or tail shows as a gap, an unread end or an overrun.
            if elements_in(walk.lengths):
                yield from (found for tail in own for found in walker.wrong_tail(tail))
                yield from walker.last_block(own)
                yield from walker.pages()
                yield from walker.into_the_next()


class _Walker:
    def __init__(self, kernel: Kernel, site: Site, walk: Walk) -> None:
        self._kernel, self._site, self._walk = kernel, site, walk
        self._length = kernel.normal(walk.lengths[0])
        self._moving = [move for move in site.loads if site.variable(move.tensor) and self._moves(move)]

    def owns(self, tail: Tail, walks: list[Walk]) -> bool:
        """Whether the tail is what is left of this length, and of no inner loop's."""
        rest = self._kernel.normal(tail.rest)
        lengths = set(variables([self._length])) - self._site.indices
        inner = walks[walks.index(self._walk) + 1 :]
        if any(walk.counter in variables([rest]) for walk in inner) or not lengths:
            return False
        lefts = (self._walk.left(backwards=backwards)[0] for backwards in (False, True))
        return any(lengths.isdisjoint(variables([self._kernel.normal(rest - left)])) for left in lefts)

    def wrong_tail(self, tail: Tail) -> Iterator[Suspicion]:
        walk, normal = self._walk, self._kernel.normal
        move = self._site.windows.get(tail.operation.outputs[0])
        stays = move is not None and self._site.variable(move.tensor) is not None and not self._moves(move)
        pace = self._pace(tail.rest)
        # A view that stays in its place, such as the queries of an attention, does not walk along the length.
        if pace is None or (pace > 0 and pace != walk.block) or (not pace and (stays or walk.block % tail.tile)):
            return
        unit, ahead = gcd(walk.block, tail.tile), self._shift(move, tail)
        lefts = normal.shape(walk.left(backwards=pace > 0))
        shifts = [sums.split(normal(left - tail.rest))[1] for left in lefts]
        if pace in (-walk.per_index, walk.block):
            is_comparable = normal(lefts[0] - tail.rest).constant is not None
            if not is_comparable or any(n == ahead or (n % unit == 0 and 0 <= n < walk.span) for n in shifts):
                return
        elif any(term is not walk.counter for term in variables([normal(lefts[0] - tail.rest)])):
            return
        start = min(max(round(shifts[0] / unit) * unit, 0), walk.span - unit)
        have, want = clamp(tail.rest, 0, tail.tile), clamp(lefts[0] - start, 0, tail.tile)

        def describe(value: Evaluator) -> Message:
            cause = (
                "at {index} = {turn} the valid size on axis {axis} is {have}, but a length of {length} leaves {want}"
            )
            return Message(
                cause, index=walk.counter, turn=value(walk.counter), have=value(have), axis=tail.axis, want=value(want),
                length=value(walk.lengths[0]),
            )  # fmt: skip

        yield self._suspicion(tail.operation, negated(equal(have, want)), describe, _TAIL, "tail")

    def last_block(self, tails: list[Tail]) -> Iterator[Suspicion]:
        """It is lost, or nothing says where the length ends inside it."""
        walk, length = self._walk, self._walk.lengths[0]
        operations = [*(tail.operation for tail in tails), *(move.operation for move in self._moving)]
        if not self._moving:
            return
        name = self._site.name(self._moving[0].tensor)

        def describe(reach: Expr) -> Callable[[Evaluator], Message]:
            cause = "the loop over {index} reads {read} positions of {name}, but the length is {wanted}"
            return lambda value: Message(cause, index=walk.counter, read=value(reach), name=name, wanted=value(length))

        if walk.covered is not None:
            if not self._is_finished_elsewhere():
                yield self._suspicion(
                    operations[0], less(walk.covered, length), describe(walk.covered), _ROUND_UP, "count"
                )
        elif ignores_tail_of(self._kernel, length):
            reach = (length + (walk.block - 1)) // walk.block * walk.block
            yield self._suspicion(operations[0], less(length, reach), describe(reach), _TAIL, "count")

    def strides(self, tail: Tail) -> Iterator[Suspicion]:
        """A view whose valid size follows the walk must advance as far as the walk does."""
        walk, site = self._walk, self._site
        move = site.windows.get(tail.operation.outputs[0])
        variable = move and site.variable(move.tensor)
        is_input = variable is not None and self._kernel.use(variable) is Use.INPUT
        direction = {-walk.per_index: 1, walk.block: -1}.get(self._pace(tail.rest) or 0)
        if not move or not is_input or not direction:
            return
        offset = (tail.operation.expressions("offset") or move.offset)[tail.axis]
        if (pace := self._pace(offset)) is not None:
            pace *= direction
        if pace is None or pace == walk.per_index or (elements_in([offset]) and self._moves(move) and not pace):
            return
        # One mask serves every block, and blocks can lie along another axis. A wider stride needs a larger tensor.
        is_stuck = not pace and not self._moves(move) and site.static(move.tensor)[tail.axis] == DYNAMIC
        if is_stuck or 0 < pace < walk.per_index or (pace > walk.per_index and elements_in(walk.lengths)):
            cause = Message(
                "each turn of {index} takes {block} positions, but moves by {stride} on axis {axis} of {name}",
                index=walk.counter, block=walk.span, stride=pace * walk.span // walk.per_index, axis=tail.axis,
                name=site.name(move.tensor),
            )  # fmt: skip
            yield self._suspicion(tail.operation, self._is_repeated(), saying(cause), _STRIDE, "stride")

    def pages(self) -> Iterator[Suspicion]:
        """The pages that one line reads in a turn must be the next ones of their table, and must not overlap."""
        by_line: dict[object, list[Page]] = {}
        for page in (page for move in self._moving for page in pages_of(self._site, move)):
            if self._pace(page.entry.args[-1]):
                by_line.setdefault((page.move.operation.source, page.move.tensor), []).append(page)
        walk = self._walk
        for found in by_line.values():
            (move, entry, tile, rows), n = found[0], len({page.entry for page in found})
            pace = (self._pace(entry.args[-1]) or 0) * walk.span // walk.per_index
            if n * tile != walk.span or n != len(found):
                continue
            if 1 < rows < tile:
                template = "the pages of {name} lie {rows} apart, but {tile} positions are read from each"
                cause = Message(template, name=self._site.name(move.tensor), rows=rows, tile=tile)
                yield self._suspicion(move.operation, less(rows, self._length), saying(cause), _STRIDE, "page")
            elif pace > 0 and pace != n:
                template = "each turn of {index} moves on by {pace} entries of {table}, but reads {n}"
                cause = Message(template, index=walk.counter, n=n, table=runtime.indexed_tensor(entry), pace=pace)
                yield self._suspicion(move.operation, self._is_repeated(), saying(cause), _STRIDE, "stride")

    def into_the_next(self) -> Iterator[Suspicion]:
        """The length is where the next sequence starts, and this one's start was not taken from it."""
        site, normal, ends = self._site, self._kernel.normal, elements_in([self._length])
        for move in self._moving if len(ends) == 1 else ():
            for start in elements_in(move.offset):
                following = (normal(substitute(start, {index.name: index + 1})) for index in site.indices)
                if start is not ends[0] and start.args[:1] == ends[0].args[:1] and ends[0] in following:
                    template = "the sequence begins at {start} and has the length {end}, so it runs into the next one"
                    cause = Message(template, start=start, end=ends[0])
                    yield self._suspicion(move.operation, less(0, start), saying(cause), _SUBTRACT, "start")

    def _suspicion(
        self, operation: Operation, condition: Expr, describe: Callable[[Evaluator], Message], fix: Message, aspect: str
    ) -> Suspicion:
        loop = self._walk.loop.index if fix is _ROUND_UP else None
        tensor = operation.outputs[0]
        return Suspicion(
            Code.LENGTH_MISMATCH, self._site, operation, tensor, condition, describe, fix, loop=loop, aspect=aspect
        )

    def _is_repeated(self) -> Expr:
        return less(0, self._walk.counter)

    def _moves(self, move: Move) -> bool:
        offsets = move.operation.expressions("offset") or move.offset
        return self._walk.counter in with_indices([*offsets, *move.offset])

    def _pace(self, term: Expr) -> int | None:
        """How much it grows with the index. None unless that is a number."""
        return self._kernel.normal(_growth(term, self._walk.counter)).constant

    def _shift(self, move: Move | None, tail: Tail) -> int | None:
        """How far ahead of its block a view begins, as one for the next position does."""
        offsets = tail.operation.expressions("offset") if move else None
        if not offsets or not self._pace(offsets[tail.axis]):
            return None
        return sums.split(self._kernel.normal(offsets[tail.axis]))[1]

    def _is_finished_elsewhere(self) -> bool:
        """Whether code outside the loop may read the last block."""
        variable, lengths = self._site.variable(self._moving[0].tensor), set(elements_in(self._walk.lengths))
        written = as_written(self._kernel, self._walk.loop)
        is_this = cache(lambda loop: as_written(self._kernel, loop) == written)
        for site, move in self._kernel.reads.get(variable, []) if variable else []:
            loops = site.result.scope.loops
            if not any(is_this(loop) for loop in loops):
                terms = [*(n for loop in loops for n in loop.limits), *move.offset, *move.size]
                if not lengths.isdisjoint(with_indices(terms)):
                    return True
        return False


@lru_cache(maxsize=1024)
def _growth(term: Expr, index: Expr) -> Expr:
    return outside_elements(term, {index.name: index + 1}) - term


_EXAMPLE = """\
 {"tilescope": 1,
-  "loops": [{"index": "p", "end": "lengths[0] / 16"}],
+  "loops": [{"index": "p", "end": "(lengths[0] + 15) / 16"}],
   "tensors": {"x": {"shape": ["n"]}, "v": {"shape": [16]}},
   "operations": [
     {"op": "VIEW", "in": ["x"], "out": ["v"],
      "attrs": {"offset": ["16*p"], "valid_shape": ["min(lengths[0] - 16*p, 16)"]}}]}
"""

CHECK = Check(
    Code.LENGTH_MISMATCH,
    Severity.ERROR,
    Message(
        "A loop walks over a length that is read from a tensor, block by block, but its blocks do not add up to that "
        "length. The last block is lost, a tail has the wrong size, or the blocks overlap or skip positions."
    ),
    _EXAMPLE,
    suspect=_suspicions,
)
