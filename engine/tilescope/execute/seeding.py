"""Seeded arrays for a kernel's parameters, inside the domains of its logarithms, roots, divisors and indices."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from math import prod
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np

from tilescope.diagnostics import Place
from tilescope.execute.arrays import as_array, sizes_of
from tilescope.execute.executable import Executable, stated_array
from tilescope.execute.fitting import UNCONSTRAINED_SIZE, Elements, Fit, fit
from tilescope.execute.instructions import cannot_evaluate
from tilescope.execute.machine import check_bytes
from tilescope.execute.meeting import corrections, values_of
from tilescope.execute.variables import UPDATED_INPUT, Parameter, Slot, slots_of
from tilescope.graph.model import Function, Operation, TensorId
from tilescope.kernel.preconditions.claims import tensor_of
from tilescope.kernel.preconditions.concrete import MAX_CASES
from tilescope.kernel.preconditions.stated import read_comments
from tilescope.kernel.site import Site
from tilescope.kernel.whole import Kernel, read_kernel
from tilescope.rules.tile.numeric.interface import Array, Sizes
from tilescope.rules.tile.numeric.rounding import is_float, storage_type
from tilescope.symbolic import Evaluator, Expr, ExpressionError, name_of, runtime, variables
from tilescope.symbolic.evaluate import element_name

_NEEDS_POSITIVE = frozenset({"LN", "SQRT", "RSQRT", "POW", "POWS", "LOG1P", "LOG2", "LOG10"})
_GIVES_POSITIVE = frozenset({"EXP", "EXP2", "ABS", "RELU", "EXPANDEXPDIF"})
_PAGED = ("GATHER_IN_L1", "GATHER_IN_UB")
_INDEXING = frozenset({
    "GATHER", "GATHER_ELEMENT", "GATHER_FROM_UB", "SCATTER", "SCATTER_ELEMENT", "INDEX_ADD", "INDEX_ADD_UB",
    *UPDATED_INPUT, *_PAGED,
})  # fmt: skip
_SMALL_INTEGERS = 1, 8
_CORRECTIONS = 6
_STEPS = 64
"""Seeded floating-point numbers are multiples of 1 / 64, which BF16 holds exactly."""
_PERIOD = 1_000_003
"""A larger array repeats its numbers, which is quicker than to draw them. No stride shares a factor with this prime."""


class Inputs(NamedTuple):
    arrays: dict[str, Array]
    values: dict[str, int]
    """The symbols that no array's size gives."""


def kernel_of(executable: Executable) -> Kernel:
    """Inputs come from the tensor graphs, so that every pass gets the same ones."""
    run = executable.graphs.run
    return run.memo.get(Kernel, lambda: read_kernel(replace(run, chosen_pass=None, chosen_function=None)))


def stated_kernel_of(executable: Executable) -> Kernel:
    """Under the preconditions of its comments. They are read each time, since the source can be edited."""
    kernel = kernel_of(executable)
    return kernel.under(stated) if (stated := read_comments(kernel)[0]) else kernel


def seeded_inputs(
    executable: Executable, bound: Mapping[str, int] = {}, seed: int = 0, given: Mapping[str, Any] = {},
    max_bytes: int | None = None, place: Place | None = None, expected: Sequence[Expr] = (),
) -> Inputs:  # fmt: skip
    """An array for each parameter that `given` lacks. The same seed gives the same arrays.

    `bound` can be a finding's witness. What it leaves open meets the stated preconditions, and the conditions on sizes
    in `expected`, where it can. An output that is not read starts as zeros.
    """
    kernel, free = stated_kernel_of(executable), set(map(name_of, kernel_of(executable).free_sizes))
    leading, following = dict[str, int](), dict[str, int]()
    for _ in range(_CORRECTIONS):
        inputs, found = _seeded(executable, {**leading, **following, **bound}, seed, given, max_bytes, place)
        values = values_of(kernel, inputs.arrays, found.sizes | inputs.values)
        # `lengths[i]` in `bound` gives all elements of its tensor.
        whole = {tensor_of(e) for e in kernel.elements if name_of(e) in bound and variables(e.args[1:])}
        kept = (*(f"{name}[" for name in (*given, *whole)), *(f"{name}.shape[" for name in given))
        fixed = {name: n for name, n in values.items() if name.startswith(kept)}
        ascending = {name for name, elements in found.elements.items() if elements.is_ascending}
        more = corrections(kernel, values, fixed | dict(bound), expected, free, ascending)
        if not any(more):
            break
        leading |= more.leading
        following = {} if more.leading else following | more.following
    return inputs


