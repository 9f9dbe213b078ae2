"""Steps for the cube unit: matrix products and convolutions."""

import math
from functools import partial

from conformance.generator.builder import Builder, require
from conformance.generator.model import Axes, Axis, DType, Value
from conformance.generator.steps.indexing import paged_rows
from conformance.generator.steps.layout import compute
from conformance.generator.steps.operands import combine
from conformance.generator.steps.step import Step, steps

CUBE_UNIT = 16
MAX_BATCHES = 4
MAX_SIDE = 128


def set_cube_tile(builder: Builder, m: Axis, k: Axis, n: Axis, dtype: DType, split_k: bool = False) -> None:
    """Cut each side in at most two for L0, and let L1 hold one or two such tiles."""
    require(max(m.size, k.size, n.size) <= MAX_SIDE)
    unit = CUBE_UNIT * (2 if dtype == DType.I8 else 1)
    tiles = []
    for place, axis in enumerate((m, k, n)):
        halved = split_k and place == 1
        inner = math.ceil(axis.size / (2 if halved else builder.rng.choice((1, 2))) / unit) * unit
        tiles.append([inner, inner * (1 if halved else builder.rng.choice((1, 2)))])
    builder.emit(f"pypto.set_cube_tile_shapes({tiles[0]}, {tiles[1]}, {tiles[2]}, {split_k})")


def batch_axes(value: Value) -> Axes:
    """The compiler multiplies every static batch, so these must be whole, and few."""
    batch = value.axes[:-2]
    require(not any(axis.partial for axis in batch) and math.prod(axis.size for axis in batch) <= MAX_BATCHES)
    return batch


def product(left: Value, right: Value, a_trans: bool = False, b_trans: bool = False) -> str:
    """In NumPy."""
    turned = ".swapaxes(-1, -2)"
    return f"noisy(noisy({left}){turned * a_trans} @ {right}{turned * b_trans})"


def _sides(builder: Builder, value: Value, transposed: bool) -> tuple[Axis, Axis, Axis]:
    """M and K of the value as a left operand, and a new N, which takes over a loop that K carries."""
    require(value.rank >= 2)
    m, k = reversed(value.axes[-2:]) if transposed else value.axes[-2:]
    require(k.size > 1 and not k.pinned)
    return m, k, Axis(builder.rng.choice((16, 24, 32, 48, 64)), k.loop)


def matmul(a_trans: bool, b_trans: bool, builder: Builder, value: Value) -> Value:
    """The value is the left or the right operand, with or without batch axes."""
    is_left = builder.chance(0.7)
    own_transposed, other_transposed = (a_trans, b_trans) if is_left else (not b_trans, not a_trans)
    own, k, new = _sides(builder, value, own_transposed)
    batch = batch_axes(value)
    value = builder.convert(value, DType.F16, DType.BF16, DType.F32)
    free = Axis(new.size)
    other = builder.load((*batch, *((free, k) if other_transposed else (k, free))), value.dtype)
    left, right, m, n = (value, other, own, new) if is_left else (other, value, new, own)
    builder.tile((*batch, m, n), value.dtype)
    set_cube_tile(builder, m, k, n, value.dtype)
    call = f"pypto.matmul({left}, {right}, {DType.F32}, a_trans={a_trans}, b_trans={b_trans})"
    result = builder.assign(call, (*batch, m, n), DType.F32, product(left, right, a_trans, b_trans))
    return builder.restore_valid_shape(result, result.axes) if batch else result


def _multiply(
    builder: Builder, value: Value, dtypes: tuple[DType, DType], row: tuple[str, DType] | None, split_k: bool = False
) -> Value:
    """`value @ weights`, from the first type into the second, with an optional row of bias or scales."""
    require(value.rank == 2)
    m, k, n = _sides(builder, value, transposed=False)
    require(not split_k or k.size > CUBE_UNIT)
    value = builder.convert(value, dtypes[0])
    weights = builder.load((k, Axis(n.size)), value.dtype)
    extra, numpy = "", product(value, weights)
    if row:
        vector = builder.load((Axis(1), Axis(n.size)), row[1])
        extra = f', extend_params={{"{row[0]}": {vector}}}'
        numpy += f" * scales({vector})" if row[1] == DType.I64 else f" + noisy({vector})"
    builder.tile((m, n), *dtypes)
    set_cube_tile(builder, m, k, n, value.dtype, split_k)
    return builder.assign(f"pypto.matmul({value}, {weights}, {dtypes[1]}{extra})", (m, n), dtypes[1], numpy)


