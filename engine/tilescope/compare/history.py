"""One tensor, followed from the pass at which it was chosen back to its origin and on to its end."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import structs

from tilescope.compare.matching import counterparts, match, match_entries
from tilescope.compare.properties import tensor_details
from tilescope.compare.timeline import passes_of
from tilescope.compare.values import VALID_SHAPE, Detail, Text, Values
from tilescope.diagnostics import Diagnostic, InputError, Message, Place, some_of
from tilescope.graph.callees import find_callee
from tilescope.graph.calls import scopes_of
from tilescope.graph.model import NO_SUBGRAPH, Function, GraphKind, Tensor, TensorId
from tilescope.graph.run import Entry, Run, Stage
from tilescope.graph.scope import Scope

_WRITTEN_BY, _NOTHING = Message("written by"), Message("nothing")


class Moment(NamedTuple):
    """A pass that changed the tensor. It has no tensors where the pass removed it, or where a file is damaged."""

    stage: Stage
    function: str
    tensors: Sequence[Tensor] = ()
    """Several once it is tiled."""
    valid: Text = ""
    """The first one's declared valid shape, in the kernel's terms."""
    details: Sequence[Detail] = ()
    call: int = 0
    problem: Diagnostic | None = None
    """Why this pass was skipped."""


class _Sighting(NamedTuple):
    stage: Stage
    entry: Entry
    tensors: list[TensorId]
    call: int
    scope: Scope


def history(run: Run, tensor: TensorId, call: int = 0) -> list[Moment]:
    """Of a tensor of the run's chosen function, in its chosen pass and in one of its calls, from 0."""
    stages = [stage for found in passes_of(run) for stage in found.stages]
    start = _sighting(run, *_among_passes(run, stages), [tensor], call)
    at = stages.index(start.stage)
    earlier = [found for found in _follow(run, start, stages[:at][::-1]) if isinstance(found, Moment) or found.tensors]
    return list(_moments([*earlier[::-1], start, *_follow(run, start, stages[at + 1 :])]))


def _sighting(run: Run, stage: Stage, entry: Entry, tensors: list[TensorId], call: int) -> _Sighting:
    scopes = scopes_of(run, entry.load())
    call = call if call < len(scopes) else 0
    return _Sighting(stage, entry, tensors, call, scopes[call])


def _among_passes(run: Run, stages: Sequence[Stage]) -> tuple[Stage, Entry]:
    """`Begin_TensorGraph` and its like repeat the file of some pass."""
    if run.stage in stages:
        return run.stage, run.entry
    content = run.entry.read().content
    for stage in stages:
        for entry in stage.entries:
            try:
                if entry.weight == run.entry.weight and entry.read().content == content:
                    return stage, entry
            except InputError:
                continue  # The history says so when it comes to this file.
    hint = Message("Choose a graph from before or after a numbered pass.")
    raise InputError(Place(run.name), Message("no pass holds this graph, so its tensors have no history"), hint)


def _follow(run: Run, last: _Sighting, stages: Sequence[Stage]) -> Iterator[_Sighting | Moment]:
    """Ends with the function, or with a sighting of no tensors. A damaged file gives a moment, and is passed over."""
    for stage in stages:
        try:
            found = _next_sighting(run, last, stage)
        except InputError as error:
            yield Moment(stage, last.entry.name, problem=error.diagnostic)
            continue
        if found is None:
            return
        yield (last := found)
        if not found.tensors:
            return


def _has_leaves(stage: Stage) -> bool:
    return any(entry.kind is GraphKind.LEAF for entry in stage.entries)


def _next_sighting(run: Run, last: _Sighting, stage: Stage) -> _Sighting | None:
    if last.entry.kind in (GraphKind.LEAF, GraphKind.ROOT) and not _has_leaves(stage):
        if (in_tile_graph := _in_tile_graph(run, last)) is None:
            return None
        last = in_tile_graph
    partner = match_entries(last.stage.entries, stage.entries).get(last.stage.entries.index(last.entry))
    if partner is None:
        return None
    entry = stage.entries[partner]
    tensors = counterparts(last.entry.load(), entry.load_whole(), last.tensors)
    found = _sighting(run, stage, entry, tensors, last.call)
    is_partition = _has_leaves(stage) and not _has_leaves(last.stage)
    return (_in_leaf(run, found) if is_partition else None) or found


def _in_tile_graph(run: Run, seen: _Sighting) -> _Sighting | None:
    """From a root, or from one call of a leaf, to the tile graph of the same pass."""
    site, entries = seen.scope.call, {entry.name: entry for entry in seen.stage.entries}
    roots = (e for e in entries.values() if site and e.kind is GraphKind.ROOT and e.load().name == site.caller)
    root = seen.entry if seen.entry.kind is GraphKind.ROOT else next(roots, None)
    if root is None or (tiled := entries.get(root.name.removesuffix("_ROOT"))) is None:
        return None
    whole = tiled.load_whole()
    if site:
        partners = match(_part(seen.entry.load()), _part(whole, site.subgraph)).tensors
        tensors = [partners[tensor] for tensor in seen.tensors if tensor in partners]
    else:
        tensors = counterparts(root.load(), whole, seen.tensors)
    nests = [scope.loops for scope in scopes_of(run, whole)]
    return _sighting(run, seen.stage, tiled, tensors, nests.index(seen.scope.loops) if seen.scope.loops in nests else 0)


