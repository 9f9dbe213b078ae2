"""An opcode's operands and attributes, and the notation in which they are declared.

In `a b bias? -> out | scratch`, a `?` marks an input that may be left out, and a `*` one that may be repeated. What
follows `|` is working space, which tiling adds. Attributes are written `axis:integer keep:flag`.
"""

from enum import StrEnum
from math import inf
from typing import NamedTuple

from tilescope.graph.model import LOST
from tilescope.language import N_
from tilescope.symbolic import Expr


class Type(StrEnum):
    INTEGER = N_("an integer")
    FLAG = N_("true or false")
    NUMBER = N_("a number")
    TEXT = N_("a text")
    INTEGERS = N_("a list of integers")
    SIZES = N_("a list of sizes")
    ANY = ""

    def accepts(self, value: object) -> bool:
        if self is Type.ANY or value is LOST:
            return True
        if self in _ITEMS:
            return isinstance(value, list | tuple) and all(isinstance(item, _ITEMS[self]) for item in value)
        return isinstance(value, _VALUES[self])


_VALUES: dict[Type, tuple[type, ...]] = {
    Type.INTEGER: (int,), Type.FLAG: (int,), Type.NUMBER: (int, float, Expr), Type.TEXT: (str,),
}  # fmt: skip
_ITEMS: dict[Type, tuple[type, ...]] = {Type.INTEGERS: (int,), Type.SIZES: (int, Expr)}


class Operands(NamedTuple):
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    scratch: tuple[str, ...]

    @property
    def least_inputs(self) -> int:
        return sum(not name.endswith(("?", "*")) for name in self.inputs)

    @property
    def most_inputs(self) -> float:
        return inf if any(name.endswith("*") for name in self.inputs) else len(self.inputs)

    def __str__(self) -> str:
        scratch = f" | {' '.join(self.scratch)}" * bool(self.scratch)
        return f"{' '.join(self.inputs)} -> {' '.join(self.outputs)}{scratch}".strip()


def parse_operands(text: str) -> Operands:
    inputs, results = text.split("->")
    outputs, _, scratch = results.partition("|")
    return Operands(tuple(inputs.split()), tuple(outputs.split()), tuple(scratch.split()))


def parse_attributes(text: str) -> dict[str, Type]:
    """A name with no type takes any value."""
    pairs = (word.partition(":") for word in text.split())
    return {name: Type[kind.upper() or "ANY"] for name, _, kind in pairs}


SCHEDULING = parse_attributes("""
    is_cube last_use color tag seq_no need_alloc dont_touch parallel exclude_buffer_reuse inplace_idx inplace_info
    input_combine_axis output_combine_axis input_combine_axis_done output_combine_axis_done row_pad shape_padded
    vec_merge_hash_order vec_merge_subgraph_count cube_merge_hash_order cube_merge_subgraph_count l1_reuse_hash_order
    l1_reuse_subgraph_count loop_axes loop_group loop_group_start loop_group_end dyn_loop_axes dyn_loop_group
    dyn_loop_group_start dyn_loop_group_end gm_tensor_param_idx_in_call gm_tensor_param_idx_in_call_func
    remain_redundant_op_flag reduce_copy_pre_subgraph_id workspace_base_offset write_conflict same_in_out is_conv
    static_valid_shape sub_block_idx split_mn requires_boundary_copy is_global_input attr
    op_emuop_opc op_emuop_get_tensor_data_index
""")
"""The compiler's passes can put these on any operation. They change neither its shapes nor its values."""