def _seeded(
    executable: Executable, bound: Mapping[str, int], seed: int, given: Mapping[str, Any], max_bytes: int | None,
    place: Place | None,
) -> tuple[Inputs, Fit]:  # fmt: skip
    kernel, place = kernel_of(executable), place or executable.place
    parameters = {**executable.variables.doubtful, **executable.parameters}
    arrays = {name: stated_array(p) for name, p in parameters.items() if p.values is not None}
    arrays |= {name: as_array(given[name], name, place, p.dtype) for name, p in parameters.items() if name in given}
    known = sizes_of(arrays, parameters, bound, place) | dict(_given_elements(kernel, arrays))
    # Fitting goes through every loop, so sizes that are too large already are refused before it.
    least = dict.fromkeys(map(name_of, _sizes(kernel, parameters)), 1) | known
    _check_bytes(executable, {name: p for name, p in parameters.items() if name not in arrays}, least, max_bytes)
    try:
        found = fit(kernel, known, seed)
    except ExpressionError as error:
        raise cannot_evaluate(executable.place, error) from None
    values = dict.fromkeys(map(name_of, _sizes(kernel, parameters)), UNCONSTRAINED_SIZE) | found.sizes
    evaluate = Evaluator(values)
    limits, positive = _index_limits(kernel, evaluate), _positive_slots(kernel, parameters)
    _check_bytes(executable, {name: p for name, p in parameters.items() if name not in arrays}, values, max_bytes)
    for name, parameter in parameters.items():
        if name in arrays:
            continue
        shape = _shape(parameter, values)
        # Each array has its own stream, so that a change to one size leaves the other arrays as they are.
        random = np.random.default_rng([seed, crc32(name.encode(errors="replace"))])
        if name in found.elements:
            arrays[name] = _scalars(found.elements[name], shape, known, random)
        elif not parameter.is_read:
            arrays[name] = np.zeros(shape, storage_type(parameter.dtype or "BOOL"))
        else:
            arrays[name] = _data(parameter.dtype, shape, limits.get(parameter.slot), parameter.slot in positive, random)
            _set_elements(name, arrays[name], bound)
    from_arrays = sizes_of(arrays, parameters, {}, place)
    symbols = {name: n for name, n in values.items() if name not in from_arrays and name.isidentifier()}
    return Inputs(arrays, symbols), found


def _set_elements(name: str, array: Array, bound: Mapping[str, int]) -> None:
    """A precondition can speak of indices that the kernel reads as a tile, and never as numbers."""
    if array.dtype.kind in "iu" and any(key.startswith(f"{name}[") for key in bound):
        limits = np.iinfo(array.dtype)
        for index in islice(np.ndindex(array.shape), MAX_CASES):
            array[index] = min(max(bound.get(element_name(name, index), int(array[index])), limits.min), limits.max)


def _check_bytes(
    executable: Executable, parameters: Mapping[str, Parameter], values: Mapping[str, int], limit: int | None
) -> None:
    total = 0
    for name, parameter in parameters.items():
        total += prod(_shape(parameter, values)) * storage_type(parameter.dtype or "BOOL", executable.exact).itemsize
        check_bytes(total, name, executable.place, limit)


def _given_elements(kernel: Kernel, arrays: Mapping[str, Array]) -> Iterator[tuple[str, int]]:
    for name in {runtime.indexed_tensor(term) for term in kernel.variables}.intersection(arrays):
        assert name is not None
        if arrays[name].dtype.kind in "iu" or np.isfinite(arrays[name]).all():
            yield from ((element_name(name, at), int(value)) for at, value in np.ndenumerate(arrays[name]))


def _sizes(kernel: Kernel, parameters: Mapping[str, Parameter]) -> list[Any]:
    declared = variables(size for parameter in parameters.values() for size in parameter.shape or ())
    return [*declared, *(term for term in kernel.variables if runtime.sized_tensor(term) or not term.args)]


def _shape(parameter: Parameter, values: Mapping[str, int]) -> Sizes:
    if parameter.shape is not None:
        sizes = Evaluator(values).shape(parameter.shape) or ()
        return tuple(UNCONSTRAINED_SIZE if n is None else max(n, 0) for n in sizes)
    names = [name_of(runtime.size_of(parameter.name, axis)) for axis in range(8)]
    rank = max((axis + 1 for axis, name in enumerate(names) if name in values), default=1)
    return tuple(values.get(name, 1) for name in names[:rank])


