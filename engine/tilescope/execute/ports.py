"""Decides where each tensor of a function lies: in memory of its own, in a caller's, or only in a result."""

from collections.abc import Mapping, Sequence
from math import prod

from tilescope.diagnostics import Message
from tilescope.execute.plan import Port, Store
from tilescope.execute.variables import UPDATED_INPUT, Variables, slots_of, whole_shape
from tilescope.graph.facts import INT64_MAX
from tilescope.graph.model import DYNAMIC, Function, GraphKind, Operation, Tensor, TensorId
from tilescope.inference.opcodes import find_computation
from tilescope.rules.tile.numeric.interface import NotRunnableError
from tilescope.rules.tile.numeric.moves import Motion, Move
from tilescope.rules.tile.numeric.rounding import storage_type
from tilescope.symbolic import Shape, integer, runtime, variables

DEFAULT_DTYPE = "FP32"


def places(function: Function, operation: Operation) -> bool:
    move = find_computation(operation.opcode)
    if not isinstance(move, Move) or not operation.inputs or not operation.outputs:
        return False
    if move.motion is not Motion.EITHER:
        return move.motion is Motion.PLACE
    source, target = (function.tensors[t].shape or () for t in (operation.inputs[0], operation.outputs[0]))
    return source != target and all(a <= b for a, b in zip(source, target, strict=False))


def is_in_place(function: Function, writer: Operation) -> bool:
    """Tiling drops the attribute, but only a reshape in place can have a dynamic size."""
    is_dynamic = DYNAMIC in (function.tensors[writer.outputs[0]].shape or ())
    is_reshape = writer.opcode == "RESHAPE" and (is_dynamic or bool(writer.attributes.get("is_inplace")))
    return is_reshape or writer.opcode in UPDATED_INPUT


class Ports:
    """Gives each tensor's port. `name` is that of the function's tensor graph, and `groups` share memory."""

    def __init__(
        self, function: Function, name: str, groups: Mapping[TensorId, list[TensorId]], found: Variables, exact: bool
    ) -> None:
        self._function, self._name, self._groups, self._variables, self._exact = function, name, groups, found, exact
        self._is_leaf = function.kind is GraphKind.LEAF
        self._stores: dict[int, Store] = {}
        self.by_tensor: dict[TensorId, Port] = {}

    def __call__(self, id: TensorId) -> Port:
        if id in self.by_tensor:
            return self.by_tensor[id]
        function, tensor = self._function, self._function.tensors[id]
        if tensor.shape is None:
            raise NotRunnableError("the rank of tensor {id} is unknown", id=id)
        dtype, shape, group = tensor.dtype or DEFAULT_DTYPE, self._whole_shape(tensor), self._groups[id]
        valid = tensor.declared if tensor.declared and len(tensor.declared) == len(shape) else shape
        if function.kind is GraphKind.ROOT and any(map(runtime.is_call_parameter, variables(valid))):
            valid = shape
        origin = tensor.dynamic_offset or tuple(map(integer, tensor.offset))
        # Memory that is seen as two dtypes must hold the real bytes of both.
        is_exact = self._exact and (len(group) == 1 or self._has_one_dtype(group))
        port = self.by_tensor[id] = Port(
            tensor, _name(tensor), dtype, storage_type(dtype, is_exact), shape, valid,
            tuple(INT64_MAX if n == DYNAMIC else n for n in tensor.shape),
            origin if len(origin) == len(shape) and any(at.constant != 0 for at in origin) else None,
        )  # fmt: skip
        writers = function.writers.get(id, ())
        port.is_in_place = any(is_in_place(function, writer) for writer in writers)
        if self._is_leaf and id in function.boundary:
            port.argument = (*function.incasts, *function.outcasts).index(id)
        elif self._is_leaf and (outer := [t for t in group if t in function.boundary]):
            port.within, port.raw_shape = self(outer[0]), tuple(map(integer, tensor.buffer_shape or ()))
        elif len(group) > 1 or id in function.boundary or len(writers) != 1 or self._writes_a_part(writers[0]):
            port.raw_shape, port.store = self._raw_shape(tensor), self._store(group, port)
        return port

    def _has_one_dtype(self, group: Sequence[TensorId]) -> bool:
        return all(self._function.tensors[t].dtype == self._function.tensors[group[0]].dtype for t in group)

    def _writes_a_part(self, writer: Operation) -> bool:
        return writer.is_call or writer.opcode == "L0C_COPY_OUT_CONV" or places(self._function, writer)

    def _whole_shape(self, tensor: Tensor) -> Shape:
        """Later passes change what an outcast declares, so its dynamic sizes are those of the tensor graph."""
        if tensor.id in self._function.boundary and not self._is_leaf:
            early = self._variables.shapes.get((self._name, slots_of(self._function, tensor.id)[0]))
            if early and len(early) == len(tensor.shape or ()):
                return whole_shape(tensor, early)
        return whole_shape(tensor)

    def _raw_shape(self, tensor: Tensor) -> Shape:
        own, raw = tensor.shape or (), tensor.buffer_shape
        if raw is None or len(raw) != len(own):
            raw = own
        if DYNAMIC not in raw:
            return tuple(map(integer, raw))
        group = (self._function.tensors[t] for t in self._groups[tensor.id])
        wholes = sorted((t for t in group if t.shape == raw), key=lambda t: t.id not in self._function.boundary)
        sizes = self._whole_shape(wholes[0] if wholes else tensor)
        return tuple(size if n == DYNAMIC else integer(n) for n, size in zip(raw, sizes, strict=True))

    def _store(self, group: list[TensorId], port: Port) -> Store:
        if id(group) not in self._stores:
            function = self._function
            tensors = [function.tensors[t] for t in group]
            incasts, outcasts = (
                tuple(slot for t in group if t in side and not self._is_leaf for slot in slots_of(function, t))
                for side in (function.incasts, function.outcasts)
            )
            largest = max(tensors, key=lambda t: (t.id in function.boundary, _bytes(t)))
            is_replaced = any((self._name, slot) in self._variables.replaced for slot in outcasts)
            kind = port.kind if self._has_one_dtype(group) else storage_type(largest.dtype)
            self._stores[id(group)] = Store(
                _name(largest), self._raw_shape(largest), kind, incasts, outcasts, is_replaced
            )
        return self._stores[id(group)]


def _bytes(tensor: Tensor) -> int:
    return abs(prod(tensor.buffer_shape or tensor.shape or ())) * storage_type(tensor.dtype or DEFAULT_DTYPE).itemsize


def _name(tensor: Tensor) -> object:
    if tensor.has_own_name:
        return tensor.name
    return tensor.id if isinstance(tensor.id, str) else Message("tensor {id}", id=tensor.id)
