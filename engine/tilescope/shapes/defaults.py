"""Values that show a partial tile, inside the loops' ranges where those are known."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import count

from tilescope.graph import facts
from tilescope.graph.model import DYNAMIC, GraphKind, StaticShape
from tilescope.inference.result import Result
from tilescope.shapes.bindings import Role, Variable, free_variables
from tilescope.shapes.iterations import Iterations, Span
from tilescope.shapes.preconditions import meeting
from tilescope.symbolic import Evaluator, Expr, Kind, Shape, name_of, runtime, variables
from tilescope.symbolic.terms import subterms

_SAMPLED_SHAPES = 24
_SEARCHED_VARIABLES = 40
_TILE_IF_UNKNOWN = 16
_FULL_BLOCKS = (2, 0, 1, 3, 4)
_BATCH, _CHANNELS = 2, 3
# Large enough for an image to survive a network's strides, and unlike the usual widths of layers.
_FIRST_LENGTH, _LENGTH_STEP = 70, 14


def default_values(result: Result, free: Sequence[Variable]) -> dict[str, int]:
    if result.function.kind is GraphKind.MODEL:
        # A body opens at the sizes of the graph around it, where it runs at those.
        outer = default_values(result.caller, free_variables(result.caller)) if result.caller else {}
        return meeting(result, {name: outer.get(name, value) for name, value in _distinct_sizes(free).items()})
    tiles = _sampled_tiles(result)
    iterations = Iterations(result.scope)
    candidates = _candidate_sizes(tiles, iterations)
    ranged = {loop.index for loop in iterations.loops}
    values = {v.name: _FULL_BLOCKS[0] if v.role is Role.INDEX else candidates[0] for v in free if v.name not in ranged}
    uses = [{name_of(variable) for variable in variables(shape)} for shape, _ in tiles]

    limits = variables([*iterations.conditions, *(limit for loop in iterations.loops for limit in loop.limits)])
    scored = set(map(name_of, limits)).union(*uses)
    pages = {name: 0 for name in _page_numbers(result, limits) if name in values}
    values |= pages

    def score(trial: Mapping[str, int], name: str) -> tuple[bool, int]:
        spans = iterations.runs(trial)
        evaluate = Evaluator({**trial, **last_iteration(spans or [])})
        relevant = [tile for tile, names in zip(tiles, uses, strict=True) if ranged or name in names]
        return spans != [], sum(_interest(evaluate.shape(shape) or (), static) for shape, static in relevant)

    for variable in [v for v in free if v.name not in ranged and v.name not in pages][:_SEARCHED_VARIABLES]:
        # Among equals the first wins, so sizes that nothing relates come out alike.
        sizes = [values[v.name] for v in free[: free.index(variable)] if v.role is variable.role is Role.SIZE]
        options = _FULL_BLOCKS if variable.role is Role.INDEX else [*sizes[:1], *candidates]
        if variable.name in scored:
            options = [max(options, key=lambda n: score(values | {variable.name: n}, variable.name))]
        values[variable.name] = options[0]
    return {v.name: 0 for v in free if v.name in ranged} | values | last_iteration(iterations.runs(values) or [])


def _page_numbers(result: Result, limits: Sequence[Expr]) -> list[str]:
    """The elements of a table that place several tiles. They are most of a large kernel's variables."""
    offsets = {at for operation in result.specialised.operations for at in operation.expressions("offset") or ()}
    elements = [
        term for term in variables(map(result.simplify, offsets)) if runtime.indexed_tensor(term) and term not in limits
    ]
    counts = Counter(map(runtime.indexed_tensor, elements))
    return [name_of(element) for element in elements if counts[runtime.indexed_tensor(element)] > 1]


def _distinct_sizes(free: Sequence[Variable]) -> dict[str, int]:
    """A model has no tiles to fill, and sizes that differ show which axis went where."""
    lengths = count(_FIRST_LENGTH, _LENGTH_STEP)
    batch = next((variable.name for variable in free if "batch" in variable.name.casefold()), None)

    def value(name: str, role: Role) -> int:
        if role is not Role.SIZE:
            return int(role is Role.DATA)
        return _BATCH if name == batch else _CHANNELS if "channel" in name.casefold() else next(lengths)

    return {name: value(name, role) for name, role, _ in free}


def last_iteration(spans: list[Span]) -> dict[str, int]:
    """The tail is in the last iteration."""
    values = {}
    while spans:
        values[spans[-1].index] = spans[-1].values[-1]
        spans = inside if isinstance(inside := spans[-1].inside, list) else []
    return values


def settle_indices(
    iterations: Iterations, values: Mapping[str, int], wanted: Mapping[str, int]
) -> tuple[dict[str, int], dict[str, range]]:
    """An iteration in which the graph runs, as near to `wanted` as can be, and each index's range around it."""
    indices = {loop.index for loop in iterations.loops}
    spans = iterations.runs({name: value for name, value in values.items() if name not in indices}) or []
    held, choices = {}, dict.fromkeys(indices, range(0))
    while spans:
        index, step = spans[0].index, spans[0].values.step
        target = wanted.get(index, spans[-1].values[-1])
        options = [(_nearest(span.values, target), span) for span in spans]
        held[index], span = min(options, key=lambda option: abs(option[0] - target))
        choices[index] = range(spans[0].values[0], spans[-1].values[-1] + step, step)
        spans = span.inside if isinstance(span.inside, list) else []
    return held, choices if held else {}


def _nearest(values: range, target: int) -> int:
    last = (values[-1] - values[0]) // values.step
    return values[max(0, min((target - values[0]) // values.step, last))]


def _sampled_tiles(result: Result) -> list[tuple[Shape, StaticShape]]:
    function = result.function
    distinct = {
        (found.valid, function.tensors[tensor].unpadded or found.static): None
        for tensor, found in result.shapes.items()
        if found.valid and found.static and DYNAMIC not in found.static
        if tensor in function.readers or not facts.is_scratch(function, tensor)
    }
    varying = [tile for tile in distinct if any(size.constant is None for size in tile[0])]
    return varying[:: max(1, len(varying) // _SAMPLED_SHAPES)]


def _interest(values: Sequence[int | None], static: StaticShape) -> int:
    """A partial tile is best, then a full one, then an empty one. One that cannot be is worst."""
    sizes = [(value, limit) for value, limit in zip(values, static, strict=False) if value is not None]
    if any(not 0 <= value <= limit for value, limit in sizes):
        return -50
    return -1 if any(value == 0 for value, _ in sizes) else 2 * sum(value < limit for value, limit in sizes)


def _candidate_sizes(tiles: Sequence[tuple[Shape, StaticShape]], iterations: Iterations) -> list[int]:
    """Some full blocks, then a block whose last tile is three eighths full."""
    terms = list(subterms([*(size for shape, _ in tiles for size in shape), *(loop.end for loop in iterations.loops)]))
    factors = [arg.constant for term in terms if term.kind in (Kind.MUL, Kind.DIV) for arg in term.args]
    heights = {n for shape, static in tiles for size, n in zip(shape, static, strict=False) if size.constant is None}
    small_first = sorted(heights)[:3] or [_TILE_IF_UNKNOWN]
    strides = sorted({abs(n) for n in factors if n and abs(n) > 1}, reverse=True)[:3]
    return list(
        dict.fromkeys(
            blocks * stride + max(stride - tile, 0) + max(min(tile, stride) * 3 // 8, 1)
            for blocks in _FULL_BLOCKS
            for stride in dict.fromkeys(strides + small_first)
            for tile in small_first
        )
    )
