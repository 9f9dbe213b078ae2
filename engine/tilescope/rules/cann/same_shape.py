"""Operators whose outputs have the shape of one input. Most leave it to tiling to check the others."""

from tilescope.rules.cann import dtype_rules
from tilescope.rules.cann.core.context import PLAIN_FORMAT, Call
from tilescope.rules.cann.core.operators import Shapes
from tilescope.rules.cann.core.reading import shape_of_all
from tilescope.rules.cann.core.registry import operator
from tilescope.rules.families import shape_text, the_input


@operator(
    "Acos Acosh Asin Asinh Atan Atanh Cos Cosh Sin Sinc Sinh Tan Tanh(x) -> y",
    "BesselI0e Dawsn Erf Erfc Expint Expm1 FresnelCos FresnelSin Log1p Spence(x) -> y",
    "Ceil Floor Neg Reciprocal Rint Rsqrt Sign Sqrt Square(x) -> y",
    "FastGelu FastGeluV2 Gelu LogSigmoid Mish Relu Relu6 Sigmoid Softplus SquaredRelu(x) -> y",
    "Identity OnesLike TensorMove ZerosLike(x) -> y",
    "Invert(x) -> y | x=int32[2,3,4]",
    "InvertPermutation(x) -> y | x=int32[5]",
    "IsFinite IsInf IsNan IsNegInf IsPosInf Signbit(x) -> y:bool",
    "LogicalNot(x) -> y:bool | x=bool[2,3,4]",
    "PopulationCount(x) -> y:uint8 | x=int16[2,3,4]",
    "Erfinv Trunc(input_x) -> output_y",
    "Conj(input) -> output | input=complex64[2,3,4]",
    "TensorRedirect(x) -> output_x",
    "Cast(x; dst_type:type) -> y:dst_type | dst_type=1",
    "AdaCast(x; pixel=65535) -> y:float16 | x=uint16[2,3,4]",
    "Exp Log(x; base=-1.0, scale=1.0, shift=0.0) -> y",
    "Power(x; power=1.0, scale=1.0, shift=0.0) -> y",
    "Adds Fills Muls(x; value:float) -> y | value=2.0",
    "Round(x; decimals=0) -> y",
    "NanToNum(x; nan:float, posinf:float, neginf:float) -> y | nan=0.0 posinf=1000.0 neginf=-1000.0",
    "Elu(x; alpha=1.0, scale=1.0, input_scale=1.0) -> y",
    'GeluV2(x; approximate="none") -> y',
    "HardSigmoid(input_x; alpha=0.16666666, beta=0.5) -> output_y",
    "LeakyRelu(x; negative_slope=0.0) -> y",
    "SoftplusV2(x; beta=1.0, threshold=20.0) -> y",
    "Swish(x; scale=1.0) -> y",
    "ThresholdV2(x, threshold, value?) -> y | threshold=[1]",
    "FusedBiasLeakyRelu(x, bias; negative_slope=0.2, scale=1.414213562373) -> y",
    "LogSoftmaxV2(logits; axes=[-1]) -> logsoftmax",
    "LpNormUpdateV2(x; p=2.0, epsilon=1e-12) -> y",
    "Tril Triu(x; diagonal=0) -> y",
    "Trilu(x, k?; upper=0) -> y",
    "Roll(x; shifts:ints, dims=[]) -> y | shifts=[1] dims=[2]",
    "Cumsum CumulativeLogsumexp(x, axis; exclusive=false, reverse=false) -> y | axis=int32[]{1}",
    "Cummin(x; axis=-1) -> y, argmin:int32",
    'DataFormatDimMap(x; src_format="NHWC", dst_format="NCHW") -> y | x=int32[4]',
    "SimThreadExponential(self; count:int, lambd=1.0, seed:int, offset:int) -> self | count=24 seed=1 offset=0",
    "FakeQuantWithMinMaxArgs(x; min=-6.0, max=6.0, num_bits=8, narrow_range=false) -> y:float32",
    "FakeQuantWithMinMaxVarsPerChannel(x, min, max; num_bits=8, narrow_range=false) -> y:float32 | min=[4] max=[4]",
    'BiasAdd(x, bias; data_format="NHWC") -> y | bias=[4]',
    "Scale(x, scale, bias?; axis=1, num_axes=1, scale_from_blob=true) -> y | scale=[3]",
    "CrossV2(x1, x2; dim=-65530) -> y | dim=1",
    "FusedMulAddN(x1, x2, x3) -> y | x3=[1]",
    "AccumulateNV2(x*; N:int) -> y | x=[2,3,4] x=[2,3,4] N=2",
    "Eltwise(x*; N:int, mode=1, coeff:floats=[]) -> y | x=[2,3,4] x=[2,3,4] N=2",
    "AssignAdd(ref, value; use_locking=false) -> ref",
    "AssignSub(var, value; use_locking=false) -> var",
    "InplaceAdd InplaceSub(x, indices, v) -> y | x=[5,3] indices=int32[2] v=[2,3]",
    "IndexFillD(x, assist1, assist2; dim:int) -> y | dim=1",
    "FillDiagonalV2(x, fill_value; wrap=false) -> x | x=[5,3] fill_value=[1]",
    "DropOutDoMask(x, mask, keep_prob) -> y | mask=uint8[16] keep_prob=[]",
    "DropOutDoMaskV3(x, mask, keep_prob) -> y | mask=uint8[2,3,4] keep_prob=[]",
    "DropOutDoMaskV3D(x, mask; keep_prob:float) -> y | mask=uint8[2,3,4] keep_prob=0.9",
    "AcosGrad AcoshGrad AsinGrad AsinhGrad AtanGrad SqrtGrad(y, dy) -> z",
    "SigmoidGrad(y, dy; complex_conj=false) -> z",
    "LogSigmoidGrad(grads, features) -> backprops",
    "HardSwishGradV2(gradOutput, self) -> out",
    "SwishGrad(grad, x, y; scale=1.0) -> grad_x",
    "SoftmaxGradExt(grad, x1, x2; axes=1, keep_dims=true) -> y",
    "L2NormalizeGrad(x, y, dy; dim=[1], eps=0.0001) -> dx",
    "BNInferGrad(grads, scale, batch_variance; epsilon=0.0001) -> x_backprop | scale=[4] batch_variance=[4]",
    'BinaryCrossEntropyGrad(x, y, grad_output, weight?; reduction="mean") -> output | grad_output=[]',
    "SyncBatchNormBackwardElemt(grad_output, save_input, mean, invstd, weight, mean_dy, mean_dy_xmu) -> grad_input",
)
@operator("Abs(x) -> y", dtypes=dtype_rules.magnitude)
@operator("AngleV2(x) -> y", dtypes=dtype_rules.angle)
@operator("Real(input; Tout=0) -> output | input=complex64[2,3,4]", dtypes=dtype_rules.real_part)
@operator("SoftmaxV2(x; axes=[-1], half_to_float=false) -> y", dtypes=dtype_rules.softmax)
@operator(
    "BucketizeV2(x, boundaries; out_int32=false, right=false) -> y | boundaries=[5]", dtypes=dtype_rules.bucket_index
)
def like_first(op: Call) -> Shapes:
    """out = the shape of the first input"""
    return op.shape(0)


