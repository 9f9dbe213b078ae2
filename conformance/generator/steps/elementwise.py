"""Steps that keep the shape: arithmetic, bitwise operations, comparisons and casts."""

from functools import partial
from typing import NamedTuple

from conformance.generator.builder import Builder, require
from conformance.generator.model import DType, Value
from conformance.generator.steps.step import Step, steps

FLOATS = (DType.F32, DType.F16)
SINGLE = (DType.F32,)
SHORT = (DType.I16,)
INTEGER = (DType.I32,)

# Each table gives PyPTO's text and NumPy's. {a} is the value so far, {b} a block of another input, and {t} their type.
UNARY = {
    "abs": "abs({a})", "ceil": "np.ceil({a})", "exp": "noisy(np.exp({a}), {t})", "exp2": "noisy(2**{a}, {t})",
    "expm1": "noisy(noisy(np.exp({a}), {t}) - 1, {t})", "floor": "np.floor({a})", "log": "noisy(np.log({a}), {t})",
    "log1p": "noisy(np.log(noisy(1 + {a}, {t})), {t})", "lrelu": "noisy(np.maximum({a}, 0.01 * {a}), {t})",
    "neg": "-{a}", "reciprocal": "1 / {a}", "relu": "np.clip({a}, 0, None)", "round": "np.rint({a})",
    "rsqrt": "noisy({a}**-0.5, {t})", "sign": "np.sign({a})", "sqrt": "np.sqrt({a})", "trunc": "np.trunc({a})",
    "clone": "{a}",
}  # fmt: skip
BINARY = {
    "add": "{a} + {b}", "sub": "{a} - {b}", "mul": "{a} * {b}", "div": "{a} / {b}", "maximum": "np.maximum({a}, {b})",
    "minimum": "np.minimum({a}, {b})", "fmod": "np.fmod({a}, {b})", "remainder": "{a} % {b}",
    "pow": "noisy({a} ** {b}, {t})",
}  # fmt: skip
BITWISE = {
    "bitwise_and": "{a} & {b}", "bitwise_or": "{a} | {b}", "bitwise_xor": "{a} ^ {b}",
    "bitwise_left_shift": "{a} << shift({b})", "bitwise_right_shift": "{a} >> shift({b})",
}  # fmt: skip
REFUSED_AT_RANK_ONE = ("clip", "exp2", "expm1", "round", "triu", "tril")
COMPARISONS = {"gt": ">", "ge": ">=", "lt": "<", "le": "<=", "eq": "==", "ne": "!="}


class Template(NamedTuple):
    pypto: str
    numpy: str


def _with_each(table: dict[str, str], constant: str) -> list[Template]:
    return [
        Template(f"{name}({{a}}, {other})", numpy.replace("{b}", other))
        for name, numpy in table.items()
        for other in ("{b}", constant)
    ]


FORMULAS = (
    *((Template(f"{name}({{a}})", numpy), FLOATS) for name, numpy in UNARY.items()),
    *((template, FLOATS) for template in _with_each(BINARY, "1.5")),
    *((template, SHORT) for template in _with_each(BITWISE, "3")),
    (Template("bitwise_left_shift(1, {a})", "1 << shift({a})"), SHORT),
    (Template("bitwise_right_shift(64, {a})", "64 >> shift({a})"), SHORT),
    (Template("bitwise_not({a})", "~{a}"), SHORT),
    (Template("gcd({a}, {b})", "np.gcd({a}, {b})"), INTEGER),
    (Template("gcd({a}, 6)", "np.gcd({a}, 6)"), INTEGER),
    (Template("remainder(7.0, {a})", "7.0 % {a}"), SINGLE),
    (Template("hypot({a}, {b})", "noisy(np.sqrt({a}**2 + {b}**2), {t})"), FLOATS),
    (Template("copysign({a}, {b})", "np.copysign({a}, {b})"), FLOATS),
    (Template("clip({a}, -1.0, 1.0)", "np.clip({a}, -1, 1)"), FLOATS),
)
MASKS = (
    *(Template(f"pypto.{{comparison}}({{a}}, {other})", f"{{a}} {{sign}} {other}") for other in ("{b}", "0.5")),
    Template("pypto.isfinite({a})", "np.isfinite({a})"),
    Template("pypto.signbit({a})", "np.signbit({a})"),
    Template("pypto.logical_not(pypto.{comparison}({a}, 0.5))", "~({a} {sign} 0.5)"),
    Template("pypto.logical_and(pypto.{comparison}({a}, 0.5), pypto.lt({a}, {b}))", "({a} {sign} 0.5) & ({a} < {b})"),
)
SELECTIONS = tuple(Template(choices, choices) for choices in ("{a}, {b}", "{a}, 0.0", "1.0, {a}", "1.0, 0.0"))
# These have no wrapper in the `pypto` package, but its binding exposes them.
SCALAR_UNIT = (
    *(
        Template(f"Scalar{name}S({{a}}.base(), pypto.Element(pypto.DT_FP32, 2.0).base())", numpy.replace("{b}", "2"))
        for name, numpy in zip(("Add", "Sub", "Mul", "Div", "Max"), BINARY.values(), strict=False)
    ),
    *(Template(f"Scalar{name}({{a}}.base(), {{b}}.base())", BINARY[name.lower()]) for name in ("Sub", "Div")),
)


