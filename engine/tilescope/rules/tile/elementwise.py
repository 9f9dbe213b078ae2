"""Operations whose result has its operands' shape. Many also have a second output, which is working space."""

from collections.abc import Sequence

from tilescope.graph.dtypes import BYTES
from tilescope.graph.model import Version
from tilescope.inference.context import Operand, RuleContext, RuleError, RuleResult
from tilescope.inference.dependence import Axis, Dependence, Flow, Layout, Link, Read
from tilescope.inference.opcodes import Core, declare
from tilescope.inference.registry import rule
from tilescope.rules.tile.attributes import SCALAR
from tilescope.rules.tile.common import BLOCK_BYTES, with_axis
from tilescope.rules.tile.dependences import (
    ANY,
    ELEMENTWISE,
    along,
    broadcast,
    each_broadcast,
    follows,
    replaced,
)
from tilescope.symbolic import Expr, Shape, product

_ARITHMETIC = ("ADD", "SUB", "MUL", "DIV", "MAXIMUM", "MINIMUM", "EXPANDEXPDIF")
_REMAINDERS = ("REM", "REMS", "REMRS")
_IN_BOTH_VERSIONS = """
    ABS ADDS BITWISEAND BITWISEANDS BITWISELEFTSHIFT BITWISELEFTSHIFTS BITWISENOT BITWISEOR BITWISEORS
    BITWISERIGHTSHIFT BITWISERIGHTSHIFTS BITWISEXOR BITWISEXORS CEIL COPYSIGN CUM_SUM DIVS EXP EXP2 EXPM1 FLOOR GCD
    GCDS HUB HYPOT ISFINITE LN Log1p LReLU MAXS MINS MOD MODS MULS NEG POW RECIPROCAL REGISTER_COPY RELU ROUND RSQRT
    SBITWISELEFTSHIFT SBITWISERIGHTSHIFT SIGN SIGNBIT SQRT SUBS S_ADD S_ADDS S_DIV S_DIVS S_MAX S_MAXS S_MIN S_MINS
    S_MUL S_MULS S_SUB S_SUBS TRIUL TRUNC
"""
_MASK_BITS = 8
_LOGICAL_BATCH = 2048
_SCRATCH_ROWS = {"COSH": 1, "FLOORDIVS": 3, "ACOSH": 3, "FLOORDIV": 4, "SINH": 4, "ASINH": 4, "ATANH": 5, "TAN": 7}


def _compared(layout: Layout) -> list[Read] | None:
    reads = each_broadcast(layout)
    if layout.operation.attributes.get("cmp_mode") != 1:
        return reads
    packed = Axis(Link.FOLLOWS, len(layout.output) - 1, step=_MASK_BITS, width=_MASK_BITS)
    return [Read(replaced(r.axes, -1, packed)) if r.axes and r.axes[-1] != ANY else r for r in reads]


def _chosen(layout: Layout) -> list[Read] | None:
    if not layout.inputs:
        return None
    mask, *values = each_broadcast(layout)
    if mask.axes and layout.operation.attributes.get("where_bit_mode") == 1:
        mask = Read(replaced(mask.axes, -1, Axis(Link.FOLLOWS, len(layout.output) - 1, per=_MASK_BITS)))
    return [mask, *(value._replace(is_alternative=True) for value in values)]


def _sloped(layout: Layout) -> list[Read] | None:
    """A PRELU has a slope for each position on axis 1."""
    if len(layout.inputs) != 2 or len(layout.inputs[1]) != 1 or len(layout.output) < 2:
        return each_broadcast(layout)
    return [broadcast(layout.inputs[0], layout.output), Read((ANY if layout.inputs[1] == (1,) else follows(1),))]


_PRECISION = "precision_type"
_COMPARISON = "cmp_operation:integer cmp_mode:integer"
_COMPARED, _CHOSEN = Dependence(Flow.ELEMENTWISE, _compared), Dependence(Flow.CHOICE, _chosen)
_WHERE = f"{SCALAR} vectorscalar where_bit_mode:integer"

