"""The tensors and attributes of an ONNX model. Weights give their shapes and are dropped."""

from collections.abc import Sequence
from math import prod
from typing import Any

import onnx
from onnx import AttributeProto, TensorProto, ValueInfoProto, numpy_helper

from tilescope.diagnostics import InputError, Message, Place
from tilescope.formats.io.limits import MAX_RANK
from tilescope.formats.onnx.names import text
from tilescope.graph.model import DYNAMIC, Elements, Tensor
from tilescope.graph.onnx_terms import DTYPES, MAX_ELEMENTS
from tilescope.symbolic import Shape, integer


def typed_tensor(name: str, info: ValueInfoProto | None, sizes: Shape | None) -> Tensor:
    dtype = DTYPES.get(info.type.tensor_type.elem_type, "") if info else ""
    if sizes is None:
        return Tensor(name, dtype=dtype)
    static = tuple(DYNAMIC if size.constant is None else size.constant for size in sizes)
    return Tensor(name, static, sizes if DYNAMIC in static else None, dtype=dtype)


def _checked_shape(name: str, dims: Sequence[int]) -> tuple[int, ...]:
    if min(dims, default=0) < 0:
        raise InputError(Place(tensor=name), Message("a constant cannot have the shape {shape}", shape=list(dims)))
    return tuple(dims)


def constant(name: str, proto: TensorProto) -> Tensor:
    shape = _checked_shape(name, proto.dims)
    return Tensor(name, shape, dtype=DTYPES.get(proto.data_type, ""), values=_elements(name, proto))


def sparse_constant(name: str, proto: onnx.SparseTensorProto) -> Tensor:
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


def constant_of_attribute(name: str, attribute: AttributeProto) -> Tensor:
    match attribute.type:
        case AttributeProto.TENSOR:
            return constant(name, attribute.t)
        case AttributeProto.SPARSE_TENSOR:
            return sparse_constant(name, attribute.sparse_tensor)
    value = attribute_value(attribute)
    items: list[Any] = value if isinstance(value, list) else [value]
    dtype = {"INT": "INT64", "FLOAT": "FP32"}.get(_kind(attribute).removesuffix("S"), "STRING")
    values = _as_elements(items) if dtype != "STRING" and len(items) <= MAX_ELEMENTS else None
    return Tensor(name, (len(items),) if items is value else (), dtype=dtype, values=values)


def _kind(attribute: AttributeProto) -> str:
    return str(AttributeProto.AttributeType.Name(attribute.type))


def attribute_value(attribute: AttributeProto) -> object:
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
            tensor = constant(text(attribute.name), attribute.t)
            numbers = [value if isinstance(value, float) else value.constant for value in tensor.values or ()]
            return {"dtype": tensor.dtype, "values": numbers}
    return _kind(attribute).lower()
