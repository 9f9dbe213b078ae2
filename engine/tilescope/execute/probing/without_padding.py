"""A variant of a kernel whose reductions and products skip what holds no data, as if its valid shapes were right."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import partial

import numpy as np
from msgspec import structs

from tilescope.execute.executable import Executable
from tilescope.execute.plan import Action, Instruction, Plan
from tilescope.graph.model import Function, Operation, TensorId
from tilescope.inference.dependence import Flow
from tilescope.inference.flow import flow_of, mixed_axes, reads_of
from tilescope.rules.tile.numeric.interface import TAG, Computation, Input, Result, Step

_NEUTRAL = {"MAX": -np.inf, "MIN": np.inf, "PROD": 1.0}


def combined_axes(function: Function, operation: Operation) -> list[tuple[int, ...]]:
    """For each input of a reduction or a product, the axes whose elements it combines."""

    def static(tensor: TensorId) -> tuple[int, ...]:
        return function.tensors[tensor].unpadded or function.tensors[tensor].shape or ()

    reads = reads_of(function, operation, static) if flow_of(operation) in (Flow.REDUCE, Flow.MATMUL) else None
    return [tuple(mixed_axes(read)) for read in reads or ()]


def without_padding(executable: Executable) -> Executable:
    def mended(plan: Plan) -> Plan:
        return replace(plan, instructions=[mended_instruction(plan, step) for step in plan.instructions])

    def mended_instruction(plan: Plan, instruction: Instruction) -> Instruction:
        axes = combined_axes(plan.function, instruction.operation) if instruction.action is Action.COMPUTE else []
        if not instruction.function or not any(axes):
            return instruction
        return replace(instruction, function=partial(_skipping, instruction.function, axes))

    variant = copy(executable)
    variant.plans = {magic: mended(plan) for magic, plan in executable.plans.items()}
    return variant


def _skipping(function: Computation, axes: list[tuple[int, ...]], step: Step) -> Result | Sequence[Result]:
    neutral = next((number for kind, number in _NEUTRAL.items() if kind in step.opcode), 0.0)
    inputs = [_neutral(step, position, combined, neutral) for position, combined in enumerate(axes)]
    return function(structs.replace(step, inputs=inputs))


def _neutral(step: Step, position: int, axes: tuple[int, ...], neutral: float) -> Input:
    """A line with no data at all stays poisoned, since nothing says what its result should be."""
    source = step.inputs[position]
    if not axes or (block := step.read(position)).poison is None:
        return source
    is_skipped = (block.poison != 0) & ~block.poison.all(axes, keepdims=True)
    if block.data.dtype.kind in "iu":
        limits = np.iinfo(block.data.dtype)
        neutral = max(min(neutral, limits.max), limits.min)
    data = np.where(is_skipped, np.array(neutral).astype(block.data.dtype), block.data)
    poison = np.where(is_skipped, TAG(0), block.poison)
    return structs.replace(source, data=data, poison=poison if poison.any() else None)