def matmul_bias(builder: Builder, value: Value) -> Value:
    return _multiply(builder, value, (DType.F16, DType.F32), ("bias_tensor", DType.F32))


def matmul_scaled(builder: Builder, value: Value) -> Value:
    return _multiply(builder, value, (DType.I8, DType.F16), ("scale_tensor", DType.I64))


def matmul_split_k(builder: Builder, value: Value) -> Value:
    return _multiply(builder, value, (DType.F16, DType.F32), None, split_k=True)


def matmul_twice(builder: Builder, value: Value) -> Value:
    """With whole, aligned operands the first product goes straight from L0C to L1."""
    require(value.rank == 2 and not value.is_partial and all(axis.size % CUBE_UNIT == 0 for axis in value.axes))
    require(value.axes[1].plain and max(axis.size for axis in value.axes) <= MAX_SIDE)
    value = builder.convert(value, DType.F16)
    builder.emit(f"pypto.set_cube_tile_shapes([32, 32], [32, 32], {builder.rng.choice(([16, 16], [32, 32]))})")
    for dtype in (DType.F16, DType.F32):
        weights = builder.load((value.axes[1], Axis(32)), DType.F16)
        call = f"pypto.matmul({value}, {weights}, {dtype})"
        value = builder.assign(call, (value.axes[0], Axis(32)), dtype, product(value, weights))
    return value


def matmul_paged(builder: Builder, value: Value) -> Value:
    require(value.rank == 2 and value.axes[1].plain)
    value = builder.convert(value, DType.F32)
    m, k, n = value.axes[0], Axis(builder.rng.choice((32, 64))), value.axes[1]
    arguments, numpy = paged_rows(builder, m, k, DType.F16)
    weights = builder.load((k, n), DType.F16)
    builder.tile(value.axes, DType.F16)
    set_cube_tile(builder, m, k, n, DType.F16)
    call = f"pypto.experimental.gather_in_l1({arguments}, {k.size}, False, False)"
    rows = builder.assign(call, (m, k), DType.F16, numpy)
    call = f"pypto.matmul({rows}, {weights}, {DType.F32})"
    return combine(builder, value, builder.assign(call, (m, n), DType.F32, product(rows, weights)))


def convolution(builder: Builder, value: Value) -> Value:
    batch, channels, height, width = value.axes
    require(value.dtype == DType.F16 and not batch.partial and all(axis.plain for axis in value.axes[1:]))
    filters, window = builder.rng.choice((16, 32)), builder.rng.choice((1, 3))
    weights = builder.load((Axis(filters), channels, Axis(window), Axis(window)), value.dtype)
    builder.set_tile((1, 16, 3, 16))
    builder.emit(
        "pypto.set_conv_tile_shapes(pypto.pypto_impl.TileL1Info(tileHin=3, tileHout=3, tileWin=16, tileWout=16, "
        f"tileCinFmap=16, tileCinWeight=16, tileN={filters}, tileBatch=1), "
        f"pypto.pypto_impl.TileL0Info(tileH=3, tileW=16, tileK={16 * window}, tileN={filters}))"
    )
    call = f"pypto.conv({value}, {weights}, {value.dtype}, [1, 1], {[window // 2] * 4}, [1, 1], extend_params={{}})"
    padded = f"np.pad(noisy({value}), {[(0, 0)] * 2 + [(window // 2, window // 2)] * 2})"
    shifted = f"{padded}[:, :, h : h + {height.size}, w : w + {width.size}]"
    numpy = (
        f'sum(np.einsum("nchw,fc->nfhw", {shifted}, {weights}[:, :, h, w]) for h, w in np.ndindex({window}, {window}))'
    )
    # The pass gives the copy's target the result's static shape, from an attribute that a dump loses. Only a local
    # target, unlike the kernel's output, still shows that shape.
    return compute(builder, builder.assign(call, (batch, Axis(filters), height, width), value.dtype, numpy))


STEPS = (
    *(
        Step(f"matmul_{'nt'[a_trans]}{'nt'[b_trans]}", partial(matmul, a_trans, b_trans))
        for a_trans in (False, True)
        for b_trans in (False, True)
    ),
    *steps(matmul_bias, matmul_scaled, matmul_split_k, matmul_twice, matmul_paged),
    Step("convolution", convolution, lambda rng: [1, 16, rng.choice((3, 6)), 16], alone=True),
)
