"""Steps that create or broadcast a second operand, and combine the value with it."""

from conformance.generator.builder import Builder, require
from conformance.generator.model import Axis, DType, Value, sizes, valid_sizes, with_axis
from conformance.generator.steps.elementwise import FLOATS
from conformance.generator.steps.step import steps

ARITHMETIC = {
    "add": "add", "sub": "subtract", "mul": "multiply", "div": "divide", "maximum": "maximum", "minimum": "minimum",
}  # fmt: skip
"""PyPTO's names, and NumPy's."""


def combine(builder: Builder, value: Value, other: Value) -> Value:
    """A binary operation, in either order, whose result has the shape of `value`."""
    builder.tile(value.axes, value.dtype)
    first, second = builder.rng.sample((value, other), 2)
    operation = builder.rng.choice(list(ARITHMETIC))
    numpy = f"np.{ARITHMETIC[operation]}({first}, {second})"
    return builder.assign(f"pypto.{operation}({first}, {second})", value.axes, value.dtype, numpy)


def _load_thin(builder: Builder, value: Value) -> Value:
    """Another input, of size 1 on one axis."""
    require(value.rank >= 2)
    place = builder.pick_axis(value, lambda axis: axis.size > 1)
    return builder.load(with_axis(value.axes, place, Axis(1)), value.dtype)


def broadcast(builder: Builder, value: Value) -> Value:
    value = builder.convert(value, *FLOATS)
    return combine(builder, value, _load_thin(builder, value))


def expand(builder: Builder, value: Value) -> Value:
    value = builder.convert(value, *FLOATS)
    thin = _load_thin(builder, value)
    builder.tile(value.axes, value.dtype)
    call = f"pypto.expand_clone({thin}, {sizes(value.axes)}, valid_shape={valid_sizes(value.axes)})"
    numpy = f"np.broadcast_to({thin}, {value}.shape)"
    return combine(builder, value, builder.assign(call, value.axes, value.dtype, numpy))


def full(builder: Builder, value: Value) -> Value:
    value = builder.convert(value, *FLOATS)
    builder.tile(value.axes, value.dtype)
    call = f"pypto.full({sizes(value.axes)}, 0.5, {value.dtype}, valid_shape={valid_sizes(value.axes)})"
    return combine(builder, value, builder.assign(call, value.axes, value.dtype, f"np.full({value}.shape, 0.5)"))


def arange(builder: Builder, value: Value) -> Value:
    last = value.axes[-1]
    require(value.rank <= 2 and not last.partial and last.size > 1)
    value = builder.convert(value, DType.F32)
    builder.tile((last,), DType.F32)
    call, numpy = f"pypto.arange(0.0, {last.size}.0, 1.0)", f"np.arange({value}.shape[-1])"
    return combine(builder, value, builder.assign(call, (last,), DType.F32, numpy))


def one_hot(builder: Builder, value: Value) -> Value:
    last = value.axes[-1]
    require(value.rank >= 2 and last.plain and last.size % 8 == 0)
    value = builder.convert(value, DType.F32)
    classes = builder.load_indices(value.axes[:-1], last.size)
    builder.tile(value.axes, DType.I32, whole=[value.rank - 1])
    builder.set_tile([*builder.tile_shape[:-1], last.size])
    encoded = builder.assign(
        f"pypto.one_hot({classes}, {last.size})", value.axes, DType.I64, f"np.eye({last.size})[{classes}]"
    )
    return combine(builder, value, builder.convert(encoded, DType.F32))


def prelu(builder: Builder, value: Value) -> Value:
    require(value.rank >= 2 and value.axes[1].size > 1)
    value = builder.convert(value, *FLOATS)
    slopes = builder.load((value.axes[1],), value.dtype)
    builder.tile(value.axes, value.dtype)
    numpy = f"np.where({value} < 0, ({value}.swapaxes(1, -1) * {slopes}).swapaxes(1, -1), {value})"
    return builder.assign(f"pypto.prelu({value}, {slopes})", value.axes, value.dtype, numpy)


def exp_of_difference(builder: Builder, value: Value) -> Value:
    require(value.rank >= 2)
    place = value.rank - builder.rng.choice((1, 2))
    require(value.axes[place].size > 1)
    value = builder.convert(value, *FLOATS)
    thin = builder.load(with_axis(value.axes, place, Axis(1)), value.dtype)
    builder.tile(value.axes, value.dtype)
    numpy = f'noisy(np.exp(noisy({value} - {thin}, "{value.dtype.name}")), "{value.dtype.name}")'
    return builder.assign(f"pypto.expand_exp_dif({value}, {thin})", value.axes, value.dtype, numpy)


STEPS = steps(broadcast, expand, full, arange, one_hot, prelu, exp_of_difference)
