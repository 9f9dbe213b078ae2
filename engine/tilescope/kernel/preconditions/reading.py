"""Reads a precondition: an expression in the kernel's own names, in which `all(…)` speaks of every element."""

import ast
from collections.abc import Callable, Iterator
from difflib import get_close_matches
from functools import cache, partial
from itertools import count
from typing import NamedTuple, NoReturn, TypeAlias

from tilescope.diagnostics import InputError, Message, Place, some_of
from tilescope.kernel.preconditions.claims import bound_index, is_bound, provided
from tilescope.kernel.preconditions.names import Meaning, Names, Standpoint
from tilescope.symbolic import Expr, ExpressionError, Kind, all_of, any_of, apply, integer, runtime, variables
from tilescope.symbolic.parsing import parse
from tilescope.symbolic.terms import subterms

Inner: TypeAlias = Callable[[ast.expr], Expr]

_SHOWN_NAMES = 20
_SHORT_NAME = 2
USE_SIZES = Message("State it in terms of the sizes and elements of the kernel's parameters.")


class Reading(NamedTuple):
    versions: list[Expr]
    """One, or one for each value of a variable that takes several."""
    variables: dict[str, Expr]
    """Those that it names, and that have one value."""


def read(text: str, names: Names, standpoint: Standpoint, place: Place) -> Reading:
    """Raises InputError at `place`."""
    first = Reader(names, standpoint, place)
    claims = [first.read(text)]
    claims += [Reader(names, standpoint, place, choice).read(text) for choice in range(1, first.choices)]
    return Reading(claims, first.variables)


