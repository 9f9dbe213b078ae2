"""Under the option force_combine_axis, the last pass relabels a column as a row. Its bytes do not move."""

from dataclasses import replace
from typing import TypeVar

from msgspec import structs

from tilescope.graph.model import Function, Tensor, TensorId

T = TypeVar("T")


def with_upright_columns(leaf: Function) -> Function:
    """With each such tensor as a column again, which is what its copies and its readers take it for."""
    turned: set[TensorId] = set()
    for operation in leaf.operations:
        for side, operands in (("input", operation.inputs), ("output", operation.outputs)):
            marks = operation.attributes.get(f"{side}_combine_axis")
            if isinstance(marks, list) and operation.attributes.get(f"{side}_combine_axis_done"):
                turned.update(tensor for tensor, is_turned in zip(operands, marks, strict=False) if is_turned)
    if not turned:
        return leaf
    return replace(leaf, tensors={id: _upright(t) if id in turned else t for id, t in leaf.tensors.items()})


def _upright(tensor: Tensor) -> Tensor:
    shapes = {name: getattr(tensor, name) for name in ("shape", "unpadded", "buffer_shape", "declared")}
    return structs.replace(tensor, **{name: _turned(shape) for name, shape in shapes.items() if shape})


def _turned(shape: tuple[T, ...]) -> tuple[T, ...]:
    return (*shape[:-2], *reversed(shape[-2:]))
