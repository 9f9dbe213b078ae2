"""The faults that are planted in the middle of a chain of steps. Those of the frame are in `frame`."""

import re
from collections.abc import Callable
from dataclasses import replace

from conformance.generator.builder import Builder, require
from conformance.generator.model import MAX_RANK, Axis, DType, Fault, Loop, Value, with_axis
from conformance.generator.steps import cube, layout
from conformance.generator.steps.operands import ARITHMETIC
from conformance.generator.steps.reductions import reduce_axis


def _place_of(loop: Loop, value: Value) -> int:
    return next(place for place, axis in enumerate(value.axes) if axis.loop is loop)


def _sum_padding(builder: Builder, value: Value, loops: list[Loop]) -> Value:
    """Let the padding on the axes of `loops` reach a reduction."""
    for loop in loops:
        require(not loop.bound_by_output)
        value = reduce_axis(builder, value, _place_of(loop, value), "sum")
        builder.blame()
    return value


def reshape_loses_tail(builder: Builder, value: Value, loop: Loop) -> Value:
    value = layout.compute(builder, builder.convert(value, DType.F32))
    place = _place_of(loop, value)
    axes = with_axis(value.axes, place, value.axes[place].whole())
    if value.rank >= 2 and axes[-1].plain and axes[-2].plain:
        axes = (*axes[:-2], Axis(axes[-2].size * axes[-1].size))
        shape = f"*{value}.shape[:-2], -1"
    else:
        require(value.rank < MAX_RANK)
        splits = axes[-1].plain and axes[-1].size % 16 == 0
        axes = (*axes[:-1], Axis(2), Axis(axes[-1].size // 2)) if splits else (Axis(1), *axes)
        shape = f"*{value}.shape[:-1], 2, -1" if splits else f"1, *{value}.shape"
    value = layout.reshape(builder, value, axes, shape)
    builder.blame()
    return _sum_padding(builder, layout.compute(builder, value), [loop])


def view_widens(builder: Builder, value: Value, loop: Loop) -> Value:
    value = layout.compute(builder, builder.convert(value, DType.F32))
    # A view of the whole tensor would be removed, so this one also halves a free axis.
    free = builder.pick_axis(value, lambda axis: axis.plain and axis.size > 1)
    place = _place_of(loop, value)
    axes = with_axis(with_axis(value.axes, place, value.axes[place].whole()), free, Axis(value.axes[free].size // 2))
    value = builder.narrow(value, axes)
    builder.blame()
    return _sum_padding(builder, layout.compute(builder, value), [loop])


def scratch_loses_tail(builder: Builder, value: Value, loop: Loop) -> Value:
    value = builder.convert(value, DType.F32)
    start = len(builder.body)
    buffer, written = layout.fill_scratch(builder, value)
    value = layout.compute(builder, buffer)
    for line in range(start, len(builder.body)):
        if re.search(rf"\b{buffer}\b", builder.body[line]):
            builder.blamed.append(line)
    others = [axis.loop for axis in written if axis.loop and axis.partial and axis.loop is not loop]
    return _sum_padding(builder, value, [loop, *others])


def operands_disagree(builder: Builder, value: Value, loop: Loop) -> Value:
    value = builder.convert(value, DType.F32, DType.F16)
    place = _place_of(loop, value)
    last_block = f"pypto.min({loop.length} - ({loop.count} - 1) * {loop.block}, {loop.block})"
    other = builder.load(with_axis(value.axes, place, replace(value.axes[place], partial=last_block)), value.dtype)
    builder.blame()
    builder.tile(value.axes, value.dtype)
    operation = builder.rng.choice(("add", "sub", "mul", "maximum"))
    numpy = f"np.{ARITHMETIC[operation]}({value}, {other})"
    value = builder.assign(f"pypto.{operation}({value}, {other})", value.axes, value.dtype, numpy)
    builder.blame()
    return value


def matmul_k(builder: Builder, value: Value, loop: Loop) -> Value:
    place = _place_of(loop, value)
    require(value.rank >= 2 and place >= value.rank - 2)
    batch = cube.batch_axes(value)
    value = builder.convert(value, DType.F16)
    a_trans, b_trans = place == value.rank - 2, builder.chance(0.5)
    m, k, n = value.axes[-1 if a_trans else -2], value.axes[place], Axis(builder.rng.choice((16, 32, 48)))
    capped = replace(k, partial=f"pypto.min({k.valid}, {k.size // 2})")
    other = builder.load((*batch, n, capped) if b_trans else (*batch, capped, n), value.dtype)
    builder.blame()
    builder.tile((*batch, m, n), value.dtype)
    cube.set_cube_tile(builder, m, k, n, value.dtype)
    call = f"pypto.matmul({value}, {other}, {DType.F32}, a_trans={a_trans}, b_trans={b_trans})"
    value = builder.assign(
        call, (*batch, m, Axis(n.size, loop)), DType.F32, cube.product(value, other, a_trans, b_trans)
    )
    builder.blame()
    return builder.restore_valid_shape(value, value.axes) if batch else value


IN_CHAIN: dict[Fault, Callable[[Builder, Value, Loop], Value]] = {
    Fault.RESHAPE_LOSES_TAIL: reshape_loses_tail,
    Fault.VIEW_WIDENS: view_widens,
    Fault.SCRATCH_LOSES_TAIL: scratch_loses_tail,
    Fault.OPERANDS_DISAGREE: operands_disagree,
    Fault.MATMUL_K: matmul_k,
}
