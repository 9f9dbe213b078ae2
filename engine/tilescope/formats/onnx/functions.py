"""A model's local functions. A call's attributes and omitted inputs are written into a copy of the function."""

from collections.abc import Hashable, Iterable, Iterator, Mapping

from onnx import AttributeProto, FunctionProto, GraphProto, NodeProto, ValueInfoProto

from tilescope.formats.onnx.names import text


def variant(function: FunctionProto, call: NodeProto) -> Hashable:
    """Equal for the calls that have the same copy."""
    attributes = sorted(attribute.SerializeToString() for attribute in call.attribute)
    return function.domain, function.name, function.overload, *attributes, frozenset(_omitted(function, call))


def as_graph(function: FunctionProto, call: NodeProto) -> GraphProto:
    omitted = _omitted(function, call)
    described = {info.name: info for info in function.value_info}

    def info_of(name: str) -> ValueInfoProto:
        return described.get(name) or ValueInfoProto(name=text(name))

    graph = GraphProto(node=function.node, value_info=function.value_info)
    graph.input.extend(info_of(name) for name in function.input if name not in omitted)
    graph.output.extend(map(info_of, function.output))
    given = {attribute.name: attribute for attribute in (*function.attribute_proto, *call.attribute)}
    for node in list(_nested(graph.node)):
        _bind(node, given)
        if omitted.intersection(node.input):
            node.input[:] = ["" if name in omitted else text(name) for name in node.input]
    return graph


def _omitted(function: FunctionProto, call: NodeProto) -> set[str]:
    return {name for k, name in enumerate(function.input) if k >= len(call.input) or not call.input[k]}


def _nested(nodes: Iterable[NodeProto]) -> Iterator[NodeProto]:
    for node in nodes:
        yield node
        for attribute in node.attribute:
            yield from _nested(attribute.g.node)


def _bind(node: NodeProto, given: Mapping[str, AttributeProto]) -> None:
    """An attribute that refers to one of the call's takes its value. Where the call has none, it is left out."""
    for attribute in [attribute for attribute in node.attribute if attribute.ref_attr_name]:
        if attribute.ref_attr_name in given:
            name = text(attribute.name)
            attribute.CopyFrom(given[attribute.ref_attr_name])
            attribute.name = name
        else:
            node.attribute.remove(attribute)
