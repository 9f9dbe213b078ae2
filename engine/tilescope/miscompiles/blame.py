"""The part of a pass's diff that lies nearest to the first wrong operation."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tilescope.compare.diff import Change, diff_runs
from tilescope.diagnostics import InputError
from tilescope.graph.model import Function, GraphKind, Operation, Tensor
from tilescope.graph.run import Entry, Run, Stage
from tilescope.miscompiles.divergence import Divergence

_SHOWN = 6
_FARTHEST = 6

Node = tuple[bool, object]
"""Whether it is an operation, and its ID."""


class Blame(NamedTuple):
    functions: tuple[str, str]
    """What the two stages call the function."""
    changes: Sequence[Change] = ()
    total: int = 0
    """All that the pass changed in the function."""


def entry_at(stage: Stage, file: str, function: str) -> Entry | None:
    """The entry of the graph that a place names. A leaf's own name is only inside its file."""
    named = (entry for entry in stage.entries if entry.name == function or file.endswith(f"_{entry.name}.json"))
    by_header = (entry for entry in stage.entries if entry.read_header().name == function)
    return next(named, None) or next(by_header, None)


def blame(run: Run, right: Stage, wrong: Stage, found: Divergence) -> Blame | None:
    place = found.location.place
    entries = [entry_at(stage, place.file, place.function) for stage in (right, wrong)]
    if found.before:
        entries[0] = entry_at(right, *found.before.location.place[:2])
    if entries[0] is None and entries[1] is not None:
        # The pass that makes leaves keeps the IDs of the tile graph.
        entries[0] = next((entry for entry in right.entries if entries[1].name.startswith(entry.name)), None)
    if entries[0] is None or entries[1] is None:
        return None
    names = entries[0].name, entries[1].name
    try:
        graphs = diff_runs(run.choose(right.name, names[0]), run.choose(wrong.name, names[1])).graphs
    except InputError:
        return Blame(names)
    if not graphs or graphs[0].first is None or graphs[0].second is None:
        return _of_the_call(run, right, wrong, found, names)
    graph = graphs[0]
    assert graph.first and graph.second
    starts: set[Node] = {(True, place.operation), *([(False, found.after.tensor)] if found.after else [])}
    distances = [_distances(function, starts) for function in (graph.first, graph.second)]

    def distance(change: Change) -> int:
        nodes = zip(distances, (change.before, change.after), strict=True)
        known = (side.get((isinstance(n, Operation), n.id)) for side, n in nodes if isinstance(n, Operation | Tensor))
        return min((n for n in known if n is not None), default=_FARTHEST + 1)

    near = sorted(graph.changes, key=distance)
    nearest = [change for change in near if distance(change) <= distance(near[0]) + 2]
    return Blame(names, nearest[:_SHOWN], len(graph.changes))


def _of_the_call(run: Run, right: Stage, wrong: Stage, found: Divergence, names: tuple[str, str]) -> Blame:
    """The leaf is as it was, so its call must have changed."""
    root = f"{names[1].partition('_LEAF')[0]}_ROOT"
    if not all(any(e.name == root and e.kind is GraphKind.ROOT for e in stage.entries) for stage in (right, wrong)):
        return Blame(names)
    changes = diff_runs(run.choose(right.name, root), run.choose(wrong.name, root)).changes
    own = [c for c in changes if isinstance(c.after, Operation) and c.after.subgraph == found.location.call]
    return Blame(names, (own or changes)[:_SHOWN], len(changes))


def _distances(function: Function, starts: set[Node]) -> dict[Node, int]:
    """Against the flow of data, and one step with it."""
    found = dict.fromkeys(starts, 0)
    pending = list(found)
    for node in pending:
        for other in _sources(function, node, is_start=node in starts) if found[node] < _FARTHEST else ():
            if other not in found:
                found[other] = found[node] + 1
                pending.append(other)
    return found


def _sources(function: Function, node: Node, *, is_start: bool) -> Iterator[Node]:
    is_operation, id = node
    if not is_operation and isinstance(id, int | str):
        yield from ((True, writer.id) for writer in function.writers.get(id, ()))
    elif isinstance(id, int) and (operation := function.operation_by_id.get(id)):
        yield from ((False, tensor) for tensor in (*operation.inputs, *operation.outputs[: int(is_start)]))
