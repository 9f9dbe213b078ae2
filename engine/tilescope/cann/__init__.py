"""One CANN operator at a time: cases, their answers, ranges, traced axes and tiling."""

from tilescope.cann import reduction_tiling as reduction_tiling
from tilescope.cann.answer import Answer, RefusedError, infer_case
from tilescope.cann.case import Case, CaseTensor
from tilescope.cann.tilings import Platform, Split, Tiling, TilingContext, run_tiling, tiling
from tilescope.rules.cann.core.context import Call
from tilescope.rules.cann.core.registry import operator

__all__ = [
    "Answer", "Call", "Case", "CaseTensor", "Platform", "RefusedError", "Split", "Tiling", "TilingContext",
    "infer_case", "operator", "run_tiling", "tiling",
]  # fmt: skip
