"""What differs between two graphs, or between all the functions of two passes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from enum import StrEnum
from itertools import zip_longest
from pathlib import PurePosixPath
from typing import NamedTuple

from tilescope.compare.matching import Matching, match, match_entries
from tilescope.compare.properties import Properties, plain_details
from tilescope.compare.sides import Side, as_dumped, as_inferred
from tilescope.compare.values import Detail, Text, Values
from tilescope.diagnostics import NONE, Message, Plural
from tilescope.formats.pypto.layout import position_of
from tilescope.graph.calls import scopes_of
from tilescope.graph.model import Function, GraphKind, Operation, Tensor, TensorId
from tilescope.graph.order import topological_order
from tilescope.graph.run import Entry, Run
from tilescope.graph.scope import Loop, Scope
from tilescope.inference.driver import infer_function
from tilescope.inference.result import Policy, Result
from tilescope.language import N_
from tilescope.symbolic import Printer, all_of

_INPUTS, _OUTPUTS = Message("inputs"), Message("outputs")


class Verb(StrEnum):
    ADDED = N_("added")
    REMOVED = N_("removed")
    REWIRED = N_("rewired")
    CHANGED = N_("changed")


class Noun(StrEnum):
    FUNCTION = N_("function")
    LOOP = N_("loop")
    BRANCH = N_("branch")
    OPERATION = N_("operation")
    TENSOR = N_("tensor")


class Change(NamedTuple):
    verb: Verb
    noun: Noun
    before: Operation | Tensor | str | None
    """The node in the first graph, or the name of what is no node."""
    after: Operation | Tensor | str | None
    details: Sequence[Detail] = ()

    @property
    def is_of_node(self) -> bool:
        return self.noun in (Noun.OPERATION, Noun.TENSOR)


class GraphDiff(NamedTuple):
    first: Function | None
    second: Function | None
    names: tuple[str, str]
    """What each side's run calls the function. Empty where it lacks it."""
    changes: Sequence[Change]
    matching: Matching | None = None
    respelled: int = 0
    """How many shapes and offsets a pass wrote in another way, with the same value."""


class Diff(NamedTuple):
    graphs: list[GraphDiff]
    """Only those that differ."""
    compared: int
    notes: list[Message]

    @property
    def changes(self) -> list[Change]:
        return [change for graph in self.graphs for change in graph.changes]


def diff_runs(
    first: Run, second: Run, policy: Policy | None = None, progress: Callable[[float], object] = lambda _: None
) -> Diff:
    """Compare the chosen functions or, with none chosen, all those of the chosen passes.

    Two dumps are compared as they are written. With a `policy`, and for other graphs, inferred shapes are compared.
    """
    pairs = _paired_entries(first, second)
    is_one_run, graphs = first.stages is second.stages, []
    for done, (a, b) in enumerate(pairs):
        progress(done / len(pairs))
        names = (a.name if a else "", b.name if b else "")
        if a is None or b is None:
            change = Change(Verb.REMOVED if a else Verb.ADDED, Noun.FUNCTION, names[0] or None, names[1] or None)
            graphs.append(GraphDiff(None, None, names, [change]))
        elif not (is_one_run and a.header == b.header and a.read().content == b.read().content):
            graphs.append(_diff_entries(first, a, second, b, policy)._replace(names=names))
    is_lopsided = _knows_loops(first) != _knows_loops(second)
    notes = [Message("One side has no program.json, so loops and branches are not compared.")] * is_lopsided
    if respelled := sum(graph.respelled for graph in graphs):
        notes.append(
            Plural(
                "{n:,} shape or offset is written in another way, with the same value.",
                "{n:,} shapes or offsets are written in another way, with the same values.",
                respelled,
            )
        )
    return Diff([graph for graph in graphs if graph.changes], len(pairs), notes)


def _knows_loops(run: Run) -> bool:
    return run.program is not None or (run.is_single_file and run.entry.read().scope is not None)


def _paired_entries(first: Run, second: Run) -> list[tuple[Entry | None, Entry | None]]:
    """One function stands against its likeness alone. The control functions are compared as loops and branches."""
    ours, theirs = (
        [entry for entry in run.entries if entry.kind is not GraphKind.CONTROL] or run.entries
        for run in (first, second)
    )
    partners = match_entries(ours, theirs)
    if any(len(run.entries) == 1 and (run.chosen_function or run.is_single_file) for run in (first, second)):
        return [(ours[a], theirs[b]) for a, b in partners.items()] or [(first.entry, second.entry)]
    taken = set(partners.values())
    pairs: list[tuple[Entry | None, Entry | None]] = [
        (entry, theirs[partners[k]] if k in partners else None) for k, entry in enumerate(ours)
    ]
    return pairs + [(None, entry) for k, entry in enumerate(theirs) if k not in taken]


def _diff_entries(first: Run, a: Entry, second: Run, b: Entry, policy: Policy | None) -> GraphDiff:
    functions = a.load_whole(), b.load_whole()  # What could not be read could hold the difference.
    scopes = scopes_of(first, functions[0]), scopes_of(second, functions[1])
    if policy is None and functions[0].is_dump and functions[1].is_dump:
        sides = [as_dumped(a, scopes[0]), as_dumped(b, scopes[1])]
    else:
        results = (infer_function(f, at[0], policy or Policy.KEEP) for f, at in zip(functions, scopes, strict=True))
        sides = list(map(as_inferred, results))
    share_ids = _is_one_compilation(first, second) and functions[0].magic == functions[1].magic
    found = _diff_sides(sides[0], sides[1], share_ids=share_ids)
    nests = [{(scope.loops, scope.conditions): scope for scope in side}.values() for side in scopes]
    both = zip_longest(*nests, fillvalue=Scope()) if _knows_loops(first) and _knows_loops(second) else ()
    return found._replace(changes=[*(change for x, y in both for change in _control_flow(x, y)), *found.changes])