class Reader:
    """For one text. Of a variable that takes several values, it uses the one at `choice`."""

    def __init__(self, names: Names, standpoint: Standpoint, place: Place, choice: int = 0) -> None:
        self._names, self._standpoint, self._place, self._choice = names, standpoint, place, choice
        self.choices = 1
        self.variables: dict[str, Expr] = {}
        self._varying = ""
        self._fresh = map(bound_index, count())
        self._bound: dict[str, Expr] = {}
        self._axes: dict[int, Expr] | None = None
        """Inside `all`, the index of each axis of a whole tensor. They count from the last, as in broadcasting."""
        self._guards: list[Expr] = []
        self._asserted: set[ast.expr] | None = None

    def read(self, text: str) -> Expr:
        try:
            claim = parse(text, self._special)
        except ExpressionError as error:
            self._refuse(Message("{cause}", cause=error))
        for term in variables([claim]):
            is_callers = runtime.sized_tensor(term) or runtime.indexed_tensor(term)
            if not (is_callers or is_bound(term) or term in self._names.terms):
                self._refuse(Message("the kernel's graphs do not have {name}", name=term), USE_SIZES)
        return claim

    def _refuse(self, cause: Message, hint: Message | None = None) -> NoReturn:
        raise InputError(self._place, cause, hint)

    def _special(self, tree: ast.expr, inner: Inner) -> Expr | None:
        if self._asserted is None:
            self._asserted = set(_asserted(tree))
            self._bind_unknown_indices(tree)
        if (quantified := _quantified(tree)) is not None:
            if tree not in self._asserted:
                self._refuse(Message("all(…) can be combined only with `and` and `or`"))
            return self._all(quantified, inner)
        match tree:
            case ast.Name(id=name) if name in self._bound:
                return self._bound[name]
            case ast.Name() | ast.Attribute() | ast.Subscript() if self._meaning(tree) is not None:
                return self._value(tree, inner)
            case ast.Subscript(value=ast.Attribute(value=owner, attr="shape"), slice=axis):
                return self._size(self._tensor(owner), inner(axis))
            case ast.Call(func=ast.Attribute(value=owner, attr="size"), args=[axis]):
                return self._size(self._tensor(owner), inner(axis))
            case ast.Call(func=ast.Name(id="len"), args=[owner]):
                return self._size(self._tensor(owner), integer(0))
            case ast.Subscript(value=ast.Name(id="args")) if self._names.meaning("args") is None:
                return None
            case ast.Subscript(value=owner, slice=index) if (found := self._meaning(owner)) and found.tensors:
                return self._element(self._tensor(owner), _items(index), inner)
            case ast.Subscript(value=ast.Subscript(value=owner) as row) if self._is_tensor(owner):
                return self._element(self._tensor(owner), [*_items(row.slice), *_items(tree.slice)], inner)
            case ast.Compare(left=left, ops=[ast.In() | ast.NotIn() as op], comparators=[ast.Tuple() | ast.List()]):
                among = any_of(*(apply(Kind.EQ, inner(left), inner(item)) for item in _items(tree.comparators[0])))
                return among if isinstance(op, ast.In) else apply(Kind.NOT, among)
            case (
                ast.Call(func=ast.Name(id=name), args=[owner]) | ast.Call(func=ast.Attribute(owner, name), args=[])
            ) if self._is_tensor(owner):
                self._refuse(Message("{name} cannot be applied to a tensor", name=name), _write_all(owner))
            case ast.Name(id=name) if name.startswith("ARG_"):
                return None
            case ast.Name() | ast.Attribute() | ast.Subscript():
                self._unknown(tree)
        return None

    def _meaning(self, tree: ast.expr) -> Meaning | None:
        return self._names.meaning(ast.unparse(tree), self._standpoint)

    def _is_tensor(self, tree: ast.expr) -> bool:
        return bool((found := self._meaning(tree)) and found.tensors)

    def _bind_unknown_indices(self, root: ast.expr) -> None:
        """The k of `lengths[k]` stands for every index, unless the kernel has such a number or a name much like it."""
        known = cache(partial(self._names.known, self._standpoint))
        subscripts = (tree for tree in ast.walk(root) if isinstance(tree, ast.Subscript))
        for index in (item for tree in subscripts if self._is_tensor(_owner(tree)) for item in _items(tree.slice)):
            plain = index.left if isinstance(index, ast.BinOp) else index
            if isinstance(plain, ast.Name) and plain.id not in self._bound:
                found, is_short = self._meaning(plain), len(plain.id) <= _SHORT_NAME
                if found.tensors and is_short if found else is_short or not get_close_matches(plain.id, known(), 1):
                    self._bound[plain.id] = next(self._fresh)

    def _usable(self, tree: ast.expr) -> Meaning:
        found, name = self._meaning(tree), ast.unparse(tree)
        if found is None:
            self._unknown(tree)
        if found.rivals:
            lines = some_of([str(variable.at.source) for variable in found.rivals], 3)
            hint = Message("State it in a comment below the line that you mean.")
            self._refuse(Message("{name} gets different values at {lines}", name=name, lines=lines), hint)
        if not (several := len(found.values or found.tensors)):
            self._refuse(Message("the value of {name} is not known", name=name), USE_SIZES)
        if several == 1:
            self.variables |= dict(zip([name], found.values, strict=False))
            return found
        if self._varying not in ("", name):
            cause = Message("both {first} and {second} take several values", first=self._varying, second=name)
            self._refuse(cause, USE_SIZES)
        self._varying, self.choices = name, several
        chosen = slice(self._choice, self._choice + 1)
        return Meaning(found.values[chosen], found.tensors[chosen])

    def _unknown(self, tree: ast.expr) -> NoReturn:
        name, known = ast.unparse(tree)[:60], self._names.known(self._standpoint)
        if isinstance(tree, ast.Subscript) and not any(
            each.startswith(f"{ast.unparse(tree.value)}[") for each in known
        ):
            name = ast.unparse(tree.value)[:60]
        sizes = [f"{tensor}.shape" for tensor in self._names.shapes]
        folded = {each.casefold(): each for each in (*sizes, *known) if each != name}
        usable = [each for each in known if each.isidentifier() and any(self._meaning(ast.Name(each)) or ())]
        hint = Message("It has: {names}", names=some_of(usable, _SHOWN_NAMES))
        if close := get_close_matches(name.casefold(), folded, 1):
            hint = Message("Did you mean {name}?", name=folded[close[0]])
        if name in sizes:
            self._refuse(Message("{name} is not one number", name=name), Message("Write {text}.", text=f"{name}[0]"))
        if name in known:
            self._refuse(Message("{name} is not a parameter of the kernel", name=name), USE_SIZES)
        self._refuse(Message("the kernel has no size or index {name}, and no such variable", name=name), hint)

    def _value(self, tree: ast.expr, inner: Inner) -> Expr:
        found = self._usable(tree)
        return found.values[0] if found.values else self._element(found.tensors[0], [], inner)

    def _tensor(self, tree: ast.expr) -> str:
        if (meaning := self._meaning(tree)) and not (meaning.tensors or meaning.rivals):
            self._refuse(Message("{name} is not a parameter of the kernel", name=ast.unparse(tree)), USE_SIZES)
        return self._usable(tree).tensors[0]

    def _size(self, tensor: str, axis: Expr) -> Expr:
        shape = self._names.shapes.get(tensor)
        allowed = range(2**8) if shape is None else range(-len(shape), len(shape))
        if axis.constant is None or axis.constant not in allowed:
            self._refuse(Message("{name} has no axis {axis}", name=tensor, axis=axis), self._rank_of(tensor))
        return self._names.size(tensor, axis.constant % len(shape) if shape else axis.constant)

    def _rank_of(self, tensor: str) -> Message:
        if (shape := self._names.shapes.get(tensor)) is None:
            return Message("The dumps do not give its rank, so count its axes from 0.")
        return Message("Its rank is {rank}.", rank=len(shape))

    def _element(self, tensor: str, items: list[ast.expr], inner: Inner) -> Expr:
        shape = self._names.shapes.get(tensor)
        rank = max(len(items), 1) if shape is None else len(shape)
        if len(items) > rank:
            self._refuse(Message("{name} has no axis {axis}", name=tensor, axis=rank), self._rank_of(tensor))
        items = [*items, *[ast.Slice()] * (rank - len(items))]
        indices = []
        for axis, item in enumerate(items):
            size = partial(self._from_the_end, self._names.size(tensor, axis))
            if not isinstance(item, ast.Slice):
                indices.append(size(inner(item)))
                continue
            if self._axes is None:
                cause = Message("{name} stands for many elements here", name=tensor)
                self._refuse(cause, _write_all(ast.Name(tensor)))
            if item.step:
                self._refuse(Message("a slice cannot have a step"))
            from_last = sum(isinstance(later, ast.Slice) for later in items[axis:])
            index = self._axes.get(from_last) or self._axes.setdefault(from_last, next(self._fresh))
            indices.append(index + size(inner(item.lower)) if item.lower else index)
            if item.upper:
                self._guards.append(apply(Kind.LT, indices[-1], size(inner(item.upper))))
        return runtime.element_of(tensor, *indices)

    @staticmethod
    def _from_the_end(size: Expr, index: Expr) -> Expr:
        return size + index if (index.constant or 0) < 0 else index

    def _all(self, body: ast.expr, inner: Inner) -> Expr:
        outer = self._bound, self._axes, self._guards
        self._bound, self._axes, self._guards = dict(self._bound), {}, []
        if isinstance(body, ast.GeneratorExp | ast.ListComp):
            for clause in body.generators:
                self._bind(clause, inner)
                self._guards += map(inner, clause.ifs)
            body = body.elt
        claim, guards = inner(body), self._guards
        self._bound, self._axes, self._guards = outer
        indexed = {index for part in subterms([claim]) if runtime.indexed_tensor(part) for index in subterms([part])}
        if any(is_bound(part) and part not in indexed for part in subterms([claim, *guards])):
            self._refuse(Message("all(…) must speak of the elements of a tensor"), _write_all(ast.Name("lengths")))
        return provided(all_of(*guards), claim) if guards else claim

    def _bind(self, clause: ast.comprehension, inner: Inner) -> None:
        match clause.target, clause.iter:
            case ast.Name(id=name), ast.Call(func=ast.Name(id="range"), args=[*start, stop]) if len(start) < 2:
                limits = (inner(start[0]) if start else integer(0)), inner(stop)
                index = self._bound[name] = next(self._fresh)
                self._guards += [apply(Kind.GE, index, limits[0]), apply(Kind.LT, index, limits[1])]
            case ast.Name(id=name), elements if self._is_tensor(_owner(elements)):
                self._bound[name], self._axes = inner(elements), {}
            case _:
                self._refuse(Message("`for` takes one name, and a tensor or a range with no step"))


def _write_all(tensor: ast.expr) -> Message:
    return Message("To speak of every element, write as in all({name} <= 128).", name=ast.unparse(tensor))


def _items(tree: ast.expr) -> list[ast.expr]:
    return tree.elts if isinstance(tree, ast.Tuple | ast.List) else [tree]


def _owner(tree: ast.expr) -> ast.expr:
    return _owner(tree.value) if isinstance(tree, ast.Subscript) else tree


def _quantified(tree: ast.expr) -> ast.expr | None:
    """The body of `all(body)`, `torch.all(body)` or `(body).all()`."""
    match tree:
        case ast.Call(func=ast.Name(id="all") | ast.Attribute(attr="all"), args=[body]):
            return body
        case ast.Call(func=ast.Attribute(value=body, attr="all"), args=[]):
            return body
    return None


def _asserted(tree: ast.expr) -> Iterator[ast.expr]:
    """The parts that stand under nothing but `and`, `or` and `all`. Only there can an index be bound for the whole."""
    yield tree
    parts = tree.values if isinstance(tree, ast.BoolOp) else [tree.elt] if isinstance(tree, ast.GeneratorExp) else []
    for part in filter(None, [*parts, _quantified(tree)]):
        yield from _asserted(part)
