"""Steps that move elements: reshapes, transposes, views, joins and padding."""

from dataclasses import replace

from conformance.generator.builder import Builder, require
from conformance.generator.model import MAX_RANK, Axes, Axis, DType, Value, sizes, valid_sizes, with_axis
from conformance.generator.steps.elementwise import FLOATS, Template, formula
from conformance.generator.steps.step import steps


def compute(builder: Builder, value: Value) -> Value:
    """A local tensor, so that the compiler cannot fold the next view into a read of the input."""
    return formula(Template("mul({a}, 0.5)", "{a} * 0.5"), FLOATS, builder, value)


def reshape(builder: Builder, value: Value, axes: Axes, numpy_shape: str) -> Value:
    builder.tile(value.axes, value.dtype)
    valid = f", valid_shape={valid_sizes(axes)}" if any(axis.partial for axis in axes) else ""
    numpy = f"{value}.reshape({numpy_shape})"
    return builder.assign(f"pypto.reshape({value}, {sizes(axes)}{valid})", axes, value.dtype, numpy)


def merge_axes(builder: Builder, value: Value) -> Value:
    require(value.rank >= 2)
    place = builder.rng.randrange(value.rank - 1)
    outer, inner = value.axes[place : place + 2]
    # Only with a whole inner axis do the valid elements stay at the start of the merged one.
    require(inner.plain and not outer.pinned)
    merged = Axis(outer.size * inner.size, outer.loop, outer.partial and f"{outer.partial} * {inner.size}")
    shape = f"*{value}.shape[:{place}], -1, *{value}.shape[{place + 2}:]"
    return reshape(builder, value, (*value.axes[:place], merged, *value.axes[place + 2 :]), shape)


