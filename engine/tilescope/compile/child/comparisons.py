"""Lets a file go on past its own comparisons when its kernels were compiled and not computed."""

from __future__ import annotations

import ast
from typing import Callable

GUARD = "__tilescope_guard__"


class Guard:
    """Ignores a failed assertion once a result is missing."""

    def __init__(self, are_results_missing: Callable[[], bool]) -> None:
        self._are_results_missing = are_results_missing

    def __enter__(self) -> None:
        return None

    def __exit__(self, _: object, error: BaseException | None, __: object) -> bool:
        return isinstance(error, AssertionError) and self._are_results_missing()


class _Guarding(ast.NodeTransformer):
    def visit_Assert(self, node: ast.stmt) -> ast.stmt:
        guard = ast.withitem(ast.copy_location(ast.Name(GUARD, ast.Load()), node))
        return ast.copy_location(ast.With([guard], [node]), node)

    def visit_Expr(self, node: ast.Expr) -> ast.stmt:
        return self.visit_Assert(node) if isinstance(node.value, ast.Call) else node


def guarded(tree: ast.Module) -> ast.Module:
    """Puts `with GUARD:` around each `assert`, and each call that is a statement, such as `assert_allclose(…)`.

    Lines keep their numbers. PyPTO reads a kernel from its file, so it sees no change.
    """
    changed: ast.Module = _Guarding().visit(tree)
    return changed
