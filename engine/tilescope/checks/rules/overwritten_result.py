"""A result is written over before anything has read it: by the next iteration, or by a later part of the kernel."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import TypeAlias

from tilescope.checks.findings import Code
from tilescope.checks.new_data import holds_new_data, writes_new_data
from tilescope.checks.record import Check, Subject
from tilescope.checks.solving.conditions import equal, is_not_empty, less, negated
from tilescope.checks.suspicions import Suspicion, saying
from tilescope.diagnostics import Message, Severity
from tilescope.graph.model import Operation
from tilescope.graph.scope import Loop
from tilescope.inference.dependence import Flow
from tilescope.inference.flow import overwrites
from tilescope.inference.opcodes import Core, find_opcode
from tilescope.kernel.joining import joined
from tilescope.kernel.site import Move, Site, VariableId
from tilescope.kernel.tails import as_written
from tilescope.kernel.whole import Kernel, Use
from tilescope.symbolic import (
    Evaluator,
    Expr,
    Substitution,
    all_of,
    any_of,
    maximum,
    minimum,
    simplify,
    symbol,
)

_Moves: TypeAlias = Sequence[tuple[Site, Move]]

_ADVANCE = Message("Let the offset advance by the size of the block, so that the blocks lie side by side.")
_ACCUMULATE = Message(
    "Add it to what is there, and assign it only under is_loop_begin. Or let its offset depend on the loop's index."
)
_COMBINE = Message("Combine the two results, or write them to different places.")


def _suspicions(subject: Subject) -> Iterator[Suspicion]:
    kernel = subject.kernel
    for variable, writes in kernel.writes.items() if kernel.is_complete else ():
        if not _shows_all_reads(kernel, variable):
            continue
        placed = joined([(s, m) for s, m in writes if s.flow(m.operation) is Flow.PLACE and overwrites(m.operation)])
        readers = [*dict.fromkeys(s for s, _ in kernel.reads.get(variable, ()))]
        # A function can also read back what it has just assembled.
        readers += [site for site, move in writes if site.readers(move.tensor)]
        for site, move in placed:
            if not site.readers(move.tensor) and not _moves_nothing(site, move):
                for depth, loop in enumerate(site.result.scope.loops):
                    if not loop.runs_once:
                        yield from _by_next_iteration(kernel, site, move, depth, placed, readers)
                yield from _by_later_write(kernel, site, move, placed, readers)
    yield from _kept_only_at_the_end(subject) if kernel.is_complete else ()


def _moves_nothing(site: Site, move: Move) -> bool:
    """`y[:] = reshape(rows, inplace=True)` only gives y the memory of `rows`."""
    return any(op.attributes.get("is_inplace") for op in site.result.function.writers.get(move.operation.inputs[0], ()))


def _shows_all_reads(kernel: Kernel, variable: VariableId) -> bool:
    """It does not if it is read only by element, or through a reshape in place."""
    if kernel.use(variable) is Use.OUTPUT:
        return True
    moves = (*kernel.reads.get(variable, ()), *kernel.writes[variable])
    near = (op for s, m in moves for t in (m.operation.inputs[:1]) for op in s.result.function.writers.get(t, ()))
    is_shared = any(op.attributes.get("is_inplace") for op in (*near, *(move.operation for _, move in moves)))
    used = (op for s, m in kernel.reads.get(variable, ()) for op in s.readers(m.operation.outputs[0]))
    return variable in kernel.reads and not is_shared and not any(op.attributes.get("is_inplace") for op in used)


def _by_next_iteration(
    kernel: Kernel, site: Site, move: Move, depth: int, writes: _Moves, readers: list[Site]
) -> Iterator[Suspicion]:
    """Only a fixed stride counts, since a last block may be moved back on purpose."""
    loops = site.result.scope.loops
    loop = loops[depth]
    following, strides = _following(loop), [_stride(at, loop) for at in move.offset]
    if None in strides or (site in readers and not any(strides)):
        return
    inside = [reader for reader in readers if reader.result.scope.loops[: depth + 1] == loops[: depth + 1]]
    now, then = _may_run([each for each in inside if each is not site], depth), _may_run(inside, depth)
    if (is_unread := _is_neither(now, then, loop)).constant == 0:
        return
    again = [
        (s, m) for s, m in writes if s.result.scope.loops == loops and m.offset == move.offset and s not in readers
    ]
    if any(strides):
        starts = [maximum(at, following(at)) for at in move.offset]
        ends = [minimum(end, following(end)) for end in move.end]
        runs_again = map(following, site.result.scope.assumptions.conditions)
        overlaps = all_of(*map(less, starts, ends), *runs_again)
    elif writes_new_data(kernel, site, move, loop):
        starts = list(move.offset)
        cases = (all_of(*s.result.scope.assumptions.conditions, is_not_empty(m)) for s, m in again)
        overlaps = all_of(is_not_empty(move), site.result.simplify(following(any_of(*cases))))
    else:
        return

    def describe(value: Evaluator) -> Message:
        cause = "the next iteration of {index} overwrites {name}{position} before anything has read it"
        position = [value.attempt(at) for at in starts]
        shown = "" if None in position else position
        return Message(cause, index=symbol(loop.index), name=site.name(move.tensor), position=shown)

    fix = _ADVANCE if any(strides) else _ACCUMULATE
    yield Suspicion(
        Code.OVERWRITTEN_RESULT, site, move.operation, move.tensor, all_of(overlaps, is_unread), describe, fix
    )


def _following(loop: Loop) -> Substitution:
    return Substitution({loop.index: symbol(loop.index) + loop.step})


@lru_cache(maxsize=1024)
def _stride(offset: Expr, loop: Loop) -> int | None:
    return 0 if offset.constant is not None else simplify(_following(loop)(offset) - offset).constant


@lru_cache(maxsize=256)
def _is_neither(now: Expr, then: Expr, loop: Loop) -> Expr:
    """That the one does not hold in this iteration, nor the other in the next."""
    return simplify(all_of(negated(now), negated(_following(loop)(then))))


def _may_run(sites: Sequence[Site], depth: int) -> Expr:
    """Whether any of them can run in one iteration of the loop at this depth."""
    return any_of(*(all_of(*site.result.scope.conditions_outside(depth + 1)) for site in sites))


def _by_later_write(kernel: Kernel, site: Site, move: Move, writes: _Moves, readers: list[Site]) -> Iterator[Suspicion]:
    """Only a write over all of it counts, since a copy may be patched on purpose."""
    start = kernel.sites.index(site)
    others = {s for s, _ in writes}.intersection(kernel.sites[start + 1 :])
    follow = {s for s in others if s.result.scope.loops != site.result.scope.loops or _is_next(site, s)}
    later = [(s, m) for s, m in writes if s in follow]
    if not later or not holds_new_data(site, move.operation.inputs[0], None, move.tensor):
        return
    for other, over in later:
        end, own = kernel.sites.index(other), site.result.scope.loops
        shared = sum(a is b for a, b in zip(own, other.result.scope.loops, strict=False))
        in_own_loop = [each for each in readers if shared < len(own) and own[shared] in each.result.scope.loops]
        is_read = in_own_loop or any(start < kernel.sites.index(each) <= end for each in readers)
        if not is_read and _covers(other, over, site, move):
            cause = Message(
                "this write to {name} is overwritten at {line} before anything has read it",
                name=site.name(move.tensor), line=other.line(over.operation)[0] or other.result.function.name,
            )  # fmt: skip
            yield Suspicion(
                Code.OVERWRITTEN_RESULT, site, move.operation, move.tensor, is_not_empty(move),
                saying(cause), _COMBINE,
            )  # fmt: skip
            return


def _kept_only_at_the_end(subject: Subject) -> Iterator[Suspicion]:
    """If no iteration reads an accumulator, the front end writes it in none. Only the last one's result is used."""
    kernel, reported = subject.kernel, set[int]()
    users: dict[object, list[Site]] = {}
    for site in kernel.sites:
        for line in {(op.source, op.callers) for op in site.live if _computes(op)}:
            users.setdefault(line, []).append(site)
    for site in (site for site in kernel.sites if site.result.scope.conditions and site.result.scope.loops):
        loop = site.result.scope.loops[-1]
        last = as_written(kernel, loop)[1]
        for op in filter(_computes, reversed(site.result.order)):
            using = users.get((op.source, op.callers), [])
            if id(loop) in reported or not using or site in using or not holds_new_data(site, op.outputs[0], loop):
                continue
            if all(_is_last(subject, each, last) for each in using):
                reported.add(id(loop))
                cause = Message(
                    "each iteration of {index} replaces this result, and only the last one's is read",
                    index=symbol(loop.index),
                )
                goes_on = less(symbol(loop.index) + loop.step, last.end)
                yield Suspicion(Code.OVERWRITTEN_RESULT, site, op, op.outputs[0], goes_on, saying(cause), _ACCUMULATE)


