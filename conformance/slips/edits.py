"""The slips that can be made in a kernel's source. Each replaces one expression, and keeps every line's number."""

import ast
import random
from collections.abc import Collection, Iterable, Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

_LOOPS = ("loop", "loop_unroll")
_OFFSETS_POSITION = {"view": 2, "assemble": 1}


class Kind(StrEnum):
    ROUNDED_DOWN = "count-rounded-down"
    VALID_SHAPE = "valid-shape-dropped"
    TAIL = "tail-without-offset"
    STRIDE = "wrong-stride"
    BOUND = "bound-off-by-one"


class Edit(NamedTuple):
    kind: Kind
    start: tuple[int, int]
    """The line, and the column in UTF-8 bytes."""
    end: tuple[int, int]
    old: str
    new: str

    def applied(self, source: str) -> str:
        lines = source.encode().splitlines(keepends=True)
        (first, left), (last, right) = self.start, self.end
        breaks = "\n" * (last - first)
        # In brackets an expression can go on over the lines that the old one took.
        is_expression = self.kind is not Kind.VALID_SHAPE
        text = f"({self.new}{breaks})" if is_expression else self.new + breaks
        changed = lines[first - 1][:left] + text.encode() + lines[last - 1][right:]
        return b"".join([*lines[: first - 1], changed, *lines[last:]]).decode()


Site = Sequence[Edit]
"""The slips of one kind that can be made at one place."""


def find_sites(source: str, lines: Collection[int]) -> list[Site]:
    """In the statements that begin on these lines, or have a part there."""
    statements = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.stmt)]
    parts = [part for statement in statements for part in _own_expressions(statement, lines)]
    assignments = [each for each in statements if isinstance(each, ast.Assign) and each.value in parts]
    nodes = [node for part in parts for node in ast.walk(part)]
    indices = _derived(_loop_indices(statements), assignments)
    sites = [site for node in nodes for find in (_rounded_down, _valid_shape, _loop_bound) if (site := find(node))]
    sites += [site for node in nodes for site in _tail(node, indices)]
    sites += [site for node in _offset_terms(nodes, assignments) if (site := _stride(node, indices))]
    return [*sorted({tuple(site) for site in sites})]


def choose(sites: Iterable[tuple[str, Site]], per_kind: int, seed: object) -> list[tuple[str, Edit]]:
    """So many of each kind at most, one for each place. A site comes with its file. A higher limit only adds more."""
    drawn = []
    for file, site in sites:
        draw = random.Random(f"{seed} {site[0]}")
        drawn.append((draw.random(), file, draw.choice(site)))
    by_kind = [[(file, edit) for _, file, edit in sorted(drawn) if edit.kind is kind] for kind in Kind]
    return [each for edits in by_kind for each in edits[:per_kind]]


def _own_expressions(statement: ast.stmt, lines: Collection[int]) -> Iterator[ast.expr]:
    if not isinstance(statement, ast.FunctionDef | ast.ClassDef | ast.Assert):
        parts = [part for part in ast.iter_child_nodes(statement) if isinstance(part, ast.expr)]
        if any(line in lines for part in parts for line in range(statement.lineno, (part.end_lineno or 0) + 1)):
            yield from parts


def _edit(kind: Kind, node: ast.expr | ast.keyword, new: str) -> Edit:
    end = node.end_lineno or node.lineno, node.end_col_offset or 0
    return Edit(kind, (node.lineno, node.col_offset), end, ast.unparse(node), new)


def _text(node: ast.expr) -> str:
    """As an operand of any operator."""
    is_atom = isinstance(node, ast.Name | ast.Constant | ast.Attribute | ast.Subscript | ast.Call)
    return ast.unparse(node) if is_atom else f"({ast.unparse(node)})"


def _called(node: ast.AST) -> str:
    match node:
        case ast.Call(ast.Attribute(attr=name) | ast.Name(name)):
            return name
    return ""


def _names(node: ast.AST) -> set[str]:
    """A field counts under its own name, since helpers often get an index as `context.index`."""
    found = (each for each in ast.walk(node) if isinstance(each, ast.Name | ast.Attribute))
    return {each.id if isinstance(each, ast.Name) else each.attr for each in found}


def _loop_indices(statements: Iterable[ast.stmt]) -> set[str]:
    loops = [each for each in statements if isinstance(each, ast.For) and _called(each.iter) in (*_LOOPS, "range")]
    targets = [loop.target.elts[0] if isinstance(loop.target, ast.Tuple) else loop.target for loop in loops]
    return {name for target in targets for name in _names(target)} - {"_"}


def _derived(indices: set[str], assignments: Sequence[ast.Assign]) -> set[str]:
    """Also the scalars that are worked out from an index, such as a page's number."""
    scalars = [each for each in assignments if _is_arithmetic(each.value)]
    while more := {n for each in scalars if _names(each.value) & indices for n in _names(each.targets[0])} - indices:
        indices = indices | more
    return indices


def _is_arithmetic(node: ast.expr) -> bool:
    calls = (each for each in ast.walk(node) if isinstance(each, ast.Call))
    return all(_called(call) in ("min", "max") for call in calls)


