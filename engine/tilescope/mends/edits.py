"""Edits of the source's text. None moves a line, so the graphs' lines still hold."""

import ast
from typing import NamedTuple

from tilescope.source.modules import Module


class Edit(NamedTuple):
    file: str
    line: int
    start: int
    end: int
    text: str

    def applied(self, lines: tuple[str, ...]) -> tuple[str, ...]:
        old = lines[self.line - 1]
        return (*lines[: self.line - 1], old[: self.start] + self.text + old[self.end :], *lines[self.line :])


def replacing(module: Module, node: ast.expr, text: str) -> Edit | None:
    """None for an expression that takes several lines, or that is not written out, as an item of a list may not be."""
    if not hasattr(node, "lineno") or node.lineno != node.end_lineno:
        return None
    start, end = (module.column(node.lineno, offset or 0) for offset in (node.col_offset, node.end_col_offset))
    return Edit(module.file, node.lineno, start, end, text)


def with_keyword(module: Module, call: ast.Call, name: str, value: str) -> Edit | None:
    """After the last argument, so that a trailing comma or comment stays as it is."""
    if given := next((keyword.value for keyword in call.keywords if keyword.arg == name), None):
        return replacing(module, given, value)
    arguments: list[ast.expr | ast.keyword] = [*call.args, *call.keywords]
    last = max(arguments, key=lambda node: (node.end_lineno, node.end_col_offset))
    line = last.end_lineno or 0
    column = module.column(line, last.end_col_offset or 0)
    closing = module.column(line, call.end_col_offset or 0) - 1 if call.end_lineno == line else None
    # The last argument can have brackets of its own.
    rest = module.lines[line - 1][column:closing]
    column += len(rest) - len(rest.lstrip(")"))
    return Edit(module.file, line, column, column, f", {name}={value}")
