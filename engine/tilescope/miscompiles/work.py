"""Estimates the work of a trial before it runs. It is counted, so that a busy machine gives the same verdict."""

from collections.abc import Iterable
from math import prod

from tilescope.execute.executable import Executable
from tilescope.execute.plan import Action, Instruction, Plan
from tilescope.rules.tile.numeric.interface import Array

_ELEMENTS_PER_STEP = 2**12
_PRODUCTS_PER_STEP = 2**18
_LARGEST_TILE = 2**26
"""A limit beyond this stands for a dynamic size."""


def work_of_bodies(executables: Iterable[Executable]) -> dict[str, int]:
    """By function, the steps that one iteration takes in all these graphs. A step is one small operation."""
    found: dict[str, int] = {}
    known: dict[Plan, int] = {}
    for executable in executables:
        for header in executable.graphs.headers:
            found[header.name] = found.get(header.name, 0) + _of_plan(executable.plans[header.magic], known)
    return found


def work_of_arrays(arrays: Iterable[Array]) -> int:
    """To seed them, and to convert and compare them."""
    return sum(array.size for array in arrays) * 4 // _ELEMENTS_PER_STEP


def _of_plan(plan: Plan, known: dict[Plan, int]) -> int:
    if plan not in known:
        known[plan] = sum(1 + (_of_plan(i.callee, known) if i.callee else _of_numbers(i)) for i in plan.instructions)
    return known[plan]


def _of_numbers(instruction: Instruction) -> int:
    if instruction.action in (Action.VIEW, Action.NOTHING) or not instruction.inputs or not instruction.outputs:
        return 0
    first, result = (prod(port.limit) for port in (instruction.inputs[0], instruction.outputs[0]))
    if (
        "MUL" in instruction.operation.opcode
        and "_B" in instruction.operation.opcode
        and max(first, result) < _LARGEST_TILE
    ):
        return first * instruction.outputs[0].limit[-1] // _PRODUCTS_PER_STEP + result // _ELEMENTS_PER_STEP
    moved = min(first, result)
    return moved // _ELEMENTS_PER_STEP if moved < _LARGEST_TILE else 0
