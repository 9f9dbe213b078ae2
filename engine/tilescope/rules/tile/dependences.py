"""The element dependences that several families share, and the pieces from which each family builds its own."""

from collections.abc import Callable, Sequence
from functools import lru_cache

from tilescope.graph.model import Operation, StaticShape
from tilescope.inference.dependence import Axis, Dependence, Flow, Layout, Link, Read
from tilescope.symbolic import Shape, integer

ANY, MIXED, PICKED = Axis(Link.ANY), Axis(Link.MIXED), Axis(Link.PICKED)


def follows(axis: int) -> Axis:
    return Axis(Link.FOLLOWS, axis)


@lru_cache(maxsize=256)
def in_order(rank: int, first: int = 0) -> tuple[Axis, ...]:
    """Axes that follow those of the output, from `first` on."""
    return tuple(map(follows, range(first, first + rank)))


def replaced(axes: Sequence[Axis], position: int, axis: Axis) -> tuple[Axis, ...]:
    return tuple(axis if k == position % len(axes) else other for k, other in enumerate(axes))


def broadcast(source: StaticShape, target: StaticShape) -> Read:
    """The last axes match, and a static size of 1 is repeated."""
    first = len(target) - len(source)
    return Read(tuple(ANY if d < 0 or n == 1 != target[d] else follows(d) for d, n in enumerate(source, first)))


def axis_of(layout: Layout, rank: int) -> int | None:
    """The attribute `axis`, counted from the front. The default is the last."""
    axis = layout.operation.attributes.get("axis", -1)
    return axis % rank if isinstance(axis, int) and -rank <= axis < rank else None


def offset_of(operation: Operation, rank: int) -> Shape:
    """Where a window starts in its source, or a placed tile in its target."""
    zeros = (integer(0),) * rank
    offset, base = operation.expressions("offset") or zeros, operation.expressions("base_offset")
    if len(offset) != rank or len(base or zeros) != rank:
        return zeros
    return tuple(at - start for at, start in zip(offset, base, strict=True)) if base else offset


def swapping(operation: Operation, rank: int) -> tuple[Axis, ...]:
    """The axes in order, but for the two that the operation swaps."""
    axes, swap = in_order(rank), operation.attributes.get("axes")
    if operation.attributes.get("l1_to_l0_transpose") is True or operation.opcode in ("L1_TO_L0At", "L1_TO_L0Bt"):
        swap = [0, 1]
    if isinstance(swap, list) and len(swap) == 2 and all(isinstance(k, int) and -rank <= k < rank for k in swap):
        return replaced(replaced(axes, swap[0], axes[swap[1]]), swap[1], axes[swap[0]])
    return axes


def of_one_rank(flow: Flow, first: Callable[[Layout], Read | None]) -> Dependence:
    """The first input has the output's rank and is read so. Any others, such as a row of scales, are broadcast."""

    def reads(layout: Layout) -> list[Read] | None:
        if not layout.inputs or len(layout.inputs[0]) != len(layout.output) or (read := first(layout)) is None:
            return None
        return [read, *(broadcast(shape, layout.output) for shape in layout.inputs[1:])]

    return Dependence(flow, reads)


def along(flow: Flow, link: Link) -> Dependence:
    """One axis is linked so, and the others follow."""

    def read(layout: Layout) -> Read | None:
        axis = axis_of(layout, rank := len(layout.output))
        return None if axis is None else Read(replaced(in_order(rank), axis, Axis(link, axis)))

    return of_one_rank(flow, read)


def with_last_axis(shape: StaticShape, *, step: int = 1, per: int = 1, start: int = 0, width: int = 1) -> Read | None:
    last = len(shape) - 1
    return Read((*in_order(last), Axis(Link.FOLLOWS, last, step, per, start, width))) if shape else None


def each_broadcast(layout: Layout) -> list[Read]:
    return [broadcast(shape, layout.output) for shape in layout.inputs]


def _window(layout: Layout) -> Read:
    operation, rank = layout.operation, len(layout.output)
    return Read(swapping(operation, rank), source_offset=offset_of(operation, rank))


def _place(layout: Layout) -> Read:
    operation, rank = layout.operation, len(layout.output)
    return Read(swapping(operation, rank), target_offset=offset_of(operation, rank))


def _rescaled(layout: Layout) -> Read | None:
    have, want = (shape[-1] if shape else 0 for shape in (layout.inputs[0], layout.output))
    if min(have, want) < 1 or max(have, want) % min(have, want):
        return None
    return with_last_axis(layout.output, step=max(have // want, 1), per=max(want // have, 1), width=-(-have // want))


CREATE = Dependence(Flow.CREATE, lambda layout: None if layout.inputs else [])
ELEMENTWISE = Dependence(Flow.ELEMENTWISE, each_broadcast)
ALIGNED = Dependence(Flow.ALIGNED, each_broadcast)
WINDOW = of_one_rank(Flow.WINDOW, _window)
PLACE = of_one_rank(Flow.PLACE, _place)
RESCALED = of_one_rank(Flow.ALIGNED, _rescaled)
"""The last axis keeps its order, in more or fewer elements."""
