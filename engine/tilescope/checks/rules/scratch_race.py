"""Iterations of an outer loop pass different data through one scratch tensor, from one inner loop to the next."""

import ast
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tilescope.checks.findings import Code, Finding
from tilescope.checks.record import Check, Subject
from tilescope.checks.solving.conditions import less, touches, while_running
from tilescope.checks.suspicions import finding_at, point
from tilescope.diagnostics import Message, Severity
from tilescope.graph.model import SourceLine
from tilescope.graph.scope import Loop
from tilescope.inference.flow import overwrites
from tilescope.kernel.joining import joined
from tilescope.kernel.site import Move, Site
from tilescope.kernel.tails import as_written
from tilescope.kernel.text import line_of_loop, sources_of
from tilescope.kernel.whole import Kernel
from tilescope.source.calls import SUBMITS, loop_call
from tilescope.source.definitions import argument_of
from tilescope.symbolic import Expr, Shape, Substitution, all_of, auxiliary, simplify, symbol
from tilescope.symbolic.terms import COMPARISONS

_FIX = Message("Give this loop submit_before_loop=True, or give each iteration its own part of the tensor.")
_NOT_IN_A_DUMP = Message("a dump does not say whether this loop has submit_before_loop")
_GIVE_THE_SOURCE = Message("Check the kernel's Python file, or put it beside the run.")


class _Handover(NamedTuple):
    """One inner loop of the loop at `depth` writes, and a later one reads."""

    writer: Site
    write: Move
    reader: Site
    read: Move
    depth: int


def _findings(subject: Subject) -> Iterator[Finding]:
    kernel, settled = subject.kernel, set[object]()
    for handover in _handovers(kernel):
        writer, _, reader, read, depth = handover
        parent, later = reader.result.scope.loops[depth : depth + 2]
        if (cause := (reader.variable(read.tensor), id(as_written(kernel, later)[0]))) in settled:
            continue
        submits = {_submits(kernel, loop) for loop in _loops_inside(kernel, reader.result.scope.loops[: depth + 1])}
        if True in submits or (shares := subject.judge.can_hold(None, _shared(handover))) is False:
            continue
        settled.add(cause)
        code, fix = Code.SCRATCH_RACE, _FIX
        message = Message(
            "this loop reads {name} from the loop over {earlier}, and another iteration of {index} can write the same "
            "part of it at the same time",
            name=reader.name(read.tensor), earlier=symbol(writer.result.scope.loops[depth + 1].index),
            index=symbol(parent.index),
        )  # fmt: skip
        if None in submits or shares is None:
            why = _NOT_IN_A_DUMP if shares else Message("the solver ran out of time")
            message = Message("{code} is undecided here: {why}", code=code, why=why)
            code, fix = Code.UNDECIDED, _GIVE_THE_SOURCE if shares else _FIX
        yield finding_at(reader, read.operation, read.tensor, code, message, fix).moved_to(line_of_loop(kernel, later))


def _handovers(kernel: Kernel) -> Iterator[_Handover]:
    """An assignment of a whole tensor, as to an accumulator, gets new memory each time. An assemble does not."""
    order = {site: number for number, site in enumerate(kernel.sites)}
    for variable, reads in kernel.reads.items():
        moves = kernel.writes.get(variable, []) if kernel.is_local(variable) else []
        assembled = [(s, m) for s, m in moves if m.operation.attributes.get("dassemble") and overwrites(m.operation)]
        # A loop that reads what it writes waits for the iteration before.
        writes = joined([(site, move) for site, move in assembled if all(site is not other for other, _ in reads)])
        for reader, read in joined(reads) if writes else ():
            for writer, write in writes:
                depth = _parent(kernel, writer.result.scope.loops, reader.result.scope.loops)
                if depth is not None and order[writer] < order[reader] and len(read.size) == len(write.size):
                    yield _Handover(writer, write, reader, read, depth)


def _parent(kernel: Kernel, first: Sequence[Loop], second: Sequence[Loop]) -> int | None:
    """The depth of the loop that has the two in different inner loops. Unrolling makes several loops of one line."""
    for depth, (a, b) in enumerate(zip(first, second, strict=False)):
        if a is not b:
            is_pair = as_written(kernel, a)[0] is not as_written(kernel, b)[0] and not any(map(_is_branch, (a, b)))
            return depth - 1 if depth and is_pair and not first[depth - 1].runs_once else None
    return None


def _is_branch(loop: Loop) -> bool:
    """`loop(n < 8)` is written for an `if`. PyPTO's own models pass scratch tensors between these without a submit."""
    return simplify(loop.end).kind in COMPARISONS


def _shared(handover: _Handover) -> Expr:
    """One iteration writes and reads a position, and a different iteration writes it too."""
    writer, write, reader, read, depth = handover
    position, loops = point("shared", len(read.size)), writer.result.scope.loops

    def writes(copy: str, first: int) -> Expr:
        renamed = Substitution({loop.index: auxiliary(f"{copy}.{loop.index}") for loop in loops[first:]})
        return renamed(_touched(writer, write, position))

    index = loops[depth].index
    is_other = less(symbol(index), auxiliary(f"other.{index}"))
    return all_of(_touched(reader, read, position), writes("own", depth + 1), writes("other", depth), is_other)


def _touched(site: Site, move: Move, position: Shape) -> Expr:
    return while_running(site, touches(move, position))


def _loops_inside(kernel: Kernel, nest: Sequence[Loop]) -> Iterator[Loop]:
    for loops in (site.result.scope.loops for site in kernel.sites):
        if len(loops) > len(nest) and loops[len(nest) - 1] is nest[-1]:
            yield from loops[len(nest) :]


def _submits(kernel: Kernel, loop: Loop) -> bool | None:
    """None where neither the record of the calls nor the source says."""
    recorded = (each for each in (kernel.run.record.loops if kernel.run.record else ()) if each.submits is not None)
    if said := {each.submits for each in recorded if each.at.source == loop.source}:
        return True in said
    return _in_source(kernel, line_of_loop(kernel, loop))


def _in_source(kernel: Kernel, line: SourceLine | None) -> bool | None:
    if (call := loop_call(sources_of(kernel).statement_at(line))) is None:
        return None
    given = argument_of(call.node, None, SUBMITS)
    if given is None:
        return None if any(keyword.arg is None for keyword in call.node.keywords) else False
    return bool(given.value) if isinstance(given, ast.Constant) else None


_EXAMPLE = """\
 for b in pypto.loop(batches):
     t = pypto.tensor([64, 64], pypto.DT_FP32)
     for i in pypto.loop(4):
         t.assemble(pypto.exp(pypto.view(x, [16, 64], [64 * b + 16 * i, 0])), [16 * i, 0])
-    for j in pypto.loop(2):
+    for j in pypto.loop(2, submit_before_loop=True):
         y.assemble(pypto.sum(pypto.view(t, [32, 64], [32 * j, 0]), 0, True), [2 * b + j, 0])
"""

CHECK = Check(
    Code.SCRATCH_RACE,
    Severity.WARNING,
    Message(
        "One inner loop assembles a scratch tensor, and a later inner loop reads it. PyPTO's manual warns that the "
        "iterations of the outer loop run at the same time and can share that tensor's memory, unless the later loop "
        "has submit_before_loop=True. A run on the CPU keeps the iterations in order, so it cannot show this."
    ),
    _EXAMPLE,
    find=_findings,
)
