"""Gathers the sites of a run, and tells the kernel's inputs, outputs and scratch tensors apart."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cache, cached_property, partial
from itertools import groupby

from msgspec import structs

from tilescope.caching import shared
from tilescope.graph.bodies import bodies_in
from tilescope.graph.calls import scopes_of
from tilescope.graph.model import DYNAMIC, Function, GraphKind, Version
from tilescope.graph.parameters import size_aliases
from tilescope.graph.reach import downstream
from tilescope.graph.run import Entry, Run, Stage
from tilescope.graph.scope import Scope
from tilescope.inference.bodies import body_results
from tilescope.inference.context import whole
from tilescope.inference.dependence import Flow
from tilescope.inference.driver import infer_function
from tilescope.inference.flow import flow_of
from tilescope.inference.result import Policy
from tilescope.kernel.elements import is_element
from tilescope.kernel.preconditions.claims import Precondition, elements_in, instances
from tilescope.kernel.site import Move, Site, VariableId
from tilescope.symbolic import (
    Assumptions,
    Expr,
    Kind,
    Simplifier,
    integer,
    is_auxiliary,
    name_of,
    runtime,
    simplify,
    sums,
    symbol,
    variables,
)
from tilescope.symbolic.sharing import Pool, SharingSimplifier
from tilescope.symbolic.terms import order, subterms

_EXTRACTION = "op_emuop_get_tensor_data_index"
_NOT_BODIES = (GraphKind.CONTROL, GraphKind.ROOT, GraphKind.LEAF)


class Use(Enum):
    INPUT = auto()
    OUTPUT = auto()
    """Written and never read."""
    SCRATCH = auto()
    """The kernel's own, and passed between its functions."""
    UPDATED = auto()
    """Read and written, and perhaps the caller's, so it may hold data from the start."""


