"""Edits that give a view, a reshape or a fill its valid shape, or that correct a tail."""

import ast
from collections.abc import Iterator, Mapping, Sequence

from tilescope.checks.findings import Code, Finding
from tilescope.graph.model import DYNAMIC, Operation
from tilescope.inference.dependence import Flow
from tilescope.kernel.site import Site
from tilescope.kernel.tails import has_wrong_tail, is_tail, tails_of
from tilescope.mends.edits import Edit, with_keyword
from tilescope.mends.linking import Link, Links
from tilescope.mends.spelling import Spelling, rewritten, tile_words
from tilescope.rules.tile.reshape import reshaped
from tilescope.source.calls import VALID_SHAPE
from tilescope.symbolic import Evaluator, Expr, clamp, integer, maximum, minimum, runtime, variables

Sizes = Mapping[int, Expr]
"""New valid sizes, by axis."""


def corrected(links: Links, site: Site, operations: Sequence[Operation], finding: Finding) -> Iterator[Edit | None]:
    """The best size for each operation comes before the second best of any, and a wrong tail comes first."""
    linked = [link for op in operations if (link := links.plainest(site, op))]
    linked = [link for link in linked if isinstance(link.uses[0][0].call.node, ast.Call)]
    options = [
        ((rank, not has_wrong_tail(links.kernel, link.site, link.operation)), link, sizes)
        for link in linked
        for rank, sizes in enumerate(_options(links, link, finding))
    ]
    for _, link, sizes in sorted(options, key=lambda option: option[0]):
        if link.site is not site or any(_may_help(link, axis, size, finding) for axis, size in sizes.items()):
            yield from _written(links, link, sizes)


def _may_help(link: Link, axis: int, size: Expr, finding: Finding) -> bool:
    """A check takes seconds on a large kernel. What changes nothing at the witness's sizes needs none."""
    tensor, value = link.operation.outputs[0], Evaluator(finding.witness)
    old, tile = (link.site.result.shapes[tensor].valid or ())[axis], link.site.static(tensor)[axis]
    if finding.code in (Code.OUTPUT_GAP, Code.UNREAD_TAIL):
        return old.constant != tile
    before, after = value.attempt(old), value.attempt(size)
    if before is None or after is None or finding.code is Code.LENGTH_MISMATCH:
        return True
    return after < before if finding.code in (Code.READ_OUTSIDE, Code.WRITE_OUTSIDE) else after != before


def _options(links: Links, link: Link, finding: Finding) -> Iterator[Sizes]:
    site, tensor = link.site, link.operation.outputs[0]
    tile, now, seen = site.static(tensor), site.result.shapes[tensor].valid or (), list[Sizes]()
    raw = site.result.shapes[tensor].raw or ()
    for sizes in _wanted(links, link, finding):
        held = {axis: site.result.simplify(clamp(size, 0, tile[axis])) for axis, size in sizes.items()}
        new = {axis: n for axis, n in sizes.items() if not _is_as_good(site, now[axis], n, held[axis])}
        # A view that stops at a length must not be widened to agree with one that forgets it.
        keeps_lengths = all(_tables(raw[axis]) <= _tables(n) for axis, n in new.items())
        if new and keeps_lengths and (key := {axis: held[axis] for axis in new}) not in seen:
            seen.append(key)
            yield new


def _tables(size: Expr) -> set[str]:
    """The tensors from whose elements it is worked out."""
    return set(filter(None, map(runtime.indexed_tensor, variables([size]))))


def _is_as_good(site: Site, now: Expr, size: Expr, held: Expr) -> bool:
    return site.result.simplify.same(now, size) or site.result.simplify.same(now, held)


