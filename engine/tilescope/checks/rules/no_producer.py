"""A tensor is read, and nothing writes it."""

from collections.abc import Iterator

from tilescope.checks.findings import Code, Finding
from tilescope.checks.record import Check, Subject
from tilescope.checks.suspicions import finding_at
from tilescope.diagnostics import Message, Severity
from tilescope.graph.model import GraphKind, Operation, TensorId
from tilescope.inference.dependence import Flow
from tilescope.kernel.site import Site
from tilescope.kernel.whole import Kernel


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
        if kernel.is_local(variable) and variable not in kernel.writes:
            site, move = moves[0]
            fix = Message("Give it a value before it is read, for example with pypto.full.")
            yield _finding(site, _first_user(site, move.operation), move.tensor, fix)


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
