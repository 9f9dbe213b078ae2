"""A kernel's source files, where they are at hand."""

import ast
from collections.abc import Iterator, Sequence
from itertools import takewhile

from tilescope.caching import once_per_object
from tilescope.graph.model import GraphKind, SourceLine
from tilescope.graph.scope import Loop
from tilescope.kernel.whole import Kernel
from tilescope.source.calls import loop_call
from tilescope.source.definitions import Sources, argument_of
from tilescope.source.frames import Frame
from tilescope.source.values import called_name


@once_per_object
def sources_of(kernel: Kernel) -> Sources:
    run, lines = kernel.run, [op.source for site in kernel.sites for op in site.result.function.operations]
    lines += [loop.source for site in kernel.sites for loop in site.result.scope.loops]
    files = {line.file for line in set(lines) if line and not line.is_in_compiler}
    return Sources(run.source_lines, files, _definition(kernel))


def _definition(kernel: Kernel) -> SourceLine | None:
    record, program = kernel.run.record, kernel.run.program
    if record and record.at:
        return record.at.source
    headers = program.document.headers if program else ()
    return next((h.source for h in headers if h.kind is GraphKind.CONTROL and h.source and not h.loop), None)


def line_of_loop(kernel: Kernel, loop: Loop) -> SourceLine | None:
    """PyPTO gives a loop in the kernel's own body a line of its parser. Then it is found around its operations."""
    return loop.source if _is_own(loop.source) else _lines_in_source(kernel).get(id(loop))


def _is_own(line: SourceLine | None) -> bool:
    return line is not None and not line.is_in_compiler


@once_per_object
def _lines_in_source(kernel: Kernel) -> dict[int, SourceLine]:
    """By the loop's identity, since two loops can be equal."""
    sources, found = sources_of(kernel), dict[int, SourceLine]()
    for site in kernel.sites:
        line = next((op.source for op in site.result.function.operations if _is_own(op.source)), None)
        statement, loops = sources.statement_at(line), site.result.scope.loops
        frames = sources.frames_at(line) if line else ()
        nests = {tuple(_loops_around(frame, statement, sources.root)) for frame in frames if statement}
        if len(fitting := [nest for nest in nests if _fits(nest, loops)]) == 1:
            found |= {id(loop): line for loop, (line, _) in zip(reversed(loops), fitting[0], strict=False)}
    return found


def _loops_around(frame: Frame, statement: ast.stmt, root: Frame | None) -> Iterator[tuple[SourceLine, object]]:
    """From the inside out, each with the name that it gives its index."""
    for node in takewhile(lambda node: node is not frame.function, frame.module.ancestors(statement)):
        if (call := loop_call(node)) and (called_name(call.node) != "range" or frame is root):
            name = getattr(argument_of(call.node, None, "idx_name"), "value", None)
            yield SourceLine(frame.module.file, call.statement.lineno), name if isinstance(name, str) else None
    if frame.call:
        yield from _loops_around(frame.call.frame, frame.call.statement, root)


def _fits(nest: Sequence[tuple[SourceLine, object]], loops: Sequence[Loop]) -> bool:
    """The compiler can put one more loop, which runs once, around the kernel."""
    added = loops[: len(loops) - len(nest)]
    names = zip(nest, reversed(loops), strict=False)
    is_named_alike = all(name in (None, loop.index) for (_, name), loop in names)
    return 0 <= len(loops) - len(nest) <= 1 and all(loop.runs_once for loop in added) and is_named_alike
