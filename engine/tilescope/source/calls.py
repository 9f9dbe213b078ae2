"""The calls of PyPTO that state a loop, a valid shape or an offset."""

import ast
from typing import NamedTuple

from tilescope.caching import once_per_object
from tilescope.source.definitions import argument_of
from tilescope.source.modules import own_nodes
from tilescope.source.values import called_name

VALID_SHAPE = "valid_shape"
SUBMITS = "submit_before_loop"


class ShapeCall(NamedTuple):
    opcode: str
    node: ast.Call | ast.Subscript
    tile: ast.expr | None = None
    offset: ast.expr | None = None
    valid: ast.expr | None = None


class LoopCall(NamedTuple):
    statement: ast.For
    node: ast.Call
    begin: ast.expr | None
    end: ast.expr
    step: ast.expr | None

    @property
    def targets(self) -> list[str]:
        """The index and, for `loop_unroll`, the number of iterations in one."""
        target = self.statement.target
        return [getattr(each, "id", "") for each in (target.elts if isinstance(target, ast.Tuple) else [target])]


def loop_call(statement: ast.AST | None) -> LoopCall | None:
    """In a kernel's own body, the parser turns `range` into a loop too."""
    if not isinstance(statement, ast.For) or not isinstance(call := statement.iter, ast.Call):
        return None
    match called_name(call) in ("loop", "loop_unroll", "range") and call.args:
        case [end]:
            return LoopCall(statement, call, None, end, None)
        case [begin, end, *step] if len(step) <= 1:
            return LoopCall(statement, call, begin, end, next(iter(step), None))
    return None


@once_per_object
def shape_calls(statement: ast.stmt) -> list[ShapeCall]:
    nodes = (node for node in own_nodes(statement) if isinstance(node, ast.Call | ast.Subscript))
    return list(filter(None, (_called(node) if isinstance(node, ast.Call) else _sliced(node) for node in nodes)))


def _called(call: ast.Call) -> ShapeCall | None:
    name, valid = called_name(call), argument_of(call, None, VALID_SHAPE)
    valid = None if isinstance(valid, ast.Constant) else valid
    owner = call.func.value if isinstance(call.func, ast.Attribute) else None
    # A method takes one argument less than the function of its name.
    first = int(owner is None or getattr(owner, "id", "") in ("pypto", "pto"))
    if name == "view":
        return ShapeCall(
            "VIEW", call, argument_of(call, first, "shape"), argument_of(call, first + 1, "offsets"), valid
        )
    if name == "reshape" and not getattr(argument_of(call, None, "inplace"), "value", False):
        return ShapeCall("RESHAPE", call, argument_of(call, first, "shape"), None, valid)
    if name == "full":
        return ShapeCall("VEC_DUP", call, argument_of(call, 0, "size"), None, valid)
    if name == "assemble" and len(call.args) + len(call.keywords) == 2 + first:
        return ShapeCall("ASSEMBLE", call, None, argument_of(call, 1, "offsets"))
    return None


def _sliced(node: ast.Subscript) -> ShapeCall | None:
    parts = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    if not any(isinstance(part, ast.Slice) for part in parts):
        return None
    starts = [part.lower or ast.Constant(0) if isinstance(part, ast.Slice) else part for part in parts]
    return ShapeCall("ASSEMBLE" if isinstance(node.ctx, ast.Store) else "VIEW", node, offset=ast.List(starts))
