"""The run that the compiler would make of an edited source, worked out without running anything."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TypeVar

from msgspec import structs

from tilescope.caching import Cache
from tilescope.graph.document import Header
from tilescope.graph.model import Function, TensorId
from tilescope.graph.run import PROGRAM, Entry, Run, Stage
from tilescope.graph.scope import Loop
from tilescope.inference.driver import infer_function
from tilescope.kernel.site import Site, VariableId
from tilescope.kernel.tails import as_written
from tilescope.kernel.text import line_of_loop
from tilescope.mends.edits import Edit
from tilescope.mends.linking import Link, Links, LoopLink, Use, limit_terms, written_limits
from tilescope.mends.matching import same, value_of
from tilescope.mends.recompiling import recompiled
from tilescope.mends.uses import Edited
from tilescope.symbolic import Expr, Shape, simplify, symbol
from tilescope.symbolic.terms import fold, subterms, with_args
from tilescope.what_if.dropped import dropped_data

T = TypeVar("T")


class UnsureError(Exception):
    """It cannot be told what the compiler would make of the edit, or the edit drops data."""


def mended_run(links: Links, edit: Edit) -> Run:
    """It has only the tensor graphs and the control flow. Raises UnsureError."""
    kernel, edited = links.kernel, Edited(links, edit)
    if not edited.is_python or not edited.is_followed:
        raise UnsureError
    loops: dict[int, tuple[Loop, _Replacement]] = {}
    functions: dict[str, Function] = {}
    passed: dict[VariableId | None, tuple[Shape, Shape]] = {}
    for site in kernel.sites:
        lines = (line_of_loop(kernel, loop) for loop in site.result.scope.loops if id(loop) not in loops)
        for link in links.of(site).loops if any(map(edited.changes_line, lines)) else ():
            loops |= _loop(links, edited, link)
        if function := _function(links, edited, site, passed):
            functions[site.result.function.name] = function
    if not loops and not functions and not edited.is_in_a_loops_call:
        raise UnsureError
    return _run(links, edited, loops, functions)


def _agreed(values: Iterable[T]) -> T:
    """A helper's operation can come from several of its calls. The edit must do the same in each."""
    distinct = set(values)
    if len(distinct) != 1:
        raise UnsureError
    return distinct.pop()


def _now(old: Shape | None, new: Shape | None, known: Mapping[Expr, Expr]) -> Shape | None:
    """None where the edit changes nothing."""
    if old == new:
        return None
    values = [value for term in new or () if (value := value_of(term, known)) is not None]
    if not new or len(values) < len(new):
        raise UnsureError
    return tuple(values)


class _Replacement:
    """Puts a loop's new limits in the place of the old ones, in the limits and conditions that were made of them."""

    def __init__(self, old: Shape, new: Shape, *, is_tested: bool) -> None:
        self.old, self.new, self._is_tested = old, new, is_tested

    def end(self, term: Expr) -> Expr:
        old, new = self.old[1], self.new[1]
        if same(term, old):
            return new
        is_found = {part for part in subterms([term]) if part.constant is None and same(part, old)}
        return fold(term, lambda part, args: new if part in is_found else with_args(part, args), {})

    def condition(self, term: Expr, index: Expr) -> Expr:
        def visit(part: Expr, args: list[Expr]) -> Expr:
            end = {"RUNTIME_IsLoopBegin": 0, "RUNTIME_IsLoopEnd": 1}.get(part.name)
            if end is not None and len(args) == 2 and index in set(subterms(part.args[:1])):
                return with_args(part, [part.args[0], simplify(part.args[1] + self.new[end] - self.old[end])])
            return self.new[1] if self._is_tested and part is self.old[1] else with_args(part, args)

        return fold(term, visit, {})


