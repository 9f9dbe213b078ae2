"""Where a tile lies in a whole tensor: by the view or copy that it descends from, or the write that it leads to."""

from collections.abc import Iterator
from functools import partial
from math import prod
from typing import NamedTuple

from tilescope.graph.model import DYNAMIC, Operation, StaticShape, TensorId
from tilescope.inference import flow
from tilescope.inference.dependence import Flow, Read
from tilescope.inference.result import Result
from tilescope.symbolic import Evaluator, ExpressionError, Shape, integer, name_of, variables

_IN_PLACE = (Flow.ELEMENTWISE, Flow.CHOICE, Flow.ALIGNED, Flow.EXPAND, Flow.SCAN)


class TilePlace(NamedTuple):
    tile: TensorId
    whole: TensorId
    offset: Shape
    """Along the axes of `whole`."""
    axes: tuple[int, ...]
    """For each axis of `whole`, the tile's."""
    move: Operation | None = None
    """The read or the write that places it. None for a tile on its own."""
    is_read: bool = False


class Span(NamedTuple):
    """One axis of a placed tile, in numbers."""

    whole: int
    start: int
    tile: int
    valid: int
    data: int | None = None
    """How much of it holds data, by policy derive. More than that can be called valid."""

    @property
    def filled(self) -> int:
        """How many valid positions hold data."""
        return max(self.valid if self.data is None else min(self.valid, self.data), 0)

    @property
    def overrun(self) -> int:
        """How many valid positions lie outside the whole tensor."""
        inside = max(min(self.start + self.valid, self.whole) - max(self.start, 0), 0)
        return max(self.valid, 0) - inside


def places_of(result: Result, tensor: TensorId) -> list[TilePlace]:
    """Where it is read from and where it is written to. A whole input or output gives the first of its tiles."""
    if not _static(result, tensor):
        return []
    function = result.specialised
    if tensor in function.boundary:
        first = next(_tiles(result, tensor), None)
        if found := [place for place in _placed(result, first) if place.whole == tensor] if first is not None else []:
            return found
    return _placed(result, tensor) or [_alone(result, tensor)]


def places_at(result: Result, operation: Operation) -> list[TilePlace]:
    """Those of the tile that the operation makes or, if it writes one into a tensor, of that tile."""
    if operation.inputs and _flow(result, operation) is Flow.PLACE:
        start = _across(result, _alone(result, operation.inputs[0]), operation, operation.outputs[0], backward=False)
        written = _walk(result, start, backward=False) or start
        return [written, *filter(None, [_walk(result, _alone(result, start.tile), backward=True)])]
    return places_of(result, operation.outputs[0]) if operation.outputs else []


def spans_of(result: Result, place: TilePlace, evaluate: Evaluator, derived: Shape | None = None) -> list[Span] | None:
    """None where a size has no value. `derived` is the tile's valid shape under policy derive."""
    tile, valid = _extent(result, place.tile), result.occupied(place.tile) or ()
    whole, spans = _extent(result, place.whole), []
    for size, start, axis in zip(whole, place.offset, place.axes, strict=True):
        try:
            span = Span(evaluate(size), evaluate(start), evaluate(tile[axis]), evaluate(valid[axis]))
        except ExpressionError:
            return None
        spans.append(
            span._replace(data=evaluate.attempt(derived[axis])) if derived and len(derived) == len(valid) else span
        )
    return spans


def unset_in(result: Result, place: TilePlace, evaluate: Evaluator) -> list[str]:
    """The variables that the place needs, and that have no value."""
    terms = variables([*place.offset, *_extent(result, place.whole), *(result.shapes[place.tile].valid or ())])
    return [name_of(term) for term in terms if evaluate.attempt(term) is None]


def _static(result: Result, tensor: TensorId) -> StaticShape:
    """Without the padding that only aligns it. Empty for a tensor that cannot be drawn."""
    found = result.shapes.get(tensor)
    static = (result.function.tensors[tensor].unpadded or found.static or ()) if found else ()
    return static if found and len(static) == len(found.valid or ()) else ()


def _extent(result: Result, tensor: TensorId) -> Shape:
    found = result.shapes[tensor]
    sizes = zip(_static(result, tensor), found.declared or found.valid or (), strict=False)
    return tuple(size if n == DYNAMIC else integer(n) for n, size in sizes)


def _flow(result: Result, operation: Operation) -> Flow:
    return flow.flow_of(operation) if _read(result, operation) else Flow.UNKNOWN


def _read(result: Result, operation: Operation) -> Read | None:
    """How the operation reads its first input, where that and its result can be drawn and have one rank."""
    ranks = {len(_static(result, tensor)) for tensor in (*operation.inputs[:1], *operation.outputs[:1])}
    if len(ranks) != 1 or 0 in ranks or not all(tensor in result.shapes for tensor in operation.inputs):
        return None
    return next(iter(flow.reads_of(result.function, operation, partial(_static, result)) or ()), None)


