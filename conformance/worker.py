"""Run the compiler on one kernel file. The only module that needs `pypto` and `torch`."""

import importlib
import inspect
import os
import resource
import runpy
from pathlib import Path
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


def compile_file(source: Path, scratch: Path, log: Path, only_pass: str = "") -> None:
    """Compile the function `kernel` of `source` into `scratch/output`. This uses up the calling process.

    Every pass writes its dumps, unless `only_pass` names one.
    """
    with log.open("w") as stream:
        os.dup2(stream.fileno(), 1)
        os.dup2(stream.fileno(), 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.chdir(scratch)
    pypto = importlib.import_module("pypto")
    kernel = runpy.run_path(str(source))["kernel"]
    arguments = [_argument(parameter.annotation) for parameter in inspect.signature(kernel).parameters.values()]
    if only_pass:
        pypto.set_pass_config("PVC2_OOO", only_pass, pypto.PassConfigKey.KEY_DUMP_GRAPH, True)
    pypto.frontend.jit(
        runtime_options={"run_mode": pypto.RunMode.SIM},
        debug_options={} if only_pass else {"compile_debug_mode": 1},
        host_options={"compile_stage": pypto.CompStage.EXECUTE_GRAPH},
    )(kernel)(*arguments)


def _argument(annotation: Any) -> Any:
    torch = importlib.import_module("torch")
    declared = annotation.status_shape or annotation.shape
    shape = [size if isinstance(size, int) and size > 0 else DYNAMIC_AXIS_SIZE for size in declared]
    return torch.ones(shape, dtype=getattr(torch, TORCH_DTYPES[annotation.dtype.name]))
