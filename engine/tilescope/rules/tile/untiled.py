"""Opcodes that occur only in a tensor graph. Tiling replaces them, so the compiler's pass has no rule for them."""

from tilescope.diagnostics import Message
from tilescope.inference.context import Output, RuleContext
from tilescope.inference.dependence import Axis, Dependence, Flow, Layout, Link, Read
from tilescope.inference.opcodes import Core, declare
from tilescope.inference.registry import rule
from tilescope.rules.tile.attributes import FIXPIPE
from tilescope.rules.tile.common import with_axis
from tilescope.rules.tile.dependences import ANY, MIXED, along, follows
from tilescope.rules.tile.indexing import gather_by_pattern
from tilescope.rules.tile.reduce import reduce_to_one
from tilescope.rules.tile.sort import ORDER, SORTED
from tilescope.symbolic import Shape

_WHOLE_CONVOLUTION = Message("the front end takes a convolution's result to be valid in full")


def _convolved(layout: Layout) -> list[Read] | None:
    """The map is N × C × …, and the filters F × C × …. A window can reach any position of the result."""
    rank = len(layout.output)
    if rank < 3 or len(layout.inputs) < 2 or any(len(shape) != rank for shape in layout.inputs[:2]):
        return None
    space = tuple(Axis(Link.ANY, d) for d in range(2, rank))
    biases = (Read((*(ANY,) * (len(shape) - 1), follows(1))) for shape in layout.inputs[2:] if shape)
    return [Read((follows(0), MIXED, *space)), Read((follows(1), MIXED, *(MIXED,) * (rank - 2))), *biases]


declare("TOPK SORTUB ARGSORT", "x -> values indices", SORTED, Core.VECTOR, f"{ORDER} topk_algo")
declare(
    "CONV CONV2D CONV3D", "map filters others* -> out", Dependence(Flow.CONVOLUTION, _convolved), Core.CUBE,
    f"{FIXPIPE} strides:integers paddings:integers dilations:integers groups:integer bias_flag:flag is_conv3d:flag"
    " ori_fmap_shape ori_weight_shape ori_res_shape dynamic_res_valid_shape",
)  # fmt: skip
declare(
    "ROWARGMAX_SINGLE ROWARGMIN_SINGLE", "x -> indices", along(Flow.REDUCE, Link.MIXED), Core.VECTOR, "axis:integer"
)
declare("FAKE_TRANS", "x -> out", None, Core.VECTOR, "fake_trans_in_format:integer fake_trans_out_format:integer")


@rule("TOPK")
def top_k(op: RuleContext) -> Shape:
    """the values and their indices = in, with kvalue on `axis`"""
    shape = op.valid(0)
    return with_axis(shape, op.axis("axis", len(shape)), op.integer("kvalue"))


@rule("SORTUB", "ARGSORT")
def sort(op: RuleContext) -> Shape:
    """the values and their indices = in"""
    return op.valid(0)


rule("GATHER_MASK_BUILDIN")(gather_by_pattern)
rule("ROWARGMAX_SINGLE", "ROWARGMIN_SINGLE")(reduce_to_one)


@rule("CONV", "CONV2D", "CONV3D", "FAKE_TRANS")
def convolution(op: RuleContext) -> Output:
    """out = the declared shape, or else the static one"""
    return op.keep(_WHOLE_CONVOLUTION)
