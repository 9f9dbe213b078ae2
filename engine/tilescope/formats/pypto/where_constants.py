"""Reads the constants of `where(mask, 1.0, 0.0)` from the kernel's source. Neither a dump nor a listing holds them.

The source is parsed, and never run.
"""

import ast
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

from msgspec import structs

from tilescope.graph.model import LOST, Function, Operation
from tilescope.graph.record import Record

_ATTRIBUTE = "vectorscalar"
_CHOICES = ("input", "other")


def with_where_constants(
    function: Function, lines_of: Callable[[str], Sequence[str] | None], record: Record | None = None
) -> Function:
    """They come from the record, or from a line with one such call at which both are written or named once."""
    if all(operation.opcode != "WHERE_SS" for operation in function.operations):
        return function

    @cache
    def parsed(file: str) -> ast.Module | None:
        try:
            return ast.parse("\n".join(lines_of(file) or ()))
        except (SyntaxError, ValueError, RecursionError):
            return None

    def completed(operation: Operation) -> Operation:
        if operation.opcode != "WHERE_SS" or operation.attributes.get(_ATTRIBUTE) is not LOST or not operation.source:
            return operation
        found = record.constants_of_where(operation.source) if record else None
        if found is None and (module := parsed(operation.source.file)):
            found = _constants(module, operation.source.line)
        return (
            structs.replace(operation, attributes={**operation.attributes, _ATTRIBUTE: found}) if found else operation
        )

    return replace(function, operations=list(map(completed, function.operations)))


def _constants(module: ast.Module, line: int) -> list[float] | None:
    calls = [
        node
        for node in ast.walk(module)
        if isinstance(node, ast.Call) and _last_name(node.func) == "where"
        if node.lineno <= line <= (node.end_lineno or node.lineno)
    ]
    if len(calls) != 1:
        return None
    named = {keyword.arg: keyword.value for keyword in calls[0].keywords}
    choices = [*calls[0].args, *(named[name] for name in _CHOICES if name in named)][-2:]
    numbers = [number for choice in choices if (number := _number(choice, module)) is not None]
    return numbers if len(numbers) == 2 else None


def _last_name(node: ast.expr) -> str:
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def _number(node: ast.expr, module: ast.Module | None) -> float | None:
    match node:
        case ast.Constant(int() | float() as value):
            return value
        case ast.UnaryOp(ast.USub(), ast.Constant() | ast.Call() | ast.Attribute() | ast.Name() as operand):
            number = _number(operand, module)
            return None if number is None else -number
        case ast.Call(ast.Name("float"), [ast.Constant("inf" | "-inf" as text)]):
            return float(text)
        case ast.Attribute(ast.Name("math" | "np" | "numpy" | "torch"), "inf"):
            return float("inf")
        case ast.Call(callee, [_, value]) if _last_name(callee) == "Element":
            return _number(value, module)
        case ast.Name(name) if module and (bound := _only_value(module, name)):
            return _number(bound, None)
    return None


def _only_value(module: ast.Module, name: str) -> ast.expr | None:
    """What is assigned to a name that the file binds only once."""
    bindings, value = 0, None
    for node in ast.walk(module):
        match node:
            case ast.Assign([ast.Name(target)], assigned) if target == name:
                value = assigned
            case ast.Name(bound, ast.Store()) | ast.arg(bound) | ast.alias(bound, None) | ast.alias(_, bound):
                bindings += bound == name
    return value if bindings == 1 else None
