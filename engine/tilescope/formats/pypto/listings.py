"""Reads the `.tifwkgr` listing beside a dump, for the symbolic attributes that the JSON loses.

An operation is one line, such as `… = !10021 TILE_RANGE(g:1, s:-1) #DYN_SCALAR{16} #op_attr_SIZE{16}`.
"""

import re
from collections.abc import Collection
from dataclasses import replace
from functools import partial

from msgspec import structs

from tilescope.graph.model import LOST, Function, Operation, Version, attribute_name
from tilescope.symbolic import Expr, ExpressionError, Kind, Shape, integer, runtime, symbol
from tilescope.symbolic.parsing import parse_sizes
from tilescope.symbolic.terms import fold, node, with_args

_OPERATION = re.compile(r"!([0-9]{1,18}) (?:TILE_)?([\w.]+)\((.*)")
_ATTRIBUTE = re.compile(r" #(\w+)\{([^{}]*)\}")
_COMPARISONS = {f"RUNTIME_{name}": Kind[name.upper()] for name in ("Eq", "Ne", "Lt", "Le", "Gt", "Ge")}


def lost_attributes(operation: Operation, ignored: Collection[str] = ()) -> list[str]:
    """JSON has no infinity, so an infinite constant is lost too, as a null."""
    values = operation.attributes.items()
    return [name for name, value in values if (value is LOST or value is None) and name not in ignored]


def with_listing(function: Function, listing: bytes, ignored: Collection[str] = ()) -> Function:
    """The function with each lost attribute that the listing gives, as a term, a tuple of terms or an infinity.

    An attribute stays lost where the listing lacks it, or where it is not made of integers.
    """
    lines = {(int(found[1]), found[2]): found[3] for found in _OPERATION.finditer(listing.decode(errors="replace"))}
    values: dict[str, Expr | Shape | float | None] = {}

    def completed(operation: Operation) -> Operation:
        lost = lost_attributes(operation, ignored)
        line = lines.get((operation.id, operation.opcode), "") if lost else ""
        found = {}
        for spelling, text in _ATTRIBUTE.findall(line):
            if (name := attribute_name(spelling)) in lost:
                if text not in values:
                    values[text] = _value(text, function.version)
                if values[text] is not None:
                    found[name] = values[text]
        return structs.replace(operation, attributes={**operation.attributes, **found}) if found else operation

    return replace(function, operations=[completed(operation) for operation in function.operations])


def _value(text: str, version: Version) -> Expr | Shape | float | None:
    if text.removeprefix("-") in ("inf", "nan"):
        return float(text)
    is_list = text.startswith("[")
    try:
        terms = tuple(fold(term, partial(_as_in_json, version), {}) for term in parse_sizes(text))
    except ExpressionError:
        return None
    return terms if is_list else terms[0] if len(terms) == 1 else None


def _as_in_json(version: Version, term: Expr, args: list[Expr]) -> Expr:
    """A listing writes comparisons as calls. From 9.1.0 on, it also has that version's indices and elements."""
    if term.constant is not None and term.constant >= 2**63:
        return integer(term.constant - 2**64)
    if term.kind is Kind.SYMBOL and version is not Version.RELEASE:
        return symbol(runtime.index_name(term.name))
    if term.name in _COMPARISONS and len(args) == 2:
        return node(_COMPARISONS[term.name], args)
    return runtime.without_element_type(with_args(term, args))
