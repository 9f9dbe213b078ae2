"""The NumPy type of each PyPTO dtype, and rounding to it."""

from functools import cache
from typing import Any, TypeAlias

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from tilescope.inference.context import RuleError

Array: TypeAlias = NDArray[Any]

_FLOATS: dict[str, Any] = {
    "DOUBLE": np.float64, "FP32": np.float32, "FP16": np.float16, "BF16": ml_dtypes.bfloat16,
    "FP8E4M3": ml_dtypes.float8_e4m3fn, "FP8E5M2": ml_dtypes.float8_e5m2,
    "FP8E8M0": ml_dtypes.float8_e8m0fnu, "FP4_E2M1": ml_dtypes.float4_e2m1fn,
}  # fmt: skip
_OTHERS: dict[str, Any] = {
    "BOOL": np.bool_, "INT8": np.int8, "INT16": np.int16, "INT32": np.int32, "INT64": np.int64, "UINT8": np.uint8,
    "UINT16": np.uint16, "UINT32": np.uint32, "UINT64": np.uint64, "INT4": ml_dtypes.int4,
}  # fmt: skip
_WORKING: dict[np.dtype[Any], Any] = {
    np.dtype(kind): np.float32 for name, kind in _FLOATS.items() if name not in ("DOUBLE", "FP32")
}
_WORKING[np.dtype(ml_dtypes.int4)] = np.int8


class NotRunnableError(RuleError):
    """The graph may be right, but Tilescope cannot tell what this operation computes."""


def is_float(dtype: str) -> bool:
    return dtype in _FLOATS


@cache
def storage_type(dtype: str, exact: bool = False) -> np.dtype[Any]:
    """How a tensor of this dtype is held. An exact run holds every floating-point type as float64."""
    if dtype not in _FLOATS and dtype not in _OTHERS:
        raise NotRunnableError("Tilescope cannot compute with the dtype {dtype}", dtype=dtype or "?")
    kind: np.dtype[Any] = np.dtype(_OTHERS.get(dtype) or (np.float64 if exact else _FLOATS[dtype]))
    return kind


def largest(kind: np.dtype[Any]) -> float:
    """The largest finite number of a floating-point type."""
    return float(ml_dtypes.finfo(kind).max)  # type: ignore[no-untyped-call]


def widened(data: Array) -> Array:
    """In the type that arithmetic is done in: float32 for the narrower floating-point types."""
    working = _WORKING.get(data.dtype)
    return data if working is None else data.astype(working)


def rounded(data: Array, dtype: str, exact: bool = False) -> Array:
    """As a tensor of this dtype holds it. Floating-point numbers round to the nearest, and ties go to even."""
    return data.astype(storage_type(dtype, exact), copy=False)
