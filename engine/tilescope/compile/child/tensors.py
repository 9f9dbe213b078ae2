"""Keeps tensors that the file puts on an NPU in the CPU's memory, and lets them behave as they would on the device."""

from __future__ import annotations

from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from . import capture

ND, NZ = 2, 29
"""torch_npu's numbers for the two formats."""

_RANDOM = (torch.rand, torch.randn, torch.rand_like, torch.randn_like)


class Device(str):
    """`torch.device` knows no NPU without torch_npu. Every torch function takes a string in its place."""

    type = "npu"
    index = 0  # type: ignore[assignment]


DEVICE = Device("npu:0")


def format_of(tensor: Any) -> int | None:
    """None for a tensor on the host. The mark is on the storage, so that views have it too."""
    is_plain = isinstance(tensor, torch.Tensor) and torch._C._has_storage(tensor)
    return getattr(tensor.untyped_storage(), "npu_format", None) if is_plain else None


def on_device(result: Any, layout: int | None = None) -> Any:
    for tensor in result if isinstance(result, (tuple, list)) else [result]:
        if isinstance(tensor, torch.Tensor) and torch._C._has_storage(tensor):
            tensor.untyped_storage().npu_format = layout or format_of(tensor) or ND
    return result


def _is_npu(device: object) -> bool:
    return type(device) is int or (isinstance(device, str) and device.partition(":")[0] == "npu")


def _is_host(device: object) -> bool:
    return isinstance(device, (str, torch.device)) and str(device).startswith("cpu")


class DeviceMode(TorchFunctionMode):  # type: ignore[misc]
    def __torch_function__(self, function: Any, _: object, arguments: Any = (), named: Any = None) -> Any:
        __tracebackhide__ = True
        name = getattr(function, "__name__", "")
        if name == "__get__":
            return _attribute(function, arguments[0])
        if function is torch.device:
            is_npu = _is_npu(arguments[0] if arguments else named.get("type"))
            return DEVICE if is_npu else function(*arguments, **named or {})
        if capture.NPUGraph.capturing:
            first = arguments[0] if arguments else None
            return capture.record(
                capture.NPUGraph.capturing, name, first, lambda: _run(function, name, arguments, named or {})
            )
        return _run(function, name, arguments, named or {})


def _attribute(getter: Any, tensor: Any) -> Any:
    name = getattr(getter.__self__, "__name__", "")
    if name in ("device", "is_cpu") and format_of(tensor):
        return DEVICE if name == "device" else False
    return getter(tensor)


def _run(function: Any, name: str, arguments: Any, named: dict[str, Any]) -> Any:
    __tracebackhide__ = True
    if name in ("to", "cpu") and isinstance(arguments[0], torch.Tensor):
        return _move(function, arguments, named)
    if name == "topk" and arguments and format_of(arguments[0]) and "out" not in named:
        return on_device(_topk(*arguments, **named))
    device = named.get("device")
    if _is_npu(device):
        named = {**named, "device": "cpu"}
        dtype = named.get("dtype")
        if function in _RANDOM and dtype is not None and not dtype.is_floating_point:
            return on_device(function(*arguments, **{**named, "dtype": torch.float32}).to(dtype))
        result = function(*arguments, **named)
        return on_device(result.clone() if name in ("as_tensor", "asarray") and not format_of(result) else result)
    is_product = name in ("matmul", "__matmul__", "mm", "bmm") and not named and all(map(_is_narrow, arguments))
    result = _narrow_product(function, *arguments) if is_product else function(*arguments, **named)
    if device is not None or not arguments or result is arguments[0] or not isinstance(result, (torch.Tensor, tuple)):
        return result
    operands = arguments[0] if isinstance(arguments[0], (tuple, list)) and name in ("cat", "stack") else arguments
    return on_device(result) if any(map(format_of, operands)) else result


def _move(function: Any, arguments: Any, named: dict[str, Any]) -> Any:
    """A move between host and device is a copy, and a copy to the device is contiguous."""
    tensor, *rest = arguments
    target = named.get("device", rest[0] if rest else None)
    was_on_device = is_on_device = format_of(tensor) is not None
    if function.__name__ == "cpu" or _is_host(target):
        is_on_device = False
    elif isinstance(target, torch.Tensor):
        is_on_device = format_of(target) is not None
    elif _is_npu(target):
        is_on_device = True
        rest, named = (rest, {**named, "device": "cpu"}) if "device" in named else (["cpu", *rest[1:]], named)
    result = function(tensor, *rest, **named)
    if is_on_device != was_on_device:
        result = result.clone(memory_format=torch.contiguous_format if is_on_device else torch.preserve_format)
    return on_device(result) if is_on_device else result


def _topk(input: Any, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> Any:
    """torch allows any order. Tests count on the NPU's, which is always sorted, with equal elements in their order."""
    return torch.return_types.topk(
        [part.narrow(dim, 0, k).clone() for part in input.sort(stable=True, dim=dim, descending=largest)]
    )


def _is_narrow(tensor: Any) -> bool:
    is_plain = type(tensor) is torch.Tensor and tensor.device.type == "cpu" and not tensor.requires_grad
    return bool(is_plain and tensor.dtype in (torch.float16, torch.bfloat16) and tensor.dim() >= 2)


def _narrow_product(function: Any, left: Any, right: Any) -> Any:
    """On an NPU, torch and a kernel add up a product in the same order, so a tolerance can be under one step of BF16.

    The executor adds in FP32 with NumPy, and so does this. It is also much faster than torch's own on most CPUs.
    """
    if left.dtype != right.dtype or left.shape[-1] != right.shape[-2] or left.shape[:-2] != right.shape[:-2]:
        return function(left, right)
    return torch.from_numpy(left.float().numpy() @ right.float().numpy()).to(left.dtype)