declare(
    """ABS ACOS ACOSH ASIN ASINH ATAN ATANH BITWISENOT CEIL COS COSH ERF ERFC EXP EXPM1 FLOOR HUB ISFINITE ISNAN LN
    LOGICALNOT Log1p NEG RECIPROCAL REGISTER_COPY RELU RSQRT SIGN SIGNBIT SIN SINH SQRT TAN TANH TRUNC""",
    "x -> out | scratch", ELEMENTWISE, Core.VECTOR, _PRECISION,
)  # fmt: skip
declare(
    """ADD ATAN2 BITWISEAND BITWISELEFTSHIFT BITWISEOR BITWISERIGHTSHIFT BITWISEXOR COPYSIGN DIV EXPANDEXPDIF FLOORDIV
    GCD HYPOT LOGICALAND MAXIMUM MINIMUM MOD MUL POW REM SUB S_ADD S_DIV S_MAX S_MIN S_MUL S_SUB""",
    "a b -> out | scratch", ELEMENTWISE, Core.VECTOR, f"{_PRECISION} brc_operand:integers brcb_idx broadcast_last_axis",
)  # fmt: skip
declare(
    """ADDS BITWISEANDS BITWISELEFTSHIFTS BITWISEORS BITWISERIGHTSHIFTS BITWISEXORS DIVS FLOORDIVS GCDS LReLU MAXS MINS
    MODS MULS POWS REMRS REMS SBITWISELEFTSHIFT SBITWISERIGHTSHIFT SUBS S_ADDS S_DIVS S_MAXS S_MINS S_MULS S_SUBS""",
    "x -> out | scratch", ELEMENTWISE, Core.VECTOR, f"{SCALAR} {_PRECISION}",
)  # fmt: skip
declare("EXP2", "x -> out | scratch scratch", ELEMENTWISE, Core.VECTOR, _PRECISION)
declare("AXPY", "a b -> out", ELEMENTWISE, Core.VECTOR, f"{SCALAR} brc_operand:integers brcb_idx")
declare("CAST", "x -> out | scratch", ELEMENTWISE, Core.VECTOR, "mode:integer satmode:integer")
declare("ROUND", "x -> out | scratch", ELEMENTWISE, Core.VECTOR, "decimals:integer pow_decimals scalar")
declare("TRIUL", "x -> out", ELEMENTWISE, Core.VECTOR, "dyn_scalar is_upper:flag")
declare("PRELU", "x slopes -> out | scratch", Dependence(Flow.ALIGNED, _sloped), Core.VECTOR, "axis:integer")
declare("CMP", "a b -> out | scratch", _COMPARED, Core.VECTOR, _COMPARISON)
declare("CMPS", "x -> out | scratch", _COMPARED, Core.VECTOR, f"{_COMPARISON} {SCALAR}")
declare("WHERE_TT", "mask a b -> out | scratch", _CHOSEN, Core.VECTOR, _WHERE)
declare("WHERE_TS WHERE_ST", "mask x -> out | scratch", _CHOSEN, Core.VECTOR, _WHERE)
declare("WHERE_SS", "mask -> out | scratch", _CHOSEN, Core.VECTOR, _WHERE)
declare("CUM_SUM CUM_PROD", "x -> out", along(Flow.SCAN, Link.RUNNING), Core.VECTOR, "axis:integer flag:flag")


def _is_broadcast(operand: Operand, axis: int) -> bool:
    """A static size of 1 broadcasts. So does the last axis of a BRCB, which is one value repeated."""
    if operand.static is None:
        return False
    if axis == len(operand.static) - 1 and [writer.opcode for writer in operand.writers] == ["BRCB"]:
        return True
    return operand.static[axis] == 1


def _picked_operand(op: RuleContext, shapes: Sequence[Shape], axis: int) -> int:
    spanning = [k for k, operand in enumerate(op.inputs) if not _is_broadcast(operand, axis)]
    if 0 < len(spanning) < len(shapes):
        return spanning[-1]
    constants = [shape[axis].constant for shape in shapes]
    return constants.index(None) if None in constants else min(range(len(shapes)), key=lambda k: constants[k] or 0)


def _operand_shapes(op: RuleContext) -> list[Shape]:
    rank = len(op.valid(0))
    return [op.valid(k, rank=rank) for k in range(len(op.inputs))]


@rule(*_IN_BOTH_VERSIONS.split())
@rule(*_ARITHMETIC, *_REMAINDERS, "CAST", version="0.2.0")
@rule("ATAN", "ATAN2", "COS", "CUM_PROD", "ERF", "ERFC", "POWS", "SIN", "TANH", version="master")
def elementwise(op: RuleContext) -> Shape:
    """out[d] = the size of the operand that is not broadcast, else the first symbolic size, else the least"""
    if len(op.inputs) == 1:
        return op.valid(0)
    shapes = _operand_shapes(op)
    if shapes.count(shapes[0]) == len(shapes):
        return shapes[0]
    return tuple([shapes[_picked_operand(op, shapes, axis)][axis] for axis in range(len(shapes[0]))])


