"""A tensor is read, and nothing writes it."""

from collections.abc import Iterator, Sequence

from tilescope.checks.findings import Code, Finding
from tilescope.checks.record import Check, Subject
from tilescope.checks.suspicions import finding_at
from tilescope.diagnostics import Message, Severity
from tilescope.graph.model import GraphKind, Operation, TensorId
from tilescope.graph.reach import consumers
from tilescope.inference.dependence import Flow
from tilescope.kernel.site import Move, Site
from tilescope.kernel.whole import Kernel

_FILL_IT = Message("Give it a value before it is read, for example with pypto.full.")
_START_IT = Message("Give it a first value before the loop, or in a branch for pypto.is_loop_begin.")


def _findings(subject: Subject) -> Iterator[Finding]:
    for site in subject.kernel.sites:
        if site.result.function.kind not in (GraphKind.MODEL, GraphKind.CONTROL):
            yield from _in_one_function(site)
    yield from _in_all_functions(subject.kernel)


def _in_one_function(site: Site) -> Iterator[Finding]:
    function = site.result.function
    for tensor, record in function.tensors.items():
        is_given = tensor in function.writers or tensor in function.boundary or record.values is not None
        if not is_given and (readers := site.readers(tensor)):
            yield _finding(site, readers[0], tensor, Message("Write it first, or list it among the graph's inputs."))


def _in_all_functions(kernel: Kernel) -> Iterator[Finding]:
    """To the function that reads it, a local tensor looks like an input."""
    for variable, moves in kernel.reads.items() if kernel.is_complete else ():
        if not kernel.is_local(variable):
            continue
        site, move = moves[0]
        reader = _first_user(site, move.operation)
        if variable not in kernel.writes:
            yield _finding(site, reader, move.tensor, _FILL_IT)
        elif all(_updates(writer, write, moves) for writer, write in kernel.writes[variable]):
            cause = "{opcode} reads {name} before anything has written it"
            message = Message(cause, opcode=reader.opcode, name=site.name(move.tensor))
            yield finding_at(site, reader, move.tensor, Code.NO_PRODUCER, message, _START_IT)


def _updates(site: Site, write: Move, reads: Sequence[tuple[Site, Move]]) -> bool:
    """Whether a write surely needs the tensor's earlier value, as `total[:] = total + part` does."""
    for reader, read in reads:
        if reader is site and read.tensor != write.tensor and all(size.constant for size in read.size):
            later = set(consumers(site.result.function, read.operation))
            flows = {site.flow(op) for op in site.operations if op.id in later}
            # A mask or a scatter can replace the earlier value.
            if write.operation.id in later and flows.isdisjoint((Flow.CHOICE, Flow.SCATTER, Flow.UNKNOWN)):
                return True
    return False


def _first_user(site: Site, read: Operation) -> Operation:
    """The front end reads each input through a view that has no line."""
    while not read.source and site.flow(read) is Flow.WINDOW and (readers := site.readers(read.outputs[0])):
        read = readers[0]
    return read


def _finding(site: Site, reader: Operation, tensor: TensorId, fix: Message) -> Finding:
    cause = Message("{opcode} reads {name}, which nothing writes", opcode=reader.opcode, name=site.name(tensor))
    return finding_at(site, reader, tensor, Code.NO_PRODUCER, cause, fix)


_EXAMPLE = """\
 {"tilescope": 1, "inputs": [],
   "tensors": {"v": {"shape": [16]}},
   "operations": [
+    {"op": "VEC_DUP", "in": [], "out": ["v"], "attrs": {"valid_shape": ["16"]}},
     {"op": "EXP", "in": ["v"], "out": ["e"]}]}
"""

CHECK = Check(
    Code.NO_PRODUCER,
    Severity.ERROR,
    Message(
        "An operation reads a tensor that nothing writes, and that is not one of the kernel's parameters. In a "
        "kernel, this is a pypto.tensor(...) that was never given a value."
    ),
    _EXAMPLE,
    find=_findings,
)
