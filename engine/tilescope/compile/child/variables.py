"""Notes the integer variables of a kernel and of its helpers while it compiles, each with its symbolic value."""

from __future__ import annotations

import ast
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from types import FrameType, SimpleNamespace
from typing import Any, Callable

import pypto
from pypto.frontend.parser.context import Context
from pypto.frontend.parser.parser import Parser

from . import Event
from .lines import Line, _wrap, as_event, is_users

_FUNCTION_NAME = "__func_name__"
"""The parser binds it after a function's globals and arguments."""
_MAX_ITEMS = 64
_MAX_DEPTH = 3
_MAX_VALUES = 256
_MAX_TEXT = 2000


class Variables:
    """The parser walks the kernel's own body, and Python runs its helpers, so each is watched in its own way."""

    def __init__(self) -> None:
        self._notes: dict[tuple[str, Line, str], dict[str, None]] = {}
        self._tensors: dict[tuple[str, Line, str], dict[int | None, None]] = {}
        self._parameters: dict[int, int] = {}
        """Each parameter's position, by its ID."""
        self._parameter_names: set[str] = set()
        self._modules: set[str] = set()
        self._bound: list[tuple[str, object]] = []
        """What the parser has bound since the last statement began or ended."""
        self._function = ""
        self._statement = 0

    def install(self) -> None:
        _wrap(Context, "add", self._bind)
        _wrap(Parser, "visit", self._visit)
        _wrap(pypto.pypto_impl, "RecordFunc", self._begin)

    @contextmanager
    def watching(self, notes: Event, *, is_running: bool = False) -> Iterator[None]:
        """With `is_running`, the kernel's code is in the user's innermost frame, as under `with pypto.function`."""
        frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()) if is_users(frame.f_code.co_filename))
        body = next(frames, None) if is_running else None
        self._notes, self._tensors, self._modules, self._bound, self._function = {}, {}, set(), [], ""
        earlier, earlier_in_body = sys.gettrace(), body and body.f_trace
        sys.settrace(self._enter)
        if body:
            body.f_trace = self._enter(body, "call", None)
        try:
            yield
        finally:
            sys.settrace(earlier)
            if body:
                body.f_trace = earlier_in_body
            notes["variables"] = list(self._events())

    def _events(self) -> Iterator[Event]:
        for (function, line, name), values in self._notes.items():
            is_whole = len(values) <= _MAX_VALUES and all(len(value) <= _MAX_TEXT for value in values)
            yield {"at": as_event(line), "function": function, "name": name, "values": list(values) * is_whole}
        for (function, line, name), positions in self._tensors.items():
            known = [position for position in positions if position is not None]
            if known or name in self._parameter_names:
                is_whole = len(known) == len(positions)
                yield {"at": as_event(line), "function": function, "name": name, "parameters": known * is_whole}

    def _begin(self, record: Callable[..., Any], name: str, tensors: list[Any]) -> Any:
        self._parameters = {tensor.Id(): position for position, tensor in enumerate(tensors)}
        self._parameter_names = {tensor.GetName() for tensor in tensors}
        return record(name, tensors)

    def _bind(self, add: Callable[..., None], context: Any, name: str, value: object, *rest: Any, **named: Any) -> None:
        self._bound.append((name, value))
        add(context, name, value, *rest, **named)

    def _visit(self, visit: Callable[..., Any], parser: Any, node: Any) -> Any:
        if not isinstance(node, ast.stmt) or isinstance(node, ast.FunctionDef):
            return visit(parser, node)
        file, around = parser.source_name(), self._statement
        entered = dict(self._bound).get(_FUNCTION_NAME)
        function = self._function = str(entered or self._function)
        self._note_bound((file, node.lineno - 1 if entered else around))
        self._statement = node.lineno
        try:
            return visit(parser, node)
        finally:
            self._function, self._statement = function, around
            self._note_bound((file, node.lineno))

    def _note_bound(self, line: Line) -> None:
        for name, value in dict(self._bound).items():
            self._note(self._function, line, name, value)
        self._bound.clear()

    def _enter(self, frame: FrameType, _event: str, _argument: object) -> Any:
        code = frame.f_code
        file, function = code.co_filename, code.co_name
        # The parser evaluates each expression as a module with no globals.
        if not is_users(file) or "__name__" not in frame.f_globals or function in ("<listcomp>", "<genexpr>"):
            return None
        if file not in self._modules:
            self._modules.add(file)
            for name, value in list(frame.f_globals.items()):
                self._note("", (file, 0), name, value)
        seen: dict[str, object] = {}
        last = frame.f_lineno

        def step(frame: FrameType, _event: str, _argument: object) -> Any:
            nonlocal last
            for name, value in list(frame.f_locals.items()):
                if name not in seen or seen[name] is not value:
                    seen[name] = value
                    self._note(function, (file, last), name, value)
            last = frame.f_lineno
            return step

        return step

    def _note(self, function: str, line: Line, name: str, value: object) -> None:
        if not name.isidentifier() or name.startswith("__"):
            return
        for path, part in _parts(name, value, _MAX_DEPTH):
            if isinstance(part, pypto.Tensor):
                self._tensors.setdefault((function, line, path), {})[self._parameters.get(part.id)] = None
            else:
                self._notes.setdefault((function, line, path), {})[str(part)] = None


def _parts(path: str, value: Any, depth: int) -> Iterator[tuple[str, Any]]:
    """The integers and tensors in a value, under names such as `config.tile[0]`. None of the user's code is run."""
    kind = type(value)
    if kind in (int, bool):
        yield path, int(value)
    elif issubclass(kind, (pypto.SymbolicScalar, pypto.Tensor)):
        yield path, value
    elif depth and len(members := _members(value)) <= _MAX_ITEMS:
        for suffix, member in members.items():
            yield from _parts(path + suffix, member, depth - 1)


def _members(value: Any) -> Mapping[str, object]:
    kind = type(value)
    if issubclass(kind, (list, tuple)) and len(value) <= _MAX_ITEMS:
        fields = {f".{name}": member for name, member in zip(getattr(kind, "_fields", ()), value)}
        return fields or {f"[{position}]": member for position, member in enumerate(value)}
    if kind is dict and len(value) <= _MAX_ITEMS:
        return {f"[{key!r}]": member for key, member in value.items() if type(key) in (str, int)}
    owner = value if kind is type else kind
    file = getattr(sys.modules.get(owner.__module__), "__file__", None)
    if kind is SimpleNamespace or (file and is_users(file) and "site-packages" not in file):
        own = vars(value) if owner.__dictoffset__ and kind is not type else {}
        return {f".{name}": member for name, member in {**vars(owner), **own}.items() if not name.startswith("_")}
    return {}