@rule(*_ARITHMETIC, "AXPY", version="master")
def follow_first_operand(op: RuleContext) -> Shape:
    """out[d] = in1[d] if brc_operand[d] == 1 else in0[d]"""
    first = op.valid(0)
    second = op.valid(1, rank=len(first))
    # A tensor graph broadcasts by static shape: the mark is set only when it is tiled.
    implied = [int(_is_broadcast(op.input(0), d) and not _is_broadcast(op.input(1), d)) for d in range(len(first))]
    marks = op.integers("brc_operand", implied)
    if len(marks) < len(first):
        raise RuleError("brc_operand has {found} item(s) for rank {rank}", found=len(marks), rank=len(first))
    return tuple(b if mark == 1 else a for a, b, mark in zip(first, second, marks, strict=False))


@rule("CMP", "CMPS")
def compare(op: RuleContext) -> Shape:
    """elementwise; with cmp_mode 1, eight results share a byte and the last axis is divided by 8"""
    shape = elementwise(op)
    return with_axis(shape, -1, shape[-1] // _MASK_BITS) if op.integer("cmp_mode", 0) == 1 else shape


def _where(op: RuleContext, *, only_from_mask: bool) -> Shape:
    shape = elementwise(op)
    if op.integer("where_bit_mode", 0) != 1:
        return shape
    last = len(shape) - 1
    spanning = [k for k, operand in enumerate(op.inputs) if not _is_broadcast(operand, last)]
    from_value = 0 < len(spanning) < len(op.inputs) and spanning[-1] != 0
    return shape if only_from_mask and from_value else with_axis(shape, last, shape[last] * _MASK_BITS)


@rule("WHERE_TT", "WHERE_TS", "WHERE_ST", "WHERE_SS", version="0.2.0")
def where(op: RuleContext) -> Shape:
    """elementwise; with where_bit_mode 1, the last axis is multiplied by 8"""
    return _where(op, only_from_mask=False)


@rule("WHERE_TT", "WHERE_TS", "WHERE_ST", "WHERE_SS", version="master")
def where_counting_mask_bits(op: RuleContext) -> Shape:
    """elementwise; with where_bit_mode 1, the last axis is multiplied by 8 unless broadcasting took it from a value"""
    return _where(op, only_from_mask=True)


@rule("CAST", "ISNAN", *_REMAINDERS, version="master")
def elementwise_with_full_scratch(op: RuleContext) -> RuleResult:
    """elementwise; the scratch output is valid in full"""
    return [elementwise(op), *(scratch.full() for scratch in op.outputs[1:])]


@rule(*_SCRATCH_ROWS, version="master")
def same_with_scratch_rows(op: RuleContext) -> RuleResult:
    """out = in0; the scratch output is [k * in0[-1]], where k, from 1 to 7, depends on the opcode"""
    shape = op.valid(0, least_rank=1)
    return [shape, (shape[-1] * _SCRATCH_ROWS[op.opcode],)]


@rule("ATANH", version="9.1.0")
def same_with_four_scratch_rows(op: RuleContext) -> RuleResult:
    """out = in0; the scratch output is [4 * in0[-1]]"""
    shape = op.valid(0, least_rank=1)
    return [shape, (shape[-1] * 4,)]


@rule("ASIN", "ACOS", version="master")
def same_with_scratch_planes(op: RuleContext) -> RuleResult:
    """out = in; the scratch output is five planes: [5 * in[-2] * in[-1]]"""
    shape = op.valid(0, least_rank=1)
    return [shape, (product(shape[-2:]) * 5,)]


def _not_scratch_size(op: RuleContext) -> int:
    """Elements of working space: a batch of halves, two of the selecting type, a bit for each, and a spare word."""
    dtype = op.input(0).dtype
    is_wide_integer = op.version is Version.MASTER and "INT" in dtype and BYTES.get(dtype, 1) > 1
    width = BYTES[dtype] if is_wide_integer else 4 if dtype in ("FP32", "BF16") else 2
    if is_wide_integer and width < 8:
        return _LOGICAL_BATCH
    needed = _LOGICAL_BATCH * (2 + 2 * width) + _LOGICAL_BATCH // _MASK_BITS + 8
    return -(-needed // BLOCK_BYTES) * BLOCK_BYTES // width


@rule("LOGICALNOT")
def logical_not(op: RuleContext) -> RuleResult:
    """out = in; the scratch output has a fixed size, by dtype; on master, wide integers have their own"""
    return [elementwise(op), (_not_scratch_size(op),)]


@rule("LOGICALAND")
def logical_and(op: RuleContext) -> RuleResult:
    """elementwise; the scratch output is [329]"""
    return [elementwise(op), (329,)]


@rule("PRELU")
def prelu(op: RuleContext) -> RuleResult:
    """out = in0; the scratch output is one row at rank 2, and else one 32-byte block"""
    shape = op.valid(0)
    if len(op.outputs) < 2:
        return shape
    scratch: Expr | int = shape[-1] if len(shape) == 2 else BLOCK_BYTES // op.input(0).element_bytes
    return [shape, (scratch,)]