def _computes(operation: Operation) -> bool:
    is_own = operation.source is not None and not operation.source.is_in_compiler
    return is_own and bool(operation.outputs) and find_opcode(operation.opcode).core is not Core.NEITHER


def _is_last(subject: Subject, site: Site, last: Loop) -> bool:
    """Whether it runs only in the last iteration of a loop. `last` is the last of those that unrolling made of it."""
    loop = site.result.scope.loops[-1]
    goes_on = less(symbol(loop.index) + loop.step, last.end)
    return as_written(subject.kernel, loop)[1] is last and subject.judge.rules_out(site, goes_on)


def _is_next(first: Site, second: Site) -> bool:
    """Whether both run in the same iterations. Two loops can have one index and range."""
    return first is not second and first.result.scope.conditions == second.result.scope.conditions


def _covers(later: Site, over: Move, site: Site, move: Move) -> bool:
    """Whether it runs whenever the earlier write has run, in loops of the same ranges, and takes all its place."""
    own, scope = site.result.scope.loops, later.result.scope
    if len(scope.loops) > len(own) or len(over.size) != len(move.size):
        return False
    rename = Substitution({b.index: symbol(a.index) for a, b in zip(own, scope.loops, strict=False)})
    pairs = (pair for a, b in zip(own, scope.loops, strict=False) for pair in zip(a.limits, b.limits, strict=True))
    needed = [*(equal(a, rename(b)) for a, b in pairs), *map(rename, scope.conditions)]
    needed += [negated(less(a, rename(b))) for a, b in zip(move.offset, over.offset, strict=True)]
    needed += [negated(less(rename(b), a)) for a, b in zip(move.end, over.end, strict=True)]
    return all(each in site.result.scope.conditions or site.result.simplify(each).constant == 1 for each in needed)


_EXAMPLE = """\
 {"tilescope": 1, "loops": [{"index": "i", "end": "(n + 15) / 16"}],
   "tensors": {"x": {"shape": ["n"]}, "v": {"shape": [16]}, "y": {"shape": ["m"]}},
   "operations": [
     {"op": "VIEW", "in": ["x"], "out": ["v"], "attrs": {"offset": ["16*i"]}},
-    {"op": "ASSEMBLE", "in": ["v"], "out": ["y"], "attrs": {"offset": ["8*i"]}}]}
+    {"op": "ASSEMBLE", "in": ["v"], "out": ["y"], "attrs": {"offset": ["16*i"]}}]}
"""

CHECK = Check(
    Code.OVERWRITTEN_RESULT,
    Severity.WARNING,
    Message(
        "A result in an output or a scratch tensor is written over before anything reads it. An offset advances by "
        "less than the block's size, an accumulator is assigned in every iteration, or a later write takes the whole "
        "place of an earlier one. A fill, and a copy of an accumulator that is kept, lose nothing and are no fault."
    ),
    _EXAMPLE,
    suspect=_suspicions,
)