def split_axis(builder: Builder, value: Value) -> Value:
    require(value.rank < MAX_RANK)
    parts = builder.rng.choice((2, 3, 4))
    place = builder.pick_axis(value, lambda axis: axis.plain and axis.size % parts == 0)
    axes = with_axis(value.axes, place, Axis(parts), Axis(value.axes[place].size // parts))
    return reshape(builder, value, axes, f"*{value}.shape[:{place}], {parts}, -1, *{value}.shape[{place + 1}:]")


def unsqueeze(builder: Builder, value: Value) -> Value:
    require(value.rank < MAX_RANK)
    place = builder.rng.randrange(value.rank)
    builder.tile(value.axes, value.dtype)
    axes = with_axis(value.axes, place, Axis(1), value.axes[place])
    return builder.assign(f"pypto.unsqueeze({value}, {place})", axes, value.dtype, f"np.expand_dims({value}, {place})")


def _transpose(builder: Builder, value: Value, first: int, second: int) -> Value:
    require(0 <= first < second and value.axes[first].size > 1 and value.axes[second].size > 1)
    if (first, second) != (value.rank - 2, value.rank - 1):
        # The compiler merges the axes on each side of the two, which is right only if the inner ones are whole.
        groups = (value.axes[:first], value.axes[first + 1 : second], value.axes[second + 1 :])
        require(not any(axis.partial for group in groups for axis in group[1:]))
    value = builder.convert(value, *FLOATS)
    builder.tile(value.axes, value.dtype)
    axes = with_axis(with_axis(value.axes, first, value.axes[second]), second, value.axes[first])
    numpy = f"{value}.swapaxes({first}, {second})"
    return builder.assign(f"pypto.transpose({value}, {first}, {second})", axes, value.dtype, numpy)


def transpose_last_two(builder: Builder, value: Value) -> Value:
    return _transpose(builder, value, value.rank - 2, value.rank - 1)


def transpose_outer(builder: Builder, value: Value) -> Value:
    require(value.rank >= 3)
    first, second = sorted(builder.rng.sample(range(value.rank - 1), 2))
    return _transpose(builder, value, first, second)


def transpose_across(builder: Builder, value: Value) -> Value:
    return _transpose(builder, value, value.rank - 3, value.rank - 1)


def window(builder: Builder, value: Value) -> Value:
    place = builder.pick_axis(value, lambda axis: axis.plain and axis.size >= 4)
    value = compute(builder, value)
    half = value.axes[place].size // 2
    axes = with_axis(value.axes, place, Axis(half))
    start = [builder.rng.choice((0, half)) if other == place else 0 for other in range(value.rank)]
    valid = f", valid_shape={valid_sizes(axes)}" if builder.chance(0.5) else ""
    call = f"pypto.view({value}, {sizes(axes)}, {start}{valid})"
    numpy = f"{value}.take(range({start[place]}, {start[place] + half}), {place})"
    return compute(builder, builder.assign(call, axes, value.dtype, numpy))


def reinterpret(builder: Builder, value: Value) -> Value:
    last = value.axes[-1]
    require(value.rank >= 2 and last.size % 8 == 0 and not last.pinned)
    value = compute(builder, builder.convert(value, DType.F32))
    target = builder.rng.choice((DType.F16, DType.BF16, DType.I8))
    factor = value.dtype.width // target.width
    wider = Axis(last.size * factor, last.loop, last.partial and f"{last.partial} * {factor}")
    call, numpy = f"pypto.view({value}, dtype={target})", f'bits({value}, "{target.name}")'
    return compute(builder, builder.assign(call, (*value.axes[:-1], wider), target, numpy))


def concat(builder: Builder, value: Value) -> Value:
    require(value.rank >= 2)
    place = builder.pick_axis(value, lambda axis: axis.plain)
    value = compute(builder, value)
    extra = builder.rng.choice((8, 16) if place == value.rank - 1 else (1, 2, 3))
    other = compute(builder, builder.load(with_axis(value.axes, place, Axis(extra)), value.dtype))
    axes = with_axis(value.axes, place, Axis(value.axes[place].size + extra))
    builder.tile(axes, value.dtype)
    first, second = builder.rng.sample((value, other), 2)
    whole = tuple(axis.whole() for axis in axes)
    arguments = f"([{first}, {second}], {place})"
    joined = builder.assign(f"pypto.concat{arguments}", whole, value.dtype, f"np.concatenate{arguments}")
    return compute(builder, builder.restore_valid_shape(joined, axes))


def fill_scratch(builder: Builder, value: Value) -> tuple[Value, Axes]:
    """A scratch tensor that holds the value, twice if an axis is free, and the part of it that was written."""
    value = compute(builder, value)
    place = next((place for place, axis in enumerate(value.axes) if axis.plain), None)
    written = value.axes if place is None else with_axis(value.axes, place, Axis(2 * value.axes[place].size))
    call = f'pypto.tensor({sizes(written)}, {value.dtype}, "scratch_{builder.fresh_name()}")'
    buffer = builder.assign(call, tuple(axis.whole() for axis in written), value.dtype, str(value))
    builder.emit(f"{buffer}.assemble({value}, {[0] * value.rank})")
    if place is not None:
        start = [axis.size if other == place else 0 for other, axis in enumerate(value.axes)]
        second = compute(builder, value)
        builder.emit(
            f"{buffer}.assemble({second}, {start})", f"{buffer} = np.concatenate([{buffer}, {second}], {place})"
        )
    return buffer, written


def scratch(builder: Builder, value: Value) -> Value:
    return compute(builder, builder.restore_valid_shape(*fill_scratch(builder, value)))


def pad(builder: Builder, value: Value) -> Value:
    tail = value.axes[-2:]
    amounts = [builder.rng.choice((0, 3, 8)) if axis.plain else 0 for axis in tail]
    require(any(amounts))
    value = builder.convert(value, *FLOATS)
    grown = (replace(axis, size=axis.size + amount) for axis, amount in zip(tail, amounts, strict=True))
    axes = (*value.axes[:-2], *grown)
    builder.tile(axes, value.dtype)
    padding = [side for amount in reversed(amounts) for side in (0, amount)]
    numpy = f"np.pad({value}, {[(0, new.size - old.size) for old, new in zip(value.axes, axes, strict=True)]})"
    return builder.assign(f"pypto.pad({value}, {padding})", axes, value.dtype, numpy)


def fill_padding(builder: Builder, value: Value) -> Value:
    require(value.rank <= 2 and value.is_partial and not any(axis.pinned for axis in value.axes))
    value = builder.convert(value, *FLOATS)
    builder.tile(value.axes, value.dtype)
    numpy = f"np.pad({value}, [(0, size - valid) for size, valid in zip({sizes(value.axes)}, {value}.shape)])"
    return builder.assign(f"pypto.fillpad({value})", tuple(axis.whole() for axis in value.axes), value.dtype, numpy)


STEPS = steps(
    *(merge_axes, split_axis, unsqueeze, transpose_last_two, transpose_outer, transpose_across),
    *(window, reinterpret, concat, scratch, pad, fill_padding),
)
