"""Moves each sum of a float64 run by a few last bits, as another order of its terms would."""

import numpy as np

from tilescope.rules.tile.numeric.interface import Array, Step

_SUMS = ("SUM", "PROD", "MUL_B", "MULACC", "REDUCE_ACC", "CONV")
_LAST_BITS = 2.0**-48


class Noise:
    """Two runs in a row, from an even seed on, move each sum in opposite directions."""

    def __init__(self, seed: int) -> None:
        self._random, self._sign = np.random.default_rng(seed // 2), (-1) ** seed

    def __call__(self, step: Step, result: Array) -> Array:
        if result.dtype != np.float64 or not any(word in step.opcode for word in _SUMS):
            return result
        terms = np.abs(step.inputs[0].data)
        scale = np.abs(result) + terms.max(initial=0.0, where=np.isfinite(terms))
        moved: Array = result + self._sign * _LAST_BITS * scale * self._random.choice([-1.0, 1.0], result.shape)
        return np.where(np.isfinite(result), moved, result)
