"""Optimiser steps. Their outputs are their state, with the shapes that it had or that it broadcasts to."""

from tilescope.diagnostics import Message
from tilescope.rules.cann import dtype_rules
from tilescope.rules.cann.broadcast import broadcast_inputs
from tilescope.rules.cann.core.context import Call
from tilescope.rules.cann.core.operators import Shapes
from tilescope.rules.cann.core.registry import operator
from tilescope.rules.families import same_shape, shape_text, the_input
from tilescope.symbolic import product

_ROWS = "indices=int32[5] grad=[5,3,4]"


def _scalars(names: str) -> str:
    return " ".join(f"{name}=[1]" for name in names.split())


@operator(
    "ApplyAdagrad(var, accum, lr, grad; update_slots=true, use_locking=false) -> var | lr=[1]",
    "ApplyAdagradD(var, accum, lr, grad; update_slots=true, use_locking=false) -> var, accum:accum | lr=[1]",
    "ApplyRMSProp(var, ms, mom, lr, rho, momentum, epsilon, grad; use_locking=false) -> var"
    f" | {_scalars('lr rho momentum epsilon')}",
    "InplaceApplyPowerSign(var, m, lr, logbase, sign_decay, beta, grad; use_locking=false) -> var, m:m"
    f" | {_scalars('lr logbase sign_decay beta')}",
    "ApplyFusedEmaAdam(grad, var, m, v, s, step; lr=0.001, ema_decay=0.9999, beta1=0.9, beta2=0.999, eps=1e-8, mode=1,"
    " bias_correction=true, weight_decay=0.0) -> var:var, m:m, v:v, s:s | step=int64[1]",
    "SparseApplyFtrlV2(var, accum, linear, grad, indices, lr, l1, l2, l2_shrinkage, lr_power; use_locking=false)"
    f" -> var, accum, linear | {_ROWS} {_scalars('lr l1 l2 l2_shrinkage lr_power')}",
    "SparseApplyProximalAdagrad(var, accum, lr, l1, l2, grad, indices; use_locking=false) -> var, accum:accum"
    f" | {_ROWS} {_scalars('lr l1 l2')}",
    "SparseApplyRMSProp(var, ms, mom, lr, rho, momentum, epsilon, grad, indices; use_locking=false)"
    f" -> var, ms:ms, mom:mom | {_ROWS} {_scalars('lr rho momentum epsilon')}",
)
@operator(
    "ApplyCenteredRMSProp(var, mg, ms, mom, lr, rho, momentum, epsilon, grad; use_locking=false) -> var",
    example=_scalars("lr rho momentum epsilon"),
    dtypes=dtype_rules.all_floats,
)
def updated_in_place(op: Call) -> Shapes:
    """each output = the input of the same name"""
    return [op.input(port.name).shape for port in op.definition.outputs]


@operator(
    "FusedMulApplyKerasMomentum(var, accum, lr, x1, momentum, x2; use_locking=false, use_nesterov=false)"
    " -> var, accum:accum",
    example=_scalars("lr momentum x2"),
)
def like_var(op: Call) -> Shapes:
    """both outputs = var"""
    return op.shape("var")


@operator(
    "FusedMulApplyMomentumExtern(var, accum, lr, x1, momentum, x2, var_copy; use_nesterov=false, use_locking=false)"
    " -> var, var_copy:var_copy, accum:accum",
    example=_scalars("lr momentum x2"),
)
def updated_with_copy(op: Call) -> Shapes:
    """each output = the input of the same name; accum, x1 and var_copy have as many elements as var"""
    for name in ("accum", "x1", "var_copy"):
        if (shape := op.input(name).shape) is not None and (var := op.input("var").shape) is not None:
            op.equal(Message("the element count of {name}", name=name), product(shape), product(var), "that of var")
    return updated_in_place(op)


@operator(
    "SGD(parameters, gradient, learning_rate, accum, momentum, stat; dampening=0.0, weight_decay=0.0, nesterov=false)"
    " -> parameters",
    example=_scalars("learning_rate momentum"),
)
def gradient_descent(op: Call) -> Shapes:
    """parameters keeps its shape, of rank 1 to 8"""
    dampening, decay = op.attribute("dampening"), op.attribute("weight_decay")
    op.require(not (op.flag("nesterov") and dampening), "attribute dampening", "0, with nesterov", dampening)
    op.require(decay >= 0, "attribute weight_decay", "0 or more", decay)
    return op.shape("parameters", rank=range(1, 9))


def _check_rows(op: Call) -> None:
    var = op.shape("var", least_rank=1)
    rows = op.shape("indices", least_rank=1)[0]
    same_shape([op.shape("grad"), (rows, *var[1:])], "input grad, and one row of var for each of indices")