def _scalars(elements: Elements, shape: Sizes, bound: Mapping[str, int], random: np.random.Generator) -> Array:
    array = np.empty(shape, np.int32)
    for index in np.ndindex(shape):
        array[index] = np.clip(elements.at(index, bound, random), -(2**31), 2**31 - 1)
    return array


def _data(dtype: str, shape: Sizes, limit: int | None, is_positive: bool, random: np.random.Generator) -> Array:
    kind = storage_type(dtype)
    if is_float(dtype):
        # No magnitude is near 0, so that a lost or an extra element changes a sum by more than rounding does.
        count = min(prod(shape), _PERIOD)
        steps = random.integers(_STEPS // 4, _STEPS + 1, count, np.int8)
        if not is_positive and dtype != "FP8E8M0":
            steps *= random.integers(0, 2, count, np.int8) * 2 - 1
        data = (np.arange(-_STEPS, _STEPS + 1) / _STEPS).astype(kind)[steps.astype(np.int16) + _STEPS]
        return np.resize(data, shape)
    if limit is not None:
        # Indices repeat only where they must, since the order of two writes to one place is not defined.
        return np.resize(random.choice(limit, min(limit, max(prod(shape), 1)), replace=False), shape).astype(kind)
    if dtype == "UINT64":
        # The matrix unit takes its scales in this type, as the bits of a float32.
        return (random.integers(1, 5, shape) / _STEPS).astype(np.float32).view(np.uint32).astype(kind)
    low, high = (0, 2) if dtype == "BOOL" else _SMALL_INTEGERS
    return np.resize(random.integers(low, high, min(prod(shape), _PERIOD)).astype(kind), shape)


def _sources(function: Function, tensor: TensorId, stops: frozenset[str] = frozenset()) -> Iterator[Slot]:
    """The variables from which a tensor is computed."""
    pending, seen = [tensor], {tensor}
    for current in pending:
        if current in function.incasts:
            yield from slots_of(function, current)
        for writer in function.writers.get(current, ()):
            is_square = writer.opcode == "MUL" and len(set(writer.inputs)) == 1
            if not stops or not (writer.opcode in stops or is_square):
                pending += [source for source in writer.inputs if source not in seen]
                seen.update(writer.inputs)


def _positive_slots(kernel: Kernel, parameters: Mapping[str, Parameter]) -> set[Slot | None]:
    found: set[Slot | None] = set()
    for function in {site.result.function for site in kernel.sites}:
        for operation in function.operations:
            if operation.opcode in _NEEDS_POSITIVE and operation.inputs:
                found.update(_sources(function, operation.inputs[0], _GIVES_POSITIVE))
    own = {parameter.slot for parameter in parameters.values()}
    # A tensor from another function can come from any parameter.
    return found if found <= own else own


def _index_limits(kernel: Kernel, evaluate: Evaluator) -> dict[Slot | None, int]:
    """For each variable that is used as indices, the size of the smallest axis that they index."""
    limits: dict[Slot | None, int] = {}
    for site in kernel.sites:
        for operation in site.operations:
            for tensor, limit in _indices(site, operation, evaluate):
                for slot in _sources(site.result.function, tensor):
                    limits[slot] = max(min(limits.get(slot, limit), limit), 1)
    return limits


def _indices(site: Site, operation: Operation, evaluate: Evaluator) -> Iterator[tuple[TensorId, int]]:
    opcode, inputs, attributes = operation.opcode, operation.inputs, operation.attributes
    if opcode == "ONEHOT" and isinstance(classes := attributes.get("num_classes"), int):
        yield inputs[0], classes
    if opcode not in _INDEXING or len(inputs) < max(2, 3 * (opcode in (*_PAGED, *UPDATED_INPUT))):
        return
    table = [n or 1 for n in evaluate.shape(site.limit(inputs[UPDATED_INPUT.get(opcode, 0)])) or (1,)]
    if opcode in _PAGED:
        rows = attributes.get("block_size") or attributes.get("blocksize")
        rows = rows if isinstance(rows, int) else 1
        yield inputs[1], rows * ((evaluate.shape(site.limit(inputs[2])) or (1,))[-1] or 1)
        yield inputs[2], table[0] // rows
    elif opcode == "INDEX_OUTCAST":
        yield inputs[1], prod(table[: max(len(table) // 2, 1)])
    elif opcode == "INDEX_PUT":
        yield from zip(inputs[2:], table, strict=False)
    elif isinstance(axis := attributes.get("axis", 0), int) and -len(table) <= axis < len(table):
        yield inputs[-1 if opcode.startswith("INDEX_ADD") else 1], table[axis]
