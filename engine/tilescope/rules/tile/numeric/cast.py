"""Conversion between dtypes, in each rounding mode."""

from collections.abc import Callable
from enum import IntEnum
from typing import Any

import ml_dtypes
import numpy as np

from tilescope.inference.opcodes import computes
from tilescope.rules.tile.numeric.interface import Array, Block, Step
from tilescope.rules.tile.numeric.rounding import is_float, largest


class Mode(IntEnum):
    DEFAULT = 0
    NEAREST_EVEN = 1
    NEAREST_AWAY = 2
    DOWN = 3
    UP = 4
    TOWARDS_ZERO = 5
    ODD = 6


_MODES = {mode.value: mode for mode in Mode}
_SATURATES = {0: True, 1: False}


def _nearest_away(x: Array) -> Array:
    whole = np.trunc(x)
    return np.where(np.abs(x - whole) >= 0.5, whole + np.sign(x), whole)


_TO_WHOLE: dict[Mode, Callable[[Array], Array]] = {
    Mode.NEAREST_EVEN: np.rint,
    Mode.NEAREST_AWAY: _nearest_away,
    Mode.DOWN: np.floor,
    Mode.UP: np.ceil,
}


def saturated(whole: Array, kind: np.dtype[Any]) -> Array:
    """Whole numbers in an integer type, held at its limits. NaN gives 0."""
    limits = ml_dtypes.iinfo(kind)  # type: ignore[no-untyped-call]
    if whole.dtype.kind != "f":
        own = np.iinfo(whole.dtype)
        return np.clip(whole, max(limits.min, own.min), min(limits.max, own.max)).astype(kind)
    # A float may not hold the upper limit, but it always holds the power of two that follows.
    is_over = whole >= float(limits.max + 1)
    inside = np.where(is_over | np.isnan(whole), 0, np.maximum(whole, float(limits.min))).astype(kind)
    inside[is_over] = limits.max
    return inside


def _to_float(data: Array, kind: np.dtype[Any], mode: Mode) -> Array:
    nearest = data.astype(kind)
    if mode in (Mode.DEFAULT, Mode.NEAREST_EVEN):
        return nearest
    # The true value lies between the nearest number and one of its neighbours. The mode picks one of the two.
    true, near = data.astype(np.float64), nearest.astype(np.float64)
    limit = largest(kind)
    other = np.nextafter(nearest, np.where(true > near, limit, -limit).astype(kind))
    far = other.astype(np.float64)
    if mode is Mode.NEAREST_AWAY:
        takes_other = (np.abs(far - true) == np.abs(near - true)) & (np.abs(far) > np.abs(near))
    elif mode is Mode.ODD:
        takes_other = nearest.view(f"u{kind.itemsize}") % 2 == 0
    else:
        takes_other = {Mode.DOWN: near > true, Mode.UP: near < true}.get(mode, np.abs(near) > np.abs(true))
    return np.where(takes_other & (near != true) & np.isfinite(true), other, nearest)


@computes("CAST")
def cast(step: Step) -> Block:
    """By default, a float is cut towards zero to make an integer, and all else rounds to the nearest."""
    target, kind = step.outputs[0], step.output_type()
    source = step.read(0, target.valid)
    data, mode = source.data, step.choice("mode", _MODES, 0)
    if step.input().dtype == target.dtype and is_float(target.dtype):
        data = data if mode is Mode.DEFAULT else _TO_WHOLE.get(mode, np.trunc)(data)
    elif is_float(target.dtype):
        data = _to_float(data, kind, Mode.DEFAULT if step.exact else mode)
    elif target.dtype != "BOOL" and data.dtype.kind != "b":
        saturates = step.choice("satmode", _SATURATES, 1)
        if data.dtype.kind == "f":
            # Without saturation, a narrow result is the low bits of a 32-bit one.
            through = kind if saturates or kind.itemsize >= 4 else np.dtype(np.int32)
            data = saturated(_TO_WHOLE.get(mode, np.trunc)(data), through)
        elif saturates:
            data = saturated(data, kind)
    return Block(data, source.poison)
