"""Follows an expression to where its value is written: through variables, arguments, fields and small helpers."""

import ast
from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property
from pathlib import PureWindowsPath

from tilescope.graph.model import SourceLine
from tilescope.source.frames import Binding, Frame, Spot, binding_of, frame_of
from tilescope.source.modules import Module, header_lines, own_nodes, parse_module, statements_in

_MAX_STEPS = 40
_MAX_DEPTH = 12
_MAX_FRAMES = 2_000


class Sources:
    """The files of one kernel."""

    def __init__(
        self, read_lines: Callable[[str], Sequence[str] | None], files: Iterable[str], kernel: SourceLine | None
    ) -> None:
        self._read_lines, self._files, self._kernel = read_lines, sorted(files), kernel
        self.module = cache(self._module)
        self._steps: dict[Spot, Spot | None] = {}
        self._nesting = 0
        self._callees: dict[Spot, Frame | None] = {}
        self._uncalled: dict[ast.AST, Frame] = {}

    def with_text(self, file: str, lines: Sequence[str]) -> "Sources":
        return Sources(lambda name: lines if name == file else self.lines(name), self._files, self._kernel)

    def lines(self, file: str) -> Sequence[str] | None:
        return module.lines if (module := self.module(file)) else None

    def _module(self, file: str) -> Module | None:
        lines = self._read_lines(file)
        return parse_module(file, tuple(lines)) if lines else None

    def statement_at(self, line: SourceLine | None) -> ast.stmt | None:
        module = self.module(line.file) if line else None
        return module.statement_at(line.line) if module and line else None

    @cached_property
    def root(self) -> Frame | None:
        """That of the kernel's own function."""
        module, statement = self._kernel and self.module(self._kernel.file), self.statement_at(self._kernel)
        if not module or not statement:
            return None
        is_jit = isinstance(statement, ast.FunctionDef)
        return frame_of(module, statement if is_jit else module.function_around(statement))  # type: ignore[arg-type]

    @cached_property
    def frames(self) -> list[Frame]:
        """The kernel, and each call of a helper that it can make."""
        frames = [self.root] if self.root else []
        for frame in frames:
            for statement in statements_in(frame.function) if len(frames) < _MAX_FRAMES else ():
                calls = (Spot(n, frame, statement) for n in own_nodes(statement) if isinstance(n, ast.Call))
                frames += filter(None, map(self.callee, calls))
        return frames

    def frames_at(self, line: SourceLine, callers: Sequence[SourceLine] = ()) -> list[Frame]:
        """Those in which the line can run. `callers` are the lines that are known to have called it."""
        module, statement = self.module(line.file), self.statement_at(line)
        if not module or not statement:
            return []
        function = module.function_around(statement)
        found = [f for f in self.frames if f.function is function and (not callers or _is_called_from(f, callers))]
        return found or [self._uncalled.setdefault(function, frame_of(module, function))]

    def chain(self, spot: Spot) -> list[Spot]:
        """The expression, and each definition that it leads to."""
        spots = [spot]
        while len(spots) < _MAX_STEPS and (following := self._step(spots[-1])):
            spots.append(following)
        return spots

    def definition(self, spot: Spot) -> Spot:
        return self.chain(spot)[-1]

    def _step(self, spot: Spot) -> Spot | None:
        if spot not in self._steps and self._nesting < _MAX_STEPS:
            self._steps[spot] = None  # A definition that leads back to itself ends there.
            self._nesting += 1
            self._steps[spot] = self._follow(spot)
            self._nesting -= 1
        return self._steps.get(spot)

    def _follow(self, spot: Spot) -> Spot | None:
        match spot.node:
            case ast.Name(id=name):
                return self._value_of(name, binding_of(name, spot.frame, spot.statement))
            case ast.Subscript(value=value, slice=index):
                whole, position = self.definition(spot.part(value)), self.literal(spot.part(index))
                items = whole.node.elts if isinstance(whole.node, ast.List | ast.Tuple) else []
                if position is not None and -len(items) <= position < len(items) and not _has_star(items):
                    return whole.part(items[position])
            case ast.Attribute(value=value, attr=name):
                return self._field(self.definition(spot.part(value)), name)
            case ast.Call() if frame := self.callee(spot):
                if isinstance(frame.function, ast.Lambda):
                    return Spot(frame.function.body, frame, spot.statement)
                returns = [each for each in statements_in(frame.function) if isinstance(each, ast.Return)]
                if len(returns) == 1 and returns[0].value:
                    return Spot(returns[0].value, frame, returns[0])
        return None

    def literal(self, spot: Spot) -> int | None:
        match self.definition(spot).node:
            case ast.Constant(value=int(value)):
                return value
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int(value))):
                return -value
        return None

    def _value_of(self, name: str, binding: Binding | None) -> Spot | None:
        binding, name = self._through_import(name, binding)
        if binding is None or binding.may_vary:
            return None
        frame, by = binding.frame, binding.by
        if by is frame.function and isinstance(by, ast.FunctionDef | ast.Lambda):
            return _argument(frame, by.args, name)
        if isinstance(by, ast.Assign | ast.AnnAssign) and by.value:
            targets = by.targets if isinstance(by, ast.Assign) else [by.target]
            return next(filter(None, (_unpacked(name, each, Spot(by.value, frame, by)) for each in targets)), None)
        return None

    def _through_import(self, name: str, binding: Binding | None) -> tuple[Binding | None, str]:
        if binding and isinstance(statement := binding.by, ast.ImportFrom):
            name = next(each.name for each in statement.names if (each.asname or each.name) == name)
            stem, importer = (statement.module or "").rpartition(".")[2], binding.frame.module.file
            beside = importer.removesuffix(PureWindowsPath(importer).name) + f"{stem}.py"
            module = self.module(next((file for file in self._files if PureWindowsPath(file).stem == stem), beside))
            if module:
                top = self._uncalled.setdefault(module.tree, frame_of(module, module.tree))
                return binding_of(name, Frame(module, _NO_FUNCTION, outer=top), statement), name
        return binding, name

    def _declaration(self, spot: Spot) -> Binding | None:
        """The `def` or `class` that a name leads to."""
        if not isinstance(spot.node, ast.Name):
            return None
        binding, _ = self._through_import(spot.node.id, binding_of(spot.node.id, spot.frame, spot.statement))
        return binding if binding and not binding.may_vary and binding.by is not binding.frame.function else None

    def callee(self, call: Spot) -> Frame | None:
        """The frame of a call of one of the user's own functions."""
        if call not in self._callees and isinstance(call.node, ast.Call):
            self._callees[call] = None
            function = self.definition(call.part(call.node.func))
            if len(call.frame.callers) >= _MAX_DEPTH:
                return None
            if isinstance(function.node, ast.Lambda):
                self._callees[call] = Frame(function.frame.module, function.node, call, function.frame)
            elif (found := self._declaration(function)) and isinstance(found.by, ast.FunctionDef):
                self._callees[call] = Frame(found.frame.module, found.by, call, found.frame)
        return self._callees.get(call)

    def makes_fields(self, made: Spot) -> list[str]:
        """Those of the dataclass or the named tuple that is made there."""
        if not isinstance(made.node, ast.Call):
            return []
        found = self._declaration(self.definition(made.part(made.node.func)))
        body = found.by.body if found and isinstance(found.by, ast.ClassDef) else []
        if any(isinstance(each, ast.FunctionDef) and "init" in each.name for each in body):
            return []
        return [n.target.id for n in body if isinstance(n, ast.AnnAssign) and isinstance(n.target, ast.Name)]

    def _field(self, made: Spot, name: str) -> Spot | None:
        fields = self.makes_fields(made)
        if name not in fields or not isinstance(made.node, ast.Call):
            return None
        return made.part(given) if (given := argument_of(made.node, fields.index(name), name)) else None


