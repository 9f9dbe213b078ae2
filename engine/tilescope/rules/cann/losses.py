"""Losses, distances and similarities."""

from tilescope.diagnostics import Message, Words
from tilescope.rules.cann.core.context import Call
from tilescope.rules.cann.core.operators import Shapes
from tilescope.rules.cann.core.reading import INDEX_TYPES, MAX_AXES, dtypes_among
from tilescope.rules.cann.core.registry import operator
from tilescope.rules.cann.dtype_rules import FLOATS
from tilescope.rules.families import ONE, broadcast, reduced, shape_text
from tilescope.rules.geometry.sizes import (
    ZERO,
    at_least,
    replaced,
    with_rank,
)
from tilescope.symbolic import Shape, ceil_div, maximum

_REDUCTION = 'reduction="mean"'
_CLASSES = "float32[6,10]"


def _is_reduced(op: Call) -> bool:
    return op.text("reduction") != "none"


@operator(
    f"NLLLoss(x, target, weight?; {_REDUCTION}, ignore_index=-100) -> y, total_weight",
    example=f"x={_CLASSES} target=int64[6] reduction=none",
    dtypes=dtypes_among(x=FLOATS, target=(*INDEX_TYPES, "uint8")),
)
def negative_log_likelihood(op: Call) -> Shapes:
    """y = x without its class axis if reduction is none, and otherwise a scalar; total_weight is a scalar"""
    x = None if op.input("x").shape is None else op.shape("x", rank=(1, 2, 4))
    return [() if _is_reduced(op) else x and replaced(x, min(1, len(x) - 1)), ()]


def _class_scores(op: Call, name: str) -> Shape:
    scores = op.shape(name, rank=2)
    for other, size in zip(("target", "weight"), scores, strict=True):
        if op.has(other):
            op.equal(
                Message("the length of {name}", name=other),
                op.shape_or_unknowns(other, 1)[0],
                size,
                Message("from {name}", name=name),
            )
    return scores


_SMOOTHING = f"{_REDUCTION}, ignore_index=-100, label_smoothing=0.0, lse_square_scale_for_zloss=0.0"


@operator(
    f"CrossEntropyLoss(input, target, weight?; {_SMOOTHING}, return_zloss=false)"
    " -> loss, log_prob, zloss, lse_for_zloss",
    example=f"input={_CLASSES} target=int64[6]",
)
def cross_entropy(op: Call) -> Shapes:
    """For input = [n, classes], loss = [n] if reduction is none, and otherwise [1]; log_prob = input; the last two
    outputs are not produced
    """
    scores = _class_scores(op, "input")
    return [(ONE,) if _is_reduced(op) else scores[:1], scores, (), ()]


@operator(
    f"CrossEntropyLossGrad(grad_loss, log_prob, target, weight?, grad_zloss?, lse_for_zloss?; {_SMOOTHING})"
    " -> x_grad:log_prob",
    example=f"grad_loss=float32[] log_prob={_CLASSES} target=int64[6]",
)
def cross_entropy_gradient(op: Call) -> Shapes:
    """x_grad = log_prob = [n, classes], with target = [n] and weight = [classes]"""
    return _class_scores(op, "log_prob")


@operator(
    f"MultilabelMarginLoss(x, target; {_REDUCTION}) -> y, is_target:int32",
    example=f"x={_CLASSES} target=int32[6,10] reduction=none",
)
def multilabel_margin(op: Call) -> Shapes:
    """y = [x[0]] if reduction is none and x is a batch, and otherwise a scalar; is_target = x"""
    if op.input("x").shape is None and _is_reduced(op) and not op.platform.startswith("Ascend950"):
        return [(), None]
    x = op.shape("x")
    return [() if _is_reduced(op) or len(x) < 2 else x[:1], x]


