"""Edits that let an offset advance by one block in each iteration."""

from collections.abc import Iterator

from tilescope.inference.dependence import Flow
from tilescope.kernel.tails import tails_of
from tilescope.mends.edits import Edit
from tilescope.mends.linking import Link, Links
from tilescope.mends.spelling import rewritten, tile_words
from tilescope.symbolic import simplify, substitute, variables


def advancing(links: Links, link: Link) -> Iterator[Edit | None]:
    """Only in a loop that cuts a length into blocks of the very size that is read or written."""
    (use, known), site, operation = link.uses[0], link.site, link.operation
    tile = site.static(operation.inputs[0] if site.flow(operation) is Flow.PLACE else operation.outputs[0])
    offset, numbers = operation.expressions("offset") or (), dict(zip(tile, tile_words(use, len(tile)), strict=True))
    if use.call.offset is None or len(offset) != len(tile):
        return
    for axis, at in enumerate(offset):
        for tail in tails_of(links.kernel, site, tile[axis]):
            (index,) = variables([tail.progress])
            start = simplify(substitute(at, {index.name: 0}))
            stride = simplify(substitute(at, {index.name: 1}) - start).constant
            is_stuck = stride == 0 and index not in variables(offset)
            if (stride or is_stuck) and simplify(at - start - tail.progress).constant != 0:
                yield from rewritten(
                    links,
                    use,
                    known,
                    use.spot(use.call.offset).item(axis),
                    start + tail.progress if start.constant != 0 else tail.progress,
                    numbers,
                )
