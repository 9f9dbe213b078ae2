"""The tensors that a kernel's caller passes, as far as its reader can tell."""

from typing import NamedTuple

from tilescope.graph.model import Function, Tensor, TensorId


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

    def is_local(self, slot: TensorId) -> bool:
        return self.first_local_slot is not None and isinstance(slot, int) and slot >= self.first_local_slot


def boundary_parameters(function: Function) -> Parameters:
    """For a graph that is the whole kernel."""
    tensors = (function.tensors[tensor] for tensor in function.boundary if tensor in function.tensors)
    read, written = set(function.incasts), set(function.outcasts)
    return Parameters(tuple(Parameter(t.name or str(t.id), t, None, t.id in read, t.id in written) for t in tensors))
