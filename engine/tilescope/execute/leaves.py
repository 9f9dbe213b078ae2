"""Restates a leaf where its tensors, as dumped, do not say what the chip's code does with them."""

from dataclasses import replace
from typing import TypeVar

from msgspec import structs

from tilescope.graph.dtypes import GLOBAL_MEMORY
from tilescope.graph.model import Function, Tensor, TensorId
from tilescope.symbolic import runtime

T = TypeVar("T")
_LISTS_FOR_A_TENSOR = 4
"""A call passes a zero, and then its offset, shape, raw shape and valid shape."""


def as_generated(leaf: Function) -> Function:
    return _with_offsets_of_each_call(_with_upright_columns(leaf))


def _with_offsets_of_each_call(leaf: Function) -> Function:
    """A view of global memory, such as a gather's table, keeps the first call's offset. The chip uses each call's."""
    moved, start = {}, 1
    for incast in leaf.incasts:
        rank = len(leaf.tensors[incast].shape or ()) if incast in leaf.tensors else 0
        readers = leaf.readers.get(incast, ())
        if len(readers) == 1 and readers[0].opcode == "VIEW" and readers[0].outputs:
            view = leaf.tensors[readers[0].outputs[0]]
            if view.memory == GLOBAL_MEMORY and view.id not in leaf.boundary and len(view.shape or ()) == rank:
                offset = tuple(runtime.argument(start + 1 + axis) for axis in range(rank))
                moved[view.id] = structs.replace(view, dynamic_offset=offset)
        start += 1 + _LISTS_FOR_A_TENSOR * rank
    return replace(leaf, tensors={**leaf.tensors, **moved}) if moved else leaf


def _with_upright_columns(leaf: Function) -> Function:
    """Under force_combine_axis, the last pass relabels a column as a row. Its copies and readers still see a column."""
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