@dataclass(frozen=True, eq=False)
class Kernel:
    run: Run
    sites: Sequence[Site]
    facts: tuple[Expr, ...]
    """What the user assumes."""
    has_all_sites: bool
    """Whether the sites are all that the kernel does, with the ranges of all its loops."""
    stated: tuple[Precondition, ...] = ()

    def under(self, stated: Sequence[Precondition]) -> "Kernel":
        """The same kernel, whose facts are what these preconditions say of its sizes and of the elements it reads."""
        templates = [template for each in stated for template in each.templates]
        return replace(self, stated=tuple(stated), facts=tuple(instances(templates, self.elements, self.normal)))

    def facts_about(self, terms: Iterable[Expr]) -> list[Expr]:
        """What the stated preconditions add to `facts` about the elements in these terms."""
        templates = [template for each in self.stated for template in each.templates]
        further = [element for element in elements_in(terms) if element not in self.elements]
        found = instances(templates, [*further, *self.elements], self.normal) if templates and further else ()
        return [fact for fact in found if fact not in self.facts]

    @cached_property
    def normal(self) -> Simplifier:
        """Simplifies with nothing but the signs of the loop indices."""
        signed = frozenset().union(*(site.result.scope.assumptions.signed for site in self.sites))
        return Simplifier(Assumptions(signed=signed))

    @cached_property
    def elements(self) -> tuple[Expr, ...]:
        """Those that it reads from its parameters, also as they are spelled where a branch fixes a loop index."""
        found = elements_in(self.variables)
        for site in self.sites if found else ():
            scope, moves = site.result.scope, (*site.windows.values(), *site.placements)
            limits = (n for loop in scope.loops for n in loop.limits)
            own = elements_in([*scope.conditions, *limits, *site.variables, *(at for m in moves for at in m.offset)])
            found += elements_in(map(site.result.simplify, own))
        return tuple(dict.fromkeys([*found, *map(self.normal, found)]))

    @cached_property
    def is_complete(self) -> bool:
        """Whether every read and write is known, so that what no site writes is never written."""
        return self.has_all_sites and all(len(site.operations) == len(site.live) for site in self.sites)

    @cached_property
    def writes_nothing(self) -> bool:
        """Whether a compiled kernel surely leaves all its parameters as they were."""
        if not self.has_all_sites or not all(site.result.function.is_dump for site in self.sites):
            return False
        written = ((site.variable(t), op) for site in self.sites for op in site.live for t in op.outputs)
        is_shared = any(op.attributes.get("is_inplace") for site in self.sites for op in site.live)
        return not is_shared and all(variable is None or self.is_local(variable) for variable, _ in written)

    @cached_property
    def plainest_first(self) -> list[Site]:
        """The sites in order, but with each loop's plain form before its unrolled ones, whose faults repeat its own."""
        nests = groupby(self.sites, lambda site: [loop.index for loop in site.result.scope.loops])
        return [site for _, forms in nests for site in sorted(forms, key=lambda site: site.result.scope.stride)]

    @cached_property
    def indices(self) -> frozenset[Expr]:
        return frozenset().union(*(site.indices for site in self.sites))

    @cached_property
    def variables(self) -> list[Expr]:
        """Every size and value, without the loop indices."""
        terms: list[Expr] = []
        for site in self.sites:
            scope = site.result.scope
            terms += [*scope.conditions, *(n for loop in scope.loops for n in loop.limits)]
            terms += site.variables
            terms += [at for move in (*site.windows.values(), *site.placements) for at in move.offset]
        return [term for term in variables(terms) if term not in self.indices]

    @cached_property
    def free_sizes(self) -> frozenset[Expr]:
        """Sizes that bound a loop, or that a fact ties to one. The caller chooses the others to suit them."""
        limits = {n for site in self.sites for loop in site.result.scope.loops for n in loop.limits}
        free = {term for term in variables(map(simplify, limits)) if is_size(term)}
        for fact in self.facts:
            terms = variables([fact])
            if fact.kind is Kind.EQ and all(arg.kind is not Kind.MOD for arg in fact.args):
                free.update(terms)
            elif self.indices.intersection(terms):
                free.update(filter(is_size, terms))
        return frozenset(free - self.indices)

    @cached_property
    def counts(self) -> frozenset[Expr]:
        """Sizes and values that count elements or iterations, and that place no tile."""
        return frozenset(self._counting) - frozenset(variables(at for move in self._moves for at in move.offset))

    @cached_property
    def lengths(self) -> frozenset[Expr]:
        """The `counts` that are read from a tensor."""
        return frozenset(filter(runtime.indexed_tensor, self.counts))

    @cached_property
    def element_before(self) -> dict[Expr, Expr]:
        """`starts[s]` for `starts[s + 1]`, where their difference is a count."""
        counted = [term for term in self._counting if runtime.indexed_tensor(term)]
        by_index = {(*term.args[:-1], simplify(term.args[-1] + 1)): term for term in counted}
        found = {term: by_index.get((*term.args[:-1], simplify(term.args[-1]))) for term in counted}
        differences = [sums.split(term)[0] for term in subterms(self._count_terms) if term.kind is Kind.ADD]
        pairs = ((after, before) for after, before in found.items() if before is not None)
        return {a: b for a, b in pairs if any(terms.get(a, 0) * terms.get(b, 0) < 0 for terms in differences)}

    @cached_property
    def positions(self) -> frozenset[Expr]:
        """Elements that say where a tile lies, as a page table's and a list of starts do."""
        placing = variables(at for move in self._moves for at in move.offset)
        ends = variables(loop.end for site in self.sites for loop in site.result.scope.loops)
        ascending = {*self.element_before, *self.element_before.values()}
        return frozenset(filter(is_element, placing)).difference(ends) | ascending

    @cached_property
    def switches(self) -> frozenset[Expr]:
        """Elements that only choose a branch."""
        tested = variables(condition for site in self.sites for condition in site.result.scope.conditions)
        return frozenset(filter(is_element, tested)).difference(self._counting, self.positions)

    @cached_property
    def _moves(self) -> list[Move]:
        return [move for site in self.sites for move in (*site.windows.values(), *site.placements)]

    @cached_property
    def _count_terms(self) -> list[Expr]:
        ends = {simplify(loop.end - loop.begin) for loop in {n for site in self.sites for n in site.result.scope.loops}}
        return sorted({*ends, *(n for move in self._moves for n in move.size)}, key=order)

    @cached_property
    def _counting(self) -> list[Expr]:
        return variables(self._count_terms)

    def is_chosen(self, term: Expr) -> bool:
        """Whether it is a size that bounds no loop, and that the caller chooses to suit the others."""
        return is_size(term) and term not in self.free_sizes and term not in self.indices and not is_auxiliary(term)

    def size_of(self, parameter: str, axis: int) -> Expr:
        """A number, where the run says that the size is static."""
        recorded = {each.name: each.shape for each in self.run.record.parameters} if self.run.record else {}
        shape = recorded.get(parameter, ())
        if axis < len(shape) and (static := shape[axis]) is not None:
            return integer(static)
        size = runtime.size_of(parameter, axis)
        return size_aliases(self.run.function).get(name_of(size), size) if self.run.is_single_file else size

    @cached_property
    def writes(self) -> dict[VariableId, list[tuple[Site, Move]]]:
        moves = ((site, move) for site in self.sites for found in site.writes.values() for move in found)
        return _by_variable(moves)

    @cached_property
    def reads(self) -> dict[VariableId, list[tuple[Site, Move]]]:
        return _by_variable((site, move) for site in self.sites for move in site.reads())

    def use(self, variable: VariableId) -> Use:
        if variable not in self.writes:
            return Use.INPUT
        if variable not in self.reads:
            # The kernel reads such a local tensor only by element, as `m[0]`.
            return Use.SCRATCH if self.is_local(variable) else Use.OUTPUT
        return Use.SCRATCH if self.is_local(variable) and self.is_complete else Use.UPDATED

    def is_local(self, variable: VariableId) -> bool:
        """Whether it is surely the kernel's own, and so holds nothing when the kernel starts."""
        return variable in self._extracted or bool(self.run.parameters and self.run.parameters.is_local(variable[1]))

    @cached_property
    def _extracted(self) -> set[VariableId | None]:
        """The front end copies each element that the kernel reads from a computed tensor into a tensor of its own."""
        copies = (
            (s, op) for s in self.sites for op in s.live if _EXTRACTION in op.attributes and op.opcode == "ASSEMBLE"
        )
        return {site.variable(t) for site, op in copies for t in downstream(site.result.function, op.outputs[:1])}

    def may_hold_padding(self, variable: VariableId | None) -> bool:
        """Whether it is the kernel's own, and some write fills only a part of it."""
        writes = self.writes.get(variable, ()) if variable and self.is_local(variable) else ()
        return any(move.size != site.result.simplify.shape(site.limit(move.tensor)) for site, move in writes)

    def must_be_filled(self, variable: VariableId) -> bool:
        """Whether it is an output that is put together from tiles."""
        is_placed = any(site.flow(move.operation) is Flow.PLACE for site, move in self.writes[variable])
        return is_placed and self.use(variable) is Use.OUTPUT

    def is_result(self, site: Site, move: Move) -> bool:
        """Whether a write goes to a tensor that the caller sees."""
        variable = site.variable(move.tensor)
        if variable is None or not self.is_complete:
            return False
        is_named = any(runtime.sized_tensor(size) == site.name(move.tensor) for size in site.limit(move.tensor))
        return self.use(variable) is Use.OUTPUT or is_named


