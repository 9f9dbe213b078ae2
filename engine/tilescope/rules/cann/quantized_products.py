"""A matrix product and a convolution that take quantised operands."""

from tilescope.inference.context import Output
from tilescope.rules.cann.convolution import PAD_MODES, convolved
from tilescope.rules.cann.core.context import Call
from tilescope.rules.cann.core.operators import Dtypes, Shapes
from tilescope.rules.cann.core.registry import operator
from tilescope.rules.cann.matmul import with_bias
from tilescope.rules.families import broadcast, the_attribute
from tilescope.rules.geometry.products import matmul, rows_and_columns
from tilescope.symbolic import Shape, product

_PACKED = 8
"""Four-bit weights in each float32."""
_ROUNDING = {"hifloat8": "round", "float8_e4m3fn": "rint", "int8": "rint"}
_NOT_BUILT = ("relu_weight0", "clip_value0", "scale1", "relu_weight1", "clip_value1")


def _weights(op: Call, x1: Shape) -> Shape:
    """x2 as [..., k, n], unpacked."""
    x2, transposed = op.shape("x2", rank=range(2, 7)), op.flag("transpose_x2")
    k, n = rows_and_columns(x2, transposed=transposed)
    if op.dtype("x2") == "float32":
        along_k = transposed or (not op.flag("transpose_x1") and op.simplify.same(x1[-1], k * _PACKED))
        if not (along_k or op.flag("transpose_x1") or op.bounds(x1[-1] - k * _PACKED).truth):
            # Which axis is packed cannot be told yet, unless the inner sizes already agree.
            return *x2[:-2], x1[-1], n * _PACKED if op.simplify.same(x1[-1], k) else op.unknown()
        k, n = (k * _PACKED, n) if along_k else (k, n * _PACKED)
    return *x2[:-2], k, n


@operator(
    "QuantBatchMatmulV4(x1, x2, bias?, x1_scale?, x2_scale?, y_scale?, x1_offset?, x2_offset?, y_offset?, x2_table?;"
    " dtype:type, compute_type=-1, transpose_x1=false, transpose_x2=false, group_size=-1) -> y:dtype",
    example="x1=int8[4,32,64] x2=int8[64,16] x2_scale=[16] dtype=1",
)
def quantized_batch_product(op: Call) -> Shapes:
    """[..., m, k] × [..., k, n] = [..., m, n], after the transposes; a float32 x2 packs 8 weights in each element"""
    x1 = op.shape("x1", rank=range(2, 7))
    *batch, m, n = matmul(op.simplify, x1, _weights(op, x1), transpose_a=op.flag("transpose_x1"))
    bias = (op.input("bias").shape or ()) if op.has("bias") else ()
    bias_batch = () if product(bias).constant == 0 else bias[:-2]
    return (
        *(broadcast([tuple(batch), bias_batch], "the batch axes of the product and bias") or ()),
        m,
        with_bias(op, n),
    )


def _chosen_dtypes(op: Call) -> Dtypes:
    return [op.dtype() if op.integer(name) == -1 else op.named_dtype(name) for name in ("dtype0", "dtype1")]


@operator(
    f"ExtendConv2D(x, filter, bias?, offset_w?, scale0?, {'?, '.join(_NOT_BUILT)}?; strides:ints, pads=[0,0,0,0],"
    ' dilations=[1,1,1,1], groups=1, data_format="NCHW", offset_x=0, round_mode="rint", pad_mode="SPECIFIC",'
    " enable_hf32=false, enable_relu0=false, enable_relu1=false, dual_output=false, dtype0:type=-1, dtype1:type=-1)"
    " -> y0, y1",
    example="x=int8[1,8,14,14]@NCHW filter=int8[16,8,3,3]@NCHW scale0=int64[16] strides=[1,1,1,1] dtype0=1",
    dtypes=_chosen_dtypes,
)
def extended_convolution(op: Call) -> Shapes:
    """y0 has N from x, C from the filter's N, and (size + pads - dilation*(kernel - 1) - 1) / stride + 1 for H and W,
    or ceil(size / stride) for SAME; y1 is not produced
    """
    for name in _NOT_BUILT:
        op.require(not op.has(name), op.subject(name), "none, as CANN does not take it yet", "a tensor")
    for name in ("dual_output", "enable_relu1"):
        op.require(not op.flag(name), the_attribute(name), "false, as CANN has no second output yet", "true")
    if rounding := _ROUNDING.get(op.declared_output().dtype):
        op.text("round_mode", [rounding])
    if op.has("scale0"):
        op.dtype("scale0", among=("int64", "uint64"))
    return [convolved(op, 2, op.text("pad_mode", PAD_MODES)), Output(())]
