"""One tensor, followed from the pass at which it was chosen back to its origin and on to its end."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from tilescope.compare.diff import tensor_details
from tilescope.compare.matching import counterparts, match_entries
from tilescope.compare.timeline import passes_of
from tilescope.compare.values import VALID_SHAPE, Detail, Text, Values
from tilescope.diagnostics import InputError, Message, Place, some_of
from tilescope.graph.calls import scopes_of
from tilescope.graph.model import Function, Tensor, TensorId
from tilescope.graph.run import Entry, Run, Stage

_WRITTEN_BY, _NOTHING = Message("written by"), Message("nothing")


class Moment(NamedTuple):
    """A pass that changed the tensor. It has no tensors where the pass removed it."""

    stage: Stage
    function: str
    tensors: Sequence[Tensor]
    """Several once it is tiled."""
    valid: Text
    """The first one's declared valid shape, in the kernel's terms."""
    details: Sequence[Detail]


class _Sighting(NamedTuple):
    stage: Stage
    entry: Entry
    tensors: list[TensorId]


def history(run: Run, tensor: TensorId) -> list[Moment]:
    """Of a tensor of the run's chosen function, in its chosen pass."""
    stages = [stage for found in passes_of(run) for stage in found.stages]
    start = _Sighting(*_among_passes(run, stages), [tensor])
    at = stages.index(start.stage)
    earlier = [found for found in _follow(start, stages[:at][::-1]) if found.tensors]
    sightings = [*earlier[::-1], start, *_follow(start, stages[at + 1 :])]
    distinct = [now for then, now in pairwise(sightings) if then.entry.read().content != now.entry.read().content]
    return list(_moments(run, [sightings[0], *distinct]))


def _among_passes(run: Run, stages: Sequence[Stage]) -> tuple[Stage, Entry]:
    """`Begin_TensorGraph` and its like repeat the file of some pass."""
    if run.stage in stages:
        return run.stage, run.entry
    content = run.entry.read().content
    for stage in stages:
        for entry in stage.entries:
            if entry.weight == run.entry.weight and entry.read().content == content:
                return stage, entry
    hint = Message("Choose a graph from before or after a numbered pass.")
    raise InputError(Place(run.name), Message("no pass holds this graph, so its tensors have no history"), hint)


def _follow(last: _Sighting, stages: Sequence[Stage]) -> Iterator[_Sighting]:
    """Ends with the function, or with a sighting of no tensors."""
    for stage in stages:
        partner = match_entries(last.stage.entries, stage.entries).get(last.stage.entries.index(last.entry))
        if partner is None or not last.tensors:
            return
        entry = stage.entries[partner]
        last = _Sighting(stage, entry, counterparts(last.entry.load(), entry.load(), last.tensors))
        yield last


def _moments(run: Run, sightings: Sequence[_Sighting]) -> Iterator[Moment]:
    earlier: tuple[Function, list[Tensor]] | None = None
    for stage, entry, ids in sightings:
        scope = scopes_of(run, entry.load())[0]
        function, values = scope.specialise(entry.load()), Values(scope, scope)
        tensors = [function.tensors[tensor] for tensor in ids]
        details = list(_details(*earlier, function, tensors, values)) if earlier and tensors else []
        if details or not earlier or not tensors:
            yield Moment(stage, entry.name, tensors, values.text(tensors[0].declared) if tensors else "", details)
        earlier = function, tensors


def _details(a: Function, ours: list[Tensor], b: Function, theirs: list[Tensor], values: Values) -> Iterator[Detail]:
    """Of many tiles, each kind of change is told once."""
    before = {tensor.id: tensor for tensor in ours}
    if list(before) != [tensor.id for tensor in theirs]:
        yield Detail(Message("tensors"), _listed(ours), _listed(theirs))
    found: dict[Text, Detail] = {}
    for old, new in [(before[t.id], t) for t in theirs if t.id in before] or [(ours[0], theirs[0])]:
        writers = [", ".join(sorted({op.opcode for op in f.writers.get(t.id, ())})) for f, t in ((a, old), (b, new))]
        written = [Detail(_WRITTEN_BY, writers[0] or _NOTHING, writers[1] or _NOTHING)] * (writers[0] != writers[1])
        valid = values.detail(VALID_SHAPE, old.declared, new.declared)
        for detail in (*filter(None, [valid]), *written, *tensor_details(a, old, b, new)):
            name = detail.name if len(theirs) == 1 else Message("{property}, #{id}", property=detail.name, id=new.id)
            found.setdefault(detail.name, detail._replace(name=name))
    yield from found.values()


def _listed(tensors: Sequence[Tensor], shown: int = 4) -> Text:
    return some_of([f"#{tensor.id}" for tensor in tensors], shown)
