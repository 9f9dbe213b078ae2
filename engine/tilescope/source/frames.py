"""An expression in one call of a function, and the definition that a name has there."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from tilescope.caching import once_per_object
from tilescope.graph.model import SourceLine
from tilescope.source.modules import Definition, Module, own_nodes, statements_in


@dataclass(frozen=True, eq=False)
class Frame:
    module: Module
    function: Definition
    call: "Spot | None" = None
    """None for the kernel itself, and where the caller is not known."""
    outer: "Frame | None" = None
    """The frame in which the function was defined."""

    @cached_property
    def callers(self) -> tuple[SourceLine, ...]:
        """From the inside out."""
        return (self.call.line, *self.call.frame.callers) if self.call else ()

    @cached_property
    def key(self) -> str:
        """Names it alike before and after an edit that moves no line."""
        own = f"{self.module.file}:{getattr(self.function, 'lineno', 0)}"
        if self.call is None:
            return own
        calls = [node for node in own_nodes(self.call.statement) if isinstance(node, ast.Call)]
        number = calls.index(self.call.node) if self.call.node in calls else -1
        return f"{self.call.frame.key}/{self.call.statement.lineno}.{number}/{own}"


class Spot(NamedTuple):
    """An expression, with the place at which its names are looked up."""

    node: ast.expr
    frame: Frame
    statement: ast.stmt

    def part(self, node: ast.expr) -> "Spot":
        return self._replace(node=node)

    def item(self, position: int) -> "Spot":
        """It is the same spot each time, so that its value is worked out once."""
        made = ast.Subscript(self.node, ast.Constant(position), ast.Load())
        return self.part(_items(self.node).setdefault(position, made))

    @property
    def text(self) -> str:
        return self.frame.module.text(self.node)

    @property
    def line(self) -> SourceLine:
        return SourceLine(self.frame.module.file, getattr(self.node, "lineno", self.statement.lineno))


class Binding(NamedTuple):
    """What gives a name its value: a statement, or the function whose parameter it is."""

    frame: Frame
    by: ast.AST
    may_vary: bool = False
    """Whether a branch or another turn of a loop can assign it too."""


@once_per_object
def _items(_node: ast.expr) -> dict[int, ast.expr]:
    return {}


def frame_of(module: Module, function: Definition) -> Frame:
    """With no caller."""
    outer = None if function is module.tree else frame_of(module, module.function_around(function))
    return Frame(module, function, outer=outer)


def binding_of(name: str, frame: Frame, statement: ast.stmt) -> Binding | None:
    """The last before the statement. None for a name that is not defined there."""
    if (found := _local(name, frame, statement)) or not frame.outer:
        return found
    if name in assigned_inside(frame.function):
        return None
    outer: Frame | None = frame.outer
    while outer:
        by = [each for each in _body(outer.function) if name in _assigned(each) | assigned_inside_block(each)]
        if by:
            return Binding(outer, by[-1], len(by) > 1 or name not in _assigned(by[-1]))
        if name in parameter_names(outer.function):
            return Binding(outer, outer.function)
        outer = outer.outer
    return None


def _body(function: Definition) -> list[ast.stmt]:
    return [] if isinstance(function, ast.Lambda) else function.body


def _local(name: str, frame: Frame, statement: ast.stmt) -> Binding | None:
    inner: ast.AST = statement
    for block in () if isinstance(frame.function, ast.Lambda) else frame.module.ancestors(statement):
        for earlier in _before(inner, block):
            if name in assigned_inside_block(earlier):
                return Binding(frame, earlier, may_vary=True)
            if name in _assigned(earlier):
                return Binding(frame, earlier, may_vary=isinstance(earlier, ast.For))
        if block is frame.function:
            break
        if isinstance(block, ast.For | ast.While) and name in assigned_inside(block):
            return Binding(frame, block, may_vary=True)
        if isinstance(block, ast.stmt) and name in _assigned(block):
            return Binding(frame, block)
        inner = block
    return Binding(frame, frame.function) if name in parameter_names(frame.function) else None


def _before(statement: ast.AST, parent: ast.AST) -> Iterator[ast.stmt]:
    for _, block in ast.iter_fields(parent):
        if isinstance(block, list) and statement in block:
            yield from (each for each in reversed(block[: block.index(statement)]) if isinstance(each, ast.stmt))


def parameter_names(function: Definition) -> list[str]:
    if isinstance(function, ast.Module):
        return []
    given = function.args
    parameters = [*given.posonlyargs, *given.args, *given.kwonlyargs, given.vararg, given.kwarg]
    return [each.arg for each in parameters if each]


@once_per_object
def _assigned(statement: ast.stmt) -> frozenset[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return frozenset({statement.name})
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return frozenset(each.asname or each.name.partition(".")[0] for each in statement.names)
    return frozenset(n.id for n in own_nodes(statement) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))


@once_per_object
def assigned_inside(node: ast.AST) -> frozenset[str]:
    return frozenset().union(*map(_assigned, statements_in(node)))


def assigned_inside_block(statement: ast.stmt) -> frozenset[str]:
    """A function's variables are its own."""
    return frozenset() if isinstance(statement, ast.FunctionDef | ast.ClassDef) else assigned_inside(statement)