@operator(
    "Select(condition, x1, x2) -> y:x1 | condition=bool[2,3,4]",
    "Assign(ref, value; validate_shape=true, use_locking=false) -> ref",
    "EluGradV2(grads, activations; alpha=1.0, scale=1.0, input_scale=1.0, is_result=false) -> y",
)
def like_second(op: Call) -> Shapes:
    """out = the shape of the second input"""
    return op.shape(1)


@operator("Relu6D(x; scale=1.0) -> y", "SmoothL1LossGrad(predict, label, dout; sigma=1.0) -> gradient")
def like_first_in_plain_format(op: Call) -> Shapes:
    """out = the shape of the first input, whose format must be ND"""
    op.require(op.input().format == PLAIN_FORMAT, op.subject(0), "format ND", op.input().format)
    return op.shape(0)


@operator('MseLossGradV2(predict, label, dout; reduction="mean") -> y')
def like_first_of_known_rank(op: Call) -> Shapes:
    """y = predict, whose rank must be known"""
    op.require(op.input().shape is not None, "input predict", "a known rank", "[-2]")
    return op.shape(0)


@operator("FusedMulAddAdd(x1, x2, x3, x4) -> y | x2=[4] x3=[4]")
def like_first_if_all_known(op: Call) -> Shapes:
    """y = x1, with no broadcast; no input may have an unknown size"""
    for label, (shape, *_) in zip(op.input_instances.labels(), op.inputs, strict=True):
        is_known = shape is not None and not any(size.has_unknown for size in shape)
        op.require(is_known, the_input(label), "a shape with no unknown size", shape_text(shape))
    return op.shape("x1")


@operator(
    "ActsULQInputGrad(y_grad, clamp_min_mask, clamp_max_mask) -> x_grad",
    "FakeQuantWithMinMaxArgsGradient(gradients, x; min=-6.0, max=6.0, num_bits=8, narrow_range=false) -> y:float32",
)
def like_all(op: Call) -> Shapes:
    """out = the shape that all inputs must share"""
    return shape_of_all(op)


@operator("FusedMulAddNL2loss(x1, x2, x3) -> y1, y2 | x3=[1]")
def like_first_with_loss(op: Call) -> Shapes:
    """y1 = x1; y2 = []"""
    return [op.input("x1").shape, ()]


@operator(
    "AddLora(y, x, weightB, indices, weightA?; layer_idx=0, scale=0.001, y_offset=0, y_slice_size=-1) -> y_out:float16",
    example="y=float16[4,64] x=float16[4,16] weightB=float16[2,1,64,16] indices=int32[4]",
)
def like_first_matrix(op: Call) -> Shapes:
    """y_out = [y[0], y[1]]"""
    return op.shape("y", least_rank=2)[:2]


@operator("AddRowRanges(x, src, indices) -> x", example="x=[4,8] src=[6,8] indices=int32[4,2]")
def add_row_ranges(op: Call) -> Shapes:
    """x = [rows, columns], where src is [any, columns] and indices is [rows, 2]"""
    (rows, columns), src, indices = (op.shape_or_unknowns(k, rank=2) for k in range(3))
    op.equal("src.shape[1]", src[1], columns, "x.shape[1]")
    op.equal("indices.shape[0]", indices[0], rows, "x.shape[0]")
    op.equal("indices.shape[1]", indices[1], 2)
    op.dtype("x", among=("float16", "float32"))
    op.dtype("indices", among=("int32",))
    dtype_rules.shared(op)
    return rows, columns