def _fill_in(builder: Builder, template: Template, value: Value) -> Template:
    other = builder.load(value.axes, value.dtype) if "{b}" in template.pypto else None
    first, second = (other, value) if other and builder.chance(0.3) else (value, other)
    comparison, sign = builder.rng.choice(list(COMPARISONS.items()))
    fields = {"a": first, "b": second, "t": f'"{value.dtype.name}"', "comparison": comparison, "sign": sign}
    return Template(*(text.format_map(fields) for text in template))


def formula(template: Template, dtypes: tuple[DType, ...], builder: Builder, value: Value) -> Value:
    require(value.rank >= 2 or not template.pypto.startswith(REFUSED_AT_RANK_ONE))
    value = builder.convert(value, *dtypes)
    builder.tile(value.axes, value.dtype)
    call, numpy = _fill_in(builder, template, value)
    return builder.assign(f"pypto.{call}", value.axes, value.dtype, numpy)


def select(mask: Template | None, selection: Template | None, builder: Builder, value: Value) -> Value:
    value = builder.convert(value, DType.F32)
    builder.tile(value.axes, DType.BOOL)
    test, numpy = _fill_in(builder, mask or builder.rng.choice(MASKS), value)
    condition = builder.assign(test, value.axes, DType.BOOL, numpy)
    choices, _ = _fill_in(builder, selection or builder.rng.choice(SELECTIONS), value)
    call = f"where({condition}, {choices})"
    return builder.assign(f"pypto.{call}", value.axes, value.dtype, f"np.{call}")


def scalar_unit(template: Template, builder: Builder, value: Value) -> Value:
    require(value.rank == 2)
    value = builder.convert(value, DType.F32)
    builder.tile(value.axes, value.dtype)
    call, numpy = _fill_in(builder, template, value)
    return builder.assign(f"pypto.Tensor.from_base(pypto.pypto_impl.{call})", value.axes, value.dtype, numpy)


def cast(builder: Builder, value: Value) -> Value:
    targets = (*FLOATS, *SHORT, *INTEGER, DType.BF16, DType.I8)
    return builder.convert(value, *(dtype for dtype in targets if dtype != value.dtype))


def sigmoid(builder: Builder, value: Value) -> Value:
    # It divides a whole tile of ones by the value, and the result takes the valid shape of the ones.
    template = Template("sigmoid({a})", "noisy(1 / (1 + np.exp(-{a})), {t})")
    return builder.restore_valid_shape(formula(template, SINGLE, builder, value), value.axes)


def triangle(builder: Builder, value: Value) -> Value:
    call = f"{builder.rng.choice(('triu', 'tril'))}({{a}}, {builder.rng.randint(-2, 2)})"
    return formula(Template(call, f"np.{call}"), FLOATS, builder, value)


def _name(template: str) -> str:
    return template.format(a="a", b="b", comparison="compare").replace("pypto.", "")


STEPS = (
    *(Step(_name(template.pypto), partial(formula, template, dtypes)) for template, dtypes in FORMULAS),
    *(Step(_name(mask.pypto), partial(select, mask, None)) for mask in MASKS),
    *(Step(_name(f"where({selection.pypto})"), partial(select, None, selection)) for selection in SELECTIONS),
    *(Step(template.pypto.partition("(")[0], partial(scalar_unit, template)) for template in SCALAR_UNIT),
    *steps(cast, sigmoid, triangle),
)
