"""A claim is a condition on sizes and elements. With bound indices in it, it speaks of all elements.

`starts[k] <= starts[k + 1]`, with `bound_index(0)` for k, holds for every k from 0 up at which both elements exist. The
solver takes no quantifiers here, so a claim is instantiated for the elements that the kernel reads.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import count, islice
from typing import NamedTuple, TypeAlias

from tilescope.graph.model import SourceLine
from tilescope.symbolic import Expr, Kind, Simplifier, all_of, any_of, apply, auxiliary, runtime, simplify, variables
from tilescope.symbolic.terms import fold, subterms, with_args

SizeOf: TypeAlias = Callable[[str, int], Expr]
"""Gives a tensor's size on an axis, as a number where it is static."""

_BOUND = "every"
_MAX_INSTANCES = 1024
_ORDERS = (Kind.LE, Kind.LT, Kind.GE, Kind.GT)
_OPPOSITES = {
    Kind.LE: Kind.GT, Kind.LT: Kind.GE, Kind.GE: Kind.LT, Kind.GT: Kind.LE, Kind.EQ: Kind.NE, Kind.NE: Kind.EQ,
}  # fmt: skip


class Precondition(NamedTuple):
    """One that the author states."""

    text: str
    source: SourceLine | None
    """The line of its comment. None for an assumption, which is given with the check."""
    claims: tuple[Expr, ...] = ()
    templates: tuple[Expr, ...] = ()
    """What follows from the claims, in a form that holds at any value of its bound indices."""
    variables: tuple[tuple[str, Expr], ...] = ()
    """The kernel's variables that the text names, with their values."""


def bound_index(number: int) -> Expr:
    return auxiliary(f"{_BOUND}{number}")


def every_element(tensor: str, rank: int = 1) -> Expr:
    """`every_element("lengths") <= 128` is the claim `all(lengths <= 128)`."""
    return runtime.element_of(tensor, *map(bound_index, range(rank)))


def is_bound(term: Expr) -> bool:
    return term.kind is Kind.SYMBOL and term.name.startswith(auxiliary(_BOUND).name)


def bound_in(term: Expr) -> list[Expr]:
    return [part for part in subterms([term]) if is_bound(part)]


def elements_in(terms: Iterable[Expr]) -> list[Expr]:
    """Those inside an index too."""
    return [part for part in subterms(terms) if runtime.indexed_tensor(part) is not None]


def tensor_of(element: Expr) -> str:
    return runtime.indexed_tensor(element) or ""


def replaced(term: Expr, values: Mapping[Expr, Expr]) -> Expr:
    return fold(term, lambda part, args: values.get(part) or with_args(part, args), {})


def parts_of(claim: Expr) -> list[Expr]:
    """The operands of `and`."""
    return [part for arg in claim.args for part in parts_of(arg)] if claim.kind is Kind.AND else [claim]


def unused_indices(claim: Expr) -> Iterator[Expr]:
    taken = bound_in(claim)
    return (index for index in map(bound_index, count()) if index not in taken)


def shifted_index(index: Expr, among: Callable[[Expr], bool] = is_bound) -> tuple[Expr, Expr] | None:
    """The k and the c of `k + c`."""
    found = [part for part in subterms([index]) if among(part)]
    shift = simplify(index - found[0]) if len(found) == 1 else None
    return (found[0], shift) if shift is not None and shift.constant is not None else None


def exists(element: Expr, size_of: SizeOf) -> Expr:
    indices = enumerate(element.args[1:])
    sides = ((apply(Kind.GE, at, 0), apply(Kind.LT, at, size_of(tensor_of(element), axis))) for axis, at in indices)
    return all_of(*(side for pair in sides for side in pair))


def provided(guard: Expr, claim: Expr) -> Expr:
    return any_of(*map(negated, parts_of(guard)), claim)


def negated(condition: Expr) -> Expr:
    opposite = _OPPOSITES.get(condition.kind)
    return apply(opposite, *condition.args) if opposite else apply(Kind.NOT, condition)


def templates_of(claim: Expr, size_of: SizeOf, loop_indices: Collection[Expr] = ()) -> list[Expr]:
    """To the solver two elements are unrelated numbers, so what links them is spelled out."""
    forms = [claim, _with_fixed_indices_bound(claim, loop_indices), _for_any_distance(claim)]
    return [_guarded(form, size_of) for form in dict.fromkeys(forms) if form is not None]


