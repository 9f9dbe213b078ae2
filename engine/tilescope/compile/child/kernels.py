"""Takes over every call of a kernel, in both of PyPTO's front ends."""

from __future__ import annotations

import builtins
import ctypes
import inspect
import itertools
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import pypto
import torch
from pypto.frontend.parser.entry import JitCallableWrapper

from . import Ask, Event, capture
from .compiler import Compiler
from .lines import Line, Tracer, as_event
from .unavailable import CannotRun, Placeholder

_CHECKS_ARGUMENTS = 3
"""The `runtime_debug_mode` in which PyPTO compares the tensors with their annotations."""
_MAX_RECORDED_ELEMENTS = 4096
_INTEGERS = {
    "INT8": ctypes.c_int8, "INT16": ctypes.c_int16, "INT32": ctypes.c_int32, "INT64": ctypes.c_int64,
    "UINT8": ctypes.c_uint8, "UINT16": ctypes.c_uint16, "UINT32": ctypes.c_uint32,
}  # fmt: skip


class _Compiled(NamedTuple):
    number: int
    error: Exception | None


class _Argument(NamedTuple):
    """A tensor in this process's memory."""

    address: int
    size: int
    shape: list[int]
    dtype: str

    @property
    def memory(self) -> Any:
        return (ctypes.c_char * self.size).from_address(self.address)


class Kernels:
    def __init__(self, ask: Ask, scratch: Path, dumps: Event, computes: bool) -> None:
        self._ask, self._scratch, self._computes = ask, scratch, computes
        self.tracer = Tracer()
        self._compiler = Compiler(dumps, self.tracer)
        self._numbers = itertools.count(1)
        self._by_signature: dict[object, _Compiled] = {}
        self._described: list[object] = []
        """Kept alive, because a signature can hold their addresses."""
        self._last_function: _Compiled | None = None
        self.has_skipped = False
        """Whether a kernel was called and not computed."""

    @property
    def is_compiling(self) -> bool:
        return self._compiler.is_busy

    def install(self) -> None:
        self.tracer.install()
        self._compiler.variables.install()
        JitCallableWrapper.__call__ = lambda kernel, /, *arguments, **named: self._call(kernel, arguments, named)
        function = pypto.function
        pypto.function = pypto._controller.function = lambda name, *tensors: (
            function(name, *tensors) if self._compiler.is_busy else self._function(function, name, tensors)
        )
        pypto.runtime._device_run_once_data_from_host = self._call_last_function
        pypto.runtime._device_synchronize = lambda: None

    def _call(self, kernel: Any, arguments: tuple[Any, ...], named: dict[str, Any]) -> None:
        __tracebackhide__ = True
        for argument in (*arguments, *named.values()):
            if isinstance(argument, Placeholder):
                raise CannotRun(argument.operator)
        tensors, values, declared = kernel._parse_call_args(arguments, named)
        kernel.kwargs = values
        kernel._ensure_debug_options()
        if kernel._debug_options["runtime_debug_mode"] == _CHECKS_ARGUMENTS:
            kernel._check_input_defs_match_tensors(tensors, declared)
        converted = [_converted(tensor, declaration) for tensor, declaration in zip(tensors, declared)]
        compiled = self._compiled(kernel, values, converted, declared)
        line = self.tracer.line()
        capture.run_or_defer(lambda: self._launch_tensors(compiled, tensors, converted, line))

    def _compiled(self, kernel: Any, values: Event, converted: list[Any], declared: list[Any]) -> _Compiled:
        """Once for each signature: the kernel, its plain arguments, and what is static about its tensors."""
        function = kernel._original_func
        parameters = [_parameter(tensor) for tensor in converted]
        closure = kernel._get_func_nonlocals(function)
        described = [
            values,
            {name: value for name, value in closure.items() if not isinstance(value, torch.Tensor)},
            [(_annotated_shape(declaration), declaration.status_dtype) for declaration in declared],
        ]
        signature = (function.__code__, kernel._get_compilation_cache_key(values), repr((parameters, described)))
        if signature not in self._by_signature or not getattr(kernel, "_use_cache", True):
            self._described.append(described)
            plain = {name: repr(value)[:200] for name, value in values.items()}
            number = self._begin(function.__name__, _definition(function), parameters, plain)
            outcome = self._compiler.compile_in_fork(kernel, converted, self._scratch / str(number))
            self._by_signature[signature] = self._end(number, outcome)
        return self._by_signature[signature]

    @contextmanager
    def _function(self, function: Any, name: str, tensors: Sequence[Any]) -> Iterator[Any]:
        parameters: list[Event] = []
        for tensor in (each for each in tensors if isinstance(each, pypto.Tensor)):
            if not tensor.name or any(tensor.name == other["name"] for other in parameters):
                tensor.name = f"{tensor.name or 'argument'}_{len(parameters)}"
            parameters.append(_parameter(tensor))
        number = self._begin(name, self.tracer.line(), parameters, {})
        try:
            with self._compiler.compiling_here(function(name, *tensors), self._scratch / str(number)) as recorder:
                yield recorder
        except Exception as error:
            self._last_function = self._end(number, {"refusal": self._compiler.refusal(error)})
            raise
        self._last_function = self._end(number, dict(self.tracer.notes))

    def _begin(self, name: str, line: Line | None, parameters: list[Event], plain: dict[str, str]) -> int:
        number = next(self._numbers)
        event = {"number": number, "name": name, "at": as_event(line), "parameters": parameters, "constants": plain}
        self._ask({"type": "Compiling", **event})
        return number

    def _end(self, number: int, outcome: Event) -> _Compiled:
        reason = self._ask({"type": "Compiled", "number": number, **outcome}).get("error")
        if reason is None:
            return _Compiled(number, None)
        kind = getattr(builtins, (outcome.get("refusal") or {}).get("kind", ""), RuntimeError)
        return _Compiled(number, (RuntimeError if issubclass(kind, UnicodeError) else kind)(reason))

    def _call_last_function(self, *tensors: Any) -> None:
        __tracebackhide__ = True
        if self._last_function is None:
            raise RuntimeError("No function has been recorded with pypto.function.")
        for tensor in tensors:
            if not isinstance(tensor, pypto.Tensor):
                raise TypeError(f"The arguments must come from pypto.from_torch, but one is a {type(tensor).__name__}.")
        shapes = [list(tensor.ori_shape or tensor.shape) for tensor in tensors]
        arguments = [
            _Argument(tensor.data_ptr, math.prod(shape) * pypto.bytes_of(tensor.dtype), shape, _dtype(tensor))
            for tensor, shape in zip(tensors, shapes)
        ]
        self._launch(self._last_function, arguments, self.tracer.line())

    def _launch_tensors(self, compiled: _Compiled, tensors: list[Any], converted: list[Any], line: Line | None) -> None:
        __tracebackhide__ = True
        with torch._C.DisableTorchFunction():
            on_host = [tensor.detach().cpu() for tensor in tensors]  # These are copies only on a real device.
            arguments = [
                _Argument(tensor.data_ptr(), tensor.numel() * tensor.element_size(), list(tensor.shape), _dtype(typed))
                for tensor, typed in zip(on_host, converted)
            ]
            for index in self._launch(compiled, arguments, line):
                if tensors[index].data_ptr() != on_host[index].data_ptr():
                    tensors[index].detach().copy_(on_host[index])

    def _launch(self, compiled: _Compiled, arguments: list[_Argument], line: Line | None) -> list[int]:
        """Returns the positions of the arguments that the kernel wrote."""
        __tracebackhide__ = True
        self.has_skipped = not self._computes
        if compiled.error:
            if self._computes:
                raise compiled.error
            return []
        files = [self._scratch / f"argument_{index}" for index in range(len(arguments))] if self._computes else []
        for argument, file in zip(arguments, files):
            file.write_bytes(argument.memory)
        described = [
            {"shape": each.shape, "dtype": each.dtype, "values": _values(each), "address": each.address}
            for each in arguments
        ]
        event = {"number": compiled.number, "at": as_event(line), "arguments": described}
        reply = self._ask({"type": "Called", **event, "files": list(map(str, files))})
        written: list[int] = reply.get("written") or []
        for index in written:
            with files[index].open("rb") as stream:
                stream.readinto(arguments[index].memory)
        for file in files:
            file.unlink()
        if reply.get("cannot_run"):
            raise CannotRun(reply["cannot_run"])
        if reply.get("error"):
            raise RuntimeError(reply["error"])
        return written


