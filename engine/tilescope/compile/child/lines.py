"""Gives each operation the line that the user wrote, and notes what the dumps do not hold.

PyPTO gives an assemble no line, gives a loop none in its dumps, and puts many operations at lines of its own files.
"""

from __future__ import annotations

import functools
import inspect
import json
import sys
import sysconfig
import traceback
from collections.abc import Iterable
from pathlib import Path
from types import FrameType
from typing import Any, Callable

import pypto
import torch
from pypto import pypto_impl
from pypto.frontend.parser.parser import Parser

from . import Event

Line = tuple[str, int]

_NOTES = ("loops", "assembles", "slots", "uses", "where_constants", "dropped_valid_shapes")
_PARSER = f"{Path(inspect.getfile(Parser)).parent}/"
_LIBRARIES = tuple(f"{Path(file).parent}/" for file in (pypto.__file__, torch.__file__, __file__))
_COMPREHENSIONS = ("<listcomp>", "<genexpr>", "<dictcomp>", "<setcomp>")
_STANDARD_LIBRARY = sysconfig.get_path("stdlib") + "/"


def is_users(file: str) -> bool:
    is_standard = file.startswith(_STANDARD_LIBRARY) and "site-packages" not in file
    return not (is_standard or file.startswith((*_LIBRARIES, "<")))


def as_event(line: Line | None) -> Event | None:
    return {"file": line[0], "line": line[1]} if line else None


def last_users_line(lines: Iterable[Line], file: str = "") -> Line | None:
    """Of a stack, from the outside in. Installed packages count only if `file` is one of them."""
    own = [line for line in lines if line[0] == file or (is_users(line[0]) and "site-packages" not in line[0])]
    return own[-1] if own else None


