"""Calls a rule, and turns the short forms that it may return into one outcome for each output."""

from dataclasses import replace
from typing import NamedTuple

from tilescope.diagnostics import Message
from tilescope.graph.model import DYNAMIC, Elements, StaticShape
from tilescope.inference.context import Output, RuleContext, RuleError
from tilescope.inference.registry import Rule
from tilescope.symbolic import Expr, Shape, as_expr


class Outcome(NamedTuple):
    shape: Shape | None
    dtype: str
    kept: Message | None
    format: str
    values: Elements | None


_PLAIN = Output(None)


def call_rule(rule: Rule, context: RuleContext) -> list[Outcome]:
    result = rule.function(context)
    if isinstance(result, list | tuple) and result and isinstance(result[0], list | tuple | Output):
        return [_outcome(item) for item in result]
    return [_outcome(result)] * len(context.outputs)


def _outcome(result: object) -> Outcome:
    shape, rest = (result.shape, result) if isinstance(result, Output) else (result, _PLAIN)
    if shape is None and rest is result:
        return Outcome(None, rest.dtype, rest.kept, rest.format, rest.values)
    if not isinstance(shape, list | tuple) or not all(isinstance(size, Expr | int) for size in shape):
        raise RuleError("its rule returned {result}, which is no shape", result=repr(shape)[:60])
    return Outcome(tuple([as_expr(size) for size in shape]), rest.dtype, rest.kept, rest.format, rest.values)


def static_shape(rule: Rule, context: RuleContext, position: int, shape: Shape | None) -> StaticShape | None:
    """Where the file gives an output no static shape, it is the valid shape that full inputs would give."""
    if rule.is_tiled:
        inputs = [source._replace(valid=None if source.static is None else source.full()) for source in context.inputs]
        shape = call_rule(rule, replace(context, inputs=inputs, deriving=False))[position].shape
    if shape is None:
        return None
    return tuple(DYNAMIC if size.constant is None else size.constant for size in context.simplify.shape(shape))
