"""A source after an edit, beside the source before it."""

import ast
from collections.abc import Iterable, Iterator
from functools import cache, cached_property

from msgspec import structs

from tilescope.caching import once_per_object
from tilescope.graph import record
from tilescope.graph.model import SourceLine
from tilescope.mends.edits import Edit
from tilescope.mends.linking import Links, Use, limit_terms
from tilescope.source.calls import SUBMITS, LoopCall, loop_call, shape_calls
from tilescope.source.definitions import argument_of
from tilescope.source.frames import Frame, Spot, frame_of
from tilescope.source.modules import Module, header_lines, own_nodes, statements_in
from tilescope.source.values import Values, called_name
from tilescope.symbolic import Shape


class Edited:
    def __init__(self, links: Links, edit: Edit) -> None:
        self._links, self._edit, self._line = links, edit, SourceLine(edit.file, edit.line)
        self.sources = links.sources.with_text(edit.file, edit.applied(tuple(links.sources.lines(edit.file) or ())))
        self.is_python = self.sources.module(edit.file) is not None
        self._values = Values(self.sources)
        self.sizes = cache(self._sizes)

    @cached_property
    def _frames(self) -> dict[str, Frame]:
        return {frame.key: frame for frame in self.sources.frames}

    def _twin(self, frame: Frame, statement: ast.stmt) -> tuple[Frame, ast.stmt]:
        """No line has moved, so a statement has the same number in its file as before."""
        module = self.sources.module(frame.module.file) or frame.module
        twin = _statements(module)[_positions(frame.module)[statement]]
        if frame.key not in self._frames:
            self._frames[frame.key] = frame_of(module, module.function_around(twin))
        return self._frames[frame.key], twin

    def limits(self, frame: Frame, call: LoopCall) -> Shape | None:
        frame, statement = self._twin(frame, call.statement)
        twin = loop_call(statement)
        return limit_terms(self._values, frame, twin) if twin else None

    def _sizes(self, use: Use, rank: int) -> tuple[Shape | None, ...]:
        frame, statement = self._twin(use.frame, use.statement)
        old, new = (
            [call for call in shape_calls(each) if call.opcode == use.call.opcode]
            for each in (use.statement, statement)
        )
        twin = new[[call.node for call in old].index(use.call.node)]
        return Use(frame, statement, twin).sizes(self._values, rank)

    @cached_property
    def _changed(self) -> list[tuple[Frame, ast.stmt, ast.expr]]:
        """Each use of a variable whose value the edit changes."""
        found = []
        for frame in dict.fromkeys([*self._links.sources.frames, *self._links.sources.frames_at(self._line)]):
            for statement in statements_in(frame.function):
                if (
                    statement.lineno <= self._edit.line <= _last_line(statement)
                    and frame.module.file == self._edit.file
                ):
                    continue
                twin_frame, twin = self._twin(frame, statement)
                for old, new in zip(_names(statement), _names(twin), strict=True):
                    if self._links.values(Spot(old, frame, statement)) is not self._values(Spot(new, twin_frame, twin)):
                        found.append((frame, statement, old))
        return found

    @property
    def is_followed(self) -> bool:
        """Whether a changed variable leads only to what is worked out anew: loops, valid shapes, offsets and tests."""
        return all(self._leads_on(*each) for each in self._changed)

    def _leads_on(self, frame: Frame, statement: ast.stmt, name: ast.expr) -> bool:
        calls = [part for call in shape_calls(statement) for part in (call.offset, call.valid) if part]
        stated = {node for part in calls for node in ast.walk(part)}
        if name in stated or loop_call(statement) or isinstance(statement, ast.If):
            return True
        sources = self._links.sources
        for call in (Spot(n, frame, statement) for n in frame.module.ancestors(name) if isinstance(n, ast.Call)):
            if called_name(call.node) not in _OF_SCALARS:
                # A helper has a frame of its own, in which its parameter is followed.
                return bool(sources.callee(call) or sources.makes_fields(call))
        return isinstance(statement, ast.Assign | ast.AnnAssign | ast.Return | ast.Expr)

    @property
    def changes_a_test(self) -> bool:
        return any(isinstance(statement, ast.If) for _, statement, _ in self._changed)

    @property
    def is_in_a_loops_call(self) -> bool:
        return loop_call(self.sources.statement_at(self._line)) is not None

    def changes_line(self, line: SourceLine | None) -> bool:
        return self._links.sources.statement_at(line) in self._changed_statements

    @cached_property
    def _changed_statements(self) -> set[ast.stmt]:
        edited = self._links.sources.statement_at(self._line)
        return {*([edited] if edited else ()), *(statement for _, statement, _ in self._changed)}

    def submitting(self, loops: Iterable[record.Loop]) -> Iterator[record.Loop]:
        for loop in loops:
            call = loop_call(self.sources.statement_at(loop.at.source))
            is_given = call and getattr(argument_of(call.node, None, SUBMITS), "value", None) is True
            yield structs.replace(loop, submits=True) if is_given else loop


_OF_SCALARS = ("min", "max", "ceildiv", "SymbolicScalar", "symbolic_scalar", "as_variable")


def _names(statement: ast.stmt) -> list[ast.expr]:
    """What can stand for a value that is worked out elsewhere."""
    nodes = (node for node in own_nodes(statement) if isinstance(node, ast.Name | ast.Attribute | ast.Call))
    return [node for node in nodes if not isinstance(getattr(node, "ctx", None), ast.Store)]


def _last_line(statement: ast.stmt) -> int:
    return header_lines(statement)[-1]


@once_per_object
def _statements(module: Module) -> list[ast.stmt]:
    return sorted((n for n in ast.walk(module.tree) if isinstance(n, ast.stmt)), key=lambda n: (n.lineno, n.col_offset))


@once_per_object
def _positions(module: Module) -> dict[ast.stmt, int]:
    return {statement: position for position, statement in enumerate(_statements(module))}
