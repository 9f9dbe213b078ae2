"""Steps that work along one axis: reductions, running sums and sorts."""

from functools import partial

from conformance.generator.builder import Builder, require
from conformance.generator.model import Axis, DType, Value, with_axis
from conformance.generator.steps.operands import ARITHMETIC, combine
from conformance.generator.steps.step import Step, steps

REDUCTIONS = ("sum", "amax", "amin", "prod")
SORT_BLOCK = 32


def _reduced(name: str, value: Value, place: int, keep: bool) -> str:
    noise = "noisy" if name in ("sum", "prod") else ""
    return f"{noise}(np.{name}({noise}({value}), {place}, keepdims={keep}))"


def _order(value: Value, descending: bool) -> str:
    return f'np.argsort({"-" * descending}{value}, kind="stable")'


def reduce_axis(builder: Builder, value: Value, place: int, name: str | None = None, keep: bool = True) -> Value:
    """Reduce one axis. If it carries a loop it stays, and each iteration yields one element of it."""
    value = builder.convert(value, DType.F32)
    builder.tile(value.axes, value.dtype)
    loop = value.axes[place].loop
    keep = keep or loop is not None or value.rank == 1
    axes = with_axis(value.axes, place, Axis(1, loop)) if keep else with_axis(value.axes, place)
    name = name or builder.rng.choice(REDUCTIONS)
    return builder.assign(
        f"pypto.{name}({value}, {place}, {keep})", axes, DType.F32, _reduced(name, value, place, keep)
    )


def reduce(name: str, last: bool, builder: Builder, value: Value) -> Value:
    require(last or value.rank > 1)
    place = value.rank - 1 if last else builder.rng.randrange(value.rank - 1)
    require(value.axes[place].size > 1 and not value.axes[place].pinned)
    return reduce_axis(builder, value, place, name, keep=builder.chance(0.6))


def normalise(builder: Builder, value: Value) -> Value:
    value = builder.convert(value, DType.F32)
    place = builder.pick_axis(value, lambda axis: axis.size > 1)
    return combine(builder, value, reduce_axis(builder, value, place))


def normalise_with_option(option: str, builder: Builder, value: Value) -> Value:
    """Under these options the compiler broadcasts a column without expanding it."""
    require(value.rank == 2 and value.axes[0].size % 8 == 0 and value.axes[1].size % 8 == 0)
    builder.preamble.append(f"pypto.experimental.set_operation_options({option}=True)")
    value = builder.convert(value, DType.F32)
    builder.set_tile((8, builder.rng.choice((32, 64))))
    reductions = builder.rng.sample(("sum", "amax") * 2, 4)
    for operation in builder.rng.sample(("add", "sub", "mul", "div"), 4):
        name = reductions.pop()
        call = f"pypto.{name}({value}, 1, True)"
        column = builder.assign(call, (value.axes[0], Axis(1)), value.dtype, _reduced(name, value, 1, True))
        numpy = f"np.{ARITHMETIC[operation]}({value}, {column})"
        value = builder.assign(f"pypto.{operation}({value}, {column})", value.axes, value.dtype, numpy)
    value = builder.assign(f"pypto.cast({value}, {DType.I32})", value.axes, DType.I32, str(value))
    divisors = builder.load((value.axes[0], Axis(1)), value.dtype)
    return builder.assign(f"pypto.gcd({value}, {divisors})", value.axes, value.dtype, f"np.gcd({value}, {divisors})")


def cumsum(builder: Builder, value: Value) -> Value:
    place = builder.pick_axis(value, lambda axis: axis.size > 1 and not axis.partial)
    value = builder.convert(value, DType.F32)
    builder.tile(value.axes, value.dtype)
    numpy = f"noisy(np.cumsum(noisy({value}), {place}))"
    return builder.assign(f"pypto.cumsum({value}, {place})", value.axes, value.dtype, numpy)


def _prepare_sort(builder: Builder, value: Value) -> Value:
    require(value.axes[-1].plain and value.axes[-1].size >= SORT_BLOCK)
    value = builder.convert(value, DType.F32)
    # A tile of one-byte elements is a multiple of 32 long, which is what the sorts ask.
    builder.tile(value.axes, DType.I8)
    return value


def top_k(builder: Builder, value: Value) -> Value:
    value = _prepare_sort(builder, value)
    count, part = builder.rng.choice((1, 5, 8, 16)), builder.rng.randrange(2)
    largest = builder.chance(0.5)
    call, best = f"pypto.topk({value}, {count}, -1, {largest})[{part}]", f"{_order(value, largest)}[..., :{count}]"
    numpy = best if part else f"np.take_along_axis({value}, {best}, -1)"
    return builder.assign(call, (*value.axes[:-1], Axis(count)), (DType.F32, DType.I32)[part], numpy)


def _argsort(builder: Builder, value: Value) -> Value:
    descending = builder.chance(0.5)
    return builder.assign(f"pypto.argsort({value}, -1, {descending})", value.axes, DType.I32, _order(value, descending))


def argsort(builder: Builder, value: Value) -> Value:
    return _argsort(builder, _prepare_sort(builder, value))


def argsort_long_rows(builder: Builder, value: Value) -> Value:
    """A row that exceeds local memory is sorted in pieces, which are then merged."""
    require(value.dtype == DType.F32 and value.axes[-1].plain)
    builder.set_tile((2, 1024))
    return _argsort(builder, value)


STEPS = (
    *(Step(f"{name}_last", partial(reduce, name, True)) for name in REDUCTIONS),
    *(Step(f"{name}_outer", partial(reduce, name, False)) for name in REDUCTIONS),
    *steps(normalise, cumsum, top_k, argsort),
    *(Step(name, partial(normalise_with_option, name), alone=True) for name in ("combine_axis", "force_combine_axis")),
    Step("argsort_long_rows", argsort_long_rows, lambda rng: [2, rng.choice((3072, 4096))], alone=True),
)
