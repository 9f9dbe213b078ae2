"""What any caller expects of the elements that a kernel reads: lengths are positive, and offsets ascend."""

from collections.abc import Iterator

from tilescope.checks.expectations.counts import Count
from tilescope.checks.expectations.model import Demand, Expectation, Expects
from tilescope.checks.expectations.vetting import Vetting
from tilescope.checks.solving.conditions import at_least, equal
from tilescope.checks.solving.premises import Premise
from tilescope.kernel.elements import elements_in
from tilescope.kernel.site import Move, Site
from tilescope.kernel.whole import Kernel
from tilescope.symbolic import Expr, Kind, runtime, simplify, variables


def of_elements(kernel: Kernel) -> Iterator[Expectation]:
    found: dict[tuple[Expects, object], Expectation] = {}
    users = _users(kernel)

    def demand(kind: Expects, element: Expr, claim: Expr) -> None:
        premise, key = Premise(claim), (kind, runtime.indexed_tensor(element) or element)
        demands = found.setdefault(key, Expectation(kind)).demands
        demands += (Demand(premise, site, move.operation, move.tensor) for site, move in users[element].items())

    for element in (element for element in users if element not in kernel.switches):
        demand(Expects.NOT_NEGATIVE, element, at_least(element, 0))
        if (before := kernel.element_before.get(element)) is not None:
            demand(Expects.ASCENDING, element, at_least(element, before))
            demand(Expects.POSITIVE, element, at_least(element, before + 1))
        elif element not in kernel.positions:
            demand(Expects.POSITIVE, element, at_least(element, 1))
    yield from found.values()


def _users(kernel: Kernel) -> dict[Expr, dict[Site, Move]]:
    """The first in each site, since a call can take any branch and any unrolled form."""
    users: dict[Expr, dict[Site, Move]] = {}
    for site in sorted(kernel.sites, key=lambda site: site.result.scope.unroll):
        moves = [*site.windows.values(), *site.placements]
        for terms, move in {(*move.offset, *move.size): move for move in reversed(moves)}.items():
            for element in elements_in(terms):
                users.setdefault(element, {})[site] = move
        for element in elements_in(n for loop in site.result.scope.loops for n in loop.limits) if moves else ():
            users.setdefault(element, {}).setdefault(site, moves[0])
    return users


def of_walks(kernel: Kernel, counts: list[Count], vetting: Vetting) -> Iterator[Expectation]:
    """A length that is worked out from one, such as `lengths[s] - i`, is positive too: its loop runs.

    That is expected only where a length of 1 can meet it. A count that is rounded down asks for more.
    """
    for count in counts:
        lengths = [term for term in elements_in([count.turns]) if term not in kernel.positions]
        if lengths and set(variables([count.turns])) != set(lengths):
            found = Expectation(Expects.POSITIVE, [demand_of(count, simplify(_runs(count.turns)))])
            if vetting.admits(found, where=[equal(length, 1) for length in lengths]):
                yield found


def _runs(turns: Expr) -> Expr:
    is_divided = turns.kind is Kind.DIV and (turns.args[1].constant or 0) > 0
    return at_least(*turns.args) if is_divided else at_least(turns, 1)


def demand_of(count: Count, claim: Expr) -> Demand:
    site = count.site
    loops = () if site.indices.isdisjoint(variables([claim])) else count.outer
    operation = site.operations[0]
    return Demand(Premise(claim, loops), site, operation, operation.outputs[0])
