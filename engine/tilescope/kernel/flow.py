"""How an operation carries elements from its inputs to its output."""

from enum import Enum, auto
from typing import NamedTuple

from tilescope.graph.model import Operation, Version
from tilescope.inference.registry import RuleFunction, find_rule
from tilescope.rules.tile import broadcast, copies, create, cube, elementwise, layout, reduce, reshape, sort, untiled
from tilescope.symbolic import Shape, integer


class Flow(Enum):
    WINDOW = auto()
    """Takes a tile out of its input."""
    PLACE = auto()
    """Puts its input into a part of its output."""
    TRANSPOSE = auto()
    RESHAPE = auto()
    REDUCE = auto()
    """Every element along one axis can affect the result."""
    MATMUL = auto()
    ELEMENTWISE = auto()
    CHOICE = auto()
    """Elementwise, but a mask chooses between the values, and so can hide one."""
    ALIGNED = auto()
    """Keeps elements in their places, with no demand that the operands agree."""
    OTHER = auto()


_FLOWS: dict[Flow, list[RuleFunction]] = {
    Flow.WINDOW: [copies.view, copies.copy_in, copies.load_l0],
    Flow.PLACE: [copies.assemble, copies.copy_out, copies.copy_to_l1, layout.transpose_out],
    Flow.TRANSPOSE: [layout.transpose],
    Flow.RESHAPE: [reshape.reshape],
    Flow.REDUCE: [reduce.reduce_to_one, untiled.top_k, untiled.sort, sort.sort_blocks],
    Flow.MATMUL: [cube.matmul, cube.matmul_accumulate],
    Flow.ELEMENTWISE: [
        elementwise.elementwise, elementwise.follow_first_operand, elementwise.compare, elementwise.logical_and,
        elementwise.elementwise_with_full_scratch, elementwise.same_with_scratch_rows,
        broadcast.with_broadcast_operand,
    ],
    Flow.CHOICE: [elementwise.where, elementwise.where_counting_mask_bits],
    Flow.ALIGNED: [broadcast.expand, broadcast.fill_block, reduce.join_pair, create.pad, create.fill_padding],
}  # fmt: skip
_BY_RULE = {function: flow for flow, functions in _FLOWS.items() for function in functions}


class Factors(NamedTuple):
    """The axes of a matmul's first two inputs: K, and the M or N that reaches the result."""

    inner: tuple[int, int]
    outer: tuple[int, int]


def flow_of(operation: Operation, version: Version) -> Flow:
    rule = find_rule(operation.opcode, version)
    return _BY_RULE.get(rule.function, Flow.OTHER) if rule and operation.inputs else Flow.OTHER


def offset_of(operation: Operation, rank: int) -> Shape:
    """Where a window starts in its source, or a placed tile in its target."""
    zeros = (integer(0),) * rank
    offset, base = (operation.expressions(name) or zeros for name in ("offset", "base_offset"))
    return (
        tuple(at - start for at, start in zip(offset, base, strict=True)) if len(offset) == len(base) == rank else zeros
    )


def permutation(operation: Operation, rank: int) -> list[int]:
    """For each axis of the result, the input's axis. A swap is its own inverse."""
    axes, swap = list(range(rank)), operation.attributes.get("axes")
    if operation.attributes.get("l1_to_l0_transpose") is True or operation.opcode in ("L1_TO_L0At", "L1_TO_L0Bt"):
        swap = [0, 1]
    if isinstance(swap, list) and len(swap) == 2 and all(isinstance(k, int) and -rank <= k < rank for k in swap):
        axes[swap[0]], axes[swap[1]] = axes[swap[1]], axes[swap[0]]
    return axes


def reduced_axis(operation: Operation, rank: int) -> int:
    axis = operation.attributes.get("axis")
    return axis % rank if isinstance(axis, int) else rank - 1


def factors(operation: Operation, ranks: tuple[int, int], *, in_l0: bool) -> Factors:
    def is_transposed(name: str, by_opcode: bool) -> bool:
        return not in_l0 and bool(operation.attributes.get(name, by_opcode))

    left = (2, 1) if is_transposed("trans_a", operation.opcode.startswith("At")) else (1, 2)
    right = (1, 2) if is_transposed("trans_b", operation.opcode.endswith("Bt")) else (2, 1)
    return Factors((ranks[0] - left[0], ranks[1] - right[0]), (ranks[0] - left[1], ranks[1] - right[1]))


def overwrites(placement: Operation) -> bool:
    """False for a write that adds to what is there, as the pieces of a split K do."""
    return not any(placement.attributes.get(name) for name in ("atomic_add", "gm_acc"))
