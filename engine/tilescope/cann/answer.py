"""Answers a case."""

from typing import Any

from tilescope.cann.binding import bind
from tilescope.cann.case import UNKNOWN_RANK, Case
from tilescope.graph.model import DYNAMIC
from tilescope.inference.context import RuleError
from tilescope.rules.cann.registry import OPERATORS
from tilescope.symbolic import Expr


def answer(case: Case) -> dict[str, Any]:
    if (operator := OPERATORS.get(case.op)) is None:
        return {"status": "unsupported"}
    try:
        call = bind(operator, case)
        if case.infer == "dtype":
            return {"status": "ok", "outputs": [{"dtype": dtype} for dtype in operator.dtypes(call)]}
        shapes = [output.shape for output in operator.shapes(call)]
        sizes = [[UNKNOWN_RANK] if shape is None else list(map(_size, call.simplify.shape(shape))) for shape in shapes]
    except RuleError as error:
        return {"status": "error", "message": f"{case.op}: {error}"}
    return {"status": "ok", "outputs": [{"shape": shape} for shape in sizes]}


def _size(size: Expr) -> int | str:
    return size.constant if size.constant is not None else DYNAMIC if size.has_unknown else str(size)
