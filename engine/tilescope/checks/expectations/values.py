"""What any caller expects of the elements that a kernel reads: lengths are positive, and offsets ascend."""

from collections.abc import Iterator

from tilescope.checks.expectations.counts import Count
from tilescope.checks.expectations.model import Demand, Expectation, Expects
from tilescope.checks.solving.conditions import at_least
from tilescope.checks.solving.premises import Premise
from tilescope.kernel.elements import elements_in
from tilescope.kernel.site import Move, Site
from tilescope.kernel.whole import Kernel
from tilescope.symbolic import Expr, Kind, runtime, sums, variables
from tilescope.symbolic.terms import subterms


def of_elements(kernel: Kernel) -> Iterator[Expectation]:
    found: dict[tuple[Expects, object], Expectation] = {}
    users = _first_users(kernel)

    def demand(kind: Expects, element: Expr, claim: Expr) -> None:
        (site, move), key = users[element], (kind, runtime.indexed_tensor(element) or element)
        demands = found.setdefault(key, Expectation(kind)).demands
        demands.append(Demand(Premise(claim), site, move.operation, move.tensor))

    for element in (element for element in users if element not in kernel.switches):
        demand(Expects.NOT_NEGATIVE, element, at_least(element, 0))
        if (before := kernel.element_before.get(element)) is not None:
            demand(Expects.ASCENDING, element, at_least(element, before))
            demand(Expects.POSITIVE, element, at_least(element, before + 1))
        elif element not in kernel.positions:
            demand(Expects.POSITIVE, element, at_least(element, 1))
    yield from found.values()


def _first_users(kernel: Kernel) -> dict[Expr, tuple[Site, Move]]:
    users: dict[Expr, tuple[Site, Move]] = {}
    for site in sorted(kernel.sites, key=lambda site: site.result.scope.unroll):
        moves = [*site.windows.values(), *site.placements]
        for terms, move in {(*move.offset, *move.size): move for move in reversed(moves)}.items():
            users |= {element: (site, move) for element in elements_in(terms) if users.get(element, [site])[0] is site}
        for element in elements_in(n for loop in site.result.scope.loops for n in loop.limits) if moves else ():
            users.setdefault(element, (site, moves[0]))
    return users


def of_walks(counts: list[Count]) -> Iterator[Expectation]:
    """A length that is worked out from one, such as `lengths[s] - 1 + i`, is positive too."""
    for count in counts:
        extent, block, is_rounded_up = count.cut
        elements = elements_in([extent])
        is_divided = any(term.kind is Kind.DIV and elements_in(term.args) for term in subterms([extent]))
        is_plain = set(sums.split(extent)[0]) <= set(elements) and not sums.split(extent)[1]
        if elements and (is_rounded_up or block.constant == 1) and not is_divided and not is_plain:
            yield Expectation(Expects.POSITIVE, [demand_of(count, at_least(extent, 1))])


def demand_of(count: Count, claim: Expr) -> Demand:
    site = count.site
    loops = () if site.indices.isdisjoint(variables([claim])) else count.outer
    operation = site.operations[0]
    return Demand(Premise(claim, loops), site, operation, operation.outputs[0])
