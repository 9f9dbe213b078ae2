"""Integer expressions with C's division: parse, print, substitute, evaluate and simplify."""

from tilescope.symbolic.assumptions import Assumptions
from tilescope.symbolic.evaluate import Evaluator, Substitution, evaluate, name_of, substitute, variables
from tilescope.symbolic.parsing import parse
from tilescope.symbolic.printing import Printer, raw, readable
from tilescope.symbolic.simplify import Simplifier, simplify
from tilescope.symbolic.terms import (
    Expr,
    ExpressionError,
    ExprLike,
    Kind,
    Shape,
    all_of,
    any_of,
    apply,
    as_expr,
    auxiliary,
    call,
    ceil_div,
    clamp,
    integer,
    is_auxiliary,
    maximum,
    minimum,
    product,
    symbol,
    unknown,
)

__all__ = [
    "Assumptions", "Evaluator", "Expr", "ExprLike", "ExpressionError", "Kind", "Printer", "Shape", "Simplifier",
    "Substitution", "all_of", "any_of", "apply", "as_expr", "auxiliary", "call", "ceil_div", "clamp", "evaluate",
    "integer", "is_auxiliary", "maximum", "minimum", "name_of", "parse", "product", "raw", "readable", "simplify",
    "substitute", "symbol", "unknown", "variables",
]  # fmt: skip
