"""A result reaches no output."""

from collections.abc import Iterator
from itertools import islice

from tilescope.checks.findings import Code, Finding
from tilescope.checks.record import Check, Subject
from tilescope.checks.suspicions import MAX_CAUSES, finding_at
from tilescope.diagnostics import Message, Severity
from tilescope.graph.model import GraphKind, Operation, Provenance, TensorId
from tilescope.inference.opcodes import Core, find_opcode
from tilescope.kernel.site import Site

_FIX = Message("Write it to an output with y[:] = … or y.assemble(…), or remove it.")


def _findings(subject: Subject) -> Iterator[Finding]:
    """A line counts as used if any branch or unrolled body uses it. Of a chain, only the last is reported."""
    kernel = subject.kernel
    if not kernel.has_all_sites or kernel.writes_nothing:
        return
    used = {op.source for site in kernel.sites for op in site.live if _computes(op)}
    found: dict[object, Finding] = {}
    for site in filter(_is_as_written, kernel.sites):
        for op in _last_unused(site):
            if not site.result.function.is_dump or op.source not in used:
                cause = Message("the result of {opcode} reaches no output", opcode=op.opcode)
                finding = finding_at(site, op, op.outputs[0], Code.UNUSED_RESULT, cause, _FIX)
                found.setdefault(op.source or op.id, finding)
    yield from islice(found.values(), MAX_CAUSES)


def _computes(operation: Operation) -> bool:
    """The front end adds views and assembles of its own, and leaves many unused."""
    return bool(operation.outputs) and find_opcode(operation.opcode).core is not Core.NEITHER


def _is_as_written(site: Site) -> bool:
    """What a later pass leaves unused is not the kernel's doing. With no outputs, a graph has nothing to check."""
    function = site.result.function
    return function.kind is GraphKind.TENSOR or (function.provenance is Provenance.TYPED and bool(site.live))


def _last_unused(site: Site) -> Iterator[Operation]:
    is_dump, live = site.result.function.is_dump, {op.id for op in site.live}
    live.update(alias.reshape.id for alias in site.aliases.values())
    feeding: set[TensorId] = set()
    for op in reversed(site.result.order):
        if op.id in live or op.is_bookkeeping:
            continue
        is_fed_on = not feeding.isdisjoint(op.outputs)
        is_own = not is_dump or (op.source is not None and not op.source.is_in_compiler)
        is_last = not is_fed_on and is_own and _computes(op)
        if is_last:
            yield op
        if is_last or is_fed_on:
            feeding.update(op.inputs)


_EXAMPLE = """\
 {"tilescope": 1, "outputs": ["y"],
   "tensors": {"x": {"shape": [16]}},
   "operations": [
     {"op": "EXP", "in": ["x"], "out": ["e"]},
-    {"op": "ABS", "in": ["x"], "out": ["y"]}]}
+    {"op": "ABS", "in": ["e"], "out": ["y"]}]}
"""

CHECK = Check(
    Code.UNUSED_RESULT,
    Severity.WARNING,
    Message(
        "An operation computes a result that reaches no output, so the compiler removes it. Often the result was "
        "meant for an output, and the kernel only gave it that output's name."
    ),
    _EXAMPLE,
    find=_findings,
)
