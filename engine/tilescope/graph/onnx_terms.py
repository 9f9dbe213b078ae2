"""How an ONNX model is spelled in our graph model. The reader and the rules share this, and it needs no `onnx`."""

DOMAIN = "onnx"
"""Opcodes are `domain::Op`, and this stands for the standard domain."""
MICROSOFT = "com.microsoft"
FUNCTION_CALL = "onnx::function"
"""The rule of this name serves every call of a model's local function."""

# Attributes that the reader adds to an operation.
OPSET = "opset"
NODE = "node"
OMITTED_INPUTS = "omitted_inputs"
OMITTED_OUTPUTS = "omitted_outputs"
FUNCTION = "local_function"

MAX_ELEMENTS = 128
"""The largest tensor whose elements are followed."""

_DTYPE_NAMES = (
    "FP32 UINT8 INT8 UINT16 INT16 INT32 INT64 STRING BOOL FP16 DOUBLE UINT32 UINT64 COMPLEX64 COMPLEX128 BF16 "
    "FP8E4M3 FP8E4M3FNUZ FP8E5M2 FP8E5M2FNUZ UINT4 INT4 FP4_E2M1 FP8E8M0 UINT2 INT2 FP6_E2M3 FP6_E3M2"
)
DTYPES = dict(enumerate(_DTYPE_NAMES.split(), 1))
"""By their numbers in TensorProto.DataType."""
