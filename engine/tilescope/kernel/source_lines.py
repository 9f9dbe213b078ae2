"""Each operation's line in the kernel, also where the dump gives none or a wrong one."""

from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from tilescope.graph.model import Function, GraphKind, Operation, SourceLine, TensorId
from tilescope.graph.run import Run
from tilescope.inference.result import Result
from tilescope.kernel import flow
from tilescope.kernel.flow import Flow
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
    lines = {op.id: Line(op.source, Basis.OWN) for op in order if op.source and not op.source.is_in_compiler}
    views = list(_views(early)) if early else []
    for op in reversed(list(_doubtful(result, order))):
        users = [lines[user.id] for user in function.readers.get(op.outputs[0], ()) if user.id in lines]
        if source := _line_of_view(result, op, views):
            lines[op.id] = Line(source, Basis.OWN if source == op.source else Basis.VIEW)
        elif users and all(user.source != op.source for user in users):
            lines[op.id] = Line(users[0].source, Basis.USER)
    for operations, neighbours, side in (
        (order, function.writers, "inputs"),
        (order[::-1], function.readers, "outputs"),
    ):
        for op in (op for op in operations if op.id not in lines):
            near = (lines[n.id] for tensor in getattr(op, side) for n in neighbours.get(tensor, ()) if n.id in lines)
            if found := next(near, None):
                lines[op.id] = Line(found.source, Basis.NEAREST)
    return lines


def _doubtful(result: Result, order: list[Operation]) -> Iterator[Operation]:
    """Once views are merged, a copy from an input can carry the line of the kernel's last assemble."""
    function = result.function
    for op in order if function.kind in (GraphKind.TILE, GraphKind.LEAF) else ():
        if flow.flow_of(op, result.version) is Flow.WINDOW and op.outputs and op.inputs[0] in function.incasts:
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
            if flow.flow_of(op, early.version) is not Flow.WINDOW or not op.outputs:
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
