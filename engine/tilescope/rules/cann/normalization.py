"""Normalisation over the last axes."""

from tilescope.diagnostics import Message
from tilescope.rules.cann.core.context import Call
from tilescope.rules.cann.core.operators import Dtypes, Shapes
from tilescope.rules.cann.core.reading import vector_length
from tilescope.rules.cann.core.registry import operator
from tilescope.rules.families import reduced, shape_text
from tilescope.symbolic import Shape

_TOKENS, _WEIGHTS = "float16[2,10,64]", "float16[64]"


def statistics(op: Call, x: Shape | None) -> Shape | None:
    """x with 1 for each of the last axes that gamma covers."""
    gamma = op.input("gamma").shape
    if x is None or gamma is None:
        return None
    op.require(len(gamma) <= len(x), "input gamma", Message("rank {n} or less", n=len(x)), shape_text(gamma))
    return _ones_from(x, len(x) - len(gamma))


def _ones_from(x: Shape, axis: int) -> Shape:
    return reduced(x, range(axis, len(x)), keep=True)


@operator("RmsNorm(x, gamma; epsilon=1e-6) -> y, rstd:float32", example=f"x={_TOKENS} gamma={_WEIGHTS}")
def rms_norm(op: Call) -> Shapes:
    """y = x; rstd = x with 1 for each of the last axes that gamma covers"""
    return [op.shape("x"), statistics(op, op.shape("x"))]


def _sum_dtypes(op: Call) -> Dtypes:
    first, second = op.dtype("x1"), op.dtype("x2")
    total = first if first == second else first and second and "float32"
    return [total, "float32", "float32", total]


@operator(
    "AddRmsNorm(x1, x2, gamma; epsilon=1e-6) -> y, rstd:float32, x",
    "AddRmsNormCast(x1, x2, gamma; epsilon=1e-6) -> y1:float32, y2, rstd:float32, x",
    f"DeepNorm(x, gx, beta, gamma; alpha=0.3, epsilon=1e-6) -> mean:float32, rstd:float32, y"
    f" | x={_TOKENS} gx={_TOKENS} beta={_WEIGHTS} gamma={_WEIGHTS}",
    example=f"x1={_TOKENS} x2={_TOKENS} gamma={_WEIGHTS}",
)
@operator(
    "AddLayerNorm(x1, x2, gamma, beta, bias?; epsilon=1e-5, additional_output=false) -> y, mean, rstd, x",
    example=f"x1={_TOKENS} x2={_TOKENS} gamma={_WEIGHTS} beta={_WEIGHTS}",
    dtypes=_sum_dtypes,
)
def add_and_normalize(op: Call) -> Shapes:
    """A statistic (mean, rstd) is the first input with 1 for each of the last axes that gamma covers; any other
    output has the first input's shape
    """
    x = op.shape(0)
    return [statistics(op, x) if port.name in ("mean", "rstd") else x for port in op.definition.outputs]


@operator(
    "LayerNorm(x, gamma, beta; begin_norm_axis=0, begin_params_axis=0, epsilon=1e-7) -> y, mean, variance",
    example=f"x={_TOKENS} gamma={_WEIGHTS} beta={_WEIGHTS} begin_norm_axis=-1 begin_params_axis=-1",
)
def layer_norm(op: Call) -> Shapes:
    """y = x; mean = variance = x with 1 for each axis from begin_norm_axis on"""
    x = op.shape("x")
    mean = _ones_from(x, op.axis("begin_norm_axis", len(x)))
    return [x, mean, mean]


@operator(
    "LayerNormV4(x, normalized_shape, gamma?, beta?; epsilon=1e-5) -> y, mean:float32, rstd:float32",
    example=f"x={_TOKENS} normalized_shape={{64}}",
)
def layer_norm_by_shape(op: Call) -> Shapes:
    """y = x; mean = rstd = x with 1 for as many last axes as normalized_shape has elements"""
    x, count = op.shape("x"), vector_length(op, "normalized_shape")
    op.within("the length of normalized_shape", count, high=len(x))
    mean = op.unknowns(len(x)) if count.constant is None else _ones_from(x, len(x) - count.constant)
    return [x, mean, mean]