def _wanted(links: Links, link: Link, finding: Finding) -> Iterator[Sizes]:
    site, operation = link.site, link.operation
    tile, raw = site.static(operation.outputs[0]), site.result.shapes[operation.outputs[0]].raw or ()
    if not has_wrong_tail(links.kernel, site, operation):
        yield from _from_input(site, operation)
    offset = operation.expressions("offset") or (integer(0),) * len(tile)
    # An axis that moves, or that already has a tail, is the likeliest to need one.
    axes = sorted(range(len(tile)), key=lambda d: (raw[d].constant is not None, offset[d].constant is not None))
    axes = [axis for axis in axes if tile[axis] > 1 and not _has_right_tail(links, site, raw[axis], tile[axis])]
    for axis in axes:
        for size in (
            *(tail.size for tail in tails_of(links.kernel, site, tile[axis])),
            *(_beside(site, operation, tile[axis]) if _is_unstated(raw[axis]) else ()),
        ):
            yield {axis: size}
            yield {other: size for other in axes if tile[other] == tile[axis]}
    for axis in axes if site.flow(operation) is Flow.WINDOW else ():
        is_clamped = runtime.is_view_dimension(raw[axis])
        if (
            not is_clamped
            and (limit := site.limit(operation.inputs[0])[axis]).constant is None
            and offset[axis].constant is None
        ):
            yield {axis: minimum(limit - offset[axis], tile[axis])}
    if finding.code is Code.EXCEEDS_TILE:
        yield {axis: minimum(n, tile[axis]) for axis, n in enumerate(raw) if n.constant is None}
    if finding.code is Code.NEGATIVE_SIZE:
        yield {axis: maximum(n, 0) for axis, n in enumerate(raw) if n.constant is None}


def _is_unstated(size: Expr) -> bool:
    """Of two sizes that the kernel states, nothing says which is the right one."""
    return size.constant is not None or runtime.is_view_dimension(size)


def _has_right_tail(links: Links, site: Site, size: Expr, tile: int) -> bool:
    return site.result.simplify.bounds(size).high <= tile and is_tail(links.kernel, site, size, tile)


def _from_input(site: Site, operation: Operation) -> Iterator[Sizes]:
    """The part of a computed tensor that holds data."""
    if not operation.inputs or DYNAMIC in (source := site.static(operation.inputs[0])):
        return
    tile, valid = site.static(operation.outputs[0]), site.result.shapes[operation.inputs[0]].raw or ()
    if site.flow(operation) is Flow.RESHAPE:
        sizes = reshaped(valid, source, tile, site.result.simplify)
        yield {axis: size for axis, size in enumerate(sizes) if size is not None and size.constant is None}
    elif (offset := operation.expressions("offset")) and len(offset) == len(valid):
        parts = enumerate(zip(valid, offset, tile, source, strict=True))
        yield {
            axis: n if at.constant == 0 and size >= whole else clamp(n - at, 0, size)
            for axis, (n, at, size, whole) in parts
            if site.result.simplify(n).constant is None
        }


def _beside(site: Site, operation: Operation, tile: int) -> list[Expr]:
    """The valid sizes that the kernel states for its other tensors, on axes of this size."""
    shapes = [(site.result.shapes[op.outputs[0]].raw or (), site.static(op.outputs[0])) for op in site.operations]
    sizes = [n for valid, static in shapes for n, whole in zip(valid, static, strict=False) if whole == tile]
    dynamic = [n for n in dict.fromkeys(sizes) if site.result.simplify(n).constant is None]
    # How much of another tensor is left says nothing of this one. A fill has no size of its own to go by.
    dynamic = [n for n in dynamic if not operation.inputs or not runtime.is_view_dimension(n)]
    return sorted(dynamic, key=lambda n: (runtime.is_view_dimension(n), not _tables(n)))


def _written(links: Links, link: Link, sizes: Sizes) -> Iterator[Edit | None]:
    use, known = link.uses[0]
    static = link.site.static(link.operation.outputs[0])
    words = tile_words(use, len(static))
    numbers = dict(zip(static, words, strict=True)) | {static[axis]: words[axis] for axis in sizes}
    if use.call.valid is not None and len(sizes) == 1:
        ((axis, size),) = sizes.items()
        yield from rewritten(links, use, known, use.spot(use.call.valid).item(axis), size, numbers)
        return
    spell = Spelling(links, use.spot(use.call.node), known, numbers)
    old = link.site.result.shapes[link.operation.outputs[0]].raw or ()
    kept = [
        word if word and (use.call.valid is None or n.constant == whole) else spell(n)
        for word, n, whole in zip(words, old, static, strict=True)
    ]
    texts = [spell(sizes[axis]) if axis in sizes else text for axis, text in enumerate(kept)]
    if None not in texts and isinstance(use.call.node, ast.Call):
        yield with_keyword(use.frame.module, use.call.node, VALID_SHAPE, f"[{', '.join(map(str, texts))}]")
