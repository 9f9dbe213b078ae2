"""Claims about all iterations, with guesses at the iteration that bears each out.

Left alone, z3 tries indices one value at a time and never ends. The guesses change no answer, only its speed.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tilescope.checks.solving.conditions import touches, while_running
from tilescope.graph.scope import Loop
from tilescope.kernel.site import Move, Site
from tilescope.kernel.whole import is_size
from tilescope.symbolic import Expr, Kind, Shape, integer, symbol, variables
from tilescope.symbolic.sums import split
from tilescope.symbolic.terms import VARIABLES, order


class Case(NamedTuple):
    condition: Expr
    guesses: tuple[tuple[Expr, Shape], ...] = ()
    """Likely values of its own variables. Each may speak of those after it."""


class Cover(NamedTuple):
    """True if some case can hold. Variables other than `shared` and the free sizes are each case's own."""

    cases: Sequence[Case]
    shared: frozenset[Expr]


def last_index(loop: Loop) -> Expr:
    return _on_step(loop, loop.end + (1 if loop.descends else -1))


def _on_step(loop: Loop, index: Expr) -> Expr:
    return index if loop.step.constant == 1 else loop.begin + (index - loop.begin) // loop.step * loop.step


def _last_start(distance: Expr, stride: int) -> Expr:
    """The k for which `stride * k` is the closest to the distance, and not past it."""
    return distance // stride if stride > 0 else (-stride - 1 - distance) // -stride


def reaching(site: Site, move: Move, position: Mapping[int, Expr], condition: Expr) -> Case:
    """The condition in some iteration, most likely that in which the move starts just before the position."""
    loops = {symbol(loop.index): loop for loop in site.result.scope.loops}
    solved: dict[Expr, Shape] = {}
    for axis, target in position.items():
        terms, constant = split(move.offset[axis])
        # A term of sizes alone, such as the count of blocks in `16 * (count - 1 - i)`, is known at once.
        fixed = [t for t in terms if len(terms) > 1 and all(is_size(v) and v not in loops for v in variables([t]))]
        rest = target - sum((term * terms[term] for term in fixed), integer(constant))
        for term in sorted(terms.keys() - set(fixed), key=lambda term: (-abs(terms[term]), order(term))):
            is_quotient = term.kind is Kind.DIV and term.args[0] in loops and term.args[1].constant
            variable, scale = term.args if is_quotient else (term, integer(1))
            if (
                variable.kind in VARIABLES
                and variable not in solved
                and (variable in loops or len(terms) == 1 or variable.kind is Kind.CALL)
            ):
                guess = _last_start(rest, terms[term]) * scale
                solved[variable] = (_on_step(loops[variable], guess) if variable in loops else guess,)
            rest -= term * terms[term]
    ends = {index: (loop.begin,) if loop.runs_once else (loop.begin, last_index(loop)) for index, loop in loops.items()}
    guesses = {index: ends[index] for index in reversed(ends) if index not in solved} | dict(reversed(solved.items()))
    return Case(while_running(site, condition), tuple(guesses.items()))


def written_somewhere(moves: Sequence[tuple[Site, Move]], position: Shape) -> Cover:
    fitting = [(site, move) for site, move in moves if len(move.size) == len(position)]
    cases = [reaching(site, move, dict(enumerate(position)), touches(move, position)) for site, move in fitting]
    return Cover(list(dict.fromkeys(cases)), frozenset(variables(position)))
