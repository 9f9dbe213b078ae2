"""Operators with several outputs, each of which has the shape of some input. Most are gradients."""

from tilescope.rules.cann.core.context import Call
from tilescope.rules.cann.core.definition import parse_definitions
from tilescope.rules.cann.core.operators import DtypeRule, Shapes
from tilescope.rules.cann.core.reading import dtypes_among
from tilescope.rules.cann.core.registry import operator
from tilescope.rules.cann.dtype_rules import FLOATS
from tilescope.rules.cann.quantization import TO_BYTES_OR_INT4
from tilescope.rules.families import ONE
from tilescope.rules.geometry.sizes import (
    ZERO,
)
from tilescope.symbolic import Shape

_FIXED: dict[str, Shape] = {"[0]": (ZERO,), "[1]": (ONE,)}
_TOKENS, _ROWS, _WEIGHTS = "float16[2,10,64]", "float32[2,10,1]", "float16[64]"
_IMAGE, _CHANNELS, _GROUPS = "float32[2,12,7,5]", "float32[12]", "float32[2,4]"


def mirror(signature: str, sources: str, example: dict[str, str], dtypes: DtypeRule | None = None) -> None:
    """`sources` has an input's name or a fixed shape for each output. `example` gives each tensor with who takes it."""

    def shapes(op: Call) -> Shapes:
        # An output whose optional input is absent is not produced, and CANN leaves it a scalar.
        return [
            _FIXED[source] if source in _FIXED else op.input(source).shape if op.has(source) else ()
            for source in sources.split()
        ]

    outputs = parse_definitions(signature)[0].outputs
    shapes.__doc__ = "; ".join(f"{port.name} = {name}" for port, name in zip(outputs, sources.split(), strict=True))
    words = [f"{name}={tensor}" for tensor, names in example.items() for name in names.split()]
    operator(signature, example=" ".join(words), dtypes=dtypes)(shapes)


mirror(
    "LayerNormGrad(dy, x, variance, mean, gamma) -> pd_x:x, pd_gamma:gamma, pd_beta:gamma",
    "dy gamma gamma",
    {_TOKENS: "dy x", _ROWS: "variance mean", _WEIGHTS: "gamma"},
)
mirror(
    "LayerNormGradV3(dy, x, rstd, mean, gamma; output_mask=[true,true,true]) -> pd_x:x, pd_gamma:gamma, pd_beta:gamma",
    "dy gamma gamma",
    {_TOKENS: "dy x", _ROWS: "rstd mean", _WEIGHTS: "gamma"},
)
mirror(
    "AddLayerNormGrad(dy, x1, x2, rstd, mean, gamma, dsum?) -> dx, dgamma:float32, dbeta:float32",
    "dy gamma gamma",
    {_TOKENS: "dy x1 x2", _ROWS: "rstd mean", _WEIGHTS: "gamma"},
)
mirror(
    "AdaLayerNormGrad(dy, x, rstd, mean, scale, gamma, beta)"
    " -> pd_x:x, pd_scale:scale, pd_shift:scale, pd_gamma:gamma, pd_beta:beta",
    "dy scale scale gamma gamma",
    {_TOKENS: "dy x", _ROWS: "rstd mean", "float16[2,64]": "scale", _WEIGHTS: "gamma beta"},
)
mirror(
    "DeepNormGrad(dy, x, gx, gamma, mean, rstd; alpha=0.3) -> dx:x, dgx:gx, dbeta:float32, dgamma:float32",
    "x gx gamma gamma",
    {_TOKENS: "dy x gx", _ROWS: "mean rstd", _WEIGHTS: "gamma"},
)
mirror(
    'RmsNormGradQuant(dy, x, rstd, gamma, scales_x, offset_x?; quant_mode="static", div_mode=true, dst_type:type=2)'
    " -> dx:dst_type, dgamma:float32",
    "dy gamma",
    {_TOKENS: "dy x", _ROWS: "rstd", _WEIGHTS: "gamma", "float32[1]": "scales_x"},
    dtypes_among(dst_type=("int8", "hifloat8")),
)
mirror(
    "ModulateGrad(grad_output, input, scale?, shift?) -> grad_input, grad_scale?:scale, grad_shift?:shift",
    "grad_output scale shift",
    {_TOKENS: "grad_output input", "float16[2,64]": "scale shift"},
)
mirror(
    "BatchNormV3(x, weight, bias, running_mean, running_var; epsilon=1e-5, momentum=0.1, is_training=true)"
    " -> y, running_mean:running_mean, running_var:running_var, save_mean:float32, save_rstd:float32",
    "x weight weight weight weight",
    {_IMAGE: "x", _CHANNELS: "weight bias running_mean running_var"},
)
mirror(
    "BatchNormGrad(y_backprop, x, scale, reserve_space_1, reserve_space_2, reserve_space_3?; epsilon=1e-4,"
    ' data_format="NHWC", is_training=true, output_mask=[true,false,false])'
    " -> x_backprop, scale_backprop:scale, offset_backprop:scale, reserve_space_4:scale, reserve_space_5:scale",
    "y_backprop scale scale [0] [0]",
    {"float32[2,7,5,12]": "y_backprop x", _CHANNELS: "scale reserve_space_1 reserve_space_2"},
)
mirror(
    "BatchNormGradV3(dy, x, weight, running_mean, running_var, save_mean, save_rstd; is_training=true, epsilon=1e-5)"
    " -> dx, dweight:weight, dbias:weight",
    "dy weight weight",
    {_IMAGE: "dy x", _CHANNELS: "weight running_mean running_var save_mean save_rstd"},
)
mirror(
    'GroupNormGrad(dy, mean, rstd, x, gamma; num_groups:int, data_format="NCHW", dx_is_require=true,'
    " dgamma_is_require=true, dbeta_is_require=true) -> dx, dgamma, dbeta",
    "dy gamma gamma",
    {_IMAGE: "dy x", _GROUPS: "mean rstd", _CHANNELS: "gamma", "4": "num_groups"},
)
mirror(
    'GroupNormSwishGrad(dy, mean, rstd, x, gamma, beta; num_groups:int, data_format="NCHW", swish_scale=1.0,'
    " dgamma_is_require=true, dbeta_is_require=true) -> dx, dgamma, dbeta",
    "dy gamma gamma",
    {_IMAGE: "dy x", _GROUPS: "mean rstd", _CHANNELS: "gamma beta", "4": "num_groups"},
)
mirror(
    "InstanceNormGrad(dy, x, variance, mean, gamma) -> pd_x, pd_gamma, pd_beta",
    "x gamma gamma",
    {"float32[2,3,7,5,12]": "dy x", "float32[2,1,1,1,12]": "variance mean", _CHANNELS: "gamma"},
)
mirror(
    "INTrainingUpdateGrad(dy, x, variance, mean) -> res_gamma:float32, res_beta:float32",
    "variance variance",
    {_IMAGE: "dy x", "float32[2,12,1,1]": "variance mean"},
)
mirror(
    "CrossEntropySumExpAndIndexLogit(vocab_parallel_logits, target, global_logits_max; vocab_start_index:int,"
    " vocab_end_index:int) -> predicted_logits:float32, sum_exp_logits:float32, exp_logits:float32,"
    " target_offset:int32, target_mask:int32",
    "target target vocab_parallel_logits target target",
    {"float32[6,50]": "vocab_parallel_logits", "int32[6]": "target", "float32[6]": "global_logits_max"},
)
mirror(
    'QuantMax(x, scale; round_mode="rint", dst_type:type=35) -> y:dst_type, amax',
    "x [1]",
    {_TOKENS: "x", "float32[1]": "scale"},
    dtypes_among(x=FLOATS, scale=["float32"], dst_type=("hifloat8", "float8_e5m2", "float8_e4m3fn")),
)
mirror(
    "IFMR(data, data_min, data_max, cumsum; min_percentile:float, max_percentile:float, search_range:floats,"
    " search_step:float, with_offset:bool, quant_bits=8) -> scale:float32, offset:float32",
    "[1] [1]",
    {_IMAGE: "data", "float32[1]": "data_min data_max", "int32[256]": "cumsum"},
)
mirror(
    "DuaQuantizeAddLayerNorm(x1, x2, gamma, beta, bias, scales1, scales2, zero_points1?, zero_points2?; dtype:int,"
    " axis=-1, epsilon=1e-5, additional_output=false) -> y1:int8, y2:int8, x",
    "x1 x2 x1",
    {_TOKENS: "x1 x2", _WEIGHTS: "gamma beta bias scales1 scales2"},
)


