"""Links a kernel's loops, views, reshapes, fills and assembles to the calls of its source that made them."""

import ast
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from tilescope.graph.edits import REQUEST
from tilescope.graph.model import DYNAMIC, Operation, SourceLine
from tilescope.graph.scope import Loop
from tilescope.kernel.site import Site
from tilescope.kernel.tails import as_written, without_remainder
from tilescope.kernel.text import line_of_loop, sources_of
from tilescope.kernel.whole import Kernel
from tilescope.mends.matching import Equation, solved
from tilescope.source.calls import LoopCall, ShapeCall, loop_call, shape_calls
from tilescope.source.definitions import Sources
from tilescope.source.frames import Frame, Spot
from tilescope.source.values import Values, called_name, is_atom, may_vary, size_atom, variable_atom
from tilescope.symbolic import Expr, Shape, integer, runtime, symbol
from tilescope.symbolic.terms import subterms

_OPCODES = ("VIEW", "RESHAPE", "VEC_DUP", "ASSEMBLE")


class Use(NamedTuple):
    """One call of PyPTO, in one call of its function."""

    frame: Frame
    statement: ast.stmt
    call: ShapeCall

    def spot(self, node: ast.expr) -> Spot:
        return Spot(node, self.frame, self.statement)

    def sizes(self, values: Values, rank: int) -> tuple[Shape | None, ...]:
        """Its tile, its valid shape and its offset."""
        return tuple(self._terms(values, node, rank) for node in (self.call.tile, self.call.valid, self.call.offset))

    def _terms(self, values: Values, node: ast.expr | None, rank: int) -> Shape | None:
        """Of one of its lists of sizes."""
        if node is None:
            return None
        is_short = isinstance(node, ast.List) and isinstance(self.call.node, ast.Subscript)
        given = len(node.elts) if is_short and isinstance(node, ast.List) else rank
        return tuple(values(self.spot(node).item(axis)) if axis < given else integer(0) for axis in range(rank))


class Link(NamedTuple):
    site: Site
    operation: Operation
    uses: tuple[tuple[Use, Mapping[Expr, Expr]], ...]
    """Each that can have made it, with what is known of the atoms there. There are several in a helper at times."""


class LoopLink(NamedTuple):
    site: Site
    loop: Loop
    call: LoopCall
    frames: tuple[tuple[Frame, Mapping[Expr, Expr]], ...]


def limit_terms(values: Values, frame: Frame, call: LoopCall) -> Shape:
    nodes = ((call.begin, 0), (call.end, 0), (call.step, 1))
    return tuple(values(Spot(node, frame, call.statement)) if node else integer(n) for node, n in nodes)


def written_limits(kernel: Kernel, loop: Loop) -> Shape:
    first, last = as_written(kernel, loop)
    return first.begin, without_remainder(last.end), last.step


class Links:
    """Each site is linked when it is first asked for."""

    def __init__(self, kernel: Kernel, sources: Sources | None = None) -> None:
        self.kernel, self.sources = kernel, sources or sources_of(kernel)
        self.values = Values(self.sources)
        self.of = cache(lambda site: _SiteLinks(self, site))
        self.sizes = cache(lambda use, rank: use.sizes(self.values, rank))
        self.uses_at = cache(self._uses_at)

    def plainest(self, site: Site, operation: Operation) -> Link | None:
        """The same call in a body that is not unrolled, where its index is the loop's own."""
        sites = [site] if all(loop.unroll == 1 for loop in site.result.scope.loops) else self.kernel.sites
        for each in sorted(sites, key=lambda each: sum(loop.unroll for loop in each.result.scope.loops)):
            alike = (op for op in each.operations if (op.source, op.opcode) == (operation.source, operation.opcode))
            if own := (operation if each is site else next(alike, None)):
                return self.of(each).operations.get(own.id)
        return None

    def _uses_at(self, line: SourceLine, callers: tuple[SourceLine, ...]) -> list[Use]:
        statement = self.sources.statement_at(line)
        calls = shape_calls(statement) if statement else []
        frames = self.sources.frames_at(line, callers) if calls else ()
        return [Use(frame, statement, call) for frame in frames for call in calls if statement]


