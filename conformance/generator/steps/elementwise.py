"""Steps that keep the shape: arithmetic, bitwise operations, comparisons and casts."""

from functools import partial

from conformance.generator.builder import Builder, require
from conformance.generator.model import DType, Value
from conformance.generator.steps.step import Step, steps

FLOATS = (DType.F32, DType.F16)
SINGLE = (DType.F32,)
SHORT = (DType.I16,)
INTEGER = (DType.I32,)

UNARY = (
    *("abs", "ceil", "exp", "exp2", "expm1", "floor", "log", "log1p", "lrelu", "neg", "reciprocal", "relu"),
    *("round", "rsqrt", "sign", "sqrt", "trunc", "clone"),
)
BINARY = ("add", "sub", "mul", "div", "maximum", "minimum", "fmod", "remainder", "pow")
BITWISE = ("bitwise_and", "bitwise_or", "bitwise_xor", "bitwise_left_shift", "bitwise_right_shift")
REFUSED_AT_RANK_ONE = ("clip", "exp2", "expm1", "round", "triu", "tril")
COMPARISONS = ("gt", "ge", "lt", "le", "eq", "ne")

# {a} is the value so far, and {b} a block of another input.
FORMULAS = (
    *((f"{name}({{a}})", FLOATS) for name in UNARY),
    *((f"{name}({{a}}, {other})", FLOATS) for name in BINARY for other in ("{b}", "1.5")),
    *((f"{name}({{a}}, {other})", SHORT) for name in BITWISE for other in ("{b}", "3")),
    ("bitwise_left_shift(1, {a})", SHORT),
    ("bitwise_right_shift(64, {a})", SHORT),
    ("bitwise_not({a})", SHORT),
    ("gcd({a}, {b})", INTEGER),
    ("gcd({a}, 6)", INTEGER),
    ("remainder(7.0, {a})", SINGLE),
    ("hypot({a}, {b})", FLOATS),
    ("copysign({a}, {b})", FLOATS),
    ("clip({a}, -1.0, 1.0)", FLOATS),
)
MASKS = (
    *(f"pypto.{{comparison}}({{a}}, {other})" for other in ("{b}", "0.5")),
    "pypto.isfinite({a})",
    "pypto.signbit({a})",
    "pypto.logical_not(pypto.{comparison}({a}, 0.5))",
    "pypto.logical_and(pypto.{comparison}({a}, 0.5), pypto.lt({a}, {b}))",
)
SELECTIONS = ("{a}, {b}", "{a}, 0.0", "1.0, {a}", "1.0, 0.0")
# These have no wrapper in the `pypto` package, but its binding exposes them.
SCALAR_UNIT = (
    *(
        f"Scalar{name}S({{a}}.base(), pypto.Element(pypto.DT_FP32, 2.0).base())"
        for name in ("Add", "Sub", "Mul", "Div", "Max")
    ),
    *(f"Scalar{name}({{a}}.base(), {{b}}.base())" for name in ("Sub", "Div")),
)


def _fill_in(builder: Builder, template: str, value: Value) -> str:
    other = builder.load(value.axes, value.dtype) if "{b}" in template else None
    first, second = (other, value) if other and builder.chance(0.3) else (value, other)
    return template.format(a=first, b=second, comparison=builder.rng.choice(COMPARISONS))


def formula(template: str, dtypes: tuple[DType, ...], builder: Builder, value: Value) -> Value:
    require(value.rank >= 2 or not template.startswith(REFUSED_AT_RANK_ONE))
    value = builder.convert(value, *dtypes)
    builder.tile(value.axes, value.dtype)
    return builder.assign(f"pypto.{_fill_in(builder, template, value)}", value.axes, value.dtype)


def select(mask: str | None, selection: str | None, builder: Builder, value: Value) -> Value:
    value = builder.convert(value, DType.F32)
    builder.tile(value.axes, DType.BOOL)
    condition = builder.assign(_fill_in(builder, mask or builder.rng.choice(MASKS), value), value.axes, DType.BOOL)
    choices = _fill_in(builder, selection or builder.rng.choice(SELECTIONS), value)
    return builder.assign(f"pypto.where({condition}, {choices})", value.axes, value.dtype)


def scalar_unit(template: str, builder: Builder, value: Value) -> Value:
    require(value.rank == 2)
    value = builder.convert(value, DType.F32)
    builder.tile(value.axes, value.dtype)
    call = _fill_in(builder, template, value)
    return builder.assign(f"pypto.Tensor.from_base(pypto.pypto_impl.{call})", value.axes, value.dtype)


def cast(builder: Builder, value: Value) -> Value:
    targets = (*FLOATS, *SHORT, *INTEGER, DType.BF16, DType.I8)
    return builder.convert(value, *(dtype for dtype in targets if dtype != value.dtype))


def sigmoid(builder: Builder, value: Value) -> Value:
    # It divides a whole tile of ones by the value, and the result takes the valid shape of the ones.
    return builder.restore_valid_shape(formula("sigmoid({a})", SINGLE, builder, value), value.axes)


def triangle(builder: Builder, value: Value) -> Value:
    return formula(
        f"{builder.rng.choice(('triu', 'tril'))}({{a}}, {builder.rng.randint(-2, 2)})", FLOATS, builder, value
    )


def _name(template: str) -> str:
    return template.format(a="a", b="b", comparison="compare").replace("pypto.", "")


STEPS = (
    *(Step(_name(template), partial(formula, template, dtypes)) for template, dtypes in FORMULAS),
    *(Step(_name(mask), partial(select, mask, None)) for mask in MASKS),
    *(Step(_name(f"where({selection})"), partial(select, None, selection)) for selection in SELECTIONS),
    *(Step(template.partition("(")[0], partial(scalar_unit, template)) for template in SCALAR_UNIT),
    *steps(cast, sigmoid, triangle),
)
