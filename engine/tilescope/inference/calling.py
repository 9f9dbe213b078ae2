"""Calls a rule, and turns the short forms that it may return into one outcome for each output."""

from msgspec import structs

from tilescope.inference.context import Output, RuleContext, RuleError, is_shape
from tilescope.inference.registry import Rule
from tilescope.symbolic import Expr, Shape, as_expr


class Outcome(Output, frozen=True, gc=False):
    """An output whose shape has been checked."""

    shape: Shape | None


_SEQUENCES = (list, tuple)
_OUTPUTS = (list, tuple, Output)


def call_rule(rule: Rule, context: RuleContext) -> list[Outcome]:
    result = rule.function(context)
    if type(result) is list and result and type(result[0]) is Outcome:
        return result
    if is_shape(result):
        return [Outcome(result)] * len(context.outputs)
    if isinstance(result, _SEQUENCES) and result and isinstance(result[0], _OUTPUTS):
        return list(map(_outcome, result))
    return [_outcome(result)] * len(context.outputs)


def _outcome(result: object) -> Outcome:
    if not isinstance(result, Output):
        return Outcome(_checked(result))
    shape = None if result.shape is None else _checked(result.shape)
    return Outcome(shape, result.dtype, result.kept, result.format, result.values)


def _checked(shape: object) -> Shape:
    if is_shape(shape):
        return shape
    if not isinstance(shape, _SEQUENCES) or not all(isinstance(size, Expr | int) for size in shape):
        raise RuleError("its rule returned {result}, which is no shape", result=repr(shape)[:60])
    return tuple(map(as_expr, shape))


def full_shape(rule: Rule, context: RuleContext, position: int, shape: Shape | None) -> Shape | None:
    """Where the file gives an output no static shape, it is the valid shape that full inputs would give."""
    if not rule.is_tiled:
        return shape
    inputs = [structs.replace(x, valid=None if x.static is None else x.full()) for x in context.inputs]
    whole = RuleContext(
        context.opcode, context.attributes, inputs, context.outputs, context.version, False, context.simplify
    )
    return call_rule(rule, whole)[position].shape
