"""A dump in the layout of upstream's own test graphs."""


def old_dump():
    """Takes a 48 × 24 window of x and sums its rows."""

    def tensor(magic, shape, memory, unpadded=None):
        return {
            "magic": magic, "rawtensor": magic, "shape": shape, "ori_shape": unpadded or shape, "offset": [0, 0],
            "mem.type": {"asis": memory, "tobe": memory}, "mem.range": {"0": [0, 64]}, "semantic_label": [],
        }  # fmt: skip

    def operation(opcode, source, **fields):
        return {"opcode": opcode, "opmagic": source, "ioperands": [source], "ooperands": [source + 1],
                "semantic_label": ["sum"], **fields}  # fmt: skip

    def copy(is_out, *numbers):
        return [is_out, 0, 2, *(item for number in numbers for item in (1, number)), 77123]

    tensors = [tensor(1, [96, 24], 15), tensor(2, [48, 24], 20), tensor(3, [48, 24], 0),
               tensor(4, [48, 8], 0, [48, 1]), tensor(5, [48, 1], 15)]  # fmt: skip
    body = {
        "funcmagic": 2, "func_magicname": "TENSOR_sums_2", "functype": 3, "hash": 2**32 + 7, "semantic_label": [],
        "incasts": [1], "outcasts": [5], "tensors": tensors,
        "rawtensors": [{"rawmagic": t["magic"], "datatype": 7, "rawshape": t["shape"]} for t in tensors],
        "operations": [
            operation("VIEW", 1, attr=[20, 64, 0]),
            operation("COPY_IN", 2, attr=copy(0, 0, 0, 48, 24, 48, 24)),
            operation("ROWSUM_SINGLE", 3, op_attr={"op_attr_AXIS": 1, "op_attr_mode": None}),
            operation("COPY_OUT", 4, attr=copy(1, 0, 0, 48, 1, 48, 1)),
        ],
    }  # fmt: skip
    call = operation("CALL", 1, attr=[7, 1, 0], calleehash=str(2**32 + 7), ooperands=[])
    entry = body | {"funcmagic": 1, "func_magicname": "PROGRAM_ENTRY", "functype": 0, "hash": 0, "operations": [call]}
    return {"version": "2.0", "curr_funcmagic": 1, "functions": [entry, body]}
