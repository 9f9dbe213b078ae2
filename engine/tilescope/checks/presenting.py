"""Puts finished findings in the kernel's terms: the line to change, the lines that called it, and its own names."""

import ast
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace

from tilescope.checks.findings import Code, Finding
from tilescope.checks.pointing import cause_of, operation_of
from tilescope.diagnostics import Message, Severity
from tilescope.graph.model import Operation, SourceLine, TensorId
from tilescope.graph.scope import Loop
from tilescope.kernel.site import Site
from tilescope.kernel.text import line_of_loop, sources_of
from tilescope.kernel.whole import Kernel
from tilescope.source.calls import loop_call
from tilescope.symbolic import Expr, Printer, variables

_NUMBERED = "tensor {id}"


def presented(kernel: Kernel, findings: Iterable[Finding]) -> list[Finding]:
    found = list(findings)
    # Iterations that write to one place also leave the gap, which is the error.
    gaps = {finding.place for finding in found if finding.code is Code.OUTPUT_GAP}
    found = [each for each in found if each.code is not Code.OVERWRITTEN_RESULT or each.place not in gaps]
    found = [_presented(kernel, each) if each.severity is not Severity.NOTE else each for each in found]
    return sorted(found, key=lambda each: (list(Severity).index(each.severity), each.source or ("", 0)))


def _presented(kernel: Kernel, finding: Finding) -> Finding:
    site, operation = operation_of(kernel, finding) or (None, None)
    cause = cause_of(kernel, finding)
    finding = finding.moved_to(
        line_of_loop(kernel, cause) if isinstance(cause, Loop) else cause.source if cause else None
    )
    if site is None or operation is None:
        return replace(finding, callers=_callers(kernel, finding.source, ()))
    if finding.source != operation.source and operation.source and not operation.source.is_in_compiler:
        finding = replace(finding, seen_at=operation.source)
    known = (cause if isinstance(cause, Operation) else operation).callers
    names = _index_names(kernel, site.result.scope.loops)
    return replace(
        finding,
        message=_named(finding.message, kernel, site, names),
        fix=_named(finding.fix, kernel, site, names),
        callers=_callers(kernel, finding.source, known if _is_at(cause or operation, finding) else (), known),
        names={index: name for index, name in names.items() if index in finding.witness},
    )


def _is_at(cause: Loop | Operation, finding: Finding) -> bool:
    return isinstance(cause, Operation) and cause.source == finding.source


def _callers(
    kernel: Kernel, line: SourceLine | None, known: Sequence[SourceLine], inside: Sequence[SourceLine] = ()
) -> tuple[SourceLine, ...]:
    """`inside` are the callers of a line in the body, where this is a loop's. Otherwise, what all calls share."""
    if known or line is None:
        return tuple(known)
    loops = kernel.run.record.loops if kernel.run.record else ()
    stacks = {tuple(each.source for each in loop.callers) for loop in loops if loop.at.source == line and loop.callers}
    stacks = stacks or {frame.callers for frame in sources_of(kernel).frames_at(line)}
    stacks = {stack for stack in stacks if tuple(inside[len(inside) - len(stack) :]) == stack} or stacks
    shared: list[SourceLine] = []
    for lines in zip(*stacks, strict=False):
        if len(set(lines)) > 1:
            break
        shared.append(lines[0])
    return tuple(shared)


def _index_names(kernel: Kernel, loops: Iterable[Loop]) -> dict[str, str]:
    """A dump calls an index `loop_idx_3`, or by its `idx_name`. The source has the variable."""
    calls = {loop.index: loop_call(sources_of(kernel).statement_at(line_of_loop(kernel, loop))) for loop in loops}
    names = {index: call.targets[0] for index, call in calls.items() if call and call.targets[0].strip("_")}
    taken = [names.get(index, index) for index in calls]
    return {index: name for index, name in names.items() if name != index and taken.count(name) == 1}


def _named(message: Message, kernel: Kernel, site: Site, indices: Mapping[str, str]) -> Message:
    def named(key: str, part: object) -> object:
        if isinstance(part, Message) and part.template == _NUMBERED:
            return variable_name(kernel, site, part.arguments["id"]) or part  # type: ignore[arg-type]
        if isinstance(part, Message):
            return _named(part, kernel, site, indices)
        if isinstance(part, Expr) and any(term.name in indices for term in variables([part])):
            return Printer(indices)(part)
        return indices.get(part, part) if key == "index" and isinstance(part, str) else part

    renamed = copy(message)
    renamed.arguments = {key: named(key, part) for key, part in message.arguments.items()}
    return renamed


def variable_name(kernel: Kernel, site: Site, tensor: TensorId) -> str | None:
    """The Python variable that holds a tensor, or that holds it in the function which made it."""
    if tensor not in site.result.function.tensors:
        return None
    variable = site.variable(_as_passed(site, tensor))
    holders = [(each, move.tensor) for each, move in kernel.writes.get(variable, ())] if variable else []
    return next(filter(None, (_name_in(kernel, *held) for held in ((site, tensor), *holders))), None)


def _as_passed(site: Site, tensor: TensorId) -> TensorId:
    """The front end begins a function with a view of each tensor that it is passed."""
    writers = site.result.function.writers.get(tensor, ())
    is_copy = len(writers) == 1 and writers[0].opcode == "VIEW" and writers[0].source is None
    return writers[0].inputs[0] if is_copy else tensor


def _name_in(kernel: Kernel, site: Site, tensor: TensorId) -> str | None:
    function = site.result.function
    # The front end ends a function with an assemble, which has no line, for each variable.
    copies = [op.outputs[0] for op in function.readers.get(tensor, ()) if op.opcode == "ASSEMBLE" and not op.source]
    records = (function.tensors[each] for each in (_as_passed(site, tensor), *copies))
    if name := next((record.name for record in records if record.has_own_name), None):
        return name
    for op in function.writers.get(tensor, ()):
        if op.opcode == "ASSEMBLE" and not op.source:
            return _name_in(kernel, site, op.inputs[0]) if tensor in function.outcasts else None
        is_last = all(user.source != op.source for user in function.readers.get(tensor, ()))
        match is_last and op.opcode != "ASSEMBLE" and sources_of(kernel).statement_at(op.source):
            case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
                return name
    return None
