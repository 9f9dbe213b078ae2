"""Steps that read or write through a tensor of indices."""

from conformance.generator.builder import Builder, require
from conformance.generator.model import MAX_RANK, Axis, DType, Parameter, Value, with_axis
from conformance.generator.steps.elementwise import FLOATS
from conformance.generator.steps.operands import combine
from conformance.generator.steps.step import steps

TABLE_ROWS = 64
PAGE_ROWS = 8


def _indexed_axis(builder: Builder, value: Value) -> tuple[int, Axis]:
    """A whole axis to index, and the axis of the indices."""
    place = builder.pick_axis(value, lambda axis: axis.plain and axis.size > 1)
    return place, Axis(builder.rng.randint(2, value.axes[place].size))


def gather(builder: Builder, value: Value) -> Value:
    place, picked = _indexed_axis(builder, value)
    value = builder.convert(value, *FLOATS)
    indices = builder.load_indices(with_axis(value.axes, place, picked), value.axes[place].size)
    builder.tile(value.axes, value.dtype, whole=[place])
    numpy = f"np.take_along_axis({value}, {indices}, {place})"
    return builder.assign(f"pypto.gather({value}, {place}, {indices})", indices.axes, value.dtype, numpy)


def index_select(builder: Builder, value: Value) -> Value:
    place, picked = _indexed_axis(builder, value)
    value = builder.convert(value, *FLOATS)
    wanted = (Axis(2), picked) if value.rank < MAX_RANK and builder.chance(0.3) else (picked,)
    indices = builder.load_indices(wanted, value.axes[place].size)
    axes = with_axis(value.axes, place, *indices.axes)
    builder.tile(axes, value.dtype)
    numpy = f"np.take({value}, {indices}, {place})"
    return builder.assign(f"pypto.index_select({value}, {place}, {indices})", axes, value.dtype, numpy)


def embedding(builder: Builder, value: Value) -> Value:
    require(value.rank in (2, 3) and value.axes[-1].plain)
    value = builder.convert(value, *FLOATS)
    table = builder.load((Axis(TABLE_ROWS), value.axes[-1]), value.dtype)
    indices = builder.load_indices(value.axes[:-1], TABLE_ROWS)
    builder.tile(value.axes, value.dtype)
    rows = builder.assign(f"pypto.index_select({table}, 0, {indices})", value.axes, value.dtype, f"{table}[{indices}]")
    return combine(builder, value, rows)


def paged_rows(builder: Builder, rows: Axis, columns: Axis, dtype: DType) -> tuple[str, str]:
    """The leading arguments of a gather from a paged cache, and the rows that it gives."""
    cache = builder.load((Axis(TABLE_ROWS), columns), dtype)
    indices = builder.load_indices((Axis(1), rows), TABLE_ROWS)
    pages = builder.load_indices((Axis(1), Axis(TABLE_ROWS // PAGE_ROWS)), TABLE_ROWS // PAGE_ROWS)
    in_order = f"np.concatenate({cache}.reshape(-1, {PAGE_ROWS}, {columns.size})[{pages}[0]])"
    return f"{cache}, {indices}, {pages}, {PAGE_ROWS}", f"{in_order}[{indices}[0]]"


def gather_paged(builder: Builder, value: Value) -> Value:
    require(value.rank == 2 and value.axes[1].plain)
    value = builder.convert(value, *FLOATS)
    arguments, numpy = paged_rows(builder, value.axes[0], value.axes[1], value.dtype)
    builder.tile(value.axes, value.dtype)
    rows = builder.assign(f"pypto.experimental.gather_in_ub({arguments}, -2)", value.axes, value.dtype, numpy)
    return combine(builder, value, rows)


def gather_mask(builder: Builder, value: Value) -> Value:
    last = value.axes[-1]
    require(last.plain and last.size % 16 == 0)
    value = builder.convert(value, DType.F32)
    builder.tile(value.axes, value.dtype, whole=[value.rank - 1])
    builder.set_tile([*builder.tile_shape[:-1], last.size])
    pattern, first, stride = builder.rng.choice(((1, 0, 2), (2, 1, 2), (3, 0, 4), (6, 3, 4), (7, 0, 1)))
    axes = (*value.axes[:-1], Axis(last.size // stride))
    return builder.assign(
        f"pypto.gathermask({value}, {pattern})", axes, value.dtype, f"{value}[..., {first}::{stride}]"
    )


def _scatter(builder: Builder, value: Value, from_tensor: bool) -> Value:
    place, picked = _indexed_axis(builder, value)
    value = builder.convert(value, DType.F32)
    indices = builder.load_indices(with_axis(value.axes, place, picked), value.axes[place].size)
    source = builder.load(indices.axes, value.dtype) if from_tensor else 2.0
    builder.tile(value.axes, value.dtype, whole=[place])
    call = f"pypto.scatter({value}, {place}, {indices}, {source})"
    result = builder.assign(call, value.axes, value.dtype, str(value))
    builder.also(f"np.put_along_axis({result}, {indices}, {source}, {place})")
    return result


def scatter(builder: Builder, value: Value) -> Value:
    return _scatter(builder, value, from_tensor=True)


def scatter_constant(builder: Builder, value: Value) -> Value:
    return _scatter(builder, value, from_tensor=False)


def index_add(builder: Builder, value: Value) -> Value:
    require(value.rank >= 2)
    place, picked = _indexed_axis(builder, value)
    value = builder.convert(value, DType.F32)
    indices = builder.load_indices((picked,), value.axes[place].size)
    source = builder.load(with_axis(value.axes, place, picked), value.dtype)
    builder.tile(value.axes, value.dtype, whole=[place])
    added = f"noisy({source}).swapaxes({place}, -1) @ np.eye({value.axes[place].size})[{indices}]"
    numpy = f"noisy({value}) + ({added}).swapaxes({place}, -1)"
    return builder.assign(f"pypto.index_add({value}, {place}, {indices}, {source})", value.axes, value.dtype, numpy)


def _cache_for(builder: Builder, value: Value) -> tuple[Value, str]:
    """The value as rows, and a parameter that they update in place."""
    require(value.rank == 2 and value.axes[1].plain and value.axes[1].size % 8 == 0)
    value = builder.convert(value, DType.F32)
    cache = Parameter(f"p{len(builder.parameters)}", (Axis(TABLE_ROWS), value.axes[1]), value.dtype)
    return value, builder.declare(cache, (builder.rng.choice((TABLE_ROWS, None)), value.axes[1].size))


def index_put(builder: Builder, value: Value) -> Value:
    value, cache = _cache_for(builder, value)
    indices = builder.load_indices(value.axes[:1], TABLE_ROWS)
    builder.tile(indices.axes, DType.I32)
    builder.emit(f"pypto.index_put_({cache}, ({indices},), {value})", f"{cache}[{indices}] = {value}")
    return value


def scatter_update(builder: Builder, value: Value) -> Value:
    value, cache = _cache_for(builder, value)
    indices = builder.load_indices((value.axes[0], Axis(1)), TABLE_ROWS)
    builder.tile(value.axes, value.dtype, whole=[1])
    builder.set_tile((builder.tile_shape[0], value.axes[1].size))
    numpy = f"{cache}[{indices}[:, 0]] = {value}"
    builder.emit(f"{cache}.move(pypto.scatter_update({cache}, -2, {indices}, {value}))", numpy)
    return value


STEPS = steps(
    *(gather, index_select, embedding, gather_paged, gather_mask),
    *(scatter, scatter_constant, index_add, index_put, scatter_update),
)
