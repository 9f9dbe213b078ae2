"""Gives one meaning to the several ways in which a person can type an opcode or a size."""

from collections.abc import Iterable
from dataclasses import replace

from msgspec import structs

from tilescope.graph.model import Function, Operation
from tilescope.graph.parameters import size_aliases
from tilescope.graph.scope import Scope
from tilescope.inference.opcodes import all_opcodes, find_opcode
from tilescope.symbolic import Shape, Substitution


def opcodes_meant(typed: Iterable[str]) -> dict[str, str]:
    """An exact name wins. `add` is the tile opcode ADD, unless the graph's other opcodes are all operators like Add."""
    meant = {name: name for name in typed}
    if not (inexact := [name for name in meant if not find_opcode(name).rules]):
        return meant
    by_letters: dict[str, list[str]] = {}
    for name in all_opcodes():
        by_letters.setdefault(name.casefold(), []).append(name)
    choices = {name: by_letters.get(name.casefold(), []) if name in inexact else [name] for name in meant}
    has_operators = {find_opcode(found[0]).is_operator for found in choices.values() if len(found) == 1} == {True}
    for name in inexact:
        meant[name] = min(choices[name], key=lambda each: find_opcode(each).is_operator != has_operators, default=name)
    return meant


def with_one_name_for_each_size(function: Function, scope: Scope) -> tuple[Function, Scope]:
    """If the shape of `x` is `["n", 8]`, then `x.shape[0]` becomes `n`, and `x.shape[1]` becomes 8."""
    rename = Substitution(size_aliases(function))

    def renamed(shape: Shape) -> Shape:
        return tuple(map(rename, shape))

    def operation(op: Operation) -> Operation:
        shapes = {name: renamed(shape) for name in op.attributes if (shape := op.expressions(name))}
        return structs.replace(op, attributes={**op.attributes, **shapes}) if shapes else op

    tensors = {t.id: structs.replace(t, declared=t.declared and renamed(t.declared)) for t in function.tensors.values()}
    loops = tuple(replace(p, begin=rename(p.begin), end=rename(p.end), step=rename(p.step)) for p in scope.loops)
    return (
        replace(function, tensors=tensors, operations=list(map(operation, function.operations))),
        replace(scope, loops=loops, conditions=renamed(scope.conditions)),
    )
