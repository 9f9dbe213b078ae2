"""The free sizes, loop indices and values of a graph, the names that people give them, and useful defaults."""

from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from math import prod
from typing import NamedTuple

from tilescope.diagnostics import InputError, Message, Place, listed
from tilescope.graph.facts import INT64_MAX
from tilescope.inference.result import Result
from tilescope.language import N_
from tilescope.shapes.iterations import Iterations
from tilescope.shapes.requirements import requirements
from tilescope.symbolic import (
    Expr,
    ExpressionError,
    Kind,
    Substitution,
    name_of,
    parse,
    runtime,
    simplify,
    symbol,
    variables,
)
from tilescope.symbolic.parsing import half_width
from tilescope.symbolic.terms import subterms


class Role(StrEnum):
    SIZE = N_("size")
    DATA = N_("value read from a tensor")
    PARAMETER = N_("call parameter")
    INDEX = N_("loop index")


class Variable(NamedTuple):
    name: str
    role: Role
    may_be_negative: bool


def free_variables(result: Result) -> list[Variable]:
    """Sizes first, then values, then indices from the outermost loop inward. Last, what shapes no tile."""
    iterations, function = Iterations(result.scope), result.specialised
    shapes = dict.fromkeys(
        shape for found in result.shapes.values() for shape in (found.valid, found.declared) if shape
    )
    limits = [term for loop in iterations.loops for term in loop.limits]
    guards = [needed.holds for needed in requirements(result)]
    terms = variables([*limits, *iterations.conditions, *(size for shape in shapes for size in shape), *guards])
    offsets = dict.fromkeys(size for op in function.operations for size in op.expressions("offset") or ())
    given = [
        size for tensor in function.incasts if tensor in result.shapes for size in result.shapes[tensor].valid or ()
    ]
    # Without its loops, a graph shows an index only by moving a window with it.
    indices = set() if result.scope.has_ranges else set(variables(offsets)) - set(variables(given))
    loops = {loop.index: loop for loop in iterations.loops}

    def role(term: Expr) -> Role:
        if runtime.is_call_parameter(term):
            return Role.PARAMETER
        if term.kind is Kind.CALL:
            return Role.DATA if runtime.sized_tensor(term) is None else Role.SIZE
        return Role.INDEX if term in indices or (function.magic and not result.scope.has_ranges) else Role.SIZE

    signed = {name_of(term) for term in result.scope.assumptions.signed}
    found = {name_of(term): role(term) for term in terms if name_of(term) not in loops}
    found |= {index: Role.INDEX for index, loop in loops.items() if not loop.runs_once or index in map(name_of, terms)}
    inner = [inferred.valid or () for tensor, inferred in result.shapes.items() if tensor not in function.boundary]
    tiles = [s for s in dict.fromkeys(inner) if not all(runtime.sized_tensor(d) or d.constant is not None for d in s)]
    shaping = {*loops, *map(name_of, variables([*limits, *(size for shape in tiles for size in shape)]))}
    ordered = sorted(found.items(), key=lambda item: (item[0] not in shaping, list(Role).index(item[1])))
    return [Variable(name, kind, kind is Role.DATA or name in signed) for name, kind in ordered]


def _split(text: str, option: str, form: str) -> tuple[str, str]:
    left, equals, right = half_width(text).rpartition("=")
    if not (equals and left.strip() and right.strip()):
        raise InputError(Place(within=f"{option} {text}"), Message("this should look like {form}", form=form))
    return left.strip(), right.strip()


def _variable_name(text: str, known: Iterable[str], place: Place) -> str:
    """One name for all spellings, such as `x.shape[0]` and `RUNTIME_GetInputShapeDim(ARG_x, 0)`."""
    names = list(known)
    if text in names:
        return text
    try:
        term = simplify(parse(text))
    except ExpressionError as error:
        raise InputError(place, Message("{cause}", cause=error)) from None
    if name_of(term) not in names:  # From 9.1.0 on, a file has `loop_idx_i` for `i`.
        indices = [part.name for part in subterms([term]) if part.kind is Kind.SYMBOL]
        term = Substitution({name: symbol(runtime.index_name(name)) for name in indices})(term)
    tensor = runtime.indexed_tensor(term)
    is_one_element = tensor is not None and all(index.constant is not None for index in term.args[1:])
    if name_of(term) in names or (is_one_element and any(name.startswith(f"{tensor}[") for name in names)):
        return name_of(term)
    raise no_such_variable(text, names, place)


def no_such_variable(name: object, names: Sequence[str], place: Place) -> InputError:
    hint = Message("It has: {names}", names=listed(names)) if names else Message("All its shapes are constant.")
    return InputError(place, Message("the graph has no size or index {name}", name=name), hint)


def check_short_name(short: str, taken: Iterable[str], place: Place) -> None:
    if not short.isidentifier():
        raise InputError(place, Message("{name} is not a plain name, such as n", name=short))
    if short in taken:
        raise InputError(place, Message("the name {name} is in use already", name=short))


def read_names(texts: Sequence[str], known: Mapping[str, Variable]) -> dict[str, str]:
    """`n=x.shape[0]` → each variable's short name."""
    names: dict[str, str] = {}
    for text in texts:
        short, spelling = _split(text, "--name", "n=x.shape[0]")
        place = Place(within=f"--name {text}")
        check_short_name(short, [*known, *names.values()], place)
        names[_variable_name(spelling, known, place)] = short
    return names


def read_values(
    texts: Sequence[str],
    known: Mapping[str, Variable],
    names: Mapping[str, str],
    aliases: Mapping[str, str] | None = None,
) -> dict[str, int]:
    """`x.shape[0]=70` → each variable's value."""
    long_names = {**(aliases or {}), **{short: name for name, short in names.items()}}
    values = {}
    for text in texts:
        spelling, number = _split(text, "--bind", "x.shape[0]=70")
        place = Place(within=f"--bind {text}")
        name = long_names.get(spelling) or _variable_name(spelling, known, place)
        try:
            values[name] = int(number)
        except ValueError:
            raise InputError(place, Message("{number} is not an integer", number=number[:40])) from None
        if abs(values[name]) > INT64_MAX:
            raise InputError(place, Message("the value does not fit in an int64"))
        if values[name] < 0 and name in known and not known[name].may_be_negative:
            raise InputError(place, Message("a {role} cannot be negative", role=Message(known[name].role)))
    return values


def valid_share(values: Sequence[int | None] | None, static: Sequence[int] | None) -> float | None:
    """The part of the tile that holds data. It passes 1 where the valid shape exceeds the tile."""
    if values is None or static is None or len(values) != len(static) or min(static, default=1) <= 0:
        return None
    known = [max(value, 0) for value in values if value is not None]
    if len(known) < len(values):
        return None
    return min(prod(known), prod(static) * 10**9) / prod(static)
