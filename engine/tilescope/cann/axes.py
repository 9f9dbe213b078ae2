"""Which input axis became which output axis. No rule says so: it is found by running the rule on other sizes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

from tilescope.inference.context import RuleError
from tilescope.rules.cann.core.context import Call
from tilescope.rules.cann.core.operators import Operator
from tilescope.rules.families import ONE, broadcast_operands
from tilescope.symbolic import Expr, ExpressionError, Shape, substitute, symbol, variables

MAX_TRACED = 96
"""Input axes. Each costs a few runs of the rule."""

Axis: TypeAlias = tuple[int, int]
"""A tensor's flat position, and one of its axes."""


class Link(NamedTuple):
    source: Axis
    target: Axis
    is_copy: bool
    """Whether the size is carried over, and not only used to compute the output's."""


def trace_axes(operator: Operator, call: Call) -> list[Link]:
    # The shape of a constant follows from its values, and cannot change by itself.
    sizes = _by_axis([tensor.shape if tensor.values is None else None for tensor in call.inputs])
    if len(sizes) > MAX_TRACED:
        return []
    tracer, links = _Tracer(operator, call, sizes), set[Link]()
    # A number wins over a name that must equal it, so axes of one size have to be named together.
    for size in dict.fromkeys(sizes.values()):
        links |= set(tracer.by_names([axis for axis in sizes if sizes[axis] is size]))
    for axis in sizes:
        if all(link.source != axis for link in links):
            links |= set(tracer.by_names([axis])) or set(tracer.by_doubling(axis))
    return sorted(links)


def _by_axis(shapes: Sequence[Shape | None]) -> dict[Axis, Expr]:
    return {(k, axis): size for k, shape in enumerate(shapes) for axis, size in enumerate(shape or ())}


class _Tracer:
    def __init__(self, operator: Operator, call: Call, sizes: Mapping[Axis, Expr]) -> None:
        self._operator, self._call, self._sizes = operator, call, sizes
        self._outputs = self._run({})

    def by_names(self, axes: Sequence[Axis]) -> Iterator[Link]:
        """Give these axes names, and see where the names come out."""
        names = {symbol(f"traced_{k}_{axis}"): (k, axis) for k, axis in axes}
        originals = {name.name: self._sizes[axis] for name, axis in names.items()}
        for target, size in self._changed({axis: name for name, axis in names.items()}).items():
            if self._is_same(substitute(size, originals), self._outputs[target]):
                carried = [self._call.simplify(part) for part in _broadcast_parts(size)]
                for name in names.keys() & variables(carried):
                    is_stretched = name in carried and originals[name.name] is ONE and self._outputs[target] is not ONE
                    if not is_stretched:
                        yield Link(names[name], target, name in carried)

    def by_doubling(self, axis: Axis) -> Iterator[Link]:
        """For a rule that needs numbers. A size of 1 often means something else, so it is left alone."""
        if (self._sizes[axis].constant or 0) > 1:
            for target, size in self._changed({axis: (doubled := self._sizes[axis] * 2)}).items():
                yield Link(axis, target, size is doubled and self._outputs[target] is self._sizes[axis])

    def _is_same(self, a: Expr, b: Expr) -> bool:
        return self._call.simplify.same(a, b) or (a.has_unknown and b.has_unknown)

    def _changed(self, changes: Mapping[Axis, Expr]) -> dict[Axis, Expr]:
        try:
            outputs = self._run(changes)
        except (RuleError, ExpressionError):
            return {}
        if outputs.keys() != self._outputs.keys():
            return {}
        return {axis: size for axis, size in outputs.items() if size is not self._outputs[axis]}

    def _run(self, changes: Mapping[Axis, Expr]) -> dict[Axis, Expr]:
        inputs = [
            tensor._replace(shape=tensor.shape and tuple(changes.get((k, d), n) for d, n in enumerate(tensor.shape)))
            for k, tensor in enumerate(self._call.inputs)
        ]
        return _by_axis([output.shape for output in self._operator.shapes(replace(self._call, inputs=inputs))])


def _broadcast_parts(size: Expr) -> list[Expr]:
    parts, waiting = [], [size]
    while waiting:
        if operands := broadcast_operands(part := waiting.pop()):
            waiting += operands
        else:
            parts.append(part)
    return parts
