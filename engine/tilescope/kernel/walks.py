"""Loops that walk over a length block by block, and the blocks that each turn takes."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from tilescope.graph.model import DYNAMIC, Operation
from tilescope.graph.scope import Loop
from tilescope.inference.dependence import Flow
from tilescope.kernel.site import Move, Site
from tilescope.kernel.tails import as_written, without_remainder
from tilescope.kernel.whole import Kernel
from tilescope.symbolic import Evaluator, Expr, Kind, integer, name_of, runtime, symbol, variables


class Walk(NamedTuple):
    """As one site sees it, which may be an unrolled form of the loop."""

    loop: Loop
    end: Expr
    """That of the loop as it is written."""
    lengths: tuple[Expr, ...]
    """The length. There are two where the count does not tell which of them is meant."""
    block: int
    per_index: int
    """How far the walk advances when the index grows by 1."""
    covered: Expr | None = None
    """How far all turns reach, where that may be less than the length."""

    @property
    def counter(self) -> Expr:
        return symbol(self.loop.index)

    @property
    def span(self) -> int:
        """How far one turn of this form advances."""
        return self.per_index * (self.loop.step.constant or 1)

    def left(self, *, backwards: bool = False) -> list[Expr]:
        """What is left of each of `lengths` where the first of this turn's blocks begins."""
        before = self.end - self.counter - self.loop.step if backwards else self.counter
        return [length - before * self.per_index for length in self.lengths]


class Tail(NamedTuple):
    """A valid size that the kernel states as `min(rest, tile)`."""

    operation: Operation
    axis: int
    rest: Expr
    tile: int


class Page(NamedTuple):
    """A view that an entry of a table places."""

    move: Move
    entry: Expr
    tile: int
    rows: int
    """How far apart two neighbouring pages lie."""


def pages_of(site: Site, move: Move) -> Iterator[Page]:
    offsets = move.operation.expressions("offset") or ()
    for at, tile in zip(offsets, site.static(move.operation.outputs[0]), strict=False):
        yield from (Page(move, entry, tile, rows) for entry, rows in _rows_per_entry(at))


@lru_cache(maxsize=1024)
def _rows_per_entry(offset: Expr) -> list[tuple[Expr, int]]:
    others = dict.fromkeys(map(name_of, variables([offset])), 1)

    def at(entry: Expr, page: int) -> int:
        return Evaluator(others | {name_of(entry): page}).attempt(offset) or 0

    return [(entry, at(entry, 2) - at(entry, 1)) for entry in filter(runtime.indexed_tensor, variables([offset]))]


def walks_of(kernel: Kernel, site: Site) -> Iterator[Walk]:
    for loop in site.result.scope.loops:
        if loop.end.constant is None and not loop.descends and loop.step.constant:
            last = as_written(kernel, loop)[1]
            if walk := _walk(loop, without_remainder(last.end), last.step.constant or 1):
                yield walk


def _walk(loop: Loop, end: Expr, step: int) -> Walk | None:
    """The count is read as it is written, since `(n + 15) / 16` and `(n + 1 + 14) / 16` mean different lengths."""
    count, extra = _with_constants(end)[-1]
    if step > 1 and end.kind is Kind.MUL and integer(step) in end.args:
        # `n // 16 * 16` stops at the last whole block.
        whole = [arg.args[0] for arg in end.args if arg.kind is Kind.DIV and arg.args[1].constant == step]
        return Walk(loop, end, (whole[0] if whole else end,), step, 1, end if whole else None)
    if count.kind is not Kind.DIV or (block := count.args[1].constant or 0) < 2:
        return Walk(loop, end, (end,), step, 1) if step > 1 else None
    if step != 1:
        return None
    forms = _with_constants(count.args[0])
    rounded = [length for length, added in forms if added == block - 1]
    if not rounded and 2 * forms[-1][1] >= block:
        rounded = [forms[-1][0], count.args[0] - (block - 1)]
    if rounded:
        return Walk(loop, end, tuple(rounded[-2:]), block, block, end * block if extra < 0 else None)
    if extra > 0:
        return Walk(loop, end, (count.args[0] + 1, count.args[0]), block, block)
    return Walk(loop, end, (count.args[0],), block, block, end * block)


def _with_constants(term: Expr) -> list[tuple[Expr, int]]:
    """`n + 16 - 1` as itself plus 0, as `n + 16` plus -1, and as `n` plus 15."""
    forms = [(term, 0)]
    while term.kind in (Kind.ADD, Kind.SUB) and len(term.args) == 2:
        is_swapped = term.kind is Kind.ADD and term.args[0].constant is not None
        rest, number = reversed(term.args) if is_swapped else term.args
        if number.constant is None:
            break
        forms.append((rest, forms[-1][1] + (number.constant if term.kind is Kind.ADD else -number.constant)))
        term = rest
    return forms


def stated_tails(site: Site) -> Iterator[Tail]:
    for op in (op for op in site.operations if site.flow(op) in (Flow.WINDOW, Flow.RESHAPE, Flow.CREATE)):
        target = op.outputs[0]
        sizes = zip(site.result.shapes[target].raw or (), site.static(target), strict=False)
        inherited = {size for tensor in op.inputs for size in site.result.shapes[tensor].raw or ()}
        for axis, (size, tile) in enumerate(sizes):
            if tile != DYNAMIC and size not in inherited and (rest := _rest(size, tile)) is not None:
                yield Tail(op, axis, rest, tile)


def _rest(size: Expr, tile: int) -> Expr | None:
    """The `rest` of `min(rest, tile)`, which may also be kept from falling below zero."""
    for kind, bound in ((Kind.MAX, 0), (Kind.MIN, tile), (Kind.MAX, 0)):
        others = [arg for arg in size.args if arg.constant != bound]
        if size.kind is kind and len(size.args) == 2 and len(others) == 1:
            size = others[0]
        elif kind is Kind.MIN:
            return None
    return size
