"""Operators along a time axis: recurrent layers and Fourier transforms."""

from tilescope.rules.families import checked_axis
from tilescope.rules.geometry.sizes import ONE, agree, replaced
from tilescope.rules.onnx.node import Node, Result, operator
from tilescope.symbolic import ExprLike, Shape, integer


@operator("RNN GRU LSTM")
def recurrent(node: Node) -> list[Result]:
    """y = [steps, directions, batch, hidden]; each state = [directions, batch, hidden]; layout 1 puts batch first"""
    first, second, width = node.shape(rank=3)
    if len(weights := node.input(1).valid or ()) == 3:
        agree(node.simplify, "the input size", width, "that of the weights", weights[2])
    directions, _, hidden = node.shape(2, rank=3)
    if node.op.flag("layout"):
        return [(first, second, directions, hidden), *[(first, directions, hidden)] * 2]
    return [(first, directions, second, hidden), *[(directions, second, hidden)] * 2]


@operator("DFT")
def fourier(node: Node) -> Shape:
    """out = x, with dft_length at axis (half of it plus 1 if onesided) and 2 at the end"""
    source = node.shape(least_rank=2)
    given = node.integers(2, "axis") if node.has(2) else None
    axis = checked_axis(given[0] if given else node.op.integer("axis", 1 if node.before(20) else -2), len(source))
    length, is_one_sided = node.scalar(1) if node.has(1) else None, node.op.flag("onesided")
    if is_one_sided and node.op.flag("inverse"):
        return *replaced(source, axis, length or (source[axis] - 1) * 2)[:-1], ONE
    length = length or source[axis]
    return *replaced(source, axis, length // 2 + 1 if is_one_sided else length)[:-1], integer(2)


@operator("STFT")
def short_time_fourier(node: Node) -> tuple[ExprLike, ...]:
    """out = [batch, (signal - frame_length) / frame_step + 1, frame_length (half of it plus 1 if onesided), 2]"""
    batch, signal = node.shape(least_rank=2)[:2]
    frame = node.scalar(3) if node.has(3) else node.shape(2, rank=1)[0] if node.has(2) else signal
    frames = (signal - frame) // node.scalar(1) + 1
    return batch, frames, frame // 2 + 1 if node.op.flag("onesided", True) else frame, 2
