"""onnxruntime as the oracle. A test that asks it is skipped where it is not installed."""

import numpy as np
import onnx
import pytest

from onnx_models.building import inferred
from tilescope.graph.onnx_terms import DTYPES
from tilescope.shapes.inspection import Inspection
from tilescope.symbolic import Evaluator


def really_run(model, sizes, **given):
    """The results of the main graph's nodes, or None where onnxruntime refuses these sizes.

    An input that is not given holds ones, or the value that `sizes` has for its one element.
    """
    runtime = pytest.importorskip("onnxruntime")
    runtime.disable_telemetry_events()
    runtime.set_default_logger_severity(4)
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    names = [name for node in model.graph.node if node.op_type != "Constant" for name in node.output if name]
    del copy.graph.output[:]
    copy.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    options = runtime.SessionOptions()
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    session = runtime.InferenceSession(copy.SerializeToString(), options)
    feeds = {}
    for info in model.graph.input:
        tensor = info.type.tensor_type
        shape = [sizes.get(dim.dim_param, dim.dim_value) for dim in tensor.shape.dim]
        value = given.get(info.name, sizes.get(f"{info.name}[0]", 1))
        feeds[info.name] = np.full(shape, value, onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type))
    errors = runtime.capi.onnxruntime_pybind11_state
    try:
        return dict(zip(names, session.run(names, feeds), strict=True))
    except (errors.Fail, errors.InvalidArgument, errors.RuntimeException):
        return None


def assert_as_in_runtime(model, sizes, **given):
    """The model runs at these sizes, and every size and type that we state is the real one."""
    real = really_run(model, sizes, **given)
    assert real, "onnxruntime refuses the model"
    result = Inspection(inferred(model)).at(sizes).result
    assert not result.errors, str(result.errors[0])
    for name, array in real.items():
        found = result.shapes[name]
        ours = Evaluator(sizes).shape(found.valid)
        stated = tuple(size if size is not None else other for size, other in zip(ours, array.shape, strict=True))
        dtype = DTYPES[onnx.helper.np_dtype_to_tensor_dtype(array.dtype)]
        assert (name, stated, found.dtype) == (name, array.shape, dtype)
