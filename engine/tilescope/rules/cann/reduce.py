"""Reductions: over a list of axes, over one axis, or of everything to a scalar."""

from tilescope.diagnostics import Message
from tilescope.rules.cann.core.context import Call
from tilescope.rules.cann.core.operators import Shapes
from tilescope.rules.cann.core.reading import shape_of_all
from tilescope.rules.cann.core.registry import operator
from tilescope.rules.families import ONE, reduced, same_shape, shape_text, the_attribute
from tilescope.symbolic import Shape, product

_MAX_RANK = 8
_INDEX_DTYPES = ("int32", "int64")


def axes_of(op: Call) -> list[int] | None:
    """The values of the input `axes`. Without values it is still known to be empty, if its shape says so."""
    axes = op.input("axes")
    if axes.shape is not None and product(axes.shape).constant == 0:
        return []
    return op.values("axes") if axes.dtype in ("", *_INDEX_DTYPES) else None


def _over_unknown_axes(op: Call, x: Shape) -> Shape | None:
    if op.flag("keep_dims"):
        return tuple(ONE if size is ONE else op.unknown() for size in x)
    if not x:
        return x
    if (count := product(op.shape("axes")).constant) is None:
        return None
    op.within("the number of axes", count, high=len(x))
    return op.unknowns(len(x) - count)


@operator(
    "ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum(x, axes!; keep_dims=false, noop_with_empty_axes=true) -> y",
    "ReduceLogSumExp(x, axes!; keep_dims=false, noop_with_empty_axes=false) -> y",
    "ReduceAll ReduceAny(x, axes!; keep_dims=false) -> y:bool | x=bool[2,3,4] axes={1}",
    example="x=float16[8,300,125] axes={1}",
)
def reduce_over_input(op: Call) -> Shapes:
    """y = x without the axes, or with 1 for each if keep_dims; no axes means all, unless noop_with_empty_axes"""
    x, axes = op.shape("x"), axes_of(op)
    if axes is None:
        return _over_unknown_axes(op, x)
    if not axes and not ("noop_with_empty_axes" in op.definition.attributes and op.flag("noop_with_empty_axes")):
        axes = list(range(len(x)))
    return reduced(x, axes, keep=op.flag("keep_dims"), subject="input axes")


@operator("ReduceLogSum(x, axes!?; keep_dims=false) -> y", example="axes={1}")
def reduce_log_sum(op: Call) -> Shapes:
    """y = x without the axes, or with 1 for each if keep_dims; an empty axes changes nothing"""
    x, axes = op.shape("x"), axes_of(op)
    if axes != []:
        op.dtype("axes", among=_INDEX_DTYPES)
    if axes is None:
        return _over_unknown_axes(op, x)
    return reduced(x, axes, keep=op.flag("keep_dims"), subject="input axes")


def _over_attribute(op: Call, name: str, keep: str) -> Shape:
    axes, x = op.integers(name), op.shape("x")
    return reduced(x, axes or range(len(x)), keep=op.flag(keep), subject=the_attribute(name))


@operator(
    "ReduceStdV2(x; dim:ints, correction=1, keepdim=false, is_mean_out=true) -> std, mean",
    "ReduceVar(x; dim=[], correction=1, keepdim=false, is_mean_out=true) -> var, mean",
    example="dim=[1]",
)
def reduce_spread(op: Call) -> Shapes:
    """both outputs = x without the axes in dim, or with 1 for each if keepdim; an empty dim means all axes"""
    return _over_attribute(op, "dim", "keepdim")


@operator("ReduceMeanWithCount(x, count, count_sum; axes:ints, keep_dims=false) -> y", example="axes=[1]")
def reduce_with_count(op: Call) -> Shapes:
    """y = x without the axes, or with 1 for each if keep_dims; no axes means all"""
    return _over_attribute(op, "axes", "keep_dims")


@operator("SquareSumV1(x; axis:ints, keep_dims=false, noop_with_empty_axes=false) -> y", example="axis=[1]")
def square_sum(op: Call) -> Shapes:
    """y = x without the axes in axis, or with 1 for each if keep_dims; none means all, unless noop_with_empty_axes"""
    if not op.integers("axis") and op.flag("noop_with_empty_axes"):
        return op.shape("x")
    return _over_attribute(op, "axis", "keep_dims")


