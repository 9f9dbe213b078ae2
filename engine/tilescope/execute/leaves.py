"""Restates a leaf where its tensors, as dumped, do not say what the chip's code does with them."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

from msgspec import structs

from tilescope.graph.calls import sizes_of_dropped_loads
from tilescope.graph.dtypes import GLOBAL_MEMORY
from tilescope.graph.model import Function, Tensor, TensorId
from tilescope.symbolic import Expr, Shape, runtime, variables

T = TypeVar("T")
_LISTS_FOR_A_TENSOR = 4
"""A call passes a zero, and then its offset, shape, raw shape and valid shape."""


class LeafSizes:
    """`sym_M_dim_K` is axis K of the valid shape in M's copy, or else of the one that M had before."""

    def __init__(self, leaf: Function, find_earlier: Callable[[], Function | None]) -> None:
        self._leaf, self._find_earlier = leaf, find_earlier

    def get(self, name: str) -> Expr | None:
        """Most are a copy's, and then the earlier graph need not be read."""
        return self._copied.get(name) or self._earlier.get(name)

    @cached_property
    def _copied(self) -> dict[str, Expr]:
        copies = ((tensor, writers[0]) for tensor, writers in self._leaf.writers.items())
        shapes = ((tensor, copy.expressions("valid_shape")) for tensor, copy in copies if copy.expressions("raw_shape"))
        return sizes_of_dropped_loads(self._leaf) | _named(shapes)

    @cached_property
    def _earlier(self) -> dict[str, Expr]:
        leaf, earlier = self._leaf, self._find_earlier()
        before = earlier.tensors if earlier else {}
        # A pass can lose an operation. Its result then has no writer, and holds no data.
        unwritten = [tensor for tensor in leaf.readers if tensor not in leaf.writers and tensor not in leaf.boundary]
        return _named((tensor, before[tensor].declared) for tensor in (*leaf.writers, *unwritten) if tensor in before)


def _named(shapes: Iterable[tuple[TensorId, Shape | None]]) -> dict[str, Expr]:
    return {
        f"sym_{tensor}_dim_{axis}": size
        for tensor, shape in shapes
        for axis, size in enumerate(shape or ())
        if not any(runtime.owner_of_leaf_size(term) == tensor for term in variables([size]))
    }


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
