"""Runs the NumPy that the generator writes beside each kernel. It shares no code with the engine.

A chain of random steps can be ill-conditioned: a floor after a sum turns one rounding error into a whole unit. So the
NumPy runs several more times with noise where rounding may differ, and the spread of its results sets each tolerance.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from conformance.generator import Kernel
from conformance.generator.model import DType, Parameter

Array: TypeAlias = NDArray[Any]

TYPES: dict[str, Any] = {
    "F32": np.float32, "F16": np.float16, "BF16": ml_dtypes.bfloat16, "I64": np.int64, "I32": np.int32,
    "I16": np.int16, "I8": np.int8, "BOOL": np.bool_,
}  # fmt: skip
EPSILONS = {"F32": 2.0**-23, "F16": 2.0**-10, "BF16": 2.0**-7}
NOISE_IN_EPSILONS = 2
NOISY_PAIRS = 6
SPREADS_ALLOWED = 8
COARSEST_TOLERANCE = 0.1
"""Of an element's size plus the typical size. An element whose tolerance is wider is not compared."""
SHIFT_BITS = 16
SMALL_INTEGERS = 12


@dataclass(frozen=True)
class Case:
    """One way to call every kernel."""

    name: str
    length: Callable[[int], int]
    """Of a dynamic axis, from the size of its block."""
    is_signed: bool


CASES = (
    Case("signed values in two and a half blocks", lambda block: 2 * block + block // 2 + 1, is_signed=True),
    # These keep logarithms, roots and long products finite.
    Case("positive values in one block and one element", lambda block: block + 1, is_signed=False),
)


def arguments(kernel: Kernel, case: Case) -> dict[str, Array]:
    """An array for each parameter. An output holds random numbers too, so an element that is not written shows."""
    rng = np.random.default_rng(kernel.seed)
    return {each.name: _draw(rng, each, case).astype(TYPES[each.dtype.name]) for each in kernel.parameters}


def _draw(rng: np.random.Generator, parameter: Parameter, case: Case) -> Array:
    shape = [
        axis.extent or axis.extent_for(case.length(axis.loop.block if axis.loop else 0)) for axis in parameter.axes
    ]
    if parameter.below and np.prod(shape[1:]) == 1:
        # Rows that are written in one iteration must differ, since the tiles have no order.
        return np.resize(rng.permutation(parameter.below), shape)
    if parameter.below:
        return rng.integers(parameter.below, size=shape)
    if parameter.dtype == DType.I64:
        return (rng.integers(1, 64, shape) / 64).astype(np.float32).view(np.uint32)
    if parameter.dtype.name not in EPSILONS:
        return rng.integers(-SMALL_INTEGERS * case.is_signed, SMALL_INTEGERS, shape)
    return rng.normal(0, 3, shape) if case.is_signed else rng.uniform(0.4, 2.1, shape)


class _Vocabulary:
    """The functions that the generated NumPy calls. Numbers are float64 or int64, rounded to their dtype."""

    def __init__(self, seed: int, direction: int) -> None:
        self.rng, self.direction = np.random.default_rng(seed), direction

    def names(self) -> dict[str, object]:
        return {"np": np} | {each.__name__: each for each in (self.held, self.noisy, self.bits, shift, scales)}

    def _signs(self, shape: tuple[int, ...]) -> Array:
        return self.direction * (2 * self.rng.integers(2, size=shape) - 1)

    def held(self, values: Array, dtype: str) -> Array:
        """A copy, rounded. With noise, a result that the chip does not define is replaced by an arbitrary one."""
        if dtype == "BOOL":
            return values
        if dtype in EPSILONS:
            result = values.astype(TYPES[dtype]).astype(np.float64)
            is_undefined = ~np.isfinite(result)
        else:
            is_undefined = ~(np.abs(values) < 2**31) & (values.dtype.kind == "f")
            result = np.where(is_undefined, 0, values).astype(np.int64).astype(TYPES[dtype]).astype(np.int64)
        if self.direction and is_undefined.any():
            arbitrary = self._signs(result.shape) * np.exp(self.rng.uniform(-3, 9, result.shape)) + (self.direction > 0)
            return np.where(is_undefined, arbitrary.astype(result.dtype), result)
        return result

    def noisy(self, values: Array, dtype: str = "F32") -> Array:
        """For a term of a sum, or a result that is not rounded correctly."""
        if values.dtype.kind != "f" or not self.direction:
            return values
        # Noises of one size would often cancel from one step to the next.
        sizes = self.rng.uniform(0.5, 2, values.shape) * NOISE_IN_EPSILONS * EPSILONS[dtype]
        return np.asarray(values * (1 + self._signs(values.shape) * sizes))

    def bits(self, values: Array, dtype: str) -> Array:
        """The bytes of float32 numbers, read as another type."""
        return np.asarray(np.ascontiguousarray(values, np.float32).view(TYPES[dtype]), np.float64)


def shift(count: Array) -> Array:
    """A count outside the word shifts every bit out."""
    return np.where((count < 0) | (count > SHIFT_BITS), SHIFT_BITS, count)


def scales(words: Array) -> Array:
    return words.astype(np.uint32).view(np.float32)


def _run(kernel: Kernel, given: Mapping[str, Array], seed: int = 0, direction: int = 0) -> dict[str, Array]:
    arrays = {name: array.astype(np.int64 if array.dtype.kind == "i" else np.float64) for name, array in given.items()}
    names: dict[str, Any] = _Vocabulary(seed, direction).names()
    exec(kernel.reference, names)
    with np.errstate(all="ignore"):
        names["kernel"](**arrays)
    return arrays


@dataclass(frozen=True)
class Expected:
    """What a parameter holds after the call."""

    values: Array
    tolerance: Array
    is_compared: Array
    is_written: Array

    def differs(self, found: Array) -> Array:
        with np.errstate(invalid="ignore"):
            is_close = np.abs(found.astype(np.float64) - self.values) <= self.tolerance
        return np.asarray(self.is_compared & ~is_close)


def expected(kernel: Kernel, given: Mapping[str, Array]) -> dict[str, Expected]:
    plain = _run(kernel, given)
    noisy = [_run(kernel, given, seed, direction) for seed in range(NOISY_PAIRS) for direction in (1, -1)]
    results = {}
    for parameter in kernel.parameters:
        values = plain[parameter.name]
        is_finite = np.isfinite(values)
        with np.errstate(invalid="ignore"):
            spread = np.max([np.abs(run[parameter.name] - values) for run in noisy], axis=0)
            is_written = values != given[parameter.name].astype(values.dtype)
            rounding = NOISE_IN_EPSILONS * EPSILONS.get(parameter.dtype.name, 0) * np.abs(values)
            tolerance = SPREADS_ALLOWED * spread + np.where(is_written, rounding, 0)
            typical = np.median(np.abs(values[is_finite])) if is_finite.any() else 0
            is_compared = is_finite & (tolerance <= COARSEST_TOLERANCE * (np.abs(values) + typical))
        results[parameter.name] = Expected(values, tolerance, is_compared, is_written)
    return results