def is_size(term: Expr) -> bool:
    return term.kind is Kind.SYMBOL or runtime.sized_tensor(term) is not None


def _by_variable(moves: Iterator[tuple[Site, Move]]) -> dict[VariableId, list[tuple[Site, Move]]]:
    found: dict[VariableId, list[tuple[Site, Move]]] = {}
    for site, move in moves:
        if (variable := site.variable(move.tensor)) is not None:
            found.setdefault(variable, []).append((site, move))
    return found


def read_kernel(run: Run, facts: Sequence[Expr] = (), version: Version | None = None) -> Kernel:
    """The tensor graphs have the kernel's own lines and regions, so they are read unless a pass is chosen."""
    early = None if run.chosen_pass or run.is_single_file else run.find_stage("tensor", "Before_RemoveRedundantReshape")
    stage = early or run.stage
    late = run.default_stage if early else None
    twins = {entry.name: entry for entry in late.entries} if late else {}
    is_tiled = cache(lambda: late and late.main.read_header().kind is not GraphKind.TENSOR)
    entries = [entry for entry in stage.entries if entry.kind not in _NOT_BODIES] or list(stage.entries)
    if run.program:
        ranks = {header.name: number for number, (header, _) in enumerate(run.program.sites())}
        entries.sort(key=lambda entry: ranks.get(entry.name, len(ranks)))

    pool = shared(SharingSimplifier, Pool)

    def site(function: Function, scope: Scope, at: Stage, number: int) -> Site:
        twin = twins.get(function.name) if at is stage else None
        simplify = SharingSimplifier(scope.assumptions, pool)
        found = _site(function, scope, "" if run.is_single_file else at.name, tuple(facts), version, simplify)
        return replace(found, load_tiled=partial(tiled, twin, number)) if twin else found

    def tiled(entry: Entry, number: int) -> Site | None:
        if late is None or not is_tiled() or (function := entry.load()).kind is not GraphKind.TILE:
            return None
        return site(function, scopes_of(run, function)[number], late, number)

    functions = [entry.load() for entry in entries]
    outermost = functions[:1] if bodies_in(functions[0]) else functions
    sites = [site(f, scope, stage, k) for f in outermost for k, scope in enumerate(scopes_of(run, f))]
    for body in body_results(sites[0].result):
        if all(condition.constant != 0 for condition in body.scope.conditions):  # Not a branch that never runs.
            sites.append(Site(body, "", frozenset(symbol(loop.index) for loop in body.scope.loops), True))
    is_stated = run.is_single_file and not functions[0].is_dump
    has_all = run.program is not None and {h.name for h, _ in run.program.sites()} <= {f.name for f in functions}
    has_all_sites = (is_stated or has_all) and all(found.has_ranges for found in sites)
    return Kernel(run, sites, tuple(simplify(fact) for fact in facts), has_all_sites)


