"""The operators of torch_npu that tests use for their expected results, in plain torch.

Each takes only the arguments that it honours. A call with any other cannot run.
"""

from __future__ import annotations

from typing import Any

import torch

from .tensors import ND, NZ, format_of, on_device


def get_npu_format(tensor: Any) -> int:
    return format_of(tensor) or ND


def npu_format_cast(tensor: Any, acl_format: int) -> Any:
    """The elements stay in row-major order. Only the mark changes, which the compiler reads."""
    if acl_format not in (ND, NZ):
        raise NotImplementedError
    return on_device(tensor.clone(memory_format=torch.contiguous_format), int(acl_format))


def npu_dtype_cast(tensor: Any, dtype: Any) -> Any:
    if not isinstance(dtype, torch.dtype):
        raise NotImplementedError
    return tensor.to(dtype)


def npu_dynamic_quant(input: Any, *, smooth_scales: Any = None, dst_type: Any = torch.int8) -> tuple[Any, Any]:
    """scale = max|row| / the largest number of dst_type; y = row / scale"""
    if dst_type not in (torch.int8, torch.float8_e4m3fn, torch.float8_e5m2):
        raise NotImplementedError
    rows = input.float() if smooth_scales is None else input.float() * smooth_scales.float()
    largest = 127 if dst_type == torch.int8 else torch.finfo(dst_type).max
    scale = rows.abs().amax(-1, keepdim=True) / largest
    scaled = (rows / scale).nan_to_num(0).clamp(-largest, largest)
    return (scaled.round() if dst_type == torch.int8 else scaled).to(dst_type), scale.squeeze(-1)


def npu_quantize(input: Any, scales: Any, zero_points: Any, dtype: Any, axis: int = 1, div_mode: bool = True) -> Any:
    """y = round(x / scales + zero_points), or with x * scales if div_mode is off"""
    if dtype not in (torch.qint8, torch.int8) or axis % input.dim() != input.dim() - 1:
        raise NotImplementedError
    scaled = input.float() / scales.float() if div_mode else input.float() * scales.float()
    shifted = scaled if zero_points is None else scaled + zero_points.float()
    return shifted.round().clamp(-128, 127).to(torch.int8)


def npu_quant_matmul(
    x1: Any, x2: Any, scale: Any, *, pertoken_scale: Any = None, bias: Any = None, output_dtype: Any = None
) -> Any:
    """y = (x1 @ x2 + an integer bias) * scale * pertoken_scale + a floating-point bias"""
    if x1.dtype != torch.int8 or x2.dtype != torch.int8 or not scale.is_floating_point():
        raise NotImplementedError
    if output_dtype not in (torch.float16, torch.bfloat16, torch.float32):
        raise NotImplementedError
    product = x1.double() @ x2.double()
    if bias is not None and not bias.is_floating_point():
        product, bias = product + bias, None
    result = product.float() * scale.float()
    if pertoken_scale is not None:
        result = result * pertoken_scale.float().unsqueeze(-1)
    return (result if bias is None else result + bias.float()).to(output_dtype)


def npu_swiglu(input: Any, dim: int = -1) -> Any:
    """y = silu(first half) * second half"""
    gate, value = input.float().chunk(2, dim)
    return (torch.nn.functional.silu(gate) * value).to(input.dtype)


def npu_rms_norm(input: Any, gamma: Any, epsilon: float = 1e-6) -> tuple[Any, Any]:
    """r = 1 / sqrt(mean(x²) + epsilon), over gamma's axes; y = x * r * gamma"""
    axes = tuple(range(-gamma.dim(), 0))
    reciprocal = torch.rsqrt(input.float().square().mean(axes, keepdim=True) + epsilon)
    return (input.float() * reciprocal * gamma.float()).to(input.dtype), reciprocal


def npu_rotary_mul(input: Any, r1: Any, r2: Any) -> Any:
    """y = x * r1 + concat(-second half, first half) * r2"""
    first, second = input.float().chunk(2, -1)
    return (input.float() * r1.float() + torch.cat((-second, first), -1) * r2.float()).to(input.dtype)


OPERATORS = {name: value for name, value in globals().items() if name.startswith(("npu_", "get_npu_"))}