def _alone(result: Result, tensor: TensorId) -> TilePlace:
    rank = len(_static(result, tensor))
    return TilePlace(tensor, tensor, (integer(0),) * rank, tuple(range(rank)))


def _placed(result: Result, tensor: TensorId) -> list[TilePlace]:
    found = (_walk(result, _alone(result, tensor), backward=backward) for backward in (True, False))
    return [place for place in found if place]


def _tiles(result: Result, whole: TensorId) -> Iterator[TensorId]:
    """The tiles that are read from a tensor or written into it, past the views of all of it."""
    function, pending = result.specialised, [whole]
    for tensor in pending:
        parts = [op.outputs[0] for op in function.readers.get(tensor, ()) if _flow(result, op) is Flow.WINDOW]
        parts += [op.inputs[0] for op in function.writers.get(tensor, ()) if _flow(result, op) is Flow.PLACE]
        for part in parts:
            if _static(result, part) != _static(result, whole):
                yield part
            elif part not in pending:
                pending.append(part)


def _walk(result: Result, start: TilePlace, *, backward: bool) -> TilePlace | None:
    """The nearest input or output that the tile's elements keep their places in, or else the nearest larger tensor."""
    function, pending, seen = result.specialised, [start], {start.whole}
    for place in pending:
        if place.move and place.whole in function.boundary:
            return place
        users = (function.writers if backward else function.readers).get(place.whole, ())
        is_split = not backward and _is_split(result, place.whole)
        # Which of several writers supplies the tile depends on the sizes.
        for op in () if backward and len(users) > 1 else users:
            for tensor in _linked(result, op, place.whole, backward=backward):
                if tensor in seen:
                    continue
                moved = _across(result, place, op, tensor, backward=backward)
                narrows = _flow(result, op) is (Flow.PLACE if backward else Flow.WINDOW)
                if not narrows or is_split or _fits(result, moved):
                    seen.add(tensor)
                    pending.append(moved)
    return next((place for place in pending if place.move and _is_larger(result, place)), None)


def _is_larger(result: Result, place: TilePlace) -> bool:
    whole, tile = _static(result, place.whole), [_static(result, place.tile)[axis] for axis in place.axes]
    return list(whole) != tile and all(a == DYNAMIC or a >= b >= 0 for a, b in zip(whole, tile, strict=True))


def _fits(result: Result, place: TilePlace) -> bool:
    """Whether all of the tile surely lies inside."""
    tile, at_most = _extent(result, place.tile), result.simplify.at_most
    sizes = zip(place.offset, place.axes, _extent(result, place.whole), strict=True)
    return all(at_most(integer(0), start) and at_most(start + tile[axis], size) for start, axis, size in sizes)


def _is_split(result: Result, tensor: TensorId) -> bool:
    """Whether its windows hold as much as it does, as when a matmul's result goes on in smaller tiles."""
    static, readers = _static(result, tensor), result.specialised.readers.get(tensor, ())
    windows = {op.expressions("offset"): op.outputs[0] for op in readers if _flow(result, op) is Flow.WINDOW}
    return DYNAMIC not in static and sum(prod(_static(result, part)) for part in windows.values()) >= prod(static)


def _linked(result: Result, op: Operation, tensor: TensorId, *, backward: bool) -> list[TensorId]:
    kind = _flow(result, op)
    if kind in _IN_PLACE and (not backward or tensor == op.outputs[0]):
        others = op.inputs if backward else op.outputs[:1]
        return [other for other in others if _static(result, other) == _static(result, tensor)]
    if kind in (Flow.WINDOW, Flow.PLACE, Flow.TRANSPOSE):
        near, far = (op.outputs[0], op.inputs[0]) if backward else (op.inputs[0], op.outputs[0])
        return [far] if near == tensor else []
    return []


def _across(result: Result, place: TilePlace, op: Operation, tensor: TensorId, *, backward: bool) -> TilePlace:
    kind, rank = _flow(result, op), len(place.axes)
    if kind in _IN_PLACE or (read := _read(result, op)) is None:
        return place._replace(whole=tensor)
    shift = read.source_offset or read.target_offset or (integer(0),) * rank
    order = read.order if backward else [read.order.index(axis) for axis in range(rank)]
    widens = kind is (Flow.WINDOW if backward else Flow.PLACE)
    if widens:
        offset = tuple(place.offset[axis] + at for axis, at in zip(order, shift, strict=True))
    else:
        offset = tuple(place.offset[axis] - shift[axis] for axis in order)
    is_named = widens and (place.move is None or any(at.constant != 0 for at in shift))
    axes, move = tuple(place.axes[axis] for axis in order), op if is_named else place.move
    return TilePlace(place.tile, tensor, result.simplify.shape(offset), axes, move, backward)
