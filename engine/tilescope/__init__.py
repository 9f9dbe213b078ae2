"""Infer, check and draw the valid shapes of tiled operator graphs."""

from tilescope import interrupts as _interrupts  # noqa: F401  (first, since the rest takes a while)
from tilescope.api import check, infer, load, run, table
from tilescope.checks.findings import Code, Finding
from tilescope.checks.verdict import Findings, Verdict
from tilescope.diagnostics import CannotRunError, Diagnostic, InputError
from tilescope.graph.facts import (
    element_count,
    has_unknown_dimension,
    size_product,
    subgraphs_by_label,
    tensor_role,
    tensor_subgraph,
)
from tilescope.graph.model import Function
from tilescope.graph.run import Run
from tilescope.inference.context import Output, RuleContext, RuleError
from tilescope.inference.registry import rule
from tilescope.inference.result import Policy, Result
from tilescope.symbolic import (
    Expr,
    ExpressionError,
    clamp,
    evaluate,
    maximum,
    minimum,
    parse,
    simplify,
    substitute,
)

__all__ = [
    "CannotRunError", "Code", "Diagnostic", "Expr", "ExpressionError", "Finding", "Findings", "Function", "InputError",
    "Output", "Policy", "Result", "RuleContext", "RuleError", "Run", "Verdict",
    "check", "clamp", "element_count", "evaluate", "has_unknown_dimension", "infer", "load", "maximum", "minimum",
    "parse", "rule", "run", "simplify", "size_product", "subgraphs_by_label", "substitute", "table", "tensor_role",
    "tensor_subgraph",
]  # fmt: skip
