"""Holds a graph to the limits. Its nodes are counted in the file's bytes, before any is built."""

from collections.abc import Iterator
from dataclasses import replace

from tilescope.diagnostics import InputError, Message, Place
from tilescope.formats.io import limits
from tilescope.graph.document import Document, Header
from tilescope.graph.model import Function
from tilescope.symbolic import ExpressionError

_LEAST_RECORD_BYTES = 32
_GRAPH, _NODE, _INITIALIZER, _INPUT = 7, 1, 5, 11
_VARINT, _FIXED_64, _SIZED = 0, 1, 2


def check_dump_nodes(content: bytes) -> None:
    if len(content) > _LEAST_RECORD_BYTES * limits.MAX_NODES:
        limits.check_nodes(content.count(b'"ioperands"') + content.count(b'"rawtensor"'))


def check_typed_graph(content: bytes) -> None:
    limits.check_size(len(content), limits.MAX_TYPED_BYTES)
    limits.check_nodes(content.count(b"{") - content.count(b'"attrs"') - 2)  # Less the file's object and `tensors`.


def check_model_nodes(data: bytes) -> None:
    """protobuf builds all of a model at once, and an operation can take two bytes of the file."""
    if len(data) < 2 * limits.MAX_NODES:
        return
    count = 0
    for graph in (span for field, span in _sized_fields(data, range(len(data))) if field == _GRAPH):
        for field, _ in _sized_fields(data, graph):
            count += field in (_NODE, _INITIALIZER, _INPUT)
            limits.check_nodes(count)


def _sized_fields(data: bytes, span: range) -> Iterator[tuple[int, range]]:
    """The number and the bytes of each field of one protobuf message. Damage ends it, for the reader to report."""
    at = span.start

    def number() -> int:
        nonlocal at
        value = 0
        for shift, byte in enumerate(data[at : at + 10]):
            value |= (byte & 0x7F) << 7 * shift
            at += 1
            if byte < 0x80:
                break
        return value

    for _ in range(2 * limits.MAX_NODES):
        field, wire_type = divmod(number(), 8) if at < span.stop else (0, 0)
        if not field:
            return
        if wire_type == _SIZED:
            size = number()
            yield field, range(at, min(at + size, span.stop))
            at += size
        elif wire_type == _VARINT:
            number()
        else:
            at += 8 if wire_type == _FIXED_64 else 4


def with_limits(document: Document) -> Document:
    def build(header: Header) -> Function:
        place = Place(function=header.name)
        try:
            return _within_limits(document.build(header))
        except RecursionError:
            raise limits.too_deep(place) from None
        except MemoryError:
            raise InputError(place, limits.OUT_OF_MEMORY) from None
        except ExpressionError as error:
            raise InputError(place, Message("{cause}", cause=error)) from None

    return replace(document, build=build)


def _within_limits(function: Function) -> Function:
    limits.check_nodes(len(function.operations) + len(function.tensors))
    for tensor in function.tensors.values():
        if len(tensor.shape or ()) > limits.MAX_RANK or len(tensor.declared or ()) > limits.MAX_RANK:
            raise InputError(function.place(tensor=tensor.id), limits.TOO_MANY_AXES)
    # Operations with equal attributes share them.
    attributes = {id(operation.attributes): operation.attributes for operation in function.operations}
    if limits.is_too_deep(list(attributes.values())):
        raise limits.too_deep(function.place())
    return function