@operator(
    "SparseApplyAdadelta(var, accum, accum_update, lr, rho, epsilon, grad, indices; use_locking=false)"
    " -> var, accum, accum_update",
    example=f"{_ROWS} {_scalars('lr rho epsilon')}",
)
def sparse_update(op: Call) -> Shapes:
    """each output = the input of the same name, all of one rank; grad is [indices[0], var[1], …]"""
    _check_rows(op)
    return [op.shape(port.name, rank=len(op.shape("var"))) for port in op.definition.outputs]


@operator(
    "SparseApplyFtrl(var, accum, linear, grad, indices, lr, l1, l2, lr_power; use_locking=false) -> var, accum, linear"
    f" | {_ROWS} {_scalars('lr l1 l2 lr_power')}",
    "SparseApplyAdagradV2(var, accum, lr, epsilon, grad, indices; use_locking=false, update_slots=true)"
    f" -> var, accum:accum | {_ROWS} {_scalars('lr epsilon')}",
)
def checked_sparse_update(op: Call) -> Shapes:
    """each output = the input of the same name, all alike; grad is [indices[0], var[1], …]; the rest are scalars"""
    shapes = {port.name: op.shape(port.name) for port in op.definition.inputs}
    state = [port.name for port in op.definition.outputs]
    op.shape("var", least_rank=2)
    op.shape("indices", rank=1)
    same_shape([shapes[name] for name in state], op.subject(*state))
    _check_rows(op)
    for name, shape in shapes.items():
        if name not in (*state, "grad", "indices"):
            op.equal(Message("the element count of {name}", name=name), product(shape), 1)
    return [shapes[name] for name in state]


@operator(
    "AdamApplyOne(input0, input1, input2, input3, input4, mul0_x, mul1_x, mul2_x, mul3_x, add2_y)"
    " -> output0, output1, output2",
    example=_scalars("input4 mul0_x mul1_x mul2_x mul3_x add2_y"),
)
def adam(op: Call) -> Shapes:
    """output0 = broadcast(input0, input1); output1 = broadcast(input0, input2); output2 = broadcast(input2, input3)"""
    return [broadcast_inputs(op, *pair) for pair in ((0, 1), (0, 2), (2, 3))]


@operator(
    "LambNextMV LambNextMVWithDecay(input_mul3, input_mul2, input_realdiv1, input_mul1, input_mul0, input_realdiv0,"
    " input_mul4, mul0_x, mul1_sub, mul2_x, mul3_sub1, mul4_x, add2_y) -> y1, y2, y3, y4",
    example=_scalars("input_realdiv1 input_realdiv0 mul0_x mul1_sub mul2_x mul3_sub1 mul4_x add2_y"),
)
def lamb_moments(op: Call) -> Shapes:
    """every output = broadcast(input_mul3, input_mul0)"""
    return broadcast_inputs(op, "input_mul3", "input_mul0")


@operator(
    "LambUpdateWithLr(input_greater1, input_greater_realdiv, input_realdiv, input_mul0, input_mul1, input_sub,"
    " greater_y, select_e, minimum_y) -> y",
    example=_scalars("input_greater1 input_greater_realdiv input_realdiv input_mul0 greater_y select_e minimum_y"),
)
def lamb_update(op: Call) -> Shapes:
    """y = broadcast(input_mul1, input_sub)"""
    return broadcast_inputs(op, "input_mul1", "input_sub")


@operator(
    "LambUpdateWithLrV2(x1, x2, x3, x4, x5, greater_y, select_e) -> y", example=_scalars("x1 x2 x3 greater_y select_e")
)
def lamb_update_v2(op: Call) -> Shapes:
    """y = broadcast(x4, x5)"""
    return broadcast_inputs(op, "x4", "x5")


@operator(
    "LambApplyWeightAssign(input0, input1, input2, input3, input_param) -> input_param",
    example=_scalars("input0 input1 input2"),
)
def lamb_weights(op: Call) -> Shapes:
    """input_param = broadcast(input3, input_param), or [1] where that is a scalar"""
    shape = broadcast_inputs(op, "input3", "input_param")
    return (1,) if shape == () else shape


@operator(
    "LambApplyOptimizerAssign(grad, inputv, inputm, input3, mul0_x, mul1_x, mul2_x, mul3_x, add2_y, steps,"
    " do_use_weight, weight_decay_rate) -> output0, inputv, inputm",
    example=_scalars("mul0_x mul1_x mul2_x mul3_x add2_y steps do_use_weight weight_decay_rate"),
)
def lamb_state(op: Call) -> Shapes:
    """every output = inputv, which equals inputm; grad and input3 must broadcast to it"""
    state = op.shape("inputv")
    same_shape([state, op.shape("inputm")], op.subject("inputv", "inputm"))
    for name in ("grad", "input3"):
        shape = op.shape(name)
        fits = len(shape) <= len(state) and all(
            size.constant in (None, 1) or whole.constant in (None, size.constant)
            for size, whole in zip(shape[::-1], state[::-1], strict=False)
        )
        op.require(
            fits,
            the_input(name),
            Message("a shape that broadcasts to {shape}", shape=shape_text(state)),
            shape_text(shape),
        )
    return state