def _rounded_down(node: ast.AST) -> Site:
    match node:
        case ast.BinOp(ast.BinOp(ast.BinOp(count, ast.Add(), added), ast.Sub(), ast.Constant(1)), ast.FloorDiv(), tile):
            is_ceiling = _text(added) == _text(tile)
        case ast.BinOp(ast.BinOp(count, ast.Add(), added), ast.FloorDiv(), tile):
            is_one_less = isinstance(tile, ast.Constant) and _text(tile).isdigit() and _text(added).isdigit()
            is_one_less = is_one_less and int(_text(added)) == int(_text(tile)) - 1
            is_ceiling = is_one_less or _text(added) == f"({_text(tile)} - 1)"
        case ast.Call(args=[count, tile]) if _called(node) in ("ceildiv", "ceil_div", "cdiv"):
            is_ceiling = True
        case ast.Call(args=[ast.Constant(0), count, tile]) if _called(node) in _LOOPS and _text(tile) != "1":
            return [_edit(Kind.ROUNDED_DOWN, count, f"{_text(count)} // {_text(tile)} * {_text(tile)}")]
        case _:
            return []
    return [_edit(Kind.ROUNDED_DOWN, node, f"{_text(count)} // {_text(tile)}")] if is_ceiling else []


def _valid_shape(node: ast.AST) -> Site:
    """One that only repeats the static shape says nothing."""
    if not isinstance(node, ast.Call):
        return []
    static = {*map(ast.unparse, node.args), "None"}
    given = [each for each in node.keywords if each.arg == "valid_shape" and ast.unparse(each.value) not in static]
    return [_edit(Kind.VALID_SHAPE, keyword, "valid_shape=None") for keyword in given]


def _tail(node: ast.AST, indices: set[str]) -> Iterator[Site]:
    """`min(length - offset, tile)`, in either order and as a method."""
    if not isinstance(node, ast.Call) or _called(node) not in ("min", "minimum"):
        return
    for operand in [*([node.func.value] if isinstance(node.func, ast.Attribute) else []), *node.args]:
        if isinstance(operand, ast.BinOp) and isinstance(operand.op, ast.Sub) and _names(operand.right) & indices:
            yield [_edit(Kind.TAIL, operand, ast.unparse(operand.left))]
            yield _off_by_one(operand)


def _off_by_one(node: ast.expr) -> Site:
    return [_edit(Kind.BOUND, node, f"{_text(node)} {sign} 1") for sign in "+-"]


def _loop_bound(node: ast.AST) -> Site:
    if not isinstance(node, ast.Call) or _called(node) not in _LOOPS or not node.args:
        return []
    match end := node.args[min(len(node.args) - 1, 1)]:
        case ast.Compare(left, [ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE() as operator], [right]):
            other = {ast.Lt: "<=", ast.LtE: "<", ast.Gt: ">=", ast.GtE: ">"}[type(operator)]
            return [_edit(Kind.BOUND, end, f"{_text(left)} {other} {_text(right)}")]
        case ast.Compare() | ast.Constant(1):  # These loops only make a branch or a scope.
            return []
    return _off_by_one(end)


def _offset_terms(nodes: Sequence[ast.AST], assignments: Sequence[ast.Assign]) -> Iterator[ast.AST]:
    """Every part of an offset, and of the assignments from which it is worked out."""
    offsets: list[ast.AST] = [node.slice for node in nodes if isinstance(node, ast.Subscript)]
    for call in nodes:
        if isinstance(call, ast.Call) and (position := _OFFSETS_POSITION.get(_called(call))) is not None:
            is_method = isinstance(call.func, ast.Attribute) and ast.unparse(call.func.value) != "pypto"
            offsets += call.args[position - (is_method and position > 1) :][:1]
            offsets += [keyword.value for keyword in call.keywords if keyword.arg == "offsets"]
    for offset in offsets:
        used = _names(offset)
        sources = [each.value for each in assignments if _names(each.targets[0]) & used and _is_arithmetic(each.value)]
        offsets += [source for source in sources if source not in offsets]
        yield from _summands(offset)


def _summands(node: ast.AST) -> Iterator[ast.AST]:
    """A slice is left alone: its bounds also give its size, and the compiler refuses another."""
    match node:
        case ast.List(parts) | ast.Tuple(parts):
            yield from (term for part in parts for term in _summands(part))
        case ast.BinOp(left, ast.Add(), right):
            yield from (*_summands(left), *_summands(right))
        case _:
            yield node


def _stride(node: ast.AST, indices: set[str]) -> Site:
    """The stride is forgotten, halved or doubled."""
    if not isinstance(node, ast.BinOp) or not isinstance(node.op, ast.Mult):
        return []
    for index, stride in ((node.left, node.right), (node.right, node.left)):
        if _names(index) & indices and not _names(stride) & indices:
            factors = "", f" * ({_text(stride)} // 2)", f" * {_text(stride)} * 2"
            return [_edit(Kind.STRIDE, node, _text(index) + factor) for factor in factors]
    return []
