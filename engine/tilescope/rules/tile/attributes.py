"""Attributes that several families share."""

from tilescope.inference.signature import parse_attributes

SCHEDULING = parse_attributes("""
    is_cube last_use color tag seq_no need_alloc dont_touch parallel exclude_buffer_reuse inplace_idx inplace_info
    input_combine_axis output_combine_axis input_combine_axis_done output_combine_axis_done row_pad shape_padded
    vec_merge_hash_order vec_merge_subgraph_count cube_merge_hash_order cube_merge_subgraph_count l1_reuse_hash_order
    l1_reuse_subgraph_count loop_axes loop_group loop_group_start loop_group_end dyn_loop_axes dyn_loop_group
    dyn_loop_group_start dyn_loop_group_end gm_tensor_param_idx_in_call gm_tensor_param_idx_in_call_func
    remain_redundant_op_flag reduce_copy_pre_subgraph_id workspace_base_offset write_conflict same_in_out is_conv
    static_valid_shape sub_block_idx split_mn requires_boundary_copy is_global_input attr emuop get_tensor_data_index
""")
"""The compiler's passes can put these on any operation. They change neither its shapes nor its values."""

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