def _is_one_compilation(first: Run, second: Run) -> bool:
    """Two files that are opened alone show it by their names and their folders."""
    if not (first.is_single_file and second.is_single_file):
        return first.stages is second.stages
    a, b = (position_of(PurePosixPath(run.name.replace("\\", "/"))) for run in (first, second))
    if a is None or b is None:
        return first.stages is second.stages
    return (a.run, a.function) == (b.run, b.function) and a.stage != b.stage


def _control_flow(first: Scope, second: Scope) -> Iterator[Change]:
    """Loops pair by their depth. Each limit is compared where the loops outside it run."""
    loops = [[loop for loop in scope.loops if not loop.runs_once] for scope in (first, second)]
    for depth, (a, b) in enumerate(zip_longest(*loops)):
        if a is None or b is None:
            limits = [Printer().shape(loop.limits) if loop else NONE for loop in (a, b)]
            detail = Detail(Message("begin, end, step"), limits[0], limits[1])
            names = [loop.index if loop else None for loop in (a, b)]
            yield Change(Verb.REMOVED if a else Verb.ADDED, Noun.LOOP, names[0], names[1], [detail])
        elif details := _loop_details(a, b, Values(Scope(tuple(loops[0][:depth])), Scope(tuple(loops[1][:depth])))):
            yield Change(Verb.CHANGED, Noun.LOOP, a.index, b.index, details)
    if first.conditions != second.conditions:
        values = Values(replace(first, conditions=()), replace(second, conditions=()))
        if found := values.detail(Message("condition"), (all_of(*first.conditions),), (all_of(*second.conditions),)):
            yield Change(Verb.CHANGED, Noun.BRANCH, "", "", [_scalar(found)])


def _loop_details(a: Loop, b: Loop, values: Values) -> list[Detail]:
    limits = zip((Message("begin"), Message("end"), Message("step")), a.limits, b.limits, strict=True)
    found = [_scalar(detail) for name, x, y in limits if (detail := values.detail(name, (x,), (y,)))]
    return [*plain_details((Message("index"), a.index, b.index)), *found]


def _scalar(detail: Detail) -> Detail:
    return detail._replace(before=str(detail.before)[1:-1], after=str(detail.after)[1:-1])


def diff_graphs(first: Result, second: Result, *, share_ids: bool = False) -> GraphDiff:
    """With their inferred valid shapes."""
    return _diff_sides(as_inferred(first), as_inferred(second), share_ids=share_ids)


def _diff_sides(first: Side, second: Side, *, share_ids: bool) -> GraphDiff:
    """Operations first, then tensors, each in the order of computation. The function's own fields come last."""
    a, b = first.function, second.function
    matching, properties = match(a, b, share_ids=share_ids), Properties(first, second, share_ids=share_ids)
    changes = [*_operations(a, b, matching, properties), *_tensors(first, second, matching, properties)]
    if details := list(properties.of_function()):
        changes.append(Change(Verb.CHANGED, Noun.FUNCTION, "", "", details))
    return GraphDiff(a, b, (a.name, b.name), changes, matching, properties.expressions.respelled)


def _operations(a: Function, b: Function, matching: Matching, properties: Properties) -> Iterator[Change]:
    for op in topological_order(a).operations:
        if op.id not in matching.operations:
            yield Change(Verb.REMOVED, Noun.OPERATION, op, None)
            continue
        other = b.operation_by_id[matching.operations[op.id]]
        wiring = [
            Detail(name, _titles(a, ours), _titles(b, theirs))
            for name, ours, theirs in ((_INPUTS, op.inputs, other.inputs), (_OUTPUTS, op.outputs, other.outputs))
            if tuple(matching.tensors.get(t, None if t in a.tensors else t) for t in ours) != theirs
            or (properties.share_ids and ours != theirs)
        ]
        if details := [*wiring, *properties.of_operation(op, other)]:
            yield Change(Verb.REWIRED if wiring else Verb.CHANGED, Noun.OPERATION, op, other, details)
    taken = set(matching.operations.values())
    added = (op for op in topological_order(b).operations if op.id not in taken)
    yield from (Change(Verb.ADDED, Noun.OPERATION, None, op) for op in added)


def _titles(function: Function, tensors: Sequence[TensorId]) -> Text:
    return ", ".join(function.tensors[t].title if t in function.tensors else str(t) for t in tensors) or NONE


def _tensors(first: Side, second: Side, matching: Matching, properties: Properties) -> Iterator[Change]:
    a, b = first.function, second.function
    for tensor in first.valid:
        ours = a.tensors[tensor]
        if tensor not in matching.tensors:
            yield Change(Verb.REMOVED, Noun.TENSOR, ours, None)
            continue
        theirs = b.tensors[matching.tensors[tensor]]
        if details := list(properties.of_tensor(ours, theirs)):
            yield Change(Verb.CHANGED, Noun.TENSOR, ours, theirs, details)
    taken = set(matching.tensors.values())
    yield from (Change(Verb.ADDED, Noun.TENSOR, None, b.tensors[t]) for t in second.valid if t not in taken)
