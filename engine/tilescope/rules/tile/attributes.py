"""Attributes that several families share."""

REGION = "offset:sizes static_offset:sizes base_offset:sizes tile:sizes valid_shape:sizes memory:text"
COPY = f"""
    {REGION} raw_shape:sizes is_copy_out:flag is_nz inner_value outer_value copy_in_mode:integer copy_out_mode:integer
    copy_in_l1_padding_mode copy_in_l1_k_index local_copy_local_mode is_mx:flag
"""
LOAD_L0 = "l1_to_l0_offset l1_to_l0_tile l1_to_l0_transpose:flag"
FIXPIPE = "relu_type:integer scale_value:number vector_quant_flag:flag"
"""What can be done to a product as it leaves L0C."""
STORE = f"{COPY} {FIXPIPE} atomic_add:flag gm_acc:flag rmw_mode cur_h cur_w dassemble:flag is_dist_copy_out"
SCALAR = "scalar dyn_scalar reverse_operand:flag"
