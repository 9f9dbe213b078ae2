"""Faults that need no solver: in the graph's structure, and in its static sizes."""

from collections.abc import Iterator
from math import prod

from tilescope.checks.findings import Code, Finding, finding_at
from tilescope.diagnostics import Message, Place, Severity
from tilescope.graph import facts
from tilescope.graph.chips import CAPACITY
from tilescope.graph.dtypes import BYTES
from tilescope.graph.model import Function, GraphKind, Operation, Provenance, TensorId
from tilescope.inference.dependence import Flow
from tilescope.kernel import flow
from tilescope.kernel.site import Site
from tilescope.kernel.whole import Kernel
from tilescope.name_lists import some_of
from tilescope.rules.tile.common import BLOCK_BYTES

_LISTED = 8
_CODES = {"cycle": Code.CYCLE, "no-rule": Code.NO_RULE}
_FIXES = {
    Code.CYCLE: Message("Let one of these operations write a tensor of its own."),
    Code.BAD_INPUT: Message("Correct the file. The other findings leave this operation out."),
    Code.NO_RULE: Message("Register a rule for it with --rules."),
}


def incomplete_run(kernel: Kernel) -> Iterator[Finding]:
    run = kernel.run
    if not run.is_single_file and run.program is None:
        passes = [stage.name for stage in run.stages if stage.name.startswith(("Before", "After"))]
        cause = Message(
            "the run is incomplete: it has no program.json, so the compiler refused the kernel or was stopped"
        )
        if not any(site.result.function.operations for site in kernel.sites):
            cause = Message("{cause}, and its graphs hold no operation to check", cause=cause)
        fix = Message("See the compiler's own message. Without program.json, loops and gaps cannot be judged.")
        yield Finding(Code.INCOMPLETE_RUN, cause, fix, Place(run.name), passes[-1] if passes else "")


def findings(site: Site, chip: str) -> Iterator[Finding]:
    yield from _diagnostics(site)
    yield from _missing_producers(site)
    yield from _overflows(site)
    yield from _large_tiles(site.tiled or site, chip)
    if site.result.function.provenance is Provenance.TYPED:
        yield from _unaligned(site)


def _user(function: Function, tensor: TensorId) -> Operation | None:
    return next(iter([*function.writers.get(tensor, ()), *function.readers.get(tensor, ())]), None)


def _diagnostics(site: Site) -> Iterator[Finding]:
    function = site.result.function
    for found in site.result.diagnostics:
        code, message = _CODES.get(found.code, Code.BAD_INPUT), found.message
        if code is Code.NO_RULE:
            names = [site.name(tensor) for tensor in _downstream(function, found.place.opcode)]
            cause = "there is no rule for {opcode}, so these valid shapes are uncertain: {names}"
            message = Message(cause, opcode=found.place.opcode, names=some_of(names, _LISTED))
        elif found.severity is not Severity.ERROR:
            continue
        operation = None if found.place.operation is None else function.operation_by_id.get(found.place.operation)
        source, is_own = site.line(operation) if operation else (None, True)
        yield Finding(code, message, found.hint or _FIXES[code], found.place, site.stage, source, is_own)


def _downstream(function: Function, opcode: str) -> list[TensorId]:
    tensors = [tensor for op in function.operations if op.opcode == opcode for tensor in op.outputs]
    seen = set(tensors)
    for tensor in tensors:
        later = dict.fromkeys(t for reader in function.readers.get(tensor, ()) for t in reader.outputs if t not in seen)
        seen.update(later)
        tensors.extend(later)
    return [tensor for tensor in dict.fromkeys(tensors) if tensor in function.tensors]


def _missing_producers(site: Site) -> Iterator[Finding]:
    function = site.result.function
    if function.kind in (GraphKind.MODEL, GraphKind.CONTROL):
        return
    for tensor, record in function.tensors.items():
        readers = site.readers(tensor)
        if readers and tensor not in function.writers and tensor not in function.boundary and record.values is None:
            cause = Message(
                "{opcode} reads {name}, which nothing writes", opcode=readers[0].opcode, name=site.name(tensor)
            )
            fix = Message("Write it first, or list it among the graph's inputs.")
            yield finding_at(site, readers[0], tensor, Code.NO_PRODUCER, cause, fix)


def _overflows(site: Site) -> Iterator[Finding]:
    reported: set[TensorId] = set()
    for tensor, found in site.result.shapes.items():
        fixed = [n for n in found.static or () if n >= 0]
        constants = [abs(size.constant or 0) for size in found.valid or ()]
        if max([prod(fixed) * BYTES.get(found.dtype, 1), *constants]) > facts.INT64_MAX:
            user = _user(site.result.function, tensor)
            if not (user and reported.intersection(user.inputs)):
                cause = Message("the size of {name} does not fit in an int64", name=site.name(tensor))
                yield finding_at(site, user, tensor, Code.SIZE_OVERFLOW, cause, Message("Make the tensor smaller."))
            reported.add(tensor)


def _large_tiles(site: Site, chip: str) -> Iterator[Finding]:
    """One tile shape is one cause, however many tensors have it."""
    function, seen = site.result.function, set[object]()
    for tensor, found in site.result.shapes.items():
        memory, shape = function.tensors[tensor].memory, found.static or ()
        size, capacity = prod(max(n, 0) for n in shape) * BYTES.get(found.dtype, 0), CAPACITY[chip].get(memory)
        if capacity and capacity < size <= facts.INT64_MAX and (memory, shape) not in seen:
            seen.add((memory, shape))
            cause = Message(
                "a tile of {shape} {dtype} takes {size:,} bytes, and {memory} holds {capacity:,} on {chip}",
                shape=list(shape), dtype=found.dtype, size=size, memory=memory, capacity=capacity, chip=chip,
            )  # fmt: skip
            setter = "set_vec_tile_shapes" if memory == "UB" else "set_cube_tile_shapes"
            fix = Message("Choose smaller tiles with {setter}, leaving room for the other operands.", setter=setter)
            yield finding_at(site, _user(function, tensor), tensor, Code.TILE_TOO_LARGE, cause, fix)


def _unaligned(site: Site) -> Iterator[Finding]:
    """A dump cannot show this: the compiler refuses such a tile before it writes any operation down."""
    for op in site.operations:
        kind = site.flow(op)
        for tensor in op.inputs[:2] if kind in (Flow.REDUCE, Flow.MATMUL) else ():
            found, memory = site.result.shapes[tensor], site.result.function.tensors[tensor].memory
            shape = found.static or (0,)
            is_last = flow.mixed_axes(site.first_read(op)) == [len(shape) - 1]
            is_row = kind is Flow.REDUCE and memory in ("UB", "") and is_last
            size = max(shape[-1], 0) * BYTES.get(found.dtype, 0)
            if (is_row or memory in ("L0A", "L0B")) and size % BLOCK_BYTES:
                cause = "the last axis of {name} is {size} bytes, and {opcode} needs a multiple of 32"
                message = Message(cause, name=site.name(tensor), size=size, opcode=op.opcode)
                wanted = -(-size // BLOCK_BYTES) * BLOCK_BYTES // BYTES[found.dtype]
                fix = Message("Make the tile's last axis {wanted}, and keep the valid size as it is.", wanted=wanted)
                yield finding_at(site, op, tensor, Code.UNALIGNED, message, fix)
