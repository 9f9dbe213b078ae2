"""Reads an ONNX model as one function. Weights give their shapes and are dropped; external ones are never opened."""

from collections.abc import Iterator, Sequence
from math import prod
from typing import Any

import onnx
from google.protobuf.message import DecodeError  # type: ignore[import-untyped, unused-ignore]
from onnx import AttributeProto, GraphProto, NodeProto, TensorProto, ValueInfoProto, numpy_helper

from tilescope.diagnostics import InputError, Message, Place
from tilescope.formats.io.limits import MAX_RANK
from tilescope.formats.onnx.dimensions import Dimensions
from tilescope.formats.onnx.names import module_labels, text
from tilescope.formats.onnx.terms import DOMAIN, DTYPES, MAX_ELEMENTS, NODE, OMITTED_INPUTS, OMITTED_OUTPUTS, OPSET
from tilescope.graph.document import Document, Header
from tilescope.graph.model import (
    DYNAMIC,
    Elements,
    Function,
    GraphKind,
    Operation,
    Provenance,
    Tensor,
    TensorId,
    attribute_name,
)
from tilescope.graph.scope import Scope
from tilescope.symbolic import Shape, integer

_CUT_OFF = Message("The file may be cut off.")
_CONTROL_FLOW = ("If", "Loop", "Scan")


def read_onnx(data: bytes) -> Document:
    try:
        model = onnx.ModelProto.FromString(data)
    except DecodeError:
        raise InputError(Place(), Message("it starts like an ONNX model, but cannot be decoded"), _CUT_OFF) from None
    if not model.HasField("graph"):
        raise InputError(Place(), Message("it starts like an ONNX model, but holds no graph"), _CUT_OFF)
    reader = _ModelReader(model)
    function = reader.read()
    header = Header(function.name, GraphKind.MODEL, weight=len(function.operations))
    # With the file's bytes as its content, the document would keep every weight in memory.
    return Document([header], lambda _: function, b"", scope=Scope(conditions=reader.assumptions))


class _ModelReader:
    def __init__(self, model: onnx.ModelProto) -> None:
        self._model, self._graph = model, model.graph
        self._opsets = {_domain(entry.domain): entry.version for entry in model.opset_import}
        if model.ir_version < 3:  # Before operator sets had versions.
            self._opsets.setdefault(DOMAIN, 1)
        self._described = {text(info.name): info for info in (*self._graph.value_info, *self._graph.output)}
        self._tensors: dict[TensorId, Tensor] = {}
        weights = [_constant(text(proto.name), proto) for proto in self._graph.initializer]
        weights += [_sparse(text(proto.values.name), proto) for proto in self._graph.sparse_initializer]
        # Older exporters list every weight as an input too.
        given = {weight.id for weight in weights}
        self._inputs = {text(info.name): info for info in self._graph.input if text(info.name) not in given}
        self._dimensions = Dimensions(self._inputs)
        self.assumptions = self._dimensions.assumptions()
        for name, info in self._inputs.items():
            self._add(_typed(name, info, self._dimensions.of_inputs[name]))
        for weight in weights:
            self._add(weight)

    def read(self) -> Function:
        nodes = [(number, node) for number, node in enumerate(self._graph.node) if not self._take_constant(node)]
        labels = module_labels([node for _, node in nodes])
        operations = [self._operation(*numbered, label) for numbered, label in zip(nodes, labels, strict=True)]
        producer = f"{text(self._model.producer_name)} {text(self._model.producer_version)}".strip()
        opsets = ", ".join(f"{domain} {version}" for domain, version in self._opsets.items())
        about = "Operator sets: {opsets}. Written by {producer}." if producer else "Operator sets: {opsets}."
        return Function(
            name=text(self._graph.name) or "main",
            tensors=self._tensors,
            operations=operations,
            incasts=tuple(self._inputs),
            outcasts=tuple(text(info.name) for info in self._graph.output),
            kind=GraphKind.MODEL,
            provenance=Provenance.MODEL,
            about=Message(about, opsets=opsets, producer=producer),
        )

    def _add(self, tensor: Tensor) -> None:
        if tensor.id in self._tensors:
            raise InputError(Place(tensor=tensor.id), Message("the model defines it twice"))
        if len(tensor.shape or ()) > MAX_RANK:
            raise InputError(Place(tensor=tensor.id), Message("its rank is above the limit of {n}", n=MAX_RANK))
        self._tensors[tensor.id] = tensor

    def _take_constant(self, node: NodeProto) -> bool:
        """A Constant node is an initializer by another name, and a quarter of a traced model's nodes."""
        if node.op_type != "Constant" or _domain(node.domain) != DOMAIN:
            return False
        if len(node.output) != 1 or len(node.attribute) != 1:
            cause = Message("a Constant needs one attribute and one output")
            raise InputError(Place(within=Message("node {name}", name=text(node.name))), cause)
        self._add(_constant_attribute(text(node.output[0]), node.attribute[0]))
        return True

    def _operation(self, number: int, node: NodeProto, label: str) -> Operation:
        domain = _domain(node.domain)
        opcode = f"{domain}::{text(node.op_type)}"
        if domain == DOMAIN and domain not in self._opsets:
            cause = Message("the model does not say which version of the standard operators it uses")
            raise InputError(Place(within="opset_import"), cause, _CUT_OFF)
        attributes = {attribute_name(text(found.name)): _attribute(found) for found in node.attribute}
        inputs, outputs = list(map(text, node.input)), list(map(text, node.output))
        for key, names in ((OMITTED_INPUTS, inputs), (OMITTED_OUTPUTS, outputs)):
            if "" in names:
                attributes[key] = [position for position, name in enumerate(names) if not name]
        if domain in self._opsets:
            attributes[OPSET] = self._opsets[domain]
        if node.name:
            attributes[NODE] = text(node.name)
        # What a file says of a result is often stale or a placeholder, and under policy keep it would beat the rule.
        needs_declared = domain != DOMAIN or node.op_type in _CONTROL_FLOW
        for name in filter(None, outputs):
            info = self._described.get(name)
            self._add(_typed(name, info, self._dimensions.of_result(name, info) if info and needs_declared else None))
        inputs += dict.fromkeys(_captured(node))
        return Operation(
            number, opcode, tuple(filter(None, inputs)), tuple(filter(None, outputs)), attributes, label=label
        )


