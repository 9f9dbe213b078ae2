"""The sizes that a caller is expected to give its tensors: large enough, or equal to another."""

from collections.abc import Iterator, Sequence
from itertools import product
from math import inf

from tilescope.checks.expectations.accesses import Access, accesses, reshapes
from tilescope.checks.expectations.model import Demand, Expectation, Expects, Room
from tilescope.checks.expectations.sampling import LastIteration, samples
from tilescope.checks.expectations.vetting import Vetting
from tilescope.checks.solving.conditions import at_least, equal
from tilescope.checks.solving.premises import Premise
from tilescope.checks.solving.rolling import Rolling
from tilescope.kernel.elements import elements_in, governing
from tilescope.kernel.site import Site
from tilescope.kernel.whole import Kernel
from tilescope.symbolic import Expr, name_of, variables


def room(kernel: Kernel, vetting: Vetting, rolling: Rolling) -> Iterator[Expectation]:
    by_limit: dict[object, list[Access]] = {}
    for access in (access for access in accesses(kernel) if _is_the_callers_to_keep(kernel, access)):
        tensor = access.site.variable(access.move.tensor) or access.move.tensor
        by_limit.setdefault((access.limit, access.limit.constant and (access.is_element or tensor)), []).append(access)
    for found in by_limit.values():
        limit, is_static = found[0].limit, found[0].is_of_static_parameter
        choices = [
            [_expectation(kernel, rolling, [a for a in found if a.clamps is clamps]) for clamps in (False, True)]
        ]
        if size := _walked_size(kernel, found):
            first = next(access for access in found if access.clamps)
            demand = Demand(Premise(equal(limit, size)), first.site, first.move.operation, first.move.tensor)
            choices.insert(0, [choices[0][0], Expectation(Expects.EQUAL, [demand])])
        for choice in choices:
            kept = [each for each in choice if each.demands and vetting.admits(each, must_repeat=not is_static)]
            if choice is choices[-1] or choice[-1] in kept:
                yield from kept
                break
    for access in reshapes(kernel):
        if set(filter(kernel.is_chosen, variables([access.limit]))).difference(variables([access.end])):
            yield Expectation(Expects.ROOM, [_demand(access, _premise(kernel, access))], is_needed=True)


def _is_the_callers_to_keep(kernel: Kernel, access: Access) -> bool:
    """A kernel answers for its own walk over a size. The caller answers for one that follows other sizes or a table."""
    sizes, reach = variables([access.limit]), governing([access.end], access.site.result.scope.loops)
    if not reach.isdisjoint(access.site.indices):
        reach.update(variables(kernel.facts))  # In a single dump, the facts stand in for the loops.
    if any(kernel.is_chosen(size) and size not in reach for size in sizes):
        return True
    if kernel.positions.intersection(elements_in([access.start])):
        return True
    return bool(reach) and reach.isdisjoint(sizes)


def _expectation(kernel: Kernel, rolling: Rolling, found: Sequence[Access]) -> Expectation:
    kind = Expects.WHOLE_VIEWS if found and found[0].clamps else Expects.ROOM
    premises = [_premise(kernel, access) for access in found]
    guarded = {n: access for n, access in enumerate(found) if premises[n].loops}
    sites = rolling.sites([(access.site, (access.limit, access.end, access.happens)) for access in guarded.values()])
    shared: dict[tuple[Site, Expr, Expr], Premise] = {}
    for (n, access), site in zip(guarded.items(), sites, strict=True):
        premise = premises[n] if site is access.site else _premise(kernel, access._replace(site=site))
        premises[n] = shared.setdefault((site, premise.claim, access.happens), premise)
    return Expectation(kind, list(map(_demand, found, premises)))


def _premise(kernel: Kernel, access: Access) -> Premise:
    site, scope, claim = access.site, access.site.result.scope, at_least(access.limit, access.end)
    terms = variables([claim])
    # It costs a caller nothing to keep this where the operation does not run, and all sites then share one premise.
    is_plain = site.indices.isdisjoint(terms) and any(kernel.is_chosen(t) or t in kernel.positions for t in terms)
    return Premise(claim) if is_plain else Premise(claim, scope.loops, (*scope.conditions, access.happens))


def _demand(access: Access, premise: Premise) -> Demand:
    site = access.site
    most = inf if access.clamps else site.result.simplify.bounds(access.end - access.start).high
    whole_end = site.result.simplify(access.start + int(most)) if most < inf else access.end
    return Demand(premise, site, access.move.operation, access.move.tensor, Room(access.limit, access.end, whole_end))


def _walked_size(kernel: Kernel, found: Sequence[Access]) -> Expr | None:
    """The size whose last, partial block a view of this tensor reads, if the tensor can be just as large."""
    limit, views = found[0].limit, [access for access in found if access.clamps]
    if limit.constant is None and variables([limit]) != [limit]:
        return None
    for values, size in product(samples(kernel), sorted(kernel.free_sizes - {limit}, key=name_of)) if views else ():
        whole = values[name_of(size)]
        last = LastIteration(values | ({name_of(limit): whole} if limit.constant is None else {}))
        spans = ((a, last((a.start, a.end), a.site.result.scope.loops)) for a in found)
        lasts = [(access, span[0], span[1]) for access, span in spans if span]
        ends_inside = any(access.clamps and start < whole < end for access, start, end in lasts)
        if ends_inside and all(access.clamps or end <= whole for access, _, end in lasts):
            return size
    return None
