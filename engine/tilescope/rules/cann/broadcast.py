"""Operators whose outputs have the shape that some of their inputs broadcast to."""

from tilescope.rules.cann import dtype_rules
from tilescope.rules.cann.core.context import Call
from tilescope.rules.cann.core.operators import Shapes
from tilescope.rules.cann.core.registry import operator
from tilescope.rules.families import broadcast
from tilescope.symbolic import Shape

_PAIR = "x1=[2,1,4] x2=[3,1]"


def broadcast_inputs(op: Call, *inputs: str | int) -> Shape | None:
    return broadcast([op.input(which).shape for which in inputs], op.subject(*inputs))


@operator(
    "Div DivNoNan FloorDiv FloorMod Maximum Minimum Mod Mul MulNoNan Pow Sub(x1, x2) -> y",
    "SquaredDifference TruncateDiv TruncateMod Xlogy(x1, x2) -> y",
    "Equal Greater GreaterEqual Less LessEqual NotEqual(x1, x2) -> y:bool",
    "IsClose(x1, x2; rtol=1e-5, atol=1e-8, equal_nan=false) -> y:bool",
    "LogicalAnd LogicalOr(x1, x2) -> y:bool | x1=bool[2,1,4] x2=bool[3,1]",
    "BitwiseAnd BitwiseOr BitwiseXor(x1, x2) -> y | x1=int32[2,1,4] x2=int32[3,1]",
    "RightShift(x, y) -> z | x=int32[2,1,4] y=int32[3,1]",
    f"Axpy(x1, x2; alpha:float) -> y | {_PAIR} alpha=2.0",
    f"AxpyV2(x1, x2, alpha) -> y | {_PAIR} alpha=[1]",
    "PRelu(x, weight) -> y | weight=[3,1]",
    "MaskedFill(x, mask, value) -> y | mask=bool[3,1] value=[]",
    # The bounds are not symmetrical here: clip_value_max is never read. ClipByValueV2 reads it.
    "ClipByValue(x, clip_value_min, clip_value_max) -> y | clip_value_min=[4] clip_value_max=[4]",
    "ReluGrad Relu6Grad SoftplusGrad(gradients, features) -> backprops | features=[3,4]",
    "ThresholdGradV2D(gradients, features; threshold:float) -> backprops | features=[3,4] threshold=0.5",
    "EluGrad(grads, activations) -> y | activations=[3,4]",
    "TanhGrad(y, dy; complex_conj=false) -> z | dy=[3,4]",
    "InvGrad(x, grad) -> y | grad=[3,4]",
    "FastGeluGrad(dy, x) -> z | x=[3,4]",
    "ConfusionSoftmaxGrad(grad, x) -> y | x=[3,4]",
    "LambNextRight(input_square, input_mul2, mul2_x, mul3_x, truediv1_recip, add2_y) -> y1, y2"
    " | mul2_x=[1] mul3_x=[1] truediv1_recip=[1] add2_y=[1]",
    example=_PAIR,
)
@operator("Add(x1, x2) -> y", example=_PAIR, dtypes=dtype_rules.promoted)
@operator("AddV2(x1, x2) -> y", example=_PAIR, dtypes=dtype_rules.shared)
@operator("RealDiv(x1, x2) -> y", example=_PAIR, dtypes=dtype_rules.quotient)
@operator("Polar(abs, angle) -> y", example="abs=[2,1,4] angle=[3,1]", dtypes=dtype_rules.complex_of)
def broadcast_two(op: Call) -> Shapes:
    """out = broadcast(first input, second input): aligned at the last axis, 1 stretches to the other size"""
    return broadcast_inputs(op, 0, 1)


@operator(
    f"FusedMulAdd(x1, x2, x3) -> y | {_PAIR} x3=[4]",
    f"Addcdiv Addcmul(input_data, x1, x2, value) -> y | {_PAIR} value=[1]",
    "Lerp(start, end, weight) -> y | end=[3,1] weight=[1]",
    "SelectV2(condition, then, else) -> result:then | condition=bool[3,1] else=[4]",
    "ClipByValueV2(x, clip_value_min, clip_value_max) -> y | clip_value_min=[4] clip_value_max=[1]",
    "AddMatMatElements(c, a, b, beta, alpha) -> c | c=[3,4] a=[3,1] b=[4] beta=[1] alpha=[1]",
    'MseLossGrad(predict, label, dout; reduction="mean") -> y | dout=[]',
)
def broadcast_three(op: Call) -> Shapes:
    """out = broadcast(the first three inputs): aligned at the last axis, 1 stretches to the other size"""
    return broadcast_inputs(op, 0, 1, 2)


@operator("Atan2(x1, x2) -> y", example=_PAIR)
def broadcast_two_of_one_dtype(op: Call) -> Shapes:
    """y = broadcast(x1, x2), which must have the same dtype"""
    dtype_rules.shared(op)
    return broadcast_inputs(op, "x1", "x2")


@operator("AddN(x*; N:int) -> y", example="x=[2,1,4] x=[3,1] x=[4] N=3")
def broadcast_many(op: Call) -> Shapes:
    """y = broadcast(x[0], …, x[N - 1])"""
    tensors, count = op.tensors("x"), op.integer("N")
    op.within("attribute N", count, 1, len(tensors))
    return broadcast([tensor.shape for tensor in tensors[:count]], "input x")
