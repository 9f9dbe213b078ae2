"""What differs between two graphs, or between all the functions of two passes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from enum import StrEnum
from functools import cache
from itertools import zip_longest
from typing import NamedTuple

from tilescope.compare.matching import Matching, match, match_entries
from tilescope.compare.values import VALID_SHAPE, Detail, Text, Values
from tilescope.diagnostics import NONE, InputError, Message, Severity
from tilescope.graph import facts
from tilescope.graph.calls import scopes_of
from tilescope.graph.model import LOST, Function, GraphKind, Operation, Tensor, TensorId
from tilescope.graph.run import Entry, Run
from tilescope.graph.scope import Loop, Scope
from tilescope.inference.driver import infer_function
from tilescope.inference.result import Policy, Result
from tilescope.language import N_
from tilescope.symbolic import Printer, all_of

_INPUTS, _OUTPUTS, _SUBGRAPH, _LABEL = Message("inputs"), Message("outputs"), Message("subgraph"), Message("label")
_SHARES, _LOST = Message("shares storage with"), Message("not in the dump")
_word = cache(Message)
"""One message for each word, so that equal words compare equal."""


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


class Diff(NamedTuple):
    graphs: list[GraphDiff]
    """Only those that differ."""
    compared: int
    notes: list[Message]

    @property
    def changes(self) -> list[Change]:
        return [change for graph in self.graphs for change in graph.changes]


def diff_runs(
    first: Run, second: Run, policy: Policy = Policy.KEEP, progress: Callable[[float], object] = lambda _: None
) -> Diff:
    """Compare the chosen functions or, with none chosen, all those of the chosen passes."""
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


def _diff_entries(first: Run, a: Entry, second: Run, b: Entry, policy: Policy) -> GraphDiff:
    functions = a.load(), b.load()
    for problem in (found for f in functions for found in f.problems if found.severity is Severity.ERROR):
        # What could not be read could hold the difference.
        raise InputError(problem.place, problem.message)
    scopes = scopes_of(first, functions[0]), scopes_of(second, functions[1])
    results = [infer_function(function, found[0], policy) for function, found in zip(functions, scopes, strict=True)]
    share_ids = first.stages is second.stages and functions[0].magic == functions[1].magic
    found = diff_graphs(results[0], results[1], share_ids=share_ids)
    nests = [{(scope.loops, scope.conditions): scope for scope in side}.values() for side in scopes]
    both = zip_longest(*nests, fillvalue=Scope()) if _knows_loops(first) and _knows_loops(second) else ()
    return found._replace(changes=[*(change for x, y in both for change in _control_flow(x, y)), *found.changes])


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
    return [*_plain_details((Message("index"), a.index, b.index)), *found]


def _scalar(detail: Detail) -> Detail:
    return detail._replace(before=str(detail.before)[1:-1], after=str(detail.after)[1:-1])


def diff_graphs(first: Result, second: Result, *, share_ids: bool = False) -> GraphDiff:
    """Operations first, then tensors, each in the order of computation."""
    a, b = first.specialised, second.specialised
    matching = match(a, b, share_ids=share_ids)
    values = Values(first.scope, second.scope)
    changes = [*_operations(first, second, matching, values), *_tensors(first, second, matching, values)]
    return GraphDiff(a, b, (a.name, b.name), changes, matching)


def _operations(first: Result, second: Result, matching: Matching, values: Values) -> Iterator[Change]:
    a, b = first.specialised, second.specialised
    for op in first.order:
        if op.id not in matching.operations:
            yield Change(Verb.REMOVED, Noun.OPERATION, op, None)
            continue
        other = b.operation_by_id[matching.operations[op.id]]
        wiring = [
            Detail(name, _titles(a, ours), _titles(b, theirs))
            for name, ours, theirs in ((_INPUTS, op.inputs, other.inputs), (_OUTPUTS, op.outputs, other.outputs))
            if tuple(matching.tensors.get(t, None if t in a.tensors else t) for t in ours) != theirs
        ]
        if details := [*wiring, *_attribute_details(op, other, values)]:
            yield Change(Verb.REWIRED if wiring else Verb.CHANGED, Noun.OPERATION, op, other, details)
    taken = set(matching.operations.values())
    yield from (Change(Verb.ADDED, Noun.OPERATION, None, op) for op in second.order if op.id not in taken)


def _titles(function: Function, tensors: Sequence[TensorId]) -> Text:
    return ", ".join(function.tensors[t].title if t in function.tensors else str(t) for t in tensors) or NONE


def _attribute_details(a: Operation, b: Operation, values: Values) -> Iterator[Detail]:
    if a.attributes != b.attributes:
        for name in {**a.attributes, **b.attributes}:
            ours, theirs = a.expressions(name), b.expressions(name)
            if not (ours or theirs):
                yield from _plain_details((name, a.attributes.get(name), b.attributes.get(name)))
            elif detail := values.detail(name, ours, theirs):
                yield detail
    if (a.subgraph, a.label) != (b.subgraph, b.label):
        yield from _plain_details(
            (_SUBGRAPH, _subgraph(a.subgraph), _subgraph(b.subgraph)), (_LABEL, a.label or None, b.label or None)
        )


def _subgraph(number: int) -> int | None:
    return number if number >= 0 else None


def _plain_details(*properties: tuple[Text, object, object]) -> list[Detail]:
    """Each property is a name and its two values."""
    found = [Detail(name, _text(before), _text(after)) for name, before, after in properties if before != after]
    # By text too, since NaN does not equal itself.
    return [detail for detail in found if detail.before != detail.after]


def _text(value: object) -> Text:
    if isinstance(value, tuple | list):
        return f"[{', '.join(str(_text(part)) for part in value)}]"
    return NONE if value is None else _LOST if value is LOST else value if isinstance(value, Message) else str(value)


_PROPERTIES = (
    Message("name"), Message("role"), Message("static shape"), Message("dtype"), Message("format"), Message("memory"),
    _SUBGRAPH, Message("raw shape"), Message("offset"), Message("address"), Message("elements"),
)  # fmt: skip


def _properties(function: Function, tensor: Tensor) -> tuple[object, ...]:
    """What is compared of a tensor, besides its valid shape."""
    return (
        tensor.name if tensor.has_own_name else None,
        _word(facts.tensor_role(function, tensor.id)),
        tensor.shape,
        tensor.dtype or None,
        tensor.format or None,
        tensor.memory or None,
        _subgraph(tensor.subgraph),
        tensor.buffer_shape,
        tensor.offset if any(tensor.offset) else None,
        tensor.address,
        tensor.values,
    )


def tensor_details(a: Function, ours: Tensor, b: Function, theirs: Tensor) -> list[Detail]:
    before, after = _properties(a, ours), _properties(b, theirs)
    return [] if before == after else _plain_details(*zip(_PROPERTIES, before, after, strict=True))


def _tensors(first: Result, second: Result, matching: Matching, values: Values) -> Iterator[Change]:
    a, b = first.specialised, second.specialised
    owners: list[dict[TensorId, Tensor]] = [{}, {}]
    for tensor, shapes in first.shapes.items():
        ours = a.tensors[tensor]
        if tensor not in matching.tensors:
            yield Change(Verb.REMOVED, Noun.TENSOR, ours, None)
            continue
        theirs = b.tensors[matching.tensors[tensor]]
        valid = values.detail(VALID_SHAPE, shapes.raw, second.shapes[theirs.id].raw)
        details = [*filter(None, [valid]), *tensor_details(a, ours, b, theirs)]
        # Raw tensors' IDs mean nothing across runs, so each goes by the first tensor that lies in it.
        if ours.buffer is not None and theirs.buffer is not None:
            x, y = owners[0].setdefault(ours.buffer, ours), owners[1].setdefault(theirs.buffer, ours)
            if x is not y:
                details += _plain_details((_SHARES, None if x is ours else x.title, None if y is ours else y.title))
        if details:
            yield Change(Verb.CHANGED, Noun.TENSOR, ours, theirs, details)
    taken = set(matching.tensors.values())
    yield from (Change(Verb.ADDED, Noun.TENSOR, None, b.tensors[t]) for t in second.shapes if t not in taken)
