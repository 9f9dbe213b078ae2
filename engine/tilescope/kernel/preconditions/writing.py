"""Writes a term in the kernel's own names, as a precondition is written, so that the text can be read back."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import count

from tilescope.kernel.preconditions.claims import bound_in, elements_in, is_bound, parts_of, replaced, tensor_of
from tilescope.kernel.preconditions.names import Names
from tilescope.symbolic import Expr, Kind, Simplifier, readable, sums, symbol, variables
from tilescope.symbolic.terms import COMPARISONS, with_args

_PYTHON = {" / ": " // ", " && ": " and ", " || ": " or "}


class Writer:
    def __init__(self, names: Names) -> None:
        self._names, self._normal = names, Simplifier()
        self._by_value: dict[Expr, Expr] = {}
        for name, value in names.unambiguous():
            if (normal := self._normal(value)).constant is None and name != "_":
                self._by_value.setdefault(normal, symbol(name))
        self._sums = sorted((value for value in self._by_value if value.kind is Kind.ADD), key=lambda sum: -sum.size)
        self._memo: dict[Expr, Expr] = {}

    def __call__(self, term: Expr) -> str:
        """A claim with bound indices becomes `all(…)`."""
        if not bound_in(term):
            return _text(self.renamed(term))
        if all(map(bound_in, parts := parts_of(term))):
            parts = [term]
        return " and ".join(self._for_all(part) if bound_in(part) else f"({self(part)})" for part in parts)

    def renamed(self, term: Expr) -> Expr:
        """With a symbol for each part that one of the kernel's variables holds. It serves only to be printed."""
        with suppress(RecursionError):
            return self._renamed(term)
        return term

    def _renamed(self, term: Expr) -> Expr:
        if not self._by_value or term.constant is not None:
            return term
        if term not in self._memo:
            normal = self._normal(term)
            plain = with_args(term, [self._renamed(arg) for arg in term.args])
            shorter = self._by_value.get(normal) or min([plain, *self._with_a_sum(normal)], key=_length)
            self._memo[term] = shorter
        return self._memo[term]

    def _with_a_sum(self, term: Expr) -> Iterator[Expr]:
        """The normal form flattens sums, so `rest - 32*p` no longer has the value of `rest` as a part."""
        own = sums.split(term)[0]
        for value in self._sums if term.kind is Kind.ADD else ():
            parts = sums.split(value)[0]
            first = next(iter(parts))
            times = own.get(first, 0) // parts[first]
            if times and all(own.get(part) == times * n for part, n in parts.items()):
                rest = self._renamed(sums.combination([(1, term), (-times, value)]))
                yield sums.combination([(times, self._by_value[value]), (1, rest)])

    def _for_all(self, claim: Expr) -> str:
        elements = [element for element in elements_in([claim]) if bound_in(element)]
        indices = elements[0].args[1:] if elements else ()
        is_whole = len(set(indices)) == len(indices) and all(map(is_bound, indices))
        if is_whole and all(e.args[1:] == indices for e in elements) and not any(map(is_bound, variables([claim]))):
            spelled = {element: symbol(tensor_of(element)) for element in elements}
        else:
            letters = (f"{letter}{number or ''}" for number in count() for letter in "kjm")
            unused = (symbol(name) for name in letters if self._names.meaning(name) is None)
            spelled = dict(zip(bound_in(claim), unused, strict=False))
        return f"all({_text(replaced(self.renamed(claim), spelled))})"


def _length(term: Expr) -> int:
    return len(readable(term))


def _text(term: Expr) -> str:
    text = readable(term)
    match term.kind, term.args:
        case Kind.AND, [low, high] if {low.kind, high.kind} <= COMPARISONS and low.args[1] is high.args[0]:
            shared = readable(low).removeprefix(readable(with_args(low, [low.args[0], symbol("")])))
            text = readable(low) + readable(high).removeprefix(shared)
    for spelling, python in _PYTHON.items():
        text = text.replace(spelling, python)
    return text
