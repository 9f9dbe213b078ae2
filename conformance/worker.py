"""Calls the plain function `kernel` of a file, with tensors that fit its annotations. Tilescope runs this script."""

import importlib
import inspect
import runpy
import sys
from typing import Any

# The compiler wants real tensors, but a dynamic axis stays symbolic whatever its size is.
DYNAMIC_AXIS_SIZE = 70
TORCH_DTYPES = {
    "DT_FP32": "float32",
    "DT_FP16": "float16",
    "DT_BF16": "bfloat16",
    "DT_INT8": "int8",
    "DT_INT16": "int16",
    "DT_INT32": "int32",
    "DT_INT64": "int64",
    "DT_UINT8": "uint8",
    "DT_BOOL": "bool",
    "DT_FP8E4M3": "float8_e4m3fn",
    "DT_FP8E8M0": "float8_e8m0fnu",
}


def call_kernel(file: str) -> None:
    kernel = runpy.run_path(file)["kernel"]
    arguments = [argument(parameter.annotation) for parameter in inspect.signature(kernel).parameters.values()]
    importlib.import_module("pypto").frontend.jit(kernel)(*arguments)


def argument(annotation: Any) -> Any:
    torch = importlib.import_module("torch")
    declared = annotation.status_shape or annotation.shape
    shape = [size if isinstance(size, int) and size > 0 else DYNAMIC_AXIS_SIZE for size in declared]
    return torch.ones(shape, dtype=getattr(torch, TORCH_DTYPES[annotation.dtype.name]))


if __name__ == "__main__":
    call_kernel(sys.argv[1])
