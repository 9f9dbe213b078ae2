"""The kernel writes no output."""

from collections.abc import Iterator
from dataclasses import replace

from tilescope.checks.findings import Code, Finding
from tilescope.checks.record import Check, Subject
from tilescope.checks.suspicions import finding_at
from tilescope.diagnostics import Message, Severity
from tilescope.graph.model import Provenance
from tilescope.graph.scope import Loop
from tilescope.kernel.text import line_of_loop

_IN_KERNEL = Message("Write the result with y[:] = … or y.assemble(…). A plain y = … only names a new tensor.")
_RESHAPED = Message(
    "A write into an in-place reshape of an output is lost. Write a tensor of your own, and then reshape it into the "
    "output, as in y[:] = pypto.reshape(…, inplace=True)."
)
_EMPTY = Message("Its graph holds no operation. A plain copy such as y[:] = x needs one, as in y[:] = x + 0.")
_IN_GRAPH = Message("Let an operation write it, or take it out of the graph's outputs.")


def _findings(subject: Subject) -> Iterator[Finding]:
    kernel = subject.kernel
    for site in kernel.sites:
        function = site.result.function
        for tensor in function.outcasts if function.provenance is Provenance.TYPED else ():
            if tensor in function.tensors and tensor not in function.writers:
                cause = Message("nothing writes the output {name}", name=site.name(tensor))
                yield finding_at(site, None, tensor, Code.NO_OUTPUT, cause, _IN_GRAPH)
    if kernel.writes_nothing:
        site = kernel.sites[-1]
        last = next((op for op in reversed(site.result.order) if op.source), None)
        operations = [op for each in kernel.sites for op in each.result.order]
        is_reshaped = any(op.attributes.get("is_inplace") for op in operations)
        fix = _RESHAPED if is_reshaped else _IN_KERNEL if operations else _EMPTY
        yield finding_at(site, last, None, Code.NO_OUTPUT, Message("the kernel writes no output"), fix)
    yield from _in_empty_loops(subject)


def _in_empty_loops(subject: Subject) -> Iterator[Finding]:
    kernel = subject.kernel
    writes = [found for variable, each in kernel.writes.items() if not kernel.is_local(variable) for found in each]
    empty = [next(filter(_is_empty, site.result.scope.loops), None) for site, _ in writes]
    if kernel.is_complete and writes and all(empty) and (loop := empty[0]):
        site, move = writes[0]
        cause = Message("the kernel writes no output, because the loop over {index} never runs", index=loop.index)
        found = finding_at(site, move.operation, move.tensor, Code.NO_OUTPUT, cause, Message("Correct its count."))
        line = line_of_loop(kernel, loop)
        yield replace(found, source=line, is_own_line=True) if line else found


def _is_empty(loop: Loop) -> bool:
    begin, end, step = (limit.constant for limit in loop.plain_limits)
    return begin is not None and end is not None and bool(step) and not range(begin, end, step or 1)


_EXAMPLE = """\
 {"tilescope": 1, "outputs": ["y"],
   "tensors": {"x": {"shape": [16]}, "y": {"shape": [16]}},
   "operations": [
-    ]}
+    {"op": "EXP", "in": ["x"], "out": ["y"]}]}
"""

CHECK = Check(
    Code.NO_OUTPUT,
    Severity.ERROR,
    Message(
        "The kernel writes no output, or a graph lists an output that nothing writes. In a kernel, y = x + 1 only "
        "gives the name y to a new tensor. To write the output, use y[:] = x + 1 or y.assemble(...)."
    ),
    _EXAMPLE,
    find=_findings,
)