_NO_FUNCTION = ast.Lambda(ast.arguments([], [], None, [], [], None, []), ast.Constant(0))
"""From inside it, only a module's globals are seen."""


def _has_star(items: Iterable[ast.expr]) -> bool:
    return any(isinstance(item, ast.Starred) for item in items)


def argument_of(call: ast.Call, position: int | None, *names: str) -> ast.expr | None:
    if position is not None and position < len(call.args) and not _has_star(call.args[: position + 1]):
        return call.args[position]
    return next((keyword.value for keyword in call.keywords if keyword.arg in names), None)


def _argument(frame: Frame, parameters: ast.arguments, name: str) -> Spot | None:
    positional = [each.arg for each in (*parameters.posonlyargs, *parameters.args)]
    if frame.call is None or not isinstance(frame.call.node, ast.Call):
        return None
    given = argument_of(frame.call.node, positional.index(name) if name in positional else None, name)
    return frame.call.part(given) if given else None


def _unpacked(name: str, target: ast.expr, value: Spot) -> Spot | None:
    if isinstance(target, ast.Tuple | ast.List) and not _has_star(target.elts):
        return next(filter(None, (_unpacked(name, each, value.item(k)) for k, each in enumerate(target.elts))), None)
    return value if isinstance(target, ast.Name) and target.id == name else None


def _is_called_from(frame: Frame, callers: Sequence[SourceLine]) -> bool:
    for caller in callers:
        if (
            not frame.call
            or caller.file != frame.call.line.file
            or caller.line not in header_lines(frame.call.statement)
        ):
            return False
        frame = frame.call.frame
    return frame.call is None
