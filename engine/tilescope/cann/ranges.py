"""Output ranges from input ranges: the shape rule runs on sizes that are only bounded, and its result is bounded."""

from collections.abc import Sequence
from dataclasses import replace
from math import inf

from tilescope.diagnostics import Message, with_and
from tilescope.rules.cann.core.context import Call
from tilescope.rules.cann.core.operators import Operator, Range
from tilescope.rules.families import Refusal, broadcast_operands
from tilescope.symbolic import Assumptions, Expr, Kind, Simplifier, apply, integer, intervals, symbol
from tilescope.symbolic.intervals import NOT_NEGATIVE, Interval
from tilescope.symbolic.terms import VARIABLES, fold


def output_ranges(operator: Operator, call: Call, given: Sequence[Range]) -> list[Range]:
    """Bounds that hold for every input, within the given ranges, that the operator accepts."""
    call = _bounded(call, given) if any(given) else replace(call)
    shapes = [output.shape for output in operator.shapes(call)]
    if operator.range_rule is not None:
        return list(operator.range_rule(call))
    bounds = _Bounds(call)
    return [None if shape is None else [bounds(size) for size in shape] for shape in shapes]


def range_text(bounds: Interval) -> str:
    return str(bounds.low) if bounds.point is not None else f"{bounds.low}..{'' if bounds.high == inf else bounds.high}"


def _bounded(call: Call, given: Sequence[Range]) -> Call:
    """The call with a name for each unknown size, and a simplifier that knows the bounds."""
    inputs, conditions, known = [], [], dict[Expr, Interval]()
    for label, tensor, ranges in zip(call.input_instances.labels(), call.inputs, given, strict=True):
        sizes = []
        for axis, size in enumerate(tensor.shape or ()):
            bounds = ranges[axis] if ranges else NOT_NEGATIVE
            if size.has_unknown:
                size = symbol(f"{label}.shape[{axis}]") if bounds.point is None else integer(bounds.point)
            if size.constant is None:
                known[size] = _overlap(size, bounds, known.get(size, bounds))
                conditions.append(apply(Kind.GE, size, int(bounds.low)))
                conditions += [apply(Kind.LE, size, int(bounds.high))] if bounds.high < inf else []
            sizes.append(size)
        inputs.append(tensor._replace(shape=tensor.shape and tuple(sizes)))
    return replace(call, inputs=inputs, simplify=Simplifier(Assumptions(tuple(conditions))))


def _overlap(size: Expr, found: Interval, wanted: Interval) -> Interval:
    if (both := found.meet(wanted)).low > both.high:
        raise Refusal(
            Message("the size {size}", size=size),
            Message("a range that meets {range}", range=range_text(wanted)),
            range_text(found),
        )
    return both


class _Bounds:
    """Interval arithmetic, narrowed by what the rule required: an input outside that has no output to bound."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self._required: dict[Expr, Interval] = {}
        for size, limit in call.limits:
            if size.constant is None:
                wanted = call.bounds(limit) if isinstance(limit, Expr) else limit
                self._required[size] = self._required.get(size, wanted).meet(wanted)
        self._memo: dict[Expr, Interval] = {}

    def __call__(self, size: Expr) -> Interval:
        bounds = fold(size, self._visit, self._memo).meet(self._call.bounds(size))
        return _overlap(size, bounds, NOT_NEGATIVE)

    def _visit(self, term: Expr, args: list[Interval]) -> Interval:
        if term.constant is not None or term.kind in VARIABLES:
            bounds = self._call.bounds(term)
        elif broadcast_operands(term):
            bounds = _broadcast(args[2], args[1])
        else:
            bounds = intervals.apply(term.kind, args)
        return _overlap(term, bounds, self._required.get(term, bounds))


def _broadcast(a: Interval, b: Interval) -> Interval:
    """The sizes are equal, or one of them is 1."""
    ways = [a.meet(b), *(other for one, other in ((a, b), (b, a)) if one.low <= 1 <= one.high)]
    if not (ends := [end for way in ways if way.low <= way.high for end in way]):
        raise Refusal(
            "the inputs",
            "ranges that broadcast",
            with_and((range_text(a), range_text(b))),
        )
    return intervals.hull(ends)
