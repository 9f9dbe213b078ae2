"""The elements that a kernel reads as numbers, such as `lengths[s]`, and what depends on them."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from tilescope.caching import once_per_object
from tilescope.graph.scope import Loop
from tilescope.kernel.site import Move, Site
from tilescope.symbolic import Expr, ExprLike, Kind, Substitution, name_of, runtime, symbol, variables
from tilescope.symbolic.evaluate import formula_operands
from tilescope.symbolic.terms import CALL, apply, fold, integer, node, subterms

_JUNCTIONS = {Kind.AND: False, Kind.OR: True}
"""Each with the value that one operand gives to the whole."""


def is_element(term: Expr) -> bool:
    """Of a parameter, or of a tensor that the kernel computed."""
    return runtime.indexed_tensor(term) is not None or runtime.is_computed_element(term)


def elements_in(terms: Iterable[Expr]) -> list[Expr]:
    return list(filter(is_element, variables(terms)))


def with_indices(terms: Iterable[Expr]) -> list[Expr]:
    """The variables of the terms, and those in the indices of their elements."""
    found = variables(terms)
    return [*found, *(inner for element in filter(runtime.indexed_tensor, found) for inner in _in_indices(element))]


@lru_cache(maxsize=4096)
def _in_indices(element: Expr) -> list[Expr]:
    return with_indices(element.args[1:])


def governing(terms: Iterable[Expr], loops: Sequence[Loop]) -> set[Expr]:
    """The sizes and elements in the terms, and those that bound the loops whose indices the terms use."""
    found = set(variables(terms))
    for loop in reversed(loops):
        if symbol(loop.index) in found:
            found.remove(symbol(loop.index))
            found.update(variables(loop.limits))
    return found


def outside_elements(term: Expr, values: Mapping[str, ExprLike]) -> Expr:
    """The term with these values, but with each element left under its own name."""
    return Substitution({name_of(element): element for element in elements_in([term])} | dict(values))(term)


class Pinning:
    """Like `outside_elements`, for many terms. It works out what the values decide, so other variables can vanish."""

    def __init__(self, values: Mapping[Expr, Expr]) -> None:
        self._memo = dict(values)

    def __call__(self, term: Expr) -> Expr:
        return fold(term, _folded, self._memo, formula_operands)


def _folded(term: Expr, args: list[Expr]) -> Expr:
    if not args or term.kind is CALL:
        return args[0] if args else term
    if tuple(args) == term.args:
        return term
    if term.kind not in _JUNCTIONS:
        return apply(term.kind, *args)
    decisive = _JUNCTIONS[term.kind]
    if any(arg.constant is not None and bool(arg.constant) is decisive for arg in args):
        return integer(decisive)
    undecided = dict.fromkeys(arg for arg in args if arg.constant is None)
    return node(term.kind, undecided) if undecided else integer(not decisive)


@once_per_object
def elements_read(site: Site) -> list[tuple[Move, Expr]]:
    """Each element of a parameter that is surely read when the site runs, with the first move that needs it."""
    limits = [limit for loop in site.result.scope.loops for limit in loop.limits]
    seen, read = set[Expr](), list[tuple[Move, Expr]]()
    for move in (*site.windows.values(), *site.placements):
        if terms := {*move.offset, *move.size, *limits} - seen:
            found = {element for term in terms for element in _surely_read(term)} - seen
            seen |= terms | found
            read += ((move, element) for element in sorted(found, key=name_of))
    return read


@lru_cache(maxsize=4096)
def _surely_read(term: Expr) -> list[Expr]:
    return list(filter(runtime.indexed_tensor, subterms([term], _surely_needed)))


def _surely_needed(term: Expr) -> Sequence[Expr]:
    """A choice reads only one of its two values."""
    if formula := runtime.definition(term):
        return [formula]
    return term.args[:1] if term.kind in (Kind.SELECT, Kind.AND, Kind.OR) else term.args
