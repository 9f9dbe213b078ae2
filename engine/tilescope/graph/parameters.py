"""The tensors that a kernel's caller passes, as far as its reader can tell."""

from collections.abc import Mapping
from typing import NamedTuple

from tilescope.graph.model import DYNAMIC, Function, Provenance, Tensor, TensorId
from tilescope.symbolic import Expr, Kind, integer, name_of, runtime, variables


class Parameter(NamedTuple):
    name: str
    tensor: Tensor
    """Its static shape, its sizes and its dtype."""
    slot: int | None
    """The number that names it in every function of a compiled kernel."""
    is_read: bool
    is_written: bool


class Parameters(NamedTuple):
    tensors: tuple[Parameter, ...] = ()
    """In the order of the kernel's signature. A dump omits one that is unused, or read only by element as `x[i]`."""
    first_local_slot: int | None = None
    """Tensors from this slot on are surely the kernel's own. Some below it may be too, and are then in `tensors`."""
    names: Mapping[int, str] = {}
    """Of all parameters, by slot, where the run has a record of the kernel's signature."""

    def with_signature(self, names: Mapping[int, str]) -> "Parameters":
        tensors = tuple(each._replace(name=names[each.slot or 0]) for each in self.tensors if each.slot in names)
        return self._replace(tensors=tensors, names=names) if names else self

    def is_local(self, slot: TensorId) -> bool:
        if self.names and isinstance(slot, int):
            return slot not in self.names
        return self.first_local_slot is not None and isinstance(slot, int) and slot >= self.first_local_slot


def boundary_parameters(function: Function) -> Parameters:
    """For a graph that is the whole kernel."""
    tensors = (function.tensors[tensor] for tensor in function.boundary if tensor in function.tensors)
    read, written = set(function.incasts), set(function.outcasts)
    return Parameters(tuple(Parameter(t.name or str(t.id), t, None, t.id in read, t.id in written) for t in tensors))


def size_aliases(function: Function) -> dict[str, Expr]:
    """What `x.shape[k]` stands for, where a typed graph gives that size another name or a number."""
    aliases = {}
    for found in boundary_parameters(function).tensors if function.provenance is Provenance.TYPED else ():
        static, declared = found.tensor.shape or (), found.tensor.declared or ()
        for axis, n in enumerate(static):
            own = runtime.size_of(found.name, axis)
            size = integer(n) if n != DYNAMIC else declared[axis] if len(declared) == len(static) else own
            if not size.has_unknown and own not in variables([size]):
                aliases[name_of(own)] = size
    return aliases


def variable_aliases(function: Function) -> dict[str, str]:
    """Those of `size_aliases` that can be given a value, by name."""
    return {alias: name_of(size) for alias, size in size_aliases(function).items() if size.kind is Kind.SYMBOL}