def _site(
    function: Function, scope: Scope, stage: str, facts: tuple[Expr, ...], version: Version | None, simplify: Simplifier
) -> Site:
    is_dump = function.is_dump
    # The shapes that will run: 0.2.0 overwrites what its front end declared, and master does not.
    policy = Policy.OVERWRITE if is_dump and (version or function.version) is Version.RELEASE else Policy.KEEP
    result = infer_function(function if is_dump else _with_named_sizes(function), scope, policy, version, simplify)
    indices = {symbol(loop.index) for loop in scope.loops}
    loose = [term for term in _offset_symbols(result.specialised, is_dump) if term not in indices]
    given = variables(facts)
    if scope.has_ranges and is_dump:
        loose = []
    has_ranges = (scope.has_ranges or not is_dump or bool(loose)) and all(term in given for term in loose)
    return Site(result, stage, frozenset(indices.union(loose)), has_ranges)


def _with_named_sizes(function: Function) -> Function:
    """A parameter that is cut into tiles has some size on an axis of -1, and `x.shape[k]` names it."""
    named = {}
    for tensor in (function.tensors[t] for t in function.boundary if t in function.tensors):
        moves = [*function.readers.get(tensor.id, ()), *function.writers.get(tensor.id, ())]
        if DYNAMIC in (tensor.shape or ()) and any(flow_of(op) in (Flow.WINDOW, Flow.PLACE) for op in moves):
            sizes = enumerate(tensor.declared or whole(tensor.id, tensor.shape or ()))
            declared = tuple(runtime.size_of(str(tensor.id), d) if size.has_unknown else size for d, size in sizes)
            named[tensor.id] = structs.replace(tensor, declared=declared)
    return replace(function, tensors={**function.tensors, **named}) if named else function


def _offset_symbols(function: Function, is_dump: bool) -> list[Expr]:
    """A plain symbol that moves a window is a loop index. In one of our graphs, a tensor's own size is none."""
    offsets = {size for op in function.operations for size in op.expressions("offset") or ()}
    declared = {size for tensor in function.tensors.values() for size in tensor.declared or ()}
    given = [size for t in function.boundary if t in function.tensors for size in function.tensors[t].declared or ()]
    terms = variables(offsets | declared) if is_dump else set(variables(offsets)).difference(variables(given))
    return [term for term in terms if term.kind is Kind.SYMBOL]
