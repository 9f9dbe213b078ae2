"""Edits of a loop's count."""

import ast
from collections.abc import Iterator

from tilescope.mends.edits import Edit, replacing
from tilescope.mends.linking import Links, LoopLink
from tilescope.mends.matching import value_of
from tilescope.mends.spelling import joined, operand
from tilescope.source.frames import Spot


def more(links: Links, link: LoopLink) -> Iterator[Edit | None]:
    if link.call.begin and links.sources.literal(_spot(link, link.call.begin)) == 1:
        yield replacing(link.frames[0][0].module, link.call.begin, "0")
    yield from _without(links, link, ast.Sub)
    yield from rounded_up(links, link)


def fewer(links: Links, link: LoopLink) -> Iterator[Edit | None]:
    """Never down to a count that loses the last, partial block."""
    count = _count(links, link)
    match count.node:
        case ast.BinOp(left=ast.BinOp(op=ast.FloorDiv()) as quotient, op=ast.Add(), right=ast.Constant(value=1)):
            text = _rounded_up(links, link, count.part(quotient))
            yield replacing(count.frame.module, count.node, text) if text else None
        case _:
            yield from _without(links, link, ast.Add)
            yield from rounded_up(links, link)


def one_less(link: LoopLink) -> Edit | None:
    """For a list of n + 1 starts."""
    end = _spot(link, link.call.end)
    return replacing(end.frame.module, end.node, joined(end.text, "-", "1"))


def rounded_up(links: Links, link: LoopLink) -> Iterator[Edit | None]:
    """Where the count is worked out, which can be in a variable, a caller or a helper."""
    count = _count(links, link)
    if (text := _rounded_up(links, link, count)) and text != count.text:
        yield replacing(count.frame.module, count.node, text)


def _rounded_up(links: Links, link: LoopLink, count: Spot) -> str | None:
    if not isinstance(count.node, ast.BinOp) or not isinstance(count.node.op, ast.FloorDiv | ast.Div):
        return None
    tile = count.part(count.node.right)
    length, size = _bare(count.part(count.node.left), tile), value_of(links.values(tile), link.frames[0][1])
    if size is None or size.constant == 1:
        return None
    if isinstance(tile.node, ast.Constant):
        return f"({joined(length.text, '+', str((size.constant or 0) - 1))}) // {tile.text}"
    return f"({joined(joined(length.text, '+', tile.text), '-', '1')}) // {operand(tile.text)}"


def _spot(link: LoopLink, node: ast.expr) -> Spot:
    return Spot(node, link.frames[0][0], link.call.statement)


def _count(links: Links, link: LoopLink) -> Spot:
    return links.sources.definition(_spot(link, link.call.end))


def _bare(length: Spot, tile: Spot) -> Spot:
    """The n of `n + tile` or `n + tile - 2`, which are meant to round it up. A length of `n - 1` stays."""
    node = length.node
    while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
        added = node.right
        if isinstance(node.op, ast.Add) and _is_about(added, tile.node):
            return length.part(node.left)
        if not isinstance(added, ast.Constant):
            break
        node = node.left
    return length


def _is_about(added: ast.expr, tile: ast.expr) -> bool:
    a, b = (getattr(node, "value", None) for node in (added, tile))
    return abs(a - b) <= 2 if isinstance(a, int) and isinstance(b, int) else ast.dump(added) == ast.dump(tile)


def _without(links: Links, link: LoopLink, sign: type[ast.operator]) -> Iterator[Edit | None]:
    """`count - 1` and `count + 1` become `count`."""
    count = _count(links, link)
    match count.node:
        case ast.BinOp(left=left, op=op, right=ast.Constant(value=1)) if isinstance(op, sign):
            yield replacing(count.frame.module, count.node, count.part(left).text)