def _loop(links: Links, edited: Edited, link: LoopLink) -> dict[int, tuple[Loop, _Replacement]]:
    """By the identity of the loop that it replaces."""
    if not link.frames and edited.changes_line(line_of_loop(links.kernel, link.loop)):
        raise UnsureError
    limits = [(limit_terms(links.values, f, link.call), edited.limits(f, link.call), known) for f, known in link.frames]
    if not limits or (new := _agreed(_now(*each) for each in limits)) is None:
        return {}
    loop, (first, last), old = link.loop, as_written(links.kernel, link.loop), written_limits(links.kernel, link.loop)
    replacement = _Replacement(old, new, is_tested=edited.changes_a_test)
    is_plain = first is last
    if not same(old[2], new[2]) or (not is_plain and (not same(old[0], new[0]) or old[1].constant is not None)):
        raise UnsureError
    if not is_plain and not all(replacement.end(each.end) is not each.end for each in (first, loop, last)):
        raise UnsureError
    begin, end = new[:2] if is_plain else map(replacement.end, (loop.begin, loop.end))
    return {id(loop): (replace(loop, begin=begin, end=end), replacement)}


def _function(
    links: Links, edited: Edited, site: Site, passed: dict[VariableId | None, tuple[Shape, Shape]]
) -> Function | None:
    """`passed` has the old and new valid shapes of the variables that earlier functions assign."""
    was = site.result
    incasts = ((t, passed.get(site.variable(t))) for t in was.function.incasts)
    arriving = {t: shapes[1] for t, shapes in incasts if shapes and shapes[0] == _declared(was.function, t)}
    if not arriving and not any(map(edited.changes_line, {op.source for op in was.function.operations})):
        return None
    linked = links.of(site)
    if any(edited.changes_line(op.source) for op in linked.unlinked if op.id in site.position):
        raise UnsureError
    changes = {operation: _change(links, edited, link) for operation, link in linked.operations.items()}
    requests, offsets = ({op: new for op, pair in changes.items() if (new := pair[k])} for k in range(2))
    if not (requests or offsets or arriving):
        return None
    stated = frozenset(op for op, link in linked.operations.items() if link.uses[0][0].call.valid is not None)
    function = recompiled(was, requests, offsets, arriving, stated)
    # An unrolled body only repeats the plain one.
    if not offsets and all(loop.unroll == 1 for loop in was.scope.loops):
        now = infer_function(function, was.scope, was.policy, was.version, was.simplify)
        if any(dropped_data(links.kernel, site, now)):
            raise UnsureError
    for move in (move for move in site.placements if "dassemble" not in move.operation.attributes):
        old, new = (_declared(each, move.operation.inputs[0]) for each in (was.function, function))
        passed |= {site.variable(move.tensor): (old, new)} if old != new else {}
    return function


def _declared(function: Function, tensor: TensorId) -> Shape:
    return function.tensors[tensor].declared or ()


def _change(links: Links, edited: Edited, link: Link) -> tuple[Shape | None, Shape | None]:
    """Its new valid shape and its new offset."""
    rank = len(link.site.static(link.operation.outputs[0]))

    def change(use: Use, known: Mapping[Expr, Expr]) -> tuple[Shape | None, Shape | None]:
        tile, valid, offset = (
            _now(old, new, known) for old, new in zip(links.sizes(use, rank), edited.sizes(use, rank), strict=True)
        )
        if tile:
            raise UnsureError
        return valid, offset

    return _agreed(change(*each) for each in link.uses)


def _run(
    links: Links, edited: Edited, loops: Mapping[int, tuple[Loop, _Replacement]], functions: Mapping[str, Function]
) -> Run:
    run, stage = links.kernel.run, links.kernel.run.find_stage(links.kernel.sites[0].stage)
    if run.program is None or stage is None:
        raise UnsureError

    def header(old: Header) -> Header:
        if id(old.loop) not in loops:
            return old
        loop, replacement = loops[id(old.loop)]
        branches = {k: tuple(replacement.condition(c, symbol(loop.index)) for c in v) for k, v in old.branches.items()}
        return old._replace(loop=loop, branches=branches)

    def entry(old: Entry) -> Entry:
        if old.name not in functions:
            return old
        document = replace(old.read(), build=lambda _: functions[old.name], _built={})
        return old._replace(read=lambda: document)

    program = run.program.document
    document = replace(program, headers=list(map(header, program.headers)))
    entries = list(map(entry, stage.entries))
    stages = [Stage(PROGRAM, lambda: [Entry(PROGRAM, None, lambda: document)]), Stage(stage.name, lambda: entries)]
    record = run.record and structs.replace(run.record, loops=tuple(edited.submitting(run.record.loops)))
    return replace(
        run,
        stages=stages,
        memo=Cache(),
        source_lines=edited.sources.lines,
        read_record=(lambda: record) if record else None,
    )
