"""Checks the caller's arrays against a kernel's parameters, and converts them to the declared dtypes."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from tilescope.diagnostics import InputError, Message, Place
from tilescope.execute.variables import Parameter
from tilescope.rules.tile.numeric.interface import Array
from tilescope.rules.tile.numeric.rounding import is_float, storage_type
from tilescope.symbolic import Evaluator, Kind, name_of, runtime

_UNNAMED = "INCAST_SYMBOL"


def with_unnamed(arrays: Mapping[str, Any], parameters: Mapping[str, Parameter]) -> dict[str, Any]:
    """A dump loses the name of a parameter that is passed to `var`, say. It gets the one spare array that fits."""
    spare = {name: tuple(getattr(array, "shape", ())) for name, array in arrays.items() if name not in parameters}
    fitting = {
        name: [given for given, shape in spare.items() if _has_shape(parameter, shape)]
        for name, parameter in parameters.items()
        if name.startswith(_UNNAMED) and name not in arrays
    }
    claims = Counter(given for found in fitting.values() for given in found)
    matched = {name: arrays[found[0]] for name, found in fitting.items() if len(found) == 1 == claims[found[0]]}
    taken = {fitting[name][0] for name in matched}
    return {name: array for name, array in arrays.items() if name not in taken} | matched


def _has_shape(parameter: Parameter, shape: tuple[int, ...]) -> bool:
    sizes = parameter.shape or ()
    return len(sizes) == len(shape) and all(size.constant in (None, n) for size, n in zip(sizes, shape, strict=True))


def is_numeric(array: Array) -> bool:
    """NumPy knows the types of `ml_dtypes` only as opaque ones that convert to numbers."""
    return array.dtype.kind in "biuf" or (array.dtype.names is None and np.can_cast(array.dtype, np.float64))


def as_array(value: Any, name: str, place: Place, dtype: str = "") -> Array:
    """`np.savez` writes BF16 and FP8 as plain bytes, which are taken for the declared dtype if their width is its."""
    try:
        array = np.asarray(value)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(place, Message("{name} is not an array of numbers: {cause}", name=name, cause=error)) from None
    if dtype and array.dtype.type is np.void and array.dtype.names is None:
        kind = storage_type(dtype)
        array = array.view(kind) if kind.itemsize == array.itemsize and kind.type.__module__ != "numpy" else array
    if not is_numeric(array):
        cause = Message("{name} is not an array of numbers: {cause}", name=name, cause=f"dtype {array.dtype}")
        raise InputError(place, cause)
    return array


def converted(value: Any, parameter: Parameter, place: Place, *, exact: bool) -> Array:
    """Floating-point numbers are rounded, also in an exact run. A number that the dtype cannot hold is refused."""
    array, dtype = as_array(value, parameter.name, place, parameter.dtype), parameter.dtype
    if not dtype:
        return array
    kind = storage_type(dtype)
    with np.errstate(all="ignore"):
        result = array.astype(kind, copy=False)
        if result is not array and parameter.is_read:
            lost = np.isfinite(array) & ~np.isfinite(result) if is_float(dtype) else result != array
            if lost.any():
                index = np.unravel_index(lost.argmax(), lost.shape)
                cause = Message(
                    "{name}{index} is {value}, which does not fit in {dtype}",
                    name=parameter.name, index=[int(at) for at in index], value=array[index], dtype=dtype,
                )  # fmt: skip
                raise InputError(place, cause)
        return result.astype(storage_type(dtype, exact), copy=False)


def sizes_of(
    arrays: Mapping[str, Array], parameters: Mapping[str, Parameter], bound: Mapping[str, int], place: Place
) -> dict[str, int]:
    """The value of each size and symbol that the arrays give. Refuses an array of another shape than is declared."""
    values = dict(bound)
    for name, array in arrays.items():
        declared = parameters[name].shape
        for axis, n in enumerate(array.shape):
            values.setdefault(name_of(runtime.size_of(name, axis)), n)
            if declared and len(declared) == array.ndim and declared[axis].kind is Kind.SYMBOL:
                values.setdefault(declared[axis].name, n)
    evaluate = Evaluator(values)
    for name, array in arrays.items():
        if (declared := parameters[name].shape) is None:
            continue
        wanted = evaluate.shape(declared) or ()
        if len(wanted) != array.ndim or any(n not in (None, got) for n, got in zip(wanted, array.shape, strict=True)):
            is_ranked = len(wanted) == array.ndim
            shown = [size if n is None or not is_ranked else n for size, n in zip(declared, wanted, strict=True)]
            cause = Message(
                "{name} has the shape {found}, and must have the shape [{wanted}]",
                name=name, found=list(array.shape), wanted=", ".join(map(str, shown)),
            )  # fmt: skip
            raise InputError(place, cause)
    return values
