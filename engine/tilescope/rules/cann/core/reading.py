"""Readings of constant inputs, attributes and layouts that rules of several families share."""

from collections.abc import Collection

from tilescope.diagnostics import Message, with_and, with_or
from tilescope.rules.cann.core.context import PLAIN_FORMAT, Call
from tilescope.rules.cann.core.operators import DtypeRule, Dtypes
from tilescope.rules.cann.core.registry import OPERATORS
from tilescope.rules.families import ONE, same_shape, the_attribute, the_input
from tilescope.symbolic import Expr, Shape, product

INDEX_TYPES = ("int32", "int64")
MAX_AXES = 8
"""The highest rank that CANN's kernels take."""


def index_sizes(op: Call, name: str) -> Shape | None:
    """The elements of an input that must be int32 or int64, or None if they are not known."""
    op.dtype(name, INDEX_TYPES)
    return () if element_count(op, name) == 0 else op.sizes(name)


def index_values(op: Call, name: str) -> list[int] | None:
    """The same, where only plain numbers will do."""
    return [] if index_sizes(op, name) == () else op.values(name)


def one_size(op: Call, name: str) -> Expr:
    """The element of an input that holds one size."""
    sizes = index_sizes(op, name)
    op.require(sizes != (), the_input(name), "one element", Message("none"))
    return sizes[0] if sizes else op.unknown()


def one_value(op: Call, name: str) -> int | None:
    return one_size(op, name).constant


def element_count(op: Call, name: str) -> int | None:
    shape = op.input(name).shape
    return None if shape is None else product(shape).constant


def unknown_shape(op: Call, rank: int | None) -> Shape | None:
    return None if rank is None else op.unknowns(rank)


def spelled_shape(op: Call, name: str) -> Shape | None:
    """The shape that an input's elements spell out. If they are not known, its length still gives the rank."""
    if (sizes := index_sizes(op, name)) is None:
        return unknown_shape(op, element_count(op, name))
    for size in sizes:
        op.within(Message("an element of {name}", name=name), size, low=-1)
    return tuple(op.unknown() if size.constant == -1 else size for size in sizes)


def vector_length(op: Call, name: str) -> Expr:
    """The length of an input that is a vector or a scalar."""
    return op.unknown() if op.input(name).shape is None else (*op.shape(name, rank=(0, 1)), ONE)[0]


def has_unknown(op: Call, *names: str) -> bool:
    """Whether one of these inputs has a size of -1. Some operators then give up on every axis."""
    return any(size.has_unknown for name in names for size in op.input(name).shape or ())


def common_shape(op: Call, *names: str) -> Shape | None:
    return same_shape([op.input(name).shape for name in names], Message("inputs {names}", names=with_and(names)))


def shape_of_all(op: Call) -> Shape | None:
    return same_shape([tensor.shape for tensor in op.inputs], op.subject(*range(len(op.inputs))))


def common_dtype(op: Call, *names: str) -> str:
    given = [dtype for name in names if op.has(name) and (dtype := op.dtype(name))]
    op.require(len(set(given)) < 2, Message("inputs {names}", names=with_and(names)), "the same dtype", with_and(given))
    return given[0] if given else ""


def positive(op: Call, name: str) -> int:
    op.within(the_attribute(name), op.integer(name), low=1)
    return op.integer(name)


def integers_from(op: Call, name: str, least: int, length: int | Collection[int]) -> list[int]:
    values = op.integers(name, length)
    op.require(
        min(values, default=least) >= least,
        the_attribute(name),
        Message("integers of {least} or more", least=least),
        values,
    )
    return values


def input_layout(op: Call, name: str, among: Collection[str], default: str = PLAIN_FORMAT) -> str:
    """An input's format, with `default` for one that has none."""
    layout = default if op.input(name).format == PLAIN_FORMAT else op.input(name).format
    op.require(layout in among, Message("the format of {name}", name=name), with_or(among), layout)
    return layout


def output_layout(op: Call, among: Collection[str], default: str) -> str:
    """The format declared for the output. It may be left out unless the output is declared and the input has one."""
    declared = op.declared_output()
    if declared.format == PLAIN_FORMAT and (not declared.dtype or op.input(0).format == PLAIN_FORMAT):
        declared = declared._replace(format=default)
    op.require(declared.format in among, "the format of the output", with_or(among), declared.format)
    return declared.format


def spatial_axes(layout: str) -> list[int]:
    """Where depth, height and width are in a layout such as NHWC."""
    return [layout.index(letter) for letter in "DHW" if letter in layout]


def dtypes_among(**allowed: Collection[str]) -> DtypeRule:
    """The dtypes that the definition states, once these inputs and attributes have been checked."""

    def checked(op: Call) -> Dtypes:
        for name, among in allowed.items():
            if name not in op.definition.attributes:
                op.dtype(name, among)
            elif (dtype := op.named_dtype(name)) not in among:
                op.refuse(the_attribute(name), with_or(among), dtype)
        return OPERATORS[op.name]._replace(dtype_rule=None).dtypes(op)

    return checked