def _in_leaf(run: Run, seen: _Sighting) -> _Sighting | None:
    """The later passes work on leaves. None for tensors of several subgraphs, which stay in the tile graph."""
    whole = seen.entry.load()
    users = (op for t in seen.tensors for op in (*whole.writers.get(t, ()), *whole.readers.get(t, ())))
    subgraphs = {op.subgraph for op in users}
    root = next((entry for entry in seen.stage.entries if entry.name == f"{seen.entry.name}_ROOT"), None)
    if root is None or len(subgraphs) != 1:
        return None
    call = next((op for op in root.load().operations if op.is_call and op.subgraph in subgraphs), None)
    callee = find_callee(run, seen.stage, root.load(), call) if call else None
    if call is None or callee is None or callee.stage is not seen.stage:
        return None
    partners = match(_part(whole, call.subgraph), _part(callee.entry.load_whole())).tensors
    tensors = [partners[tensor] for tensor in seen.tensors if tensor in partners]
    return _sighting(run, seen.stage, callee.entry, tensors, callee.call) if tensors else None


def _part(function: Function, subgraph: int | None = None) -> Function:
    """Without its incasts and outcasts: a leaf names them after its first call, so they would mislead a pairing."""
    operations = [op for op in function.operations if subgraph in (None, op.subgraph)]
    used = (tensor for op in operations for tensor in (*op.inputs, *op.outputs))
    tensors = {tensor: function.tensors[tensor] for tensor in used if tensor in function.tensors}
    return Function(function.name, tensors, operations)


def _moments(sightings: Sequence[_Sighting | Moment]) -> Iterator[Moment]:
    earlier: tuple[_Sighting, Function] | None = None
    problems = set()
    for seen in sightings:
        if isinstance(seen, Moment):
            if str(seen.problem) not in problems:  # One damaged root spoils every later pass.
                problems.add(str(seen.problem))
                yield seen
        elif not seen.tensors:
            yield Moment(seen.stage, seen.entry.name)
        elif earlier is None or earlier[0].entry.read().content != seen.entry.read().content:
            function, values = seen.scope.specialise(seen.entry.load()), Values(seen.scope, seen.scope)
            details = list(_details(*earlier, seen, function, values)) if earlier else []
            if details or not earlier:
                tensors = [function.tensors[tensor] for tensor in seen.tensors]
                yield Moment(seen.stage, seen.entry.name, tensors, values.text(tensors[0].declared), details, seen.call)
            earlier = seen, function


def _details(then: _Sighting, a: Function, now: _Sighting, b: Function, values: Values) -> Iterator[Detail]:
    """Of many tiles, each kind of change is told once."""
    ours, theirs = [a.tensors[t] for t in then.tensors], [b.tensors[t] for t in now.tensors]
    if a.kind is not b.kind and b.kind in (GraphKind.LEAF, GraphKind.ROOT):
        callee = Message("{kind}, call {n:,}", kind=Message(b.kind), n=now.call + 1) if now.scope.call else None
        yield Detail(Message("graph"), Message(a.kind), callee or Message(b.kind))
    if then.tensors != now.tensors:
        yield Detail(Message("tensors"), _listed(ours), _listed(theirs))
    if b.kind is GraphKind.LEAF:  # Its tensors carry the subgraph of its first call.
        ours, theirs = ([structs.replace(t, subgraph=NO_SUBGRAPH) for t in side] for side in (ours, theirs))
    by_id = {tensor.id: tensor for tensor in ours}
    kept = [(by_id[tensor.id], tensor) for tensor in theirs if tensor.id in by_id]
    found: dict[Text, Detail] = {}
    for old, new in kept or [(ours[0], theirs[0])]:
        writers = [", ".join(sorted({op.opcode for op in f.writers.get(t.id, ())})) for f, t in ((a, old), (b, new))]
        written = [Detail(_WRITTEN_BY, writers[0] or _NOTHING, writers[1] or _NOTHING)] * (writers[0] != writers[1])
        valid = values.detail(VALID_SHAPE, old.declared, new.declared)
        for detail in (*filter(None, [valid]), *written, *tensor_details(a, old, b, new)):
            name = detail.name if len(theirs) == 1 else Message("{property}, #{id}", property=detail.name, id=new.id)
            found.setdefault(detail.name, detail._replace(name=name))
    yield from found.values()


def _listed(tensors: Sequence[Tensor], shown: int = 4) -> Text:
    return some_of([f"#{tensor.id}" for tensor in tensors], shown)
