"""Gated activations, which multiply one half of an axis by a function of the other half, and LSTM cells."""

from tilescope.diagnostics import Message
from tilescope.rules.cann.core.context import Call
from tilescope.rules.cann.core.operators import Dtypes, Shapes
from tilescope.rules.cann.core.registry import operator
from tilescope.rules.families import ONE
from tilescope.rules.geometry.sizes import (
    exact_quotient,
    replaced,
)
from tilescope.symbolic import Shape

_WIDE = "x=float16[2,10,128]"
_CELL = (
    'cell_type="LSTM", direction="UNIDIRECTIONAL", cell_depth=1, use_peephole=false, keep_prob=1.0, cell_clip=-1.0,'
    ' num_proj=0, time_major=true, activation="tanh", forget_bias=0.0, gate_order="ijfo", is_training=true'
)
_STATE = "seq_length?, init_h?, init_c?, wci?, wcf?, wco?, mask?"
_GATES = "y, output_h, output_c, i, j, f, o, tanhc"


def halved(op: Call, attribute: str = "dim") -> Shape:
    """x with half of the axis that the attribute names, or of the last if the operator has no such attribute."""
    x = op.shape("x", least_rank=1)
    axis = op.axis(attribute, len(x)) if attribute in op.definition.attributes else len(x) - 1
    return replaced(x, axis, exact_quotient(op.simplify, Message("axis {axis} of x", axis=axis), x[axis], 2))


@operator("GLU(x; dim=-1) -> y", "GeGluV2(x; dim=-1, approximate=1, activate_left=false) -> y, gelu", example=_WIDE)
def gated(op: Call) -> Shapes:
    """Each output is x with x[dim] / 2, rounded down, on that axis"""
    x = op.shape("x", least_rank=1)
    axis = op.axis("dim", len(x))
    return replaced(x, axis, x[axis] // 2)


@operator(
    "SwiGlu(x; dim=-1) -> y",
    "ClippedSwiglu(x, group_index?; dim=-1, alpha=1.702, limit=7.0, bias=1.0, interleaved=true, clamp_mode=0) -> y",
    "SwigluGroup(x, weight?, group_index?; clamp_limit=-1.0) -> y",
    example=_WIDE,
)
def evenly_gated(op: Call) -> Shapes:
    """y = x with half of the gated axis, the last by default, which must be even"""
    return halved(op)


def _cell_dtypes(op: Call) -> Dtypes:
    """The hidden state keeps the dtype of x; the cell state and the gates take that of the bias or the first state."""
    state = op.dtype(next(name for name in ("b", "init_c", "x") if op.has(name)))
    return [state, op.dtype("x"), *[state] * 6]


@operator(
    f"DynamicRNN(x, w, b, {_STATE}; {_CELL}) -> {_GATES}",
    example="x=float16[12,2,20] w=float16[28,32] b=float16[32]",
    dtypes=_cell_dtypes,
)
def lstm(op: Call) -> Shapes:
    """Each output is [steps, batch, w[1] / 4]; two directions double the last axis of the first three, and the first
    axis of the gates
    """
    (steps, batch, _), hidden = op.shape_or_unknowns("x", 3), op.shape_or_unknowns("w", 2)[1] // 4
    directions = 2 if op.text("direction") == "BIDIRECTIONAL" else 1
    return [(steps, batch, hidden * directions)] * 3 + [(steps * directions, batch, hidden)] * 5


@operator(
    f'DynamicRNNV2(x, weight_input, weight_hidden, b?, {_STATE}; {_CELL}, recurrent_activation="sigmoid",'
    f' stateful=false, merge_mode="concat") -> {_GATES}',
    example="x=float16[12,2,20] weight_input=float16[20,32] weight_hidden=float16[8,32]",
    dtypes=_cell_dtypes,
)
def lstm_with_last_state(op: Call) -> Shapes:
    """output_h = output_c = [1, batch, weight_hidden[0]]; the others are [steps, batch, weight_hidden[0]]"""
    (steps, batch, _), (hidden, _) = op.shape_or_unknowns("x", 3), op.shape_or_unknowns("weight_hidden", 2)
    return [(ONE if port.name.startswith("output_") else steps, batch, hidden) for port in op.definition.outputs]
