"""The table of steps that kernels are chained from. Each keeps a correct kernel correct."""

from conformance.generator.steps import cube, elementwise, indexing, layout, operands, reductions
from conformance.generator.steps.step import Step

ELEMENTWISE = elementwise.STEPS
STRUCTURAL = (*operands.STEPS, *reductions.STEPS, *layout.STEPS, *indexing.STEPS, *cube.STEPS)

__all__ = ["ELEMENTWISE", "STRUCTURAL", "Step"]
