"""Claims about all iterations, with guesses at the iteration that bears each out.

Left alone, z3 tries indices one value at a time and never ends. The guesses change no answer, only its speed.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tilescope.checks.solving.conditions import touches, while_running
from tilescope.graph.scope import Loop
from tilescope.kernel.site import Move, Site
from tilescope.symbolic import Expr, Kind, Shape, integer, symbol, variables
from tilescope.symbolic.sums import exact_quotient, split
from tilescope.symbolic.terms import order


class Case(NamedTuple):
    condition: Expr
    guesses: tuple[tuple[Expr, Shape], ...] = ()
    """Likely values of its own variables. Each may speak of those after it."""


class Cover(NamedTuple):
    """True if some case can hold. Indices and positions that are not `shared` are each case's own.

    An element such as `lengths[s]` has one value in all iterations.
    """

    cases: Sequence[Case]
    shared: frozenset[Expr]


def last_index(loop: Loop) -> Expr:
    return _on_step(loop, loop.plain_limits[1] + (1 if loop.descends else -1))


def _on_step(loop: Loop, index: Expr) -> Expr:
    begin, _, step = loop.plain_limits
    return index if step.constant == 1 else begin + (index - begin) // step * step


def _last_start(distance: Expr, stride: int) -> Expr:
    """The k for which `stride * k` is the closest to the distance, and not past it."""
    return distance // stride if stride > 0 else (-stride - 1 - distance) // -stride


def _index_at(term: Expr, value: Expr, loops: Mapping[Expr, Loop]) -> tuple[Expr, Expr] | None:
    """The index in `i`, `i / 4` or `i * size`, and where it gives the term about this value."""
    if term in loops:
        return term, value
    if term.kind is Kind.DIV and term.args[0] in loops and term.args[1].constant:
        return term.args[0], value * term.args[1]
    indices = [factor for factor in term.args if factor in loops] if term.kind is Kind.MUL else []
    stride = exact_quotient(term, indices[0]) if len(indices) == 1 else None
    return (indices[0], value // stride) if stride else None


def reaching(site: Site, move: Move, position: Mapping[int, Expr], condition: Expr) -> Case:
    """The condition in some iteration, most likely that in which the move starts just before the position."""
    loops = {symbol(loop.index): loop for loop in site.result.scope.loops}
    solved: dict[Expr, Shape] = {}
    for axis, target in position.items():
        terms, constant = split(move.offset[axis])
        # A term with no index, such as the count of blocks in `16 * (count - 1 - i)`, is known at once.
        fixed = [t for t in terms if loops.keys().isdisjoint(variables([t]))]
        rest = target - sum((term * terms[term] for term in fixed), integer(constant))
        finest = None
        # The longest stride comes first. A stride that is a size is longer than any number.
        for term in sorted(terms.keys() - set(fixed), key=lambda t: (t.kind is not Kind.MUL, -abs(terms[t]), order(t))):
            if (found := _index_at(term, _last_start(rest, terms[term]), loops)) and found[0] not in solved:
                solved[found[0]] = (_on_step(loops[found[0]], found[1]),)
                finest = found[0], abs(terms[term]) * abs(loops[found[0]].step.constant or 1)
            rest -= term * terms[term]
        if finest and site.result.simplify.bounds(move.size[axis]).high > finest[1]:
            # Blocks overlap, so the last two reach past the last start.
            last = last_index(loop := loops[finest[0]])
            solved[finest[0]] += (last, last - loop.step)
    ends = {
        index: (loop.begin,) if loop.runs_once else (loop.plain_limits[0], last_index(loop))
        for index, loop in loops.items()
    }
    guesses = {index: ends[index] for index in reversed(ends) if index not in solved} | dict(reversed(solved.items()))
    return Case(while_running(site, condition), tuple(guesses.items()))


def written_somewhere(moves: Sequence[tuple[Site, Move]], position: Shape) -> Cover:
    fitting = [(site, move) for site, move in moves if len(move.size) == len(position)]
    cases = [reaching(site, move, dict(enumerate(position)), touches(move, position)) for site, move in fitting]
    return Cover(list(dict.fromkeys(cases)), frozenset(variables(position)))
