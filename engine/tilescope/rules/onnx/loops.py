"""Loop and Scan. A Loop's body is inferred until the shapes that it carries hold in every iteration."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from tilescope.diagnostics import Message
from tilescope.graph.model import Body
from tilescope.graph.scope import Loop
from tilescope.inference import result as results
from tilescope.inference.context import Output, RuleError
from tilescope.inference.result import Visit
from tilescope.rules.families import checked_axis
from tilescope.rules.geometry.sizes import ONE, ZERO, agree, check_count, replaced
from tilescope.rules.onnx.branches import as_output, truth
from tilescope.rules.onnx.entering import Value, body_of, enter, listed_inputs
from tilescope.rules.onnx.node import Node, Result, operator
from tilescope.symbolic import Expr, Kind, Shape, all_of, apply, maximum, symbol
from tilescope.symbolic.terms import subterms

_ENDLESS = 2**31 - 1
"""Exporters write a `while` loop with the largest integer as its trip count."""


class _Pass(NamedTuple):
    """One inference of the body."""

    result: results.Result
    entering: Sequence[Value]
    leaving: Sequence[Value]
    scanned: Sequence[Value]
    goes_on: Expr | None


_Run: TypeAlias = Callable[[Sequence[Value]], _Pass]


def _settled(node: Node, run: _Run, initial: Sequence[Value]) -> _Pass:
    """Each size or element that an iteration changes becomes unknown, until none does."""

    def widened(position: int, before: Value, after: Value) -> Value:
        if before.shape is None or after.shape is None or len(before.shape) != len(after.shape):
            return Value(None, before.dtype)
        pairs = enumerate(zip(before.shape, after.shape, strict=True))
        shape = tuple(a if node.simplify.same(a, b) else node.unknown(f"carried {position}:{d}") for d, (a, b) in pairs)
        is_kept = shape == before.shape and before.elements == after.elements
        return Value(shape, before.dtype, before.elements if is_kept else None)

    last = run(initial)
    while not last.result.errors:
        wider = list(map(widened, range(len(initial)), last.entering, last.leaving))
        if wider == list(last.entering):
            break
        last = run(wider)
    return last


def _parted(body: Body, outputs: Sequence[Value], carried: int) -> tuple[Sequence[Value], Sequence[Value]]:
    if len(outputs) < carried:
        cause = "its {role} has {n} output(s), and needs at least {wanted}"
        raise RuleError(cause, role=body.role, n=len(outputs), wanted=carried)
    return outputs[:carried], outputs[carried:]


def _stacked(value: Value, count: Expr, axis: int = 0) -> Output:
    if (shape := value.shape) is None:
        return as_output(Value(None, value.dtype))
    axis = checked_axis(axis, len(shape) + 1, "scan_output_axes")
    return Output((*shape[:axis], count, *shape[axis:]), value.dtype)


@operator("Loop")
def loop(node: Node) -> list[Result]:
    """carried = its first shape, plus trips × what one iteration adds; scanned = [trips, *the body's output]"""
    body = body_of(node, "body")
    first = node.has(0) + node.has(1)
    initial = list(map(Value.of, node.op.inputs[first : listed_inputs(node, body)]))
    given = node.scalar(0) if node.has(0) else None
    is_counted = given is not None and not given.has_unknown and (given.constant or 0) < _ENDLESS
    trips = node.simplify(maximum(given, 0)) if given and is_counted else None
    starts = truth(node, Value.of(node.input(1))) if node.has(1) else ONE
    has_trip = ONE if given is None else None if given.has_unknown else apply(Kind.GE, given, 1)
    guard = node.simplify(all_of(starts, has_trip)) if starts and has_trip else None
    span = Loop(body.index, ZERO, given, ONE) if given and trips and trips is not ZERO else None
    index = symbol(body.index) if span else node.unknown("iteration")

    def run(entering: Sequence[Value]) -> _Pass:
        counters = Value((), "INT64", (index,)), Value((), "BOOL", (ONE,))
        result, outputs = enter(node, body, [*counters, *entering], loop=span)
        (goes_on, *leaving), scanned = _parted(body, outputs, 1 + len(entering))
        return _Pass(result, entering, leaving, scanned, truth(node, goes_on))

    last = _settled(node, run, initial)
    carried = [_Carried(node, index, *values) for values in zip(initial, last.entering, last.leaving, strict=True)]
    if span and any(value.grows for value in carried):
        last = run([value.after(index) for value in carried])
    count = trips if starts is ONE and last.goes_on is ONE else None
    indices = () if span is None else (ZERO, count - 1) if count else (ZERO,)
    node.visits.append(Visit(body, last.result, guard, indices))
    # All iterations must give a scanned output one shape, but its formula can hold the index.
    steady = [value.mapped(lambda size: _without(node, index, size)) for value in last.scanned]
    return [
        *(as_output(value.final(count, guard)) for value in carried),
        *(_stacked(value, count or node.unknown("trips")) for value in steady),
    ]


def _varies(index: Expr, size: Expr) -> bool:
    return size.has_unknown or index in subterms([size])


def _without(node: Node, index: Expr, size: Expr) -> Expr:
    return node.unknown(f"varying {size.digest}") if _varies(index, size) else size


class _Carried:
    """A tensor that each iteration hands to the next."""

    def __init__(self, node: Node, index: Expr, initial: Value, entering: Value, leaving: Value) -> None:
        self._node, self._index, self._entering = node, index, entering
        has_rank = (
            entering.shape is not None and leaving.shape is not None and len(entering.shape) == len(leaving.shape)
        )
        self._axes = list(zip(initial.shape or (), entering.shape or (), leaving.shape or (), strict=False))
        self._has_rank = has_rank
        self.grows = any(before is not first and self._step(before, after) for first, before, after in self._axes)

    def _step(self, before: Expr, after: Expr) -> Expr | None:
        """What every iteration adds to a size."""
        step = self._node.simplify(after - before)
        return None if _varies(self._index, step) else step

    def _size(self, count: Expr | None, first: Expr, before: Expr, after: Expr) -> Expr | None:
        if before is first:
            return first
        step = self._step(before, after)
        return self._node.simplify(first + step * count) if step and count else None

    def _with(self, shape: Shape) -> Value:
        return self._entering._replace(shape=shape) if self._has_rank else Value(None, self._entering.dtype)

    def after(self, count: Expr) -> Value:
        return self._with(tuple(self._size(count, *axis) or axis[1] for axis in self._axes))

    def final(self, count: Expr | None, guard: Expr | None) -> Value:
        def replacing(first: Expr, before: Expr, after: Expr) -> Expr:
            """A size that every iteration sets anew."""
            if guard is None or _varies(self._index, after):
                return self._node.unknown(f"final {before.name}")
            return apply(Kind.SELECT, guard, after, first)

        return self._with(tuple(self._size(count, *axis) or replacing(*axis) for axis in self._axes))


@operator("Scan")
def scan(node: Node) -> list[Result]:
    """state = its first shape; scanned = the body's output, with the inputs' length at its scan axis"""
    body, count = body_of(node, "body"), node.positive("num_scan_inputs")
    # In operator set 8, every tensor has a batch axis in front, and the first input holds lengths.
    has_batch = node.before(9)
    operands = node.op.inputs[has_batch and node.has(0) : listed_inputs(node, body)]
    if count > len(operands):
        raise RuleError("it needs {needed} input(s), and has {n}", needed=count, n=len(operands))
    first = len(node.op.inputs[: listed_inputs(node, body)]) - count
    sequences = [node.op.valid(first + k, least_rank=1 + has_batch) for k in range(count)]
    batch = sequences[0][:has_batch]
    axes = node.op.integers("scan_input_axes", [0] * count)
    check_count("scan_input_axes", axes, count)
    slices, length = [], None
    for number, (operand, whole, axis) in enumerate(zip(operands[-count:], sequences, axes, strict=True)):
        shape = whole[has_batch:]
        size = shape[checked_axis(axis, len(shape), "scan_input_axes")]
        name = Message("the length of scan input {number}", number=number)
        length = agree(node.simplify, name, size, "that of those before it", length or size)
        slices.append(Value(replaced(shape, axis), operand.dtype))

    states = [Value(x.valid and x.valid[has_batch:], x.dtype) for x in operands[:-count]]
    result, outputs = enter(node, body, [*states, *slices])
    leaving, scanned = _parted(body, outputs, len(states))
    for number, (before, after) in enumerate(zip(states, leaving, strict=True)):
        for axis, (was, now) in enumerate(zip(before.shape or (), after.shape or (), strict=False)):
            name = Message("axis {axis} of state {number} after a step", axis=axis, number=number)
            agree(node.simplify, name, now, "its size before", was)
    steps = length or ZERO
    node.visits.append(Visit(body, result, None if steps.has_unknown else node.simplify(apply(Kind.GE, steps, 1))))
    output_axes = node.op.integers("scan_output_axes", [0] * len(scanned))
    check_count("scan_output_axes", output_axes, len(scanned))
    stacked = [_stacked(value, steps, axis) for value, axis in zip(scanned, output_axes, strict=True)]
    return [x if x.shape is None else Output((*batch, *x.shape), x.dtype) for x in (*map(as_output, states), *stacked)]