def _converted(tensor: Any, declaration: Any) -> Any:
    """As a launch on the device does it. The simulator's own conversion drops a declared NZ format."""
    dynamic = [axis for axis, size in enumerate(_annotated_shape(declaration)) if size is None]
    return pypto.from_torch(
        tensor,
        name=declaration.name,
        dynamic_axis=dynamic or None,
        tensor_format=declaration.format if declaration.explicit_format else None,
        dtype=declaration.dtype if declaration.status_dtype is not None else None,
    )


def _annotated_shape(declaration: Any) -> list[object]:
    """None stands for a dynamic size."""
    dynamic = (pypto.StatusType.DYN, pypto.StatusType.DYNAMIC)
    return [None if isinstance(size, pypto.SymbolicScalar) or size in dynamic else size for size in declaration.shape]


def _parameter(tensor: Any) -> Event:
    base = tensor.base()
    shape = [] if base.IsEmpty() else [None if size == -1 else size for size in base.GetShape()]
    is_nz = not base.IsEmpty() and tensor.format == pypto.TileOpFormat.TILEOP_NZ
    return {"name": tensor.name, "dtype": _dtype(tensor), "shape": shape, "format": "NZ" if is_nz else "ND"}


def _dtype(tensor: Any) -> str:
    return str(tensor.dtype.name).removeprefix("DT_")


def _values(argument: _Argument) -> list[int] | None:
    """The elements of a small integer tensor, which are often lengths or indices."""
    kind = _INTEGERS.get(argument.dtype)
    if kind is None or not 0 < argument.size // ctypes.sizeof(kind) <= _MAX_RECORDED_ELEMENTS:
        return None
    return list((kind * (argument.size // ctypes.sizeof(kind))).from_address(argument.address))


def _definition(function: Any) -> Line:
    """The line of `def`, below any decorators."""
    lines, first = inspect.getsourcelines(function)
    below = next((offset for offset, text in enumerate(lines) if text.lstrip().startswith("def ")), 0)
    return function.__code__.co_filename, first + below
