"""Runs all of a kernel's loops in order, and then looks at what they left."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from itertools import count

from tilescope.diagnostics import Message
from tilescope.execute import loops
from tilescope.execute.replay import regions
from tilescope.execute.replay.body import Body
from tilescope.execute.replay.drawing import Marks, picture_of, picture_of_boxes
from tilescope.execute.replay.events import Event, Happening
from tilescope.execute.replay.limits import MAX_ITERATIONS, Allowance, TooLargeError
from tilescope.execute.replay.picture import Mark
from tilescope.graph.model import DYNAMIC
from tilescope.inference.dependence import Flow
from tilescope.kernel.extents import walked_axes
from tilescope.kernel.site import Site, VariableId
from tilescope.kernel.whole import Kernel, is_size
from tilescope.symbolic import Evaluator, name_of

AMPLE = 2**30

Iteration = tuple[Site, Mapping[str, int]]


def replay(
    kernel: Kernel, sizes: Mapping[str, int], only: Iteration | None = None, guess: int = AMPLE, *,
    sought: Collection[Happening] = tuple(Happening), allowance: Allowance | None = None,
) -> Iterator[Event]:  # fmt: skip
    """What goes wrong at these sizes, in all iterations or in one. Work that cannot show what is sought is left out.

    A free size or a value that is not given is 1. A promised size is the least that holds every access, as the
    accesses are when it is `guess`.
    """
    terms, allowance = kernel.variables, allowance or Allowance()
    promised = [name_of(t) for t in terms if is_size(t) and t not in kernel.free_sizes and name_of(t) not in sizes]
    values = dict.fromkeys(map(name_of, terms), 1) | dict.fromkeys(promised, guess) | dict(sizes)
    iterations = [only] if only else list(_iterations(kernel.sites, values))
    allowance.spend(sum(len(site.windows) + len(site.placements) for site, _ in iterations))
    values |= _fitted(iterations, values, promised)
    memory: dict[VariableId, Marks] = {}
    for site, indices in iterations:
        value = Evaluator({**values, **indices})
        if Happening.READ_OUTSIDE in sought or Happening.WRITE_OUTSIDE in sought:
            yield from regions.overruns(site, value)
        if Happening.COLLISION in sought:
            yield from regions.collisions(site, value)
        if Happening.LEAK in sought or Happening.GAP in sought:
            events = Body(kernel, site, value, None if only else memory).run(allowance)
            yield from (event._replace(indices=indices) for event in events)
        if Happening.OPERANDS_DISAGREE in sought or Happening.SIZE_OUTSIDE_TILE in sought:
            yield from _size_events(site, value)
    if not only and kernel.is_complete:
        if Happening.GAP in sought:
            yield from _gaps(kernel, Evaluator(values), memory)
        yield from _unread_ends(kernel, iterations, values)


def _iterations(sites: Sequence[Site], values: Mapping[str, int]) -> Iterator[Iteration]:
    turns = count(1)

    def count_turn(*_where: object) -> None:
        if next(turns) > MAX_ITERATIONS:
            raise TooLargeError(Message("the loops run more than {n:,} times", n=MAX_ITERATIONS))

    nodes = loops.nodes_of_scopes((site, site.result.scope) for site in sites)
    return loops.iterations(nodes, lambda indices: Evaluator({**values, **indices}), count_turn)


def _fitted(iterations: Sequence[Iteration], values: Mapping[str, int], promised: Sequence[str]) -> dict[str, int]:
    fitted = dict.fromkeys(promised, 1)
    for site, indices in iterations if promised else ():
        value = Evaluator({**values, **indices})
        for move in (*site.loads, *site.placements):
            for limit, end in zip(site.limit(move.tensor), move.end, strict=True):
                if (name := name_of(limit)) in fitted and value(end) < AMPLE and all(value(n) > 0 for n in move.size):
                    fitted[name] = max(fitted[name], value(end))
    return fitted


def _size_events(site: Site, value: Evaluator) -> Iterator[Event]:
    for op in site.operations:
        if site.flow(op) is Flow.MATMUL:
            a, b = (site.valid(tensor)[axis] for tensor, axis in zip(op.inputs, site.inner_axes(op), strict=False))
            if value(a) != value(b) and b.constant != site.static(op.inputs[1])[site.inner_axes(op)[1]]:
                yield Event(Happening.OPERANDS_DISAGREE, site, op, op.inputs[1])
        elif site.flow(op) in (Flow.ELEMENTWISE, Flow.CHOICE):
            tile, result = site.static(op.outputs[0]), site.valid(op.outputs[0])
            for tensor in op.inputs:
                sizes = zip(site.static(tensor), tile, site.valid(tensor), result, strict=False)
                if any(n == whole != have.constant and value(have) != value(want) for n, whole, have, want in sizes):
                    yield Event(Happening.OPERANDS_DISAGREE, site, op, tensor)
    tiles = site.tiled or site
    for op in tiles.operations:
        tensor, found = op.outputs[0], tiles.result.shapes[op.outputs[0]]
        is_real = tiles.flow(op) is not Flow.PLACE and (tensor not in tiles.windows or tiles.is_loaded(tensor))
        sizes_here = zip(value.shape(found.valid) or (), found.static or (), strict=True)
        if is_real and any(n != DYNAMIC and size is not None and not 0 <= size <= n for size, n in sizes_here):
            yield Event(Happening.SIZE_OUTSIDE_TILE, tiles, op, tensor)


def _gaps(kernel: Kernel, value: Evaluator, memory: Mapping[VariableId, Marks]) -> Iterator[Event]:
    for variable, moves in kernel.writes.items():
        site, move = moves[-1]
        if not kernel.must_be_filled(variable):
            continue
        name, marks = site.name(move.tensor), memory.get(variable)
        if marks is None:
            limit = [value(size) for size in site.limit(move.tensor)]
            picture = partial(picture_of_boxes, name, [([0] * len(limit), limit, Mark.UNWRITTEN)], Mark.UNWRITTEN)
            if all(n > 0 for n in limit):
                yield Event(Happening.GAP, site, move.operation, move.tensor, picture)
        elif (marks == Mark.UNWRITTEN).any():
            yield Event(
                Happening.GAP, site, move.operation, move.tensor, partial(picture_of, name, marks, Mark.UNWRITTEN)
            )


def _unread_ends(kernel: Kernel, iterations: Sequence[Iteration], values: Mapping[str, int]) -> Iterator[Event]:
    reach: dict[tuple[VariableId | None, int], int] = {}
    for site, indices in iterations:
        value = Evaluator({**values, **indices})
        for move in site.reads():
            for axis, end in enumerate(move.end if all(value(n) > 0 for n in move.size) else ()):
                key = site.variable(move.tensor), axis
                reach[key] = max(reach.get(key, 0), value(end))
    for variable, moves in kernel.reads.items():
        site, move = moves[-1]
        limit = site.limit(move.tensor)
        whole = [Evaluator(values)(size) for size in limit]
        for axis, _ in walked_axes(kernel, variable) if all(n > 0 for n in whole) else ():
            read = reach.get((variable, axis), 0)
            if read < whole[axis]:
                start = [read if d == axis else 0 for d in range(len(whole))]
                boxes = [([0] * len(whole), whole, Mark.DATA), (start, whole, Mark.UNREAD)]
                picture = partial(picture_of_boxes, site.name(move.tensor), boxes, Mark.UNREAD)
                yield Event(Happening.UNREAD, site, move.operation, move.tensor, picture)