class Tracer:
    """Watches the front end while it turns a kernel into graphs."""

    def __init__(self) -> None:
        self._statements: list[Line] = []
        """The kernel's own body has no Python frames, because PyPTO's parser walks its syntax tree."""
        self._inlined: list[Line] = []
        """The statements whose call of a helper the parser may be inlining."""
        self._opener: FrameType | None = None
        """The user's frame that began the kernel. What lies outside it called the kernel, and is no part of it."""
        self.failed_at: Line | None = None
        self.notes: dict[str, list[Any]] = {}
        self._parameters: list[int] = []
        """The ID of each parameter of the kernel that is being traced."""
        self._first_id = 0

    def begin(self) -> None:
        self.failed_at = None
        self.notes = {kind: [] for kind in _NOTES}

    def line(self) -> Line | None:
        """The innermost line of the user's that is running."""
        frame: FrameType | None = sys._getframe(1)
        while frame:
            file = frame.f_code.co_filename
            if file.startswith(_PARSER) and self._statements:
                return self._statements[-1]
            if is_users(file):
                return file, frame.f_lineno
            frame = frame.f_back
        return None

    def callers(self) -> list[Line]:
        """The lines through which the kernel reached the running one, from the inside out."""
        lines: list[Line] = []
        frame: FrameType | None = sys._getframe(1)
        while frame:
            file = frame.f_code.co_filename
            if file.startswith(_PARSER) and self._statements:
                lines = [*(lines or self._statements[-1:]), *reversed(self._inlined)]
                break
            if is_users(file) and frame.f_code.co_name not in _COMPREHENSIONS:
                lines.append((file, frame.f_lineno))
            frame = None if frame is self._opener else frame.f_back
        return lines[1:]

    def install(self) -> None:
        _wrap(Parser, "visit", self._visit)
        _wrap(Parser, "_try_nested_call", self._nested_call)
        _wrap(pypto_impl, "SetSpan" if hasattr(pypto_impl, "SetSpan") else "SetLocation", self._set_location)
        _wrap(pypto_impl, "Assemble", self._assemble)
        _wrap(pypto_impl, "RecordLoopFunc", self._loop)
        _wrap(pypto_impl, "RecordFunc", self._function)
        _wrap(pypto_impl, "Where", self._where)
        _wrap(pypto_impl, "GetTensorData", self._element)
        for module, name in ((pypto_impl, "DeviceInit"), (pypto_impl, "Reset"), (pypto.runtime, "_device_init")):
            _wrap(module, name, self._reset)
        for name in ("shape", "dtype", "dim"):
            setattr(pypto.Tensor, name, property(functools.partial(self._inspect, getattr(pypto.Tensor, name).fget)))
        for module in (pypto, pypto.operation):
            _wrap(module, "reshape", self._reshape)

    def _note(self, kind: str, **facts: object) -> None:
        line = self.line()
        if line and kind in self.notes:
            note = {"at": as_event(line), **facts}
            if note not in self.notes[kind]:  # Unrolling and branches pass a line many times.
                self.notes[kind].append(note)

    def _visit(self, visit: Callable[..., Any], parser: Any, node: Any) -> Any:
        if not hasattr(node, "lineno"):
            return visit(parser, node)
        self._statements.append((parser.source_name(), node.lineno))
        try:
            return visit(parser, node)
        except Exception:
            self.failed_at = self.failed_at or self._statements[-1]
            raise
        finally:
            self._statements.pop()

    def _nested_call(self, inline: Callable[..., Any], parser: Any, node: Any, *rest: object) -> Any:
        self._inlined.append((parser.source_name(), node.lineno))
        try:
            return inline(parser, node, *rest)
        finally:
            self._inlined.pop()

    def _set_location(self, set_location: Callable[..., None], file: str, line: int, *rest: object) -> None:
        """PyPTO leaves an operation's backtrace empty, and dumps whatever it is given."""
        if rest == ("",) and (callers := self.callers()):
            rest = (json.dumps(callers),)
        set_location(*((not is_users(file) and self.line()) or (file, line)), *rest)

    def _assemble(self, assemble: Callable[..., None], *arguments: Any) -> None:
        target = arguments[1] if isinstance(arguments[0], list) else arguments[2]
        self._note("assembles", target=target.GetName())
        pypto._utils.set_source_location(0)
        try:
            assemble(*arguments)
        finally:
            pypto._utils.clear_source_location()

    def _reset(self, reset: Callable[[], None]) -> None:
        """Tensors get their IDs in the order in which they are made. So do slots, but they start again here."""
        self._first_id = pypto.tensor().id + 1
        reset()

    def _function(self, record: Callable[..., Any], name: str, tensors: list[Any]) -> Any:
        """A dump names a parameter by its slot. Its name there can be that of a variable which it was assigned to."""
        self._parameters = [tensor.Id() for tensor in tensors]
        frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
        self._opener = next((frame for frame in frames if is_users(frame.f_code.co_filename)), None)
        if all(id >= self._first_id for id in self._parameters):
            self.notes["slots"] = [id - self._first_id for id in self._parameters]
        return record(name, tensors)

    def _use(self, tensor: Any, how: str) -> None:
        if tensor.Id() in self._parameters:
            self._note("uses", parameter=self._parameters.index(tensor.Id()), how=how)

    def _element(self, read: Callable[..., Any], tensor: Any, *index: object) -> Any:
        self._use(tensor, "element")
        return read(tensor, *index)

    def _inspect(self, getter: Callable[[Any], Any], tensor: Any) -> Any:
        if is_users(sys._getframe(1).f_code.co_filename):
            self._use(tensor.base(), "shape")
        return getter(tensor)

    def _where(self, where: Callable[..., Any], condition: Any, *choices: Any) -> Any:
        if all(isinstance(choice, pypto_impl.Element) for choice in choices):
            numbers = [each._get_float_data() if each._is_float() else each._get_signed_data() for each in choices]
            self._note("where_constants", values=list(map(repr, numbers)))
        return where(condition, *choices)

    def _loop(self, record: Callable[..., Any], name: str, kind: object, index: str, *rest: object) -> Any:
        callers = list(map(as_event, self.callers()))
        self._note("loops", name=name, index=index, submits=bool(rest[-1]), callers=callers)
        return record(name, kind, index, *rest)

    def _reshape(self, reshape: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        result = reshape(*arguments, **options)
        if options.get("inplace") and options.get("valid_shape") is not None:
            given, kept = ([str(size) for size in sizes] for sizes in (options["valid_shape"], result.shape))
            if given != kept:
                self._note("dropped_valid_shapes")
        return result


def _wrap(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    original = getattr(owner, name)

    @functools.wraps(original, updated=())
    def wrapped(*arguments: Any, **options: Any) -> Any:
        return wrapper(original, *arguments, **options)

    setattr(owner, name, wrapped)
