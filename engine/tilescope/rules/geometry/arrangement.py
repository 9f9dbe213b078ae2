"""Padding, joining, splitting, gathering and reshaping."""

from collections.abc import Sequence

from tilescope.diagnostics import Message, Words
from tilescope.inference.context import RuleError
from tilescope.rules.families import checked_axis
from tilescope.rules.geometry.conditions import require
from tilescope.rules.geometry.sizes import (
    ONE,
    ZERO,
    agree,
    at_least,
    check_count,
    distinct_axes,
    exact_quotient,
    listed,
    replaced,
    with_rank,
)
from tilescope.symbolic import Expr, Kind, Shape, Simplifier, apply, product


def pad(simplify: Simplifier, shape: Shape, before: Sequence[Expr], after: Sequence[Expr]) -> Shape:
    """A negative amount crops."""
    sizes = [size + first + last for size, first, last in zip(shape, before, after, strict=True)]
    return tuple(
        at_least(simplify, Message("axis {axis} after padding", axis=d), size, 0) for d, size in enumerate(sizes)
    )


def concat(simplify: Simplifier, shapes: Sequence[Shape], axis: int, name: Words = "axis") -> Shape:
    result = shapes[0]
    axis = checked_axis(axis, len(result), name)
    for index, shape in enumerate(shapes[1:], 1):
        if len(shape) != len(result):
            cause = "input {index} has rank {found}, and must have rank {rank} like those before it"
            raise RuleError(cause, index=index, found=len(shape), rank=len(result))
        result = tuple(
            a + b
            if d == axis
            else agree(
                simplify, Message("axis {axis} of input {index}", axis=d, index=index), b, "that of those before it", a
            )
            for d, (a, b) in enumerate(zip(result, shape, strict=True))
        )
    return result


def _wildcard(name: str, sizes: Sequence[Expr]) -> int | None:
    """Where the one -1 is, if there is one."""
    places = [i for i, size in enumerate(sizes) if size.constant is not None and size.constant < 0]
    if len(places) > 1 or any(sizes[i].constant != -1 for i in places):
        cause = "{name} is {sizes}, and must have nothing negative except one -1"
        raise RuleError(cause, name=name, sizes=listed(sizes))
    return places[0] if places else None


def split(simplify: Simplifier, shape: Shape, axis: int, sizes: Sequence[Expr], name: str = "split") -> list[Shape]:
    """One part for each size, where a -1 takes what the others leave."""
    axis, parts = checked_axis(axis, len(shape)), list(sizes)
    if (rest := _wildcard(name, sizes)) is None:
        agree(
            simplify,
            Message("the sum of {name}", name=name),
            sum(parts, ZERO),
            Message("axis {axis} of the input", axis=axis),
            shape[axis],
        )
    else:
        left = shape[axis] - sum(parts[:rest] + parts[rest + 1 :], ZERO)
        parts[rest] = at_least(simplify, Message("what {name} leaves for its -1", name=name), left, 0)
    return [replaced(shape, axis, part) for part in parts]


def gather(simplify: Simplifier, shape: Shape, indices: Shape, axis: int, batch_dims: int = 0) -> Shape:
    """The axes of `indices` take the place of `axis`, apart from the first `batch_dims`, which the two share."""
    axis = checked_axis(axis, len(shape))
    shared = batch_dims + len(indices) if batch_dims < 0 else batch_dims
    if not 0 <= shared <= min(axis, len(indices)):
        cause = "batch_dims is {found}, and must select from 0 to {most} axes, given axis and the rank of indices"
        raise RuleError(cause, found=batch_dims, most=min(axis, len(indices)))
    batch = [agree(simplify, f"indices.shape[{d}]", indices[d], f"x.shape[{d}]", shape[d]) for d in range(shared)]
    return (*batch, *shape[shared:axis], *indices[shared:], *shape[axis + 1 :])


def _factors(simplify: Simplifier, sizes: Sequence[Expr]) -> list[Expr]:
    simple = simplify.shape(sizes)
    return [factor for size in simple for factor in (size.args if size.kind is Kind.MUL else (size,))]


def _remaining_size(simplify: Simplifier, shape: Shape, others: Sequence[Expr]) -> Expr:
    # Cancel common factors first: the simplifier cannot, as it does not know that they are not 0.
    above, under = _factors(simplify, shape), []
    for factor in _factors(simplify, others):
        if factor in above and factor is not ZERO:
            above.remove(factor)
        else:
            under.append(factor)
    if simplify(product(under)) is ZERO:
        raise RuleError("the other sizes of shape are {sizes}, and must not hold a 0 beside a -1", sizes=listed(others))
    if (count := product(shape)).constant is not None:
        exact_quotient(simplify, "the number of elements of the input", count, product(others))
    cause = Message(
        "the input has {count} elements, which do not divide by the other sizes of shape, {sizes}",
        count=count, sizes=tuple(others),
    )  # fmt: skip
    if simplify.bounds(product(others)).low < 1:
        require(apply(Kind.NE, product(others), 0), cause)
    size = simplify(product(above) // product(under))
    if under and count.constant is None and not simplify.same(size * product(under), product(above)):
        require(apply(Kind.EQ, product(above) % product(under), 0), cause)
    return size


def reshape(simplify: Simplifier, shape: Shape, target: Sequence[Expr], *, allow_zero: bool = False) -> Shape:
    """A -1 takes the elements left over. A 0 copies the input's size at that place, unless `allow_zero`."""
    sizes = list(target)
    for d, size in enumerate(target):
        if size is ZERO and not allow_zero:
            if d >= len(shape):
                cause = "shape[{d}] is 0, which copies an axis, and the input has only {rank}"
                raise RuleError(cause, d=d, rank=len(shape))
            sizes[d] = shape[d]
    if (rest := _wildcard("shape", sizes)) is None:
        agree(simplify, "the number of elements in shape", product(sizes), "that of the input", product(shape))
    else:
        sizes[rest] = _remaining_size(simplify, shape, sizes[:rest] + sizes[rest + 1 :])
    return tuple(sizes)


def transpose(shape: Shape, perm: Sequence[int]) -> Shape:
    check_count("perm", perm, len(shape))
    return tuple(shape[axis] for axis in distinct_axes("perm", perm, len(shape)))


def tile(simplify: Simplifier, shape: Shape, multiples: Shape) -> Shape:
    """The shorter of the two gets 1s in front."""
    rank = max(len(shape), len(multiples))
    pairs = zip(with_rank(shape, rank), with_rank(multiples, rank), strict=True)
    return tuple(size * at_least(simplify, "a number of repeats", times, 0) for size, times in pairs)


def squeeze(simplify: Simplifier, shape: Shape, axes: Sequence[int]) -> Shape | None:
    """No axes means all those of size 1, and then the rank is unknown (None) if some size may or may not be 1."""
    if not axes:
        kept = tuple(size for size in shape if simplify(size) is not ONE)
        return kept if all(simplify.bounds(size - 1).truth for size in kept) else None
    chosen = {checked_axis(axis, len(shape), "axes") for axis in axes}
    for axis in chosen:
        agree(
            simplify,
            Message("axis {axis} of the input", axis=axis),
            shape[axis],
            "the size of an axis that can be removed",
            ONE,
        )
    return tuple(size for d, size in enumerate(shape) if d not in chosen)


def unsqueeze(shape: Shape, axes: Sequence[int]) -> Shape:
    """The axes are places in the result."""
    rank, sizes = len(shape) + len(axes), iter(shape)
    added = distinct_axes("axes", axes, rank)
    return tuple(ONE if d in added else next(sizes) for d in range(rank))
