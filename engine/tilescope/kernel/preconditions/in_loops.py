"""A claim with a loop's index holds in each iteration of that loop, and says nothing beyond it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product, starmap

from tilescope.graph.model import SourceLine
from tilescope.graph.scope import Loop, conditions_of
from tilescope.kernel.preconditions import claims
from tilescope.kernel.source_lines import own_lines
from tilescope.kernel.whole import Kernel
from tilescope.symbolic import Expr, all_of, any_of, symbol
from tilescope.symbolic.terms import subterms

_FACTOR_IN_NAME = "_LoopUnroll"


def indices_in(claim: Expr, kernel: Kernel) -> list[Expr]:
    return [part for part in subterms([claim]) if part in kernel.indices]


def governing_loops(indices: Sequence[Expr], loops: Sequence[Loop]) -> tuple[Loop, ...]:
    """Those of the indices, and the outer ones on which their limits depend."""
    needed, found = set(indices), list[Loop]()
    for loop in reversed(loops):
        if symbol(loop.index) in needed:
            needed.update(subterms(loop.limits))
            found.insert(0, loop)
    return tuple(found)


def _ranges(index: Expr, kernel: Kernel) -> dict[object, dict[Expr, None]]:
    """For each loop of the source with this index, the conditions of each of its unrolled forms."""
    record, found = kernel.run.record, dict[object, dict[Expr, None]]()
    for site in kernel.sites:
        if loops := governing_loops([index], site.result.scope.loops):
            inside = max(own_lines(site.result.function.operations).values(), default=None)
            line = record.line_of_loop(index.name, inside) if record else None
            found.setdefault(line, {})[all_of(*conditions_of(loops))] = None
    return found


def _range(index: Expr, kernel: Kernel, line: SourceLine | None) -> Expr:
    """That of the loop above the line. Where that is not known, the values that all loops with this index take."""
    ranges, record = _ranges(index, kernel), kernel.run.record
    own = ranges.get(record.line_of_loop(index.name, line)) if record else None
    return all_of(
        *(any_of(*each) if len(each) > 1 else next(iter(each)) for each in ([own] if own else ranges.values()))
    )


def in_its_loops(claim: Expr, kernel: Kernel, line: SourceLine | None) -> Expr:
    """Two loops can have one index's name."""
    shared = [i for i in indices_in(claim, kernel) if len(set(map(frozenset, _ranges(i, kernel).values()))) > 1]
    return claims.provided(all_of(*(_range(index, kernel, line) for index in shared)), claim) if shared else claim


def in_other_loops(claim: Expr, kernel: Kernel, line: SourceLine | None) -> Iterator[Expr]:
    """`lengths[b] <= 128` holds in every iteration, so it also speaks of `lengths[b + 1]` and of `lengths[0]`."""
    elements = claims.elements_in([claim])
    places = (claims.shifted_index(at, kernel.indices.__contains__) for e in elements for at in e.args[1:])
    indices = [index for index in dict.fromkeys(place[0] for place in places if place) if _ranges(index, kernel)]
    tensors, own = set(map(claims.tensor_of, elements)), set(claims.elements_in([kernel.normal(claim)]))
    if indices and any(claims.tensor_of(other) in tensors and other not in own for other in kernel.elements):
        # The indices of inner loops stay free, and their ranges may depend on those that are now bound.
        guarded = claims.provided(all_of(*(_range(i, kernel, line) for i in indices_in(claim, kernel))), claim)
        yield claims.replaced(guarded, dict(zip(indices, claims.unused_indices(claim), strict=False)))


def in_unrolled_bodies(versions: Sequence[Expr], kernel: Kernel) -> list[Expr]:
    """The compiler runs an unrolled body with i, i + 1 and so on. A claim at i + 3 holds only where that body runs."""
    by_normal = {kernel.normal(claim): claim for claim in versions}
    unrolled = dict.fromkeys(loop for site in kernel.sites for loop in site.result.scope.loops if loop.unroll > 1)
    turns: dict[Expr, dict[str, int]] = {claim: {} for claim in versions}
    for loop in unrolled if len(versions) > 1 else ():
        index, step = symbol(loop.index), kernel.normal(loop.step // loop.unroll)
        for claim, turn in product(versions, range(1, loop.unroll)):
            later = by_normal.get(kernel.normal(claims.replaced(claim, {index: index + step * turn})), claim)
            if later is not claim:
                turns[later][loop.index] = max(turn, turns[later].get(loop.index, 0))

    def runs(index: str, turn: int) -> Expr:
        return any_of(*(all_of(*loop.conditions()) for loop in unrolled if loop.index == index and loop.unroll > turn))

    return [claims.provided(all_of(*starmap(runs, at.items())), claim) if at else claim for claim, at in turns.items()]


def differs_between_forms(versions: Sequence[Expr], kernel: Kernel) -> bool:
    """`loop_unroll` runs its body once for each factor, and the record does not say which value belongs to which."""
    loops = kernel.run.record.loops if kernel.run.record else ()
    forms = Counter(symbol(loop.index) for loop in loops if _FACTOR_IN_NAME in loop.name)
    return len(versions) > 1 and any(forms[index] > 1 for claim in versions for index in indices_in(claim, kernel))


def in_first_iteration(claim: Expr, kernel: Kernel) -> Expr:
    indices = indices_in(claim, kernel)
    nests = (site.result.scope.loops for site in kernel.sites if site.indices.issuperset(indices))
    for loop in reversed(next(nests, ())):
        claim = claims.replaced(claim, {symbol(loop.index): loop.begin})
    return claim
