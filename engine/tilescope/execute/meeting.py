"""Corrects seeded sizes and elements that break a kernel's preconditions."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from tilescope.kernel.preconditions.claims import Precondition, bound_in, elements_in, replaced, tensor_of
from tilescope.kernel.preconditions.concrete import MAX_CASES, cases, compare
from tilescope.kernel.preconditions.in_loops import indices_in
from tilescope.kernel.whole import Kernel
from tilescope.rules.tile.numeric.interface import Array
from tilescope.symbolic import Evaluator, Expr, ExpressionError, Kind, Substitution, apply, integer, name_of, runtime
from tilescope.symbolic.evaluate import element_name, variables


class Corrections(NamedTuple):
    leading: dict[str, int]
    """Sizes that bound loops, or else elements. The other sizes must be fitted to them again."""
    following: dict[str, int]


def values_of(kernel: Kernel, arrays: Mapping[str, Array], sizes: Mapping[str, int]) -> dict[str, int]:
    """The sizes, and the elements of which a precondition speaks or on which a loop depends."""
    values = dict(sizes)
    spoken_of = elements_in(claim for stated in kernel.stated for claim in stated.claims)
    tensors = set(map(tensor_of, [*spoken_of, *kernel.elements])) if kernel.stated else set()
    for name, array in arrays.items():
        values |= {name_of(runtime.size_of(name, axis)): n for axis, n in enumerate(array.shape)}
        if name in tensors and array.dtype.kind in "iu":
            values |= {element_name(name, at): int(n) for at, n in islice(np.ndenumerate(array), MAX_CASES)}
    return values


def broken_by(kernel: Kernel, arrays: Mapping[str, Array], sizes: Mapping[str, int] = {}) -> list[Precondition]:
    """The stated preconditions that these arguments break."""
    values = values_of(kernel, arrays, sizes)
    return [stated for stated in kernel.stated if compare(kernel, stated.claims, values).broken]


def corrections(
    kernel: Kernel, values: Mapping[str, int], fixed: Mapping[str, int], expected: Sequence[Expr], free: set[str],
    ascending: set[str],
) -> Corrections:  # fmt: skip
    """`expected` are further conditions on the sizes. Those in `free` bound loops. Tensors in `ascending` stay so."""
    claims = [claim for stated in kernel.stated for claim in stated.claims]
    if not compare(kernel, claims, values).broken and 0 not in map(Evaluator(values).attempt, expected):
        return Corrections({}, {})
    from tilescope.symbolic.nearest import nearest

    given, spelled_out = Substitution(fixed), list(dict.fromkeys(_spelled_out(kernel, claims, values)))
    on_sizes = [condition for condition in spelled_out if not elements_in([condition])]
    # The facts hold the sizes to values that leave room for some elements.
    conditions = [kernel.normal(given(each)) for each in (*on_sizes, *kernel.facts, *expected)]
    names = [name for name in map(name_of, variables(conditions)) if name in values]
    sizes = {n: values[n] for n in sorted(names, key=lambda n: (n not in free, values[n])) if not _is_element(n)}
    moved = nearest(conditions, sizes, kernel.indices)
    if free.intersection(moved):
        return Corrections({name: n for name, n in moved.items() if name in free}, {})
    spelled_out += _steps(ascending & set(map(tensor_of, elements_in(spelled_out))), values)
    at_sizes = Substitution({name: n for name, n in values.items() if not _is_element(name)} | moved | dict(fixed))
    conditions = [kernel.normal(at_sizes(condition)) for condition in spelled_out]
    # Those that stay are fixed too, since a seeded element depends on how many were drawn before it.
    named = set(map(name_of, elements_in(conditions)))
    elements = {name: n for name, n in values.items() if name in named}
    changed = nearest(conditions, elements)
    return Corrections(elements | changed if changed else {}, moved)


def _is_element(name: str) -> bool:
    return name.endswith("]") and ".shape[" not in name


def _spelled_out(kernel: Kernel, claims: Sequence[Expr], values: Mapping[str, int]) -> Iterator[Expr]:
    """Each claim in each of its cases, with a number for every index."""
    for claim in claims:
        indices = [*indices_in(claim, kernel), *bound_in(claim)]
        with suppress(ExpressionError):
            for at in islice(cases(kernel, claim, values), MAX_CASES):
                elements = {e: runtime.element_of(tensor_of(e), *map(at, e.args[1:])) for e in elements_in([claim])}
                yield replaced(claim, elements | {index: integer(at(index)) for index in indices})


def _steps(tensors: set[str], values: Mapping[str, int]) -> Iterator[Expr]:
    for tensor in sorted(tensors):
        elements = (runtime.element_of(tensor, k) for k in range(values.get(name_of(runtime.size_of(tensor, 0)), 0)))
        for before, after in pairwise(element for element in elements if name_of(element) in values):
            yield apply(Kind.LT, before, after)
