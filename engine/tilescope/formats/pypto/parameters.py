"""Tells a kernel's parameters from its local tensors. `program.json` lists both alike, so their slots decide."""

from collections.abc import Callable, Sequence

from tilescope.formats.pypto.schema import FunctionRecord
from tilescope.graph.model import Function, Version
from tilescope.graph.parameters import Parameter, Parameters

KERNEL = 2
"""The `functype` of the function that the user's kernel became."""
_WRAPPER = "TENSOR_default_loop_"
"""`pypto.frontend.jit` puts this loop around a kernel. The older front end does not, and numbers slots otherwise."""


def read_parameters(records: Sequence[FunctionRecord], build: Callable[[int], Function]) -> Parameters | None:
    """None where the file does not hold the kernel's own function. `build` takes a function's magic."""
    if (record := next((record for record in records if record.functype == KERNEL), None)) is None:
        return None
    kernel = build(record.funcmagic)
    slots = {tensor: min(slots) for tensor, slots in kernel.slots.items() if slots and tensor in kernel.tensors}
    read, written = ({slots[t] for t in side if t in slots} for side in (kernel.incasts, kernel.outcasts))
    surely_local = []
    # With n parameters, theirs are the slots from 2n to 3n - 1. An unused first one only makes this bound higher.
    if (first := min(slots.values(), default=0)) >= 2 and any(r.func_magicname.startswith(_WRAPPER) for r in records):
        surely_local.append(-(-3 * first // 2))
    # From 9.1.0 on, the kernel's own function has no local tensor among its outcasts. Those follow the parameters.
    if kernel.version is not Version.RELEASE and written:
        casts = (cast[1] for record in records for cast in record.outcasts if isinstance(cast, tuple))
        surely_local += [min(cast) for cast in casts if cast and min(cast) > max(written)]
    found = Parameters(first_local_slot=min(surely_local, default=None))
    tensors = {slot: kernel.tensors[tensor] for tensor, slot in slots.items() if not found.is_local(slot)}
    return found._replace(
        tensors=tuple(
            Parameter(tensor.name, tensor, slot, slot in read, slot in written)
            for slot, tensor in sorted(tensors.items())
        )
    )
