"""Gathers the preconditions that a check may rely on, and finds those that bear on a question."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import combinations
from math import inf
from typing import NamedTuple

from tilescope.checks.expectations import values
from tilescope.checks.expectations.calls import first_breach
from tilescope.checks.expectations.counts import counts, cuts_in
from tilescope.checks.expectations.model import Demand, Expectation, Expects
from tilescope.checks.expectations.room import room
from tilescope.checks.expectations.unstated import unstated
from tilescope.checks.expectations.vetting import Vetting
from tilescope.checks.solving.conditions import equal
from tilescope.checks.solving.premises import Premise, stated
from tilescope.checks.solving.questions import Question
from tilescope.checks.solving.rolling import Rolling
from tilescope.checks.solving.solver import Solver
from tilescope.checks.suspicions import Suspicion
from tilescope.kernel.elements import elements_in, governing, is_element
from tilescope.kernel.site import Site
from tilescope.kernel.whole import Kernel, is_size
from tilescope.symbolic import Expr, is_auxiliary, runtime, sums, symbol, variables


class _Claim(NamedTuple):
    named: frozenset[Expr]
    """The elements and the sizes that the caller chooses."""
    variables: frozenset[Expr]
    demands: list[Demand]


class Expectations:
    def __init__(self, kernel: Kernel, solver: Solver, rolling: Rolling) -> None:
        self._kernel, self._rolling = kernel, rolling
        self._stated = list(stated(kernel))
        self._claims: dict[Expectation, list[_Claim]] = {}
        self.vetting = Vetting(kernel, solver, self._stated)
        self.relied_on: dict[Expectation, list[Suspicion]] = {}
        """Each with the suspicions on which it bore."""

    @cached_property
    def candidates(self) -> list[Expectation]:
        kernel, vetting = self._kernel, self.vetting
        loops = list(counts(kernel))
        found = [*values.of_elements(kernel), *values.of_walks(kernel, loops, vetting)]
        found += room(kernel, vetting, self._rolling)
        found += (each for each in unstated(kernel, loops) if not first_breach(kernel, each) and vetting.admits(each))
        self.relied_on |= {each: [] for each in found if each.is_needed}
        return found

    @cached_property
    def whole_blocks(self) -> list[Expr]:
        """The conditions under which no count of sizes is rounded down."""
        cuts = (cut for count in counts(self._kernel) for cut in cuts_in(count) if not cut.is_rounded_up)
        claims = (equal(cut.extent % cut.block, 0) for cut in cuts)
        return [claim for claim in claims if self._kernel.free_sizes.issuperset(variables([claim]))]

    def stated_for(self, terms: Sequence[Expr]) -> list[Expr]:
        """The author's own, as far as they bear on these variables."""
        known, visible = set(terms), self._kernel.indices.intersection(terms)
        premises: list[Premise] = []
        for _ in range(2):  # One fact can link an element to another, of which a second fact speaks.
            premises = [each for each in self._stated if not each.elements or not known.isdisjoint(each.elements)]
            known = known.union(*(each.elements for each in premises))
        return [instance for premise in premises for instance in premise.instances(visible)]

    def bearing_on(self, question: Question, site: Site | None) -> dict[Expectation, list[Expr]]:
        found = {each: self.instances(each, question, site) for each in self.candidates}
        return {each: instances for each, instances in found.items() if instances}

    def deny(self, suspicion: Suspicion) -> bool:
        """Whether a precondition that is already relied on rules it out in so many words."""
        simplify = suspicion.site.result.simplify
        if suspicion.room and self._rooms.get((suspicion.site, *simplify.shape(suspicion.room))) in self.relied_on:
            return True
        if suspicion.needs is None or not self.relied_on:
            return False
        if (expectation := self._signs.get(simplify(suspicion.needs))) in self.relied_on:
            self.relied_on[expectation].append(suspicion)
        return expectation in self.relied_on

    @cached_property
    def _signs(self) -> dict[Expr, Expectation]:
        signs = (each for each in self.candidates if each.kind is Expects.NOT_NEGATIVE)
        return {demand.premise.claim: each for each in signs for demand in each.demands}

    @cached_property
    def _rooms(self) -> dict[object, Expectation]:
        rooms = (each for each in self.candidates if each.kind is Expects.ROOM)
        return {(d.site, d.room.limit, d.room.end): each for each in rooms for d in each.demands if d.room}

    def instances(
        self, expectation: Expectation, question: Question, site: Site | None, most_loops: float = inf
    ) -> list[Expr]:
        """A demand on a tensor or an element that the question does not name is met by choosing that one."""
        known, premises = set(question.variables), list[Premise]()
        for named, terms, demands in self._by_claim(expectation):
            if known >= named and not known.isdisjoint(terms):
                premises += [d.premise for d in demands if d.site is site] or [d.premise for d in demands]
        loops = site.result.scope.loops if site else ()
        if loops and any(premise.loops == loops for premise in premises):
            premises = [premise for premise in premises if premise.loops in ((), loops[:-1], loops)]
        chosen = (premise for premise in premises if len(premise.loops) <= most_loops)
        return list(dict.fromkeys(each for premise in chosen for each in premise.instances(question.indices)))

    def _by_claim(self, expectation: Expectation) -> list[_Claim]:
        """Branches and unrolled bodies repeat a claim, each under its own guard."""
        if expectation not in self._claims:
            found: dict[Expr, _Claim] = {}
            for demand in _strongest(expectation.demands):
                terms = demand.premise.variables
                named = demand.premise.elements.union(filter(self._kernel.is_chosen, terms))
                found.setdefault(demand.premise.claim, _Claim(named, terms, [])).demands.append(demand)
            self._claims[expectation] = list(found.values())
        return self._claims[expectation]

    def excuses(self, suspicion: Suspicion, question: Question) -> Iterator[Expectation]:
        """Further ones that a caller would expect. They are too many to assume, so each is tried only on a fault."""
        site = suspicion.within or suspicion.site
        scope, place = site.result.scope, (suspicion.site, suspicion.operation, suspicion.tensor)
        if suspicion.needs is not None and self._is_about_a_length(suspicion.needs, site):
            premise = Premise(site.result.simplify(suspicion.needs), scope.loops, scope.conditions)
            yield Expectation(Expects.FITS, [Demand(premise, *place)])
        terms = [term for term in question.variables if term not in self._kernel.indices and not is_auxiliary(term)]
        for a, b in combinations(terms, 2):
            if self._may_be_equal(a, b):
                a, b = (b, a) if self._kernel.is_chosen(b) else (a, b)
                yield Expectation(Expects.EQUAL, [Demand(Premise(equal(a, b)), *place)])

    def _is_about_a_length(self, claim: Expr, site: Site) -> bool:
        """Whether it limits a size or an element itself, and not what is left of one that a loop walks over."""
        loops, terms = site.result.scope.loops, variables([claim])
        walked = governing((term for term in terms if term in site.indices), loops)
        limited = elements_in([claim]) or ([] if site.indices.intersection(terms) else terms)
        return bool(limited) and walked.isdisjoint(limited)

    def _may_be_equal(self, a: Expr, b: Expr) -> bool:
        """Two lengths of two tensors, or two sizes of two tensors unless one's loop runs inside the other's."""
        kernel = self._kernel
        if is_element(a) and is_element(b):
            return kernel.positions.isdisjoint((a, b)) and a.args[0] is not b.args[0]
        if not is_size(a) or not is_size(b) or (runtime.sized_tensor(a) and a.args[:1] == b.args[:1]):
            return False
        return not any(nest >= {a, b} for nest in self._nests)

    @cached_property
    def _nests(self) -> Iterable[set[Expr]]:
        nests = {site.result.scope.loops for site in self._kernel.sites}
        return [governing([symbol(loop.index) for loop in loops], loops) for loops in nests]


def _strongest(demands: Iterable[Demand]) -> Iterable[Demand]:
    """Of accesses that lie a fixed distance apart, room for the last is room for all."""
    found: dict[object, tuple[int, Demand]] = {}
    for demand in demands:
        terms, shift = sums.split(demand.room.end) if demand.room else ({demand.premise.claim: 1}, 0)
        key = demand.site, demand.premise.guard, demand.room and demand.room.limit, frozenset(terms.items())
        if key not in found or found[key][0] < shift:
            found[key] = shift, demand
    return (demand for _, demand in found.values())
