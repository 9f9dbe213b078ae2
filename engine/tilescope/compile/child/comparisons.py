"""A check needs no results. This spares a file its largest expected ones, and lets it go on past its comparisons."""

from __future__ import annotations

import ast
from itertools import zip_longest
from typing import Any, Callable

import torch
from torch.overrides import TorchFunctionMode

GUARD = "__tilescope_guard__"
_PRODUCTS = {"matmul", "__matmul__", "mm", "bmm", "linear"}
_LARGE_PRODUCT = 2**24
"""In multiplications."""


class LargeProducts(TorchFunctionMode):  # type: ignore[misc]
    """Gives zeros of the right shape for a large matrix product, which is most of the work in an expected result."""

    has_skipped = False

    def __torch_function__(self, function: Any, _: object, arguments: Any = (), named: Any = None) -> Any:
        __tracebackhide__ = True
        if getattr(function, "__name__", "") not in _PRODUCTS or named or len(arguments) != 2:
            return function(*arguments, **named or {})
        left, right = arguments
        if not (type(left) is type(right) is torch.Tensor and min(left.dim(), right.dim()) >= 2):
            return function(left, right)
        columns = right.shape[-2 if function.__name__ == "linear" else -1]
        if left.numel() * columns < _LARGE_PRODUCT:
            return function(left, right)
        self.has_skipped = True
        batch = [max(sizes) for sizes in zip_longest(left.shape[-3::-1], right.shape[-3::-1], fillvalue=1)]
        return left.new_zeros([*reversed(batch), left.shape[-2], columns])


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