mirror(
    "QuantizeAddLayerNorm(x1, x2, gamma, beta, bias, scales, zero_points?; dtype:int, axis=-1, epsilon=1e-5,"
    " additional_output=false) -> y:int8, x",
    "x1 x1",
    {_TOKENS: "x1 x2", _WEIGHTS: "gamma beta bias scales"},
)
mirror(
    "RmsNormQuantV2(x, gamma, scales1, scales2?, zero_points1?, zero_points2?, beta?; epsilon=1e-6, div_mode=true,"
    " dst_type:type=2) -> y1:dst_type, y2:dst_type",
    "x x",
    {_TOKENS: "x", _WEIGHTS: "gamma scales1"},
    TO_BYTES_OR_INT4,
)
mirror(
    "FakeQuantAffineCachemask(x, scale, zero_point; axis:int, quant_min:int, quant_max:int) -> y, mask:bool",
    "x x",
    {_IMAGE: "x", _CHANNELS: "scale", "int32[12]": "zero_point", "1": "axis", "0": "quant_min", "255": "quant_max"},
)
mirror(
    "DynamicQuantUpdateScatter(var, var_scale, indices, updates, smooth_scales?; reduce:str, axis=0)"
    " -> var, var_scale:float32",
    "var var_scale",
    {"int8[2,10,64]": "var", _ROWS: "var_scale", "int32[2]": "indices", "float16[2,1,64]": "updates"},
)
mirror(
    "ScatterMaxWithArgmax(x, indices, updates) -> y, argmax:indices",
    "x x",
    {"float32[9,4]": "x", "int32[5]": "indices", "float32[5,4]": "updates"},
)
mirror(
    "SyncBatchNormBackwardReduce(sum_dy, sum_dy_dx_pad, mean, invert_std) -> sum_dy_xmu, y",
    "sum_dy sum_dy",
    {_CHANNELS: "sum_dy sum_dy_dx_pad mean invert_std"},
)
