"""One source file's syntax tree, and what stands on each of its lines."""

import ast
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TypeAlias

Definition: TypeAlias = ast.FunctionDef | ast.Lambda | ast.Module
MAX_DEPTH = 80


@dataclass(frozen=True, eq=False)
class Module:
    file: str
    """As the graphs name it."""
    lines: tuple[str, ...]
    tree: ast.Module

    @cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        return {child: node for node in ast.walk(self.tree) for child in ast.iter_child_nodes(node)}

    @cached_property
    def _statements(self) -> dict[int, ast.stmt]:
        """The walk meets an inner statement after the outer one, so the inner one keeps its lines."""
        statements = (node for node in ast.walk(self.tree) if isinstance(node, ast.stmt))
        return {line: node for node in statements for line in header_lines(node)}

    def statement_at(self, line: int) -> ast.stmt | None:
        return self._statements.get(line)

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while parent := self.parents.get(node):
            yield (node := parent)

    def function_around(self, node: ast.AST) -> Definition:
        return next((n for n in self.ancestors(node) if isinstance(n, ast.FunctionDef | ast.Lambda)), self.tree)

    def column(self, line: int, offset: int) -> int:
        """A syntax tree counts bytes of UTF-8, and a string counts characters."""
        return len(self.lines[line - 1].encode()[:offset].decode())

    def text(self, node: ast.expr) -> str:
        """As it is written, if it is on one line."""
        if not hasattr(node, "lineno") or node.lineno != node.end_lineno:
            return ast.unparse(node)
        return self.lines[node.lineno - 1].encode()[node.col_offset : node.end_col_offset].decode()


@lru_cache(maxsize=8)
def parse_module(file: str, lines: tuple[str, ...]) -> Module | None:
    """None for text that is not Python, or that is nested too deeply to be walked by recursion."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse("\n".join(lines))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    level: list[ast.AST] = [tree]
    for _ in range(MAX_DEPTH):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    return None if level else Module(file, lines, tree)


def header_lines(statement: ast.stmt) -> range:
    """All lines of a simple statement. Of a compound one, those before its body."""
    body: Sequence[ast.stmt] = getattr(statement, "body", ())
    last = body[0].lineno - 1 if body else statement.end_lineno or 0
    return range(statement.lineno, max(last, statement.lineno) + 1)


def own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """What a statement itself evaluates, from the outside in: nothing of its body, or of a lambda's."""
    pending = list(ast.iter_child_nodes(node))
    for child in pending:
        if not isinstance(child, ast.stmt):
            yield child
            pending += () if isinstance(child, ast.Lambda) else ast.iter_child_nodes(child)


def statements_in(node: ast.AST) -> Iterator[ast.stmt]:
    """Those of its body at any depth, in order, but none inside another function or class."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt):
            yield child
        if not isinstance(child, ast.expr | ast.FunctionDef | ast.ClassDef):
            yield from statements_in(child)