@operator(
    f"CTCLossV2(log_probs, targets, input_lengths!, target_lengths!; blank=0, {_REDUCTION}, zero_infinity=false)"
    " -> neg_log_likelihood, log_alpha",
    example="log_probs=float32[40,2,28] targets=int64[2,9] input_lengths={40,35} target_lengths={9,6}",
)
def connectionist_loss(op: Call) -> Shapes:
    """For log_probs = [t, n, c], the loss is [n], and log_alpha = [n, t, 2*max(target_lengths) + 1, aligned to 8]"""
    steps, batch, classes = op.shape("log_probs", rank=3)
    op.within("axis 2 of log_probs", classes, low=1)
    op.within("attribute blank", op.integer("blank"), low=0)
    targets = op.unknowns(1) if op.input("targets").shape is None else op.shape("targets", rank=(1, 2))
    if not (lengths := op.sizes("target_lengths")):
        return [(batch,), op.unknowns(3)]
    if len(targets) == 1:
        op.equal("the length of targets", targets[0], sum(lengths, ZERO), "the sum of target_lengths")
    longest = at_least(op.simplify, "the largest of target_lengths", maximum(*lengths), 0)
    return [(batch,), (batch, steps, ceil_div(longest * 2 + 1, 8) * 8)]


def _cautious_broadcast(op: Call, a: Shape, b: Shape, subject: Words) -> Shape:
    """An unknown size stays unknown, even beside a known one that it would have to match."""
    result = broadcast([a, b], subject) or ()
    sizes = zip(result, with_rank(a, len(result)), with_rank(b, len(result)), strict=True)
    return tuple(op.unknown() if first.has_unknown or second.has_unknown else size for size, first, second in sizes)


@operator(
    f"CosineEmbeddingLoss(x1, x2, target; margin=0.0, {_REDUCTION}) -> y:float32",
    example=f"x1={_CLASSES} x2={_CLASSES} target=float32[6] reduction=none",
)
def cosine_loss(op: Call) -> Shapes:
    """x1 and x2 broadcast, lose axis 1, and broadcast with target; that is y if reduction is none, and otherwise [1]"""
    is_reduced = op.text("reduction", ("none", "mean", "sum")) != "none"
    losses = None
    if all(tensor.shape is not None for tensor in op.inputs):
        x1, x2, target = (op.shape(position, rank=range(1, MAX_AXES + 1)) for position in range(3))
        op.require(ZERO not in x1 + x2 + target, "inputs x1, x2 and target", "no size of 0", "such a size")
        pair = _cautious_broadcast(op, x1, x2, "inputs x1 and x2")
        op.require(len(pair) > 1, "inputs x1 and x2", "rank 2 or more", shape_text(pair))
        losses = _cautious_broadcast(op, replaced(pair, 1), target, "the similarities and input target")
    return (ONE,) if is_reduced else losses


@operator("CosineSimilarity(input_x1, input_x2; dim=1, eps=1e-8) -> output_y")
def cosine_similarity(op: Call) -> Shapes:
    """The inputs broadcast and lose the axis dim; vectors give [1]"""
    pair = broadcast([op.shape(0), op.shape(1)], "inputs input_x1 and input_x2") or ()
    op.within("the rank of the inputs", len(pair), high=MAX_AXES)
    return with_rank(replaced(pair, op.axis("dim", len(pair))), 1)


@operator("Cdist(x1, x2; p=2.0) -> y", example="x1=float32[2,5,3] x2=float32[2,7,3]")
def pairwise_distances(op: Call) -> Shapes:
    """[..., p, m] and [..., r, m] give [..., p, r], with the batch axes of x1"""
    return replaced(op.shape("x1", least_rank=2), -1, op.shape("x2", least_rank=2)[-2])


@operator(
    "SoftmaxCrossEntropyWithLogits(features, labels) -> loss, backprop",
    example=f"features={_CLASSES} labels=float32[10]",
)
def softmax_cross_entropy(op: Call) -> Shapes:
    """backprop = the broadcast of the inputs; loss = [n] for [n, classes], and [n, 1, h, w] for [n, classes, h, w]"""
    shapes = op.shape("features"), op.shape("labels")
    ranks = sorted(map(len, shapes))
    op.require(
        ranks in ([1, 2], [2, 2], [4, 4]), "inputs features and labels", "ranks 2 and 2, 1 and 2, or 4 and 4", ranks
    )
    both = broadcast(shapes, "inputs features and labels") or ()
    return [reduced(both, [1], keep=len(both) == 4), both]


@operator(
    f"NLLLossGrad(x, y_grad, target, weight, total_weight; {_REDUCTION}, ignore_index=-100) -> x_grad",
    example=f"x={_CLASSES} y_grad=float32[] target=int64[6] weight=float32[10] total_weight=float32[]",
    dtypes=dtypes_among(x=FLOATS),
)
def likelihood_gradient(op: Call) -> Shapes:
    """x_grad = x, which has rank 1, 2 or 4"""
    return op.shape("x", rank=(1, 2, 4))
