"""The text of an edit: what a field shows, and what a person types into it."""

import json
from collections.abc import Mapping

from tilescope.diagnostics import InputError, Message, Place
from tilescope.formats.io import json_text
from tilescope.formats.io.limits import MAX_RANK, TOO_MANY_AXES
from tilescope.formats.native.schema import EXPRESSION_ATTRIBUTES
from tilescope.graph.model import LOST, Operation
from tilescope.inference.result import Result
from tilescope.shapes.bindings import free_variables, no_such_variable
from tilescope.symbolic import ExpressionError, Printer, Shape, Substitution, name_of, parse, runtime, variables
from tilescope.symbolic.parsing import parse_sizes

_LIKE_SIZES = Message("Write one size for each axis, as in [min(n - 16*i, 16), 64].")
_LIKE_VALUE = Message('Write a number, true, false, a list or a "text".')


def attribute_text(result: Result, operation: Operation, name: str, printer: Printer) -> str:
    if shape := operation.expressions(name):
        return printer.shape(result.simplify.shape(shape))
    value = operation.attributes.get(name, LOST)
    return "" if value is LOST else json.dumps(value, ensure_ascii=False, default=str)


def read_attribute(result: Result, name: str, text: str, names: Mapping[str, str]) -> object:
    """None for an empty text, which removes the attribute."""
    if not text.strip():
        return None
    if name in EXPRESSION_ATTRIBUTES:
        return read_sizes(result, text, names)
    return json_text.read_typed(text, Place(within=name), _LIKE_VALUE)


def read_sizes(result: Result, text: str, names: Mapping[str, str]) -> Shape:
    """`[n - 16*i, 64]`, in the graph's own sizes and indices or in their short `names`."""
    try:
        lengthen = Substitution({short: parse(name) for name, short in names.items()})
        sizes = tuple(map(lengthen, parse_sizes(text)))
    except ExpressionError as error:
        raise InputError(Place(), Message("this is no list of sizes: {cause}", cause=error), _LIKE_SIZES) from None
    if not 0 < len(sizes) <= MAX_RANK:
        raise InputError(Place(), TOO_MANY_AXES if sizes else Message("this is no list of sizes"), _LIKE_SIZES)
    offsets = [size for op in result.specialised.operations for size in op.expressions("offset") or ()]
    known = dict.fromkeys([*(found.name for found in free_variables(result)), *map(name_of, variables(offsets))])
    for term in variables(sizes):
        is_element = any(name.startswith(f"{runtime.indexed_tensor(term)}[") for name in known)
        if name_of(term) not in known and not is_element:
            raise no_such_variable(term, [names.get(name, name) for name in known], Place())
    return sizes
