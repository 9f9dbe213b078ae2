"""Name → operator. Registering one also makes it a rule for graphs."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar

from tilescope.diagnostics import Message
from tilescope.graph.dtypes import cann_dtype, dtype_named
from tilescope.inference.context import Operand, Output, RuleContext
from tilescope.inference.registry import RuleFunction, rule
from tilescope.rules.cann.core.context import PLAIN_FORMAT, TensorInfo
from tilescope.rules.cann.core.definition import Presence, parse_definitions
from tilescope.rules.cann.core.operators import DtypeRule, Operator, RangeRule, ShapeRule
from tilescope.rules.families import Refusal
from tilescope.symbolic import Expr

F = TypeVar("F", bound=ShapeRule)

OPERATORS: dict[str, Operator] = {}
_NOT_ATTRIBUTES = ("input_instances", "output_instances", "platform")


def operator(
    *rows: str, example: str = "", dtypes: DtypeRule | None = None, ranges: RangeRule | None = None
) -> Callable[[F], F]:
    """Register the decorated function as the shape rule of these operators. Its docstring is their formula.

    A row is a definition, as `definition.py` describes it, and may end in `| example` to replace `example`.
    An example is words such as `x=float16[1,3,8,8]@NCHW axes={1,2} mode=SAME pads=[0,0] output_instances=[2]`.
    It repeats a dynamic input's name for each tensor, and a required input that it leaves out is float32[2,3,4].

    `dtypes` replaces what the definition says of the outputs' dtypes, and must not read shapes.
    `ranges` is for a rule that would give unsound ranges if it were run on sizes that are only bounded.
    """

    def register(function: F) -> F:
        for row in rows:
            signature, _, own_example = row.partition("|")
            for definition in parse_definitions(signature):
                OPERATORS[definition.name] = Operator(definition, function, dtypes, ranges, own_example or example)
                rule(definition.name, tiled=False)(_graph_rule(OPERATORS[definition.name]))
        return function

    return register


def _graph_rule(operator: Operator) -> RuleFunction:
    @wraps(operator.shape_rule)
    def in_graph(op: RuleContext) -> list[Output]:
        attributes = {name: _plain(op.attribute(name)) for name in op.attributes if name not in _NOT_ATTRIBUTES}
        counts = [op.integers(name) if op.has(name) else None for name in _NOT_ATTRIBUTES[:2]]
        ports = operator.definition.outputs
        if counts[1] is None and [port.presence for port in ports] == [Presence.DYNAMIC]:
            counts[1] = [len(op.outputs)]
        call = operator.bind(list(map(_info, op.inputs)), attributes, *counts)
        total = sum(call.output_instances.counts)
        # Without counts, a graph may leave out the last outputs, which it does not use.
        if len(op.outputs) > total or (counts[1] is not None and len(op.outputs) < total):
            raise Refusal(Message("outputs"), f"{total} ({', '.join(call.output_instances.labels())})", len(op.outputs))
        call.declared_outputs, call.platform = list(map(_info, op.outputs)), str(op.attribute("platform", ""))
        call.simplify, call.identity = op.simplify, f"{op.output().id}:new"
        return [
            Output(out.shape, dtype_named(dtype) or dtype, None, out.graph_format, out.values)
            for out, dtype in zip(operator.shapes(call), operator.dtypes(call), strict=True)
        ]

    return in_graph


def _info(operand: Operand) -> TensorInfo:
    dtype = cann_dtype(operand.dtype) or operand.dtype
    return TensorInfo(operand.valid, dtype, operand.format or PLAIN_FORMAT, operand.values)


def _plain(value: object) -> object:
    """A graph's reader makes expressions of lists with names such as `offset`."""
    if isinstance(value, tuple):
        return [item.constant if isinstance(item, Expr) and item.constant is not None else item for item in value]
    return value
