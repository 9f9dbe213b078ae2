"""Each operation's line in the kernel, also where the dump gives none or a wrong one."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from enum import StrEnum
from operator import attrgetter, itemgetter
from typing import NamedTuple

from tilescope.graph.model import Function, GraphKind, Operation, SourceLine, TensorId
from tilescope.graph.run import Run
from tilescope.inference import flow
from tilescope.inference.dependence import Flow
from tilescope.inference.result import Result
from tilescope.language import N_
from tilescope.symbolic import Shape


class Basis(StrEnum):
    OWN = ""
    VIEW = N_("This is the line of its view in the tensor graph; the dump's own for a merged copy can be wrong.")
    USER = N_("This is the line of what uses it; the dump's own for a merged copy can be wrong.")
    NEAREST = N_("This is the nearest operation's line; this one has none in the kernel.")


class Line(NamedTuple):
    source: SourceLine
    basis: Basis

    @property
    def is_borrowed(self) -> bool:
        """Whether it is another operation's."""
        return self.basis in (Basis.USER, Basis.NEAREST)


def tensor_graph_of(run: Run, function: Function) -> Function | None:
    """The graph that a tiled one came from, where the run has it."""
    stage = run.find_stage("tensor") if function.kind in (GraphKind.TILE, GraphKind.LEAF) else None
    entries = [entry for entry in (stage.entries if stage else ()) if comes_from(function, entry.name)]
    return entries[0].load() if len(entries) == 1 else None


def comes_from(function: Function, name: str) -> bool:
    """Whether it is the function of that name, or one of its leaves, which drop the number at the end."""
    return function.name == name or function.name.startswith(f"{name.rpartition('_')[0]}_leaf")


def lines_of(result: Result, early: Function | None = None) -> dict[int, Line]:
    """By operation ID. `early` is the function's tensor graph."""
    function = result.specialised
    order = [op for op in result.order if not op.is_bookkeeping]
    lines = {operation: Line(source, Basis.OWN) for operation, source in own_lines(order).items()}
    views = list(_views(early)) if early else []
    for op in reversed(list(_doubtful(result, order))):
        users = [lines[user.id] for user in function.readers.get(op.outputs[0], ()) if user.id in lines]
        if source := _line_of_view(result, op, views):
            lines[op.id] = Line(source, Basis.OWN if source == op.source else Basis.VIEW)
        elif users and all(user.source != op.source for user in users):
            lines[op.id] = Line(users[0].source, Basis.USER)
    nearest = nearest_lines(function, order, {operation: line.source for operation, line in lines.items()})
    return {operation: Line(source, Basis.NEAREST) for operation, source in nearest.items()} | lines


def _doubtful(result: Result, order: list[Operation]) -> Iterator[Operation]:
    """Once views are merged, a copy from an input can carry the line of the kernel's last assemble."""
    function = result.function
    for op in order if function.kind in (GraphKind.TILE, GraphKind.LEAF) else ():
        if flow.flow_of(op) is Flow.WINDOW and op.outputs and op.inputs[0] in function.incasts:
            yield op


class _View(NamedTuple):
    input_name: str
    offset: Shape
    source: SourceLine


def _views(early: Function) -> Iterator[_View]:
    """The kernel's own views of its inputs."""
    names: dict[TensorId, str] = {t: early.tensors[t].name for t in early.incasts if t in early.tensors}
    pending = list(names)
    for tensor in pending:
        for op in early.readers.get(tensor, ()):
            if flow.flow_of(op) is not Flow.WINDOW or not op.outputs:
                continue
            if op.source and not op.source.is_in_compiler:
                yield _View(names[tensor], op.expressions("offset") or (), op.source)
            elif op.outputs[0] not in names:
                names[op.outputs[0]] = names[tensor]
                pending.append(op.outputs[0])


def _line_of_view(result: Result, copy: Operation, views: list[_View]) -> SourceLine | None:
    """Of the views of the same input, the one that starts the least before the copy, if it is the only such line."""
    record, offset = result.function.tensors.get(copy.inputs[0]), copy.expressions("offset") or ()
    by_distance: dict[int, set[SourceLine]] = {}
    for view in views:
        if record and record.name and view.input_name == record.name and len(view.offset) == len(offset):
            gaps = [result.simplify(at - start).constant for at, start in zip(offset, view.offset, strict=True)]
            if all(gap is not None and gap >= 0 for gap in gaps):
                by_distance.setdefault(sum(gap or 0 for gap in gaps), set()).add(view.source)
    nearest = by_distance[min(by_distance)] if by_distance else set()
    return nearest.pop() if len(nearest) == 1 else None


def own_lines(order: Iterable[Operation]) -> dict[int, SourceLine]:
    """By operation ID: the lines that the dump gives, except those inside the compiler."""
    return {op.id: op.source for op in order if op.source and not op.source.is_in_compiler}


def nearest_lines(
    function: Function, order: Sequence[Operation], known: Mapping[int, SourceLine] | None = None
) -> dict[int, SourceLine]:
    """By operation ID: the nearest of the `known` lines upstream, or else downstream. By default, of `own_lines`."""
    known = own_lines(order) if known is None else known
    above = _nearest(order, known, function.writers, attrgetter("inputs"))
    return _nearest(reversed(order), known, function.readers, attrgetter("outputs")) | above


def _nearest(
    order: Iterable[Operation],
    known: Mapping[int, SourceLine],
    users: Mapping[TensorId, Sequence[Operation]],
    side: Callable[[Operation], Sequence[TensorId]],
) -> dict[int, SourceLine]:
    """Each operation comes after the users of the tensors on that side of it."""
    of_operation: dict[int, tuple[int, SourceLine]] = {}
    of_tensor: dict[TensorId, tuple[int, SourceLine] | None] = {}
    for op in order:
        if op.id in known:
            of_operation[op.id] = 0, known[op.id]
            continue
        for tensor in side(op):
            if tensor not in of_tensor:
                of_tensor[tensor] = _closest(of_operation.get(user.id) for user in users.get(tensor, ()))
        if found := _closest(of_tensor[tensor] for tensor in side(op)):
            of_operation[op.id] = found[0] + 1, found[1]
    return {operation: line for operation, (_, line) in of_operation.items()}


def _closest(found: Iterable[tuple[int, SourceLine] | None]) -> tuple[int, SourceLine] | None:
    return min(filter(None, found), key=itemgetter(0), default=None)
