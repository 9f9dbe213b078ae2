"""Whether two graphs' expressions differ in value and not just in spelling, and where they do."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import islice
from typing import NamedTuple, TypeAlias

from tilescope.diagnostics import NONE, Message
from tilescope.graph.scope import Scope
from tilescope.shapes.comparison import Agreement, ValueComparer
from tilescope.symbolic import Evaluator, Printer, Shape, Simplifier, integer, name_of, variables
from tilescope.symbolic.terms import subterms

Text: TypeAlias = Message | str
"""Words, or what is the same in every language."""
VALID_SHAPE = Message("valid shape")
_SIZES = (VALID_SHAPE, "valid_shape", "validshape")
"""The property and the attributes that hold sizes. Others hold numbers, such as offsets."""
_TERMS_EACH, SPARE_TERMS = 200, 10_000
"""The distinct subterms that each comparison may have, and a reserve for larger ones, which the small ones add to."""


class Detail(NamedTuple):
    """One property that differs."""

    name: Text
    before: Text
    after: Text
    witness: Mapping[str, int] = {}
    values: tuple[tuple[int | None, ...], ...] = ()
    """Both sides at the witness."""
    is_decided: bool = True
    """False where the two are spelled differently, and neither a witness nor a proof was found."""
    call: int = 0
    """The call of a leaf in which they differ, from 0."""


def _runs(scope: Scope) -> Agreement:
    """DIFFERS where some sizes reach the scope, and SAME where none do."""
    return ValueComparer(Simplifier(), scope).search(integer(1))[0]


class Values:
    """Compares at the sizes and iterations at which both scopes run or, if there are none, the first."""

    def __init__(self, first: Scope, second: Scope) -> None:
        loops = tuple(dict.fromkeys((*first.loops, *second.loops)))
        both = replace(first, loops=loops, conditions=tuple(dict.fromkeys((*first.conditions, *second.conditions))))
        is_narrower = (both.loops, both.conditions) != (first.loops, first.conditions)
        if is_narrower and _runs(both) is Agreement.DIFFERS:
            scope = both
        else:  # In a branch that never runs, any two expressions would be equal.
            wider = (first, replace(first, conditions=()))
            scope = next((found for found in wider if _runs(found) is not Agreement.SAME), Scope())
        self._hidden = {loop.index for loop in loops if loop.runs_once}
        self._simplify, self._print = Simplifier(scope.assumptions), Printer()
        self._comparer = ValueComparer(self._simplify, scope)
        self._spare_terms = SPARE_TERMS
        self._memo: dict[tuple[Text, Shape | None, Shape | None], Detail | None] = {}

    def text(self, shape: Shape | None) -> Text:
        return NONE if shape is None else self._print.shape(self._simplify.shape(shape))

    def detail(self, name: Text, before: Shape | None, after: Shape | None) -> Detail | None:
        """None where they are equal in value."""
        if before == after:
            return None
        if (name, before, after) not in self._memo:
            self._memo[name, before, after] = self._compare(name, before, after)
        return self._memo[name, before, after]

    def _agreement(self, before: Shape, after: Shape, are_sizes: bool) -> tuple[Agreement, dict[str, int]]:
        """Where expressions grow along a graph, to look into all of them would cost the square of its length."""
        before, after = self._simplify.shape(before), self._simplify.shape(after)
        if before == after:
            return Agreement.SAME, {}
        affordable = _TERMS_EACH + self._spare_terms
        count = sum(1 for _ in islice(subterms((*before, *after)), affordable + 1))
        self._spare_terms = max(affordable - count, 0)
        if count > affordable:
            return Agreement.UNDECIDED, {}
        return self._comparer.compare(before, after, are_sizes=are_sizes)

    def _compare(self, name: Text, before: Shape | None, after: Shape | None) -> Detail | None:
        if before is None or after is None:
            return Detail(name, self.text(before), self.text(after))
        # Each graph has unknown sizes of its own, and one unknown for another is no change.
        kept = [(a, b) for a, b in zip(before, after, strict=False) if not (a.has_unknown and b.has_unknown)]
        sides = (tuple(a for a, _ in kept), tuple(b for _, b in kept)) if len(before) == len(after) else (before, after)
        agreement, witness = self._agreement(*sides, are_sizes=name in _SIZES)
        if agreement is Agreement.SAME:
            return None
        found = Detail(name, self.text(before), self.text(after), is_decided=agreement is Agreement.DIFFERS)
        before, after = self._simplify.shape(before), self._simplify.shape(after)
        needed = [name_of(term) for term in variables((*before, *after))]
        if not (found.is_decided and witness and needed):
            return found
        witness = dict.fromkeys(needed, 1) | witness
        evaluate = Evaluator(witness)
        values = tuple(tuple(map(evaluate.attempt, shape)) for shape in (before, after))
        return found._replace(witness={k: n for k, n in witness.items() if k not in self._hidden}, values=values)