class _SiteLinks:
    def __init__(self, links: Links, site: Site) -> None:
        self._links, self._site = links, site
        self._known = self._sizes_of_parameters()
        self._indices: dict[Expr, Loop] = {}
        loops = [(loop, call, frames) for loop in site.result.scope.loops for call, frames in self._enter(loop)]
        operations = [op for op in site.result.function.operations if op.opcode in _OPCODES and op.source]
        self._stated = sorted(operations, key=lambda op: op.id)
        # What a later line shows of a variable also holds on an earlier one.
        self._link_operations(loops)
        self.operations, self.unlinked = self._link_operations(loops)
        self.loops = [
            LoopLink(site, loop, call, tuple(self._limits(loop, call, frames))) for loop, call, frames in loops
        ]

    def _sizes_of_parameters(self) -> dict[Expr, Expr]:
        root, parameters = self._links.sources.root, self._links.kernel.run.parameters
        known = {}
        for name, shape in ((p.name, p.tensor.shape or ()) for p in (parameters.tensors if parameters else ())):
            for axis, n in enumerate(shape):
                known[name, axis] = runtime.size_of(name, axis) if n == DYNAMIC else integer(n)
        for size in self._links.kernel.variables:
            if name := runtime.sized_tensor(size) or "":
                known[name, size.args[1].constant or 0] = size
        return {size_atom(root, *key): size for key, size in known.items()} if root else {}

    def _enter(self, loop: Loop) -> Iterator[tuple[LoopCall, list[Frame]]]:
        line, sources = line_of_loop(self._links.kernel, loop), self._links.sources
        if line and (call := loop_call(sources.statement_at(line))):
            frames = sources.frames_at(line)
            for frame in frames:
                index, *others = (variable_atom(frame, call.statement, name, varies=True) for name in call.targets)
                self._indices[index] = loop
                if others and called_name(call.node) == "loop_unroll":
                    self._known[others[0]] = loop.step // as_written(self._links.kernel, loop)[1].step
            yield call, frames

    def _at_copy(self, copy: int) -> dict[Expr, Expr]:
        """An unrolled body holds several iterations."""
        steps = {atom: (loop.step // loop.unroll) * (copy % loop.unroll) for atom, loop in self._indices.items()}
        return {atom: symbol(self._indices[atom].index) + (n if n.constant != 0 else 0) for atom, n in steps.items()}

    def _limits(self, loop: Loop, call: LoopCall, frames: list[Frame]) -> Iterator[tuple[Frame, Mapping[Expr, Expr]]]:
        for frame in frames:
            pairs = zip(
                limit_terms(self._links.values, frame, call), written_limits(self._links.kernel, loop), strict=True
            )
            if (known := solved(pairs, self._known | self._at_copy(0))) is not None:
                self._learn(known)
                yield frame, known

    def _link_operations(
        self, loops: Sequence[tuple[Loop, LoopCall, list[Frame]]]
    ) -> tuple[dict[int, Link], list[Operation]]:
        """The tiles come first, since they are plain numbers and leave nothing to guess."""
        for operation in self._stated:
            if len(uses := self._uses(operation)) == 1:
                self._learn(solved(self._tile(uses[0], operation), self._known) or {})
        for entered in loops:
            list(self._limits(*entered))
        linked, unlinked, seen, copy = {}, [], Counter[object](), 0
        copies = max((loop.unroll for loop in self._site.result.scope.loops), default=1)
        counts = Counter((op.source, op.callers, op.opcode) for op in self._stated)
        for operation in self._stated:
            key = operation.source, operation.callers, operation.opcode
            likely = seen[key] * copies // counts[key] if counts[key] % copies == 0 else copy
            seen[key] += 1
            for copy in dict.fromkeys((likely, *range(copies))):
                if found := tuple(self._matches(operation, copy)):
                    linked[operation.id] = Link(self._site, operation, found)
                    self._learn(found[0][1] if len(found) == 1 else {})
                    break
            else:
                copy = likely
                unlinked += [operation] if self._uses(operation) else []
        return linked, unlinked

    def _uses(self, operation: Operation) -> list[Use]:
        uses = self._links.uses_at(operation.source, operation.callers) if operation.source else []
        return [use for use in uses if use.call.opcode == operation.opcode]

    def _tile(self, use: Use, operation: Operation) -> list[Equation]:
        """A size of -1 asks for the rest, and says nothing."""
        static = self._site.static(operation.outputs[0])
        terms = self._links.sizes(use, len(static))[0] or ()
        return [(a, integer(n)) for a, n in zip(terms, static, strict=False) if DYNAMIC not in (n, a.constant)]

    def _matches(self, operation: Operation, copy: int) -> Iterator[tuple[Use, Mapping[Expr, Expr]]]:
        for use in self._uses(operation):
            equations = self._tile(use, operation)
            for position, shape in ((2, operation.expressions("offset")), (1, self._asked(operation))):
                if shape and (terms := self._links.sizes(use, len(shape))[position]):
                    equations += zip(terms, shape, strict=True)
            if (known := solved(equations, self._known | self._at_copy(copy))) is not None:
                yield use, known

    def _asked(self, operation: Operation) -> Shape | None:
        return operation.expressions(REQUEST) or self._site.result.function.tensors[operation.outputs[0]].declared

    def _learn(self, known: Mapping[Expr, Expr]) -> None:
        """Only what holds in the whole graph."""
        fixed = {atom for atom, loop in self._indices.items() if loop.unroll == 1}
        for term in known.keys() - self._known.keys():
            if not any(is_atom(part) and may_vary(part) and part not in fixed for part in subterms([term])):
                self._known[term] = known[term]
