"""Stands in for `torch_npu` and `torch.npu` where there is no NPU."""

from __future__ import annotations

import enum
import importlib
import importlib.machinery
import inspect
import os
import sys
from contextlib import nullcontext
from types import ModuleType, SimpleNamespace
from typing import Any, Callable

import torch

from . import capture
from .operators import OPERATORS
from .tensors import DEVICE, ND, NZ, DeviceMode, format_of

Missing = Callable[[str], Any]
"""Called with the name of what we do not provide. It raises, or returns a placeholder."""

_ASCEND_910B2 = 221
_IGNORED = (
    "set_device", "synchronize", "empty_cache", "init", "manual_seed", "manual_seed_all", "set_compile_mode",
    "set_option", "set_stream", "set_stream_limit", "set_device_limit", "reset_peak_memory_stats",
)  # fmt: skip


def stand_in_if_absent(missing: Missing) -> None:
    os.environ.setdefault("TILE_FWK_DEVICE_ID", "0")
    if _has_device():
        return
    npu = _module("torch_npu.npu", _runtime(), missing)
    operators = {name: _checked(name, operator, missing) for name, operator in OPERATORS.items()}
    formats = enum.IntEnum("Format", {"ND": ND, "FRACTAL_NZ": NZ})  # type: ignore[misc]
    _module("torch_npu", {"npu": npu, "Format": formats, **operators}, missing)
    torch.npu = sys.modules["torch.npu"] = npu
    torch.Tensor.npu = lambda tensor, *_, **__: tensor.to(DEVICE)
    torch.Tensor.is_npu = property(lambda tensor: format_of(tensor) is not None)
    torch.nn.Module.npu = lambda module, *_: module._apply(lambda tensor: tensor.to(DEVICE))
    # The backends for the NPU come with torch_npu, and compiling must not change a result.
    torch.compile = lambda model=None, **_: model if model is not None else lambda function: function
    DeviceMode().__enter__()


def _has_device() -> bool:
    try:
        return bool(importlib.import_module("torch_npu").npu.is_available())
    except Exception:  # Without CANN, its import fails in several ways.
        for name in [name for name in sys.modules if name.partition(".")[0] == "torch_npu"]:
            del sys.modules[name]
        return False


def _nothing(*_: object, **__: object) -> None:
    return None


class _Stream:
    """Streams and events. All work is done by the time that its call returns."""

    npu_stream = 0
    __init__ = synchronize = wait_stream = wait_event = record = wait = _nothing


def _runtime() -> dict[str, Any]:
    return {
        **dict.fromkeys(_IGNORED, _nothing),
        "is_available": lambda: True,
        "is_initialized": lambda: True,
        "device_count": lambda: 1,
        "current_device": lambda: 0,
        "get_device_name": lambda *_: "Ascend910B2",
        "get_soc_version": lambda: _ASCEND_910B2,
        "config": SimpleNamespace(allow_internal_format=False),
        "Stream": _Stream,
        "Event": _Stream,
        "current_stream": _Stream,
        "default_stream": _Stream,
        "stream": nullcontext,
        "device": nullcontext,
        "NPUGraph": capture.NPUGraph,
        "graph": capture.graph,
        "is_current_stream_capturing": lambda: capture.NPUGraph.capturing is not None,
    }


class _Absent:
    """A name of torch_npu that we do not provide. Only a call of it is a problem."""

    def __init__(self, name: str, missing: Missing) -> None:
        self._name, self._missing = name, missing

    def __getattr__(self, name: str) -> _Absent:
        if name.startswith("__"):
            raise AttributeError(name)
        return _Absent(f"{self._name}.{name}", self._missing)

    def __call__(self, *_: object, **__: object) -> Any:
        __tracebackhide__ = True
        return self._missing(self._name)


def _module(name: str, members: dict[str, Any], missing: Missing) -> ModuleType:
    def absent(member: str) -> _Absent:
        if member.startswith("_"):  # torch looks for private hooks in every device's module.
            raise AttributeError(member)
        return _Absent(f"{name}.{member}", missing)

    module = sys.modules[name] = ModuleType(name)
    vars(module).update(members, __getattr__=absent, __path__=[], __spec__=importlib.machinery.ModuleSpec(name, None))
    return module


def _checked(name: str, operator: Callable[..., Any], missing: Missing) -> Callable[..., Any]:
    signature = inspect.signature(operator)

    def call(*arguments: Any, **named: Any) -> Any:
        __tracebackhide__ = True
        given = {key: value for key, value in named.items() if value is not None or key in signature.parameters}
        try:
            signature.bind(*arguments, **given)
        except TypeError:
            return missing(f"torch_npu.{name}")
        try:
            return operator(*arguments, **given)
        except NotImplementedError:
            return missing(f"torch_npu.{name}")

    return call
