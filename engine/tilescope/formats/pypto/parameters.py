"""Tells a kernel's parameters from its local tensors. `program.json` lists both alike, so their slots decide."""

import re
from collections.abc import Callable, Mapping, Sequence

from tilescope.formats.pypto.schema import FunctionRecord
from tilescope.graph.model import DYNAMIC, Function, Tensor, Version
from tilescope.graph.parameters import Parameter, Parameters

KERNEL = 2
"""The `functype` of the function that the user's kernel became."""
_ARGUMENT = re.compile(rb'"ARG_([^"]*)"')
_WRAPPER = "TENSOR_default_loop_"
"""`pypto.frontend.jit` puts this loop around a kernel. The older front end does not, and numbers slots otherwise."""


def read_parameters(
    records: Sequence[FunctionRecord], content: bytes, build: Callable[[int], Function]
) -> Parameters | None:
    """None where the file does not hold the kernel's own function. `build` takes a function's magic."""
    if (record := next((record for record in records if record.functype == KERNEL), None)) is None:
        return None
    kernel = build(record.funcmagic)
    slots = {tensor: min(slots) for tensor, slots in kernel.slots.items() if slots and tensor in kernel.tensors}
    read, written = ({slots[t] for t in side if t in slots} for side in (kernel.incasts, kernel.outcasts))
    surely_local = []
    if slots and any(other.func_magicname.startswith(_WRAPPER) for other in records):
        named = {slot: kernel.tensors[tensor] for tensor, slot in slots.items()}
        arguments = {found.decode(errors="replace") for found in set(_ARGUMENT.findall(content))}
        surely_local.append(_end_of_parameters(named, arguments, written - read))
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


def _end_of_parameters(tensors: Mapping[int, Tensor], arguments: set[str], only_written: set[int]) -> int:
    """A slot that no parameter reaches. `arguments` are the parameters whose sizes or elements the kernel reads.

    The n parameters take the slots from n on, or from 2n on if an annotation holds `pypto.DYNAMIC`. The second reading
    is taken only if the first needs parameters that nothing uses, and no sure parameter contradicts it.
    """
    first = min(tensors)
    from_n, from_2n = 2 * first, -(-3 * first // 2)
    candidates = {slot: tensor for slot, tensor in tensors.items() if slot < from_n}
    read_by_element = arguments - {tensor.name for tensor in candidates.values()}
    sure = [slot for slot, tensor in candidates.items() if tensor.name in arguments or slot in only_written]
    is_dynamic = any(DYNAMIC in (tensor.shape or ()) for tensor in candidates.values())
    is_doubled = is_dynamic and len(candidates) + len(read_by_element) < first and max(sure, default=0) < from_2n
    return from_2n if is_doubled else from_n