def _domain(name: str) -> str:
    return DOMAIN if name in ("", "ai.onnx") else text(name)


def _captured(node: NodeProto) -> Iterator[str]:
    """The outer tensors that a node's branches or body read, which it does not list as inputs."""
    bodies: list[GraphProto] = [found.g for found in node.attribute if found.type == AttributeProto.GRAPH]
    for body in bodies:
        own = {text(item.name) for items in (body.input, body.initializer) for item in items}
        own.update(text(proto.values.name) for proto in body.sparse_initializer)
        own.update(text(name) for inner in body.node for name in inner.output)
        read = [text(name) for inner in body.node for name in (*inner.input, *_captured(inner))]
        yield from (name for name in (*read, *(text(info.name) for info in body.output)) if name not in own)


def _typed(name: str, info: ValueInfoProto | None, sizes: Shape | None) -> Tensor:
    dtype = DTYPES.get(info.type.tensor_type.elem_type, "") if info else ""
    if sizes is None:
        return Tensor(name, dtype=dtype)
    static = tuple(DYNAMIC if size.constant is None else size.constant for size in sizes)
    return Tensor(name, static, sizes if DYNAMIC in static else None, dtype=dtype)


def _checked_shape(name: str, dims: Sequence[int]) -> tuple[int, ...]:
    if min(dims, default=0) < 0:
        raise InputError(Place(tensor=name), Message("a constant cannot have the shape {shape}", shape=list(dims)))
    return tuple(dims)


def _constant(name: str, proto: TensorProto) -> Tensor:
    shape = _checked_shape(name, proto.dims)
    return Tensor(name, shape, dtype=DTYPES.get(proto.data_type, ""), values=_elements(name, proto))


def _sparse(name: str, proto: onnx.SparseTensorProto) -> Tensor:
    return Tensor(name, _checked_shape(name, proto.dims), dtype=DTYPES.get(proto.values.data_type, ""))


def _elements(name: str, proto: TensorProto) -> Elements | None:
    """The elements of a tensor that is small enough to be a shape, an axis or a scale."""
    is_numeric = DTYPES.get(proto.data_type, "").startswith(("INT", "UINT", "BOOL", "FP16", "BF16", "FP32", "DOUBLE"))
    if not is_numeric or proto.data_location == TensorProto.EXTERNAL or prod(proto.dims[:MAX_RANK]) > MAX_ELEMENTS:
        return None
    try:
        return _as_elements(numpy_helper.to_array(proto).ravel().tolist())
    except (ValueError, TypeError):
        raise InputError(Place(tensor=name), Message("its data does not fit its shape and type")) from None


def _as_elements(numbers: Sequence[int | float]) -> Elements:
    return tuple([integer(number) if isinstance(number, int) else float(number) for number in numbers])


def _constant_attribute(name: str, attribute: AttributeProto) -> Tensor:
    match attribute.type:
        case AttributeProto.TENSOR:
            return _constant(name, attribute.t)
        case AttributeProto.SPARSE_TENSOR:
            return _sparse(name, attribute.sparse_tensor)
    value = _attribute(attribute)
    items: list[Any] = value if isinstance(value, list) else [value]
    dtype = {"INT": "INT64", "FLOAT": "FP32"}.get(_kind(attribute).removesuffix("S"), "STRING")
    values = _as_elements(items) if dtype != "STRING" and len(items) <= MAX_ELEMENTS else None
    return Tensor(name, (len(items),) if items is value else (), dtype=dtype, values=values)


def _kind(attribute: AttributeProto) -> str:
    return str(AttributeProto.AttributeType.Name(attribute.type))


def _attribute(attribute: AttributeProto) -> object:
    """Plain numbers, text, lists and dicts, which hold on to no part of the model."""
    match attribute.type:
        case AttributeProto.INT:
            return attribute.i
        case AttributeProto.INTS:
            return list(attribute.ints)
        case AttributeProto.FLOAT:
            return attribute.f
        case AttributeProto.FLOATS:
            return list(attribute.floats)
        case AttributeProto.STRING:
            return text(attribute.s)
        case AttributeProto.STRINGS:
            return list(map(text, attribute.strings))
        case AttributeProto.TENSOR:
            tensor = _constant(text(attribute.name), attribute.t)
            numbers = [value if isinstance(value, float) else value.constant for value in tensor.values or ()]
            return {"dtype": tensor.dtype, "values": numbers}
        case AttributeProto.GRAPH:
            return f"a graph of {len(attribute.g.node)} node(s)"
    return _kind(attribute).lower()