@operator("LpNormV2(x; p=2.0, axes=[], keepdim=false, epsilon=1e-12) -> y", example="axes=[1]")
def norm(op: Call) -> Shapes:
    """y = x without the axes, or with 1 for each if keepdim; no axes means all, and one out of range is ignored"""
    x = op.shape("x")
    axes = [axis for axis in op.integers("axes") or range(len(x)) if -len(x) <= axis < len(x)]
    return reduced(x, axes, keep=op.flag("keepdim"))


@operator("ArgMaxV2 ArgMin(x, dimension!; dtype:type=9) -> y:dtype", example="dimension=int32[]{1}")
def position_of_extreme(op: Call) -> Shapes:
    """y = x without the axis dimension"""
    x, axes = op.shape("x"), op.values("dimension")
    if len(x) <= 1:
        return ()
    return reduced(x, axes[:1], keep=False, subject="input dimension") if axes else op.unknowns(len(x) - 1)


@operator(
    "ArgMaxWithValue ArgMinWithValue(x; dimension:int, keep_dims=false, indice_dtype:type=3)"
    " -> indice:indice_dtype, values",
    example="dimension=1",
)
def extreme_with_position(op: Call) -> Shapes:
    """indice = values = x without the axis dimension, or with 1 for it if keep_dims"""
    x = op.shape("x")
    return x and reduced(x, [op.integer("dimension")], keep=op.flag("keep_dims"), subject="attribute dimension")


@operator(
    'BinaryCrossEntropy(x, y, weight?; reduction="mean") -> output',
    'KLDivV2(x, target; reduction="mean", log_target=false) -> y',
    'MSELossV2(input, target; reduction="mean") -> output',
    example="reduction=none",
)
def loss(op: Call) -> Shapes:
    """out = the shape of the first input if reduction is none, or else []"""
    return op.shape(0) if op.text("reduction") == "none" else ()


@operator(
    'PoissonNllLoss(input_x, target; log_input=true, full=false, eps=1e-8, reduction="mean") -> loss',
    example="reduction=none",
)
def loss_of_equal_shapes(op: Call) -> Shapes:
    """loss = input_x if reduction is none, or else []; target has the shape of input_x"""
    shape_of_all(op)
    return loss(op)


def _check_rank(op: Call, shape: Shape | None) -> None:
    op.require(
        len(shape or ()) <= _MAX_RANK, op.subject(0), Message("rank {n} or less", n=_MAX_RANK), shape_text(shape)
    )


@operator("DataCompare(x1, x2; atol=1e-5, rtol=0.001) -> num:float32")
def count_of_differences(op: Call) -> Shapes:
    """num = []; the inputs have the same shape, of rank 8 or less"""
    _check_rank(op, shape_of_all(op))
    return ()


@operator("SquareSumAll(x1, x2) -> y1:float32, y2:float32")
def square_sum_all(op: Call) -> Shapes:
    """y1 = y2 = []; the inputs have the same shape, which is not empty and has rank 8 or less"""
    if all(tensor.shape is not None for tensor in op.inputs):
        _check_rank(op, shape := shape_of_all(op))
        for axis, size in enumerate(shape or ()):
            op.within(f"x1.shape[{axis}]", size, low=1)
    return ()


def _clamp_dtype(op: Call) -> str:
    wanted = [op.dtype()] if op.dtype() else None
    if op.dtype(1) in ("float16", "float32"):
        op.dtype(1, among=wanted)
    op.dtype(2, among=wanted)
    return op.dtype()


@operator("ActULQClampMinGrad(y_grad, clamp_min_mask, x_clamped_loss) -> clamp_min_grad", dtypes=_clamp_dtype)
def lower_clamp_gradient(op: Call) -> Shapes:
    """out = []; the inputs have the same shape, and an unknown rank passes to the output"""
    same_shape([op.shape(k) for k in range(3)], op.subject(0, 1, 2))
    return ()


@operator("ActULQClampMaxGrad(y_grad, clamp_max_mask, x_clamped_loss) -> clamp_max_grad")
def upper_clamp_gradient(op: Call) -> Shapes:
    """out = []; the inputs have the same shape, of rank 8 or less, and an unknown rank passes to the output"""
    result = lower_clamp_gradient(op)
    _check_rank(op, op.shape(0))
    return result