def _with_fixed_indices_bound(claim: Expr, loop_indices: Collection[Expr]) -> Expr:
    """`starts[0] == 0` also says something of `starts[s]`, where s is 0."""
    fresh, opened, guards = unused_indices(claim), {}, []
    for element in elements_in([claim]):
        indices = list(element.args[1:])
        for axis, at in enumerate(indices):
            if not any(is_bound(part) or part in loop_indices for part in subterms([at])):
                indices[axis] = next(fresh)
                guards.append(apply(Kind.EQ, indices[axis], at))
                opened[element] = with_args(element, [element.args[0], *indices])
    return provided(all_of(*guards), replaced(claim, opened)) if guards else claim


def _for_any_distance(claim: Expr) -> Expr | None:
    """If each element is at most the next, it is at most every later one."""
    elements = elements_in([claim])
    if len(elements) != 2 or len({tensor_of(e) for e in elements}) != 1 or any(len(e.args) != 2 for e in elements):
        return None
    earlier, later = (runtime.element_of(tensor_of(elements[0]), bound_index(number)) for number in (0, 1))
    places = {e: shifted_index(e.args[1]) for e in elements}
    by_shift = {place[1].constant: e for e, place in places.items() if place}
    pair = [by_shift[shift] for shift in sorted(n for n in by_shift if n is not None)]
    if claim.kind not in _ORDERS or len(bound_in(claim)) != 1 or set(by_shift) not in ({0, 1}, {-1, 0}):
        return None
    low, high = claim.args if claim.kind in (Kind.LE, Kind.LT) else reversed(claim.args)
    for (first, second), order in ((pair, Kind.LE), (pair[::-1], Kind.GE)):
        least_step = simplify(second - first - (high - low)).constant
        if least_step is not None and least_step + (claim.kind in (Kind.LT, Kind.GT)) >= 0:
            return provided(apply(Kind.LT, earlier.args[1], later.args[1]), apply(order, earlier, later))
    return None


def _guarded(claim: Expr, size_of: SizeOf) -> Expr:
    """A claim on one element alone needs no guard: a read outside the tensor is a finding of its own."""
    elements = [element for element in elements_in([claim]) if bound_in(element)]
    indices = [at for element in elements for at in element.args[1:] if bound_in(at)]
    if len(elements) < 2 and all(map(is_bound, indices)) and not any(map(is_bound, variables([claim]))):
        return claim
    from_zero = (apply(Kind.GE, index, 0) for index in bound_in(claim))
    return provided(all_of(*from_zero, *(exists(element, size_of) for element in elements)), claim)


def instances(templates: Sequence[Expr], elements: Iterable[Expr], normal: Simplifier) -> list[Expr]:
    """The templates without bound indices, and the others at each of the elements."""
    facts = [normal(template) for template in templates if not bound_in(template)]
    known = dict.fromkeys(elements_in([*map(normal, elements), *facts]))
    read = {tensor_of(element) for element in known}
    # `all(lengths <= limits)` brings in elements of `limits`, of which another claim may speak.
    for _ in range(2):
        for template in filter(bound_in, templates):
            patterns = [element for element in elements_in([template]) if bound_in(element)]
            for values in islice(_matches(patterns, list(known), {}, len(bound_in(template))), _MAX_INSTANCES):
                used = elements_in(normal(replaced(pattern, values)) for pattern in patterns)
                if all(element in known or tensor_of(element) not in read for element in used):
                    facts.append(normal(replaced(template, values)))
        if known.keys() >= set(added := elements_in(facts)):
            break
        known.update(dict.fromkeys(added))
    return [fact for fact in dict.fromkeys(facts) if not fact.constant]


def _matches(
    patterns: Sequence[Expr], elements: Sequence[Expr], values: Mapping[Expr, Expr], wanted: int
) -> Iterator[Mapping[Expr, Expr]]:
    """Values of all bound indices, each of which makes some pattern one of the elements."""
    if len(values) == wanted:
        yield values
        return
    for position, pattern in enumerate(patterns):
        places = [(axis, shifted_index(at)) for axis, at in enumerate(pattern.args)]
        unset = [(axis, *place) for axis, place in places if place and place[0] not in values]
        for element in elements if unset else ():
            if (element.name, element.args[0]) == (pattern.name, pattern.args[0]):
                more = {index: element.args[axis] - shift for axis, index, shift in unset}
                yield from _matches(patterns[position + 1 :], elements, {**values, **more}, wanted)
