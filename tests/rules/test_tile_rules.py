import csv

import pytest

from graphs import infer_one, outputs_of, rule_diagnostics, shapes, tile
from tilescope.graph.model import Version
from tilescope.inference.registry import all_rules

ROWS = tile([16, 64], "n; 64", dtype="FP32")
BOTH = tile([16, 64], "n; m", dtype="FP16")
FULL = tile([16, 64])
COLUMN = tile([16, 1], "n; 1", dtype="FP32")
OUT = ({},)
TWO = ({}, {})

# opcode, inputs, outputs, attributes, expected
BOTH_VERSIONS = [
    ("EXP", [ROWS], OUT, {}, "[n, 64]"),
    ("POW", [FULL, ROWS], OUT, {}, "[n, 64]"),
    ("POW", [tile([16], "9"), tile([16], "5")], OUT, {}, "[5]"),
    ("POW", [tile([16], "n"), tile([16], "m")], OUT, {}, "[n]"),
    ("SUB", [COLUMN, BOTH], OUT, {}, "[n, m]"),
    ("CMPS", [BOTH], TWO, {"cmp_mode": 1}, "[n, m / 8] [n, m / 8]"),
    ("WHERE_SS", [BOTH], OUT, {"whereBitMode": 1}, "[n, 8*m]"),
    ("LOGICALNOT", [ROWS], TWO, {}, "[n, 64] [5192]"),
    ("LOGICALAND", [ROWS, ROWS], TWO, {}, "[n, 64] [329]"),
    ("PRELU", [BOTH, tile([64])], TWO, {}, "[n, m] [m]"),
    ("PRELU", [tile([2, 4, 8], dtype="FP16"), tile([4])], TWO, {}, "[2, 4, 8] [16]"),
    ("ADD_BRC", [COLUMN, BOTH], OUT, {}, "[n, m]"),
    ("BRCB", [COLUMN], OUT, {}, "[n, 8]"),
    ("EXPAND", [COLUMN], [FULL], {}, "[n, 64]"),
    ("EXPAND", [COLUMN], [FULL], {"valid_shape": ["n", "m"]}, "[n, m]"),
    ("VIEW", [ROWS], [tile([8, 16])], {"offset": [8, 56]}, "[clamp(n - 8, 0, 8), 8]"),
    ("VIEW", [ROWS], [tile([8, 16])], {"offset": [8, 56], "valid_shape": ["m", 16]}, "[m, 16]"),
    ("VIEW", [ROWS], [tile([-1, 64])], {"offset": [8, 0]}, "[max(n - 8, 0), 64]"),
    ("COPY_IN", [ROWS], [tile([8, 64])], {"offset": [8, 0]}, "[8, 64]"),
    ("COPY_IN", [ROWS], [tile([8, 64])], {"valid_shape": ["m", 64]}, "[m, 64]"),
    ("COPY_IN", [ROWS], [tile([8, 64], "3; 64")], {"valid_shape": ["m", 64]}, "[3, 64]"),
    ("ASSEMBLE", [ROWS], [tile([32, 128])], {"offset": [0, 64]}, "[n, 128]"),
    ("ASSEMBLE", [ROWS], [tile([32, 64], "m; 64")], {"offset": ["i", 0], "static_offset": [0, 0]}, "[max(m, n), 64]"),
    ("COPY_OUT", [ROWS], [tile([16, 128])], {"offset": [0, 64]}, "[n, 128]"),
    ("COPY_OUT", [ROWS], [tile([16, 128], "m; 7")], {"offset": [0, 64]}, "[m, 7]"),
    ("L1_TO_L0A", [BOTH], [tile([16, 32])], {"offset": [0, 32]}, "[min(n, 16), clamp(m - 32, 0, 32)]"),
    ("L1_TO_L0Bt", [BOTH], [tile([32, 16])], {"offset": [0, 32]}, "[clamp(m - 32, 0, 32), min(n, 16)]"),
    ("L1_TO_L0At", [BOTH], OUT, {}, "[m, n]"),
    ("L1_TO_L0A_SCALE", [tile([16, 2, 2], "n; 2; 2")], [tile([8, 2, 2])], {}, "[min(n, 8), 2, 2]"),
    ("L0C_COPY_L1", [ROWS], [tile([16, 128])], {"offset": [0, 64]}, "[n, 128]"),
    ("UB_COPY_ND2NZ", [BOTH], OUT, {}, "[n, m]"),
    ("L1_TO_BT", [BOTH], [tile([1, 64], "1; k")], {}, "[1, k]"),
    ("A_MUL_B", [ROWS, tile([64, 32], "64; m")], OUT, {}, "[n, m]"),
    ("A_MUL_B", [BOTH, tile([32, 16], "k; n")], OUT, {"trans_a": True, "trans_b": True}, "[m, k]"),
    ("A_MUL_Bt", [tile([64, 8], "64; m", memory="L0B"), ROWS | {"memory": "L0A"}], OUT, {}, "[n, m]"),
    ("A_MUL_B", [tile([4, 16, 8], "b; n; 8"), tile([4, 8, 32])], OUT, {}, "[b, n, 32]"),
    ("A_MULACC_B", [FULL, FULL, BOTH], OUT, {}, "[n, m]"),
    ("IMG2COL", [FULL], OUT, {"l0_tile_shape": [16, 32]}, "[16, 32]"),
    ("L1_COPY_IN_CONV", [FULL], OUT, {"l1_tile_shape": [1, 2, 3, 16]}, "[1, 2, 3, 16]"),
    ("ROWSUM_SINGLE", [BOTH], TWO, {"AXIS": 1}, "[n, 1] [n, 1]"),
    ("ROWMAXLINE", [BOTH], OUT, {"axis": -2}, "[1, m]"),
    ("PAIRSUM", [ROWS, BOTH], OUT, {}, "[n, 64]"),
    ("TRANSPOSE_VNCHWCONV", [BOTH], OUT, {"axes": [0, 1]}, "[m, n]"),
    ("TRANSPOSE_MOVEOUT", [ROWS], [tile([128, 16], "9; m")], {"axes": [0, 1], "offset": [64, 0]}, "[128, max(m, n)]"),
    ("RESHAPE", [ROWS], [tile([16, 8, 8])], {}, "[16, 8, 8]"),
    ("RESHAPE", [ROWS], [tile([16, 8, 8])], {"valid_shape": ["n", 8, 8]}, "[n, 8, 8]"),
    ("VIEW_TYPE", [BOTH], [tile([16, 32], dtype="FP32")], {}, "[n, m / 2]"),
    ("VEC_DUP", [], [FULL], {"valid_shape": ["n", 64]}, "[n, 64]"),
    ("RANGE", [], OUT, {"SIZE": 12}, "[12]"),
    ("ONEHOT", [tile([16], "n")], OUT, {"numClasses": 5}, "[n, 5]"),
    ("PAD", [BOTH], OUT, {"pad_right": 3, "pad_bottom": 2}, "[n + 2, m + 3]"),
    ("FILLPAD", [BOTH], [tile([16, 64], unpadded=[16, 60])], {}, "[16, 60]"),
    ("GATHER", [tile([100, 64]), BOTH], OUT, {"axis": 0}, "[n, m, 64]"),
    ("GATHER_ELEMENT", [FULL, BOTH], OUT, {}, "[n, m]"),
    ("GATHER_IN_UB", [BOTH, tile([1, 8], "1; k"), FULL], OUT, {}, "[k, m]"),
    ("GATHER_IN_L1", [BOTH, tile([1, 8], "1; k"), FULL], [tile([8, 32])], {"start_offset": 4}, "[k, min(m - 4, 32)]"),
    ("GATHER_MASK", [BOTH], OUT, {"patternMode": 3}, "[n, m / 4]"),
    ("SCATTER", [BOTH, FULL, FULL], OUT, {}, "[n, m]"),
    ("INDEX_OUTCAST", [FULL, FULL, BOTH], OUT, {}, "[n, m]"),
    ("BITSORT", [BOTH], TWO, {"axis": 1}, "[n, 2*m] [1, 2*m]"),
    ("MRGSORT", [tile([64], "m")], TWO, {"axis": 0, "kvalue": 9}, "[min(m, 32)] [min(m, 32)]"),
    ("TILEDMRGSORT", [BOTH, FULL], OUT, {}, "[n, m]"),
    ("EXTRACT", [BOTH], OUT, {"kvalue": 5}, "[n, 5]"),
    ("EXTRACTSINGLE", [BOTH], OUT, {}, "[n, m / 2]"),
    ("SHMEM_GET_GM2UB", [FULL], OUT, {"valid_shape": ["n", 8]}, "[n, 8]"),
]


@pytest.mark.parametrize("version", ["0.2.0", "master"])
@pytest.mark.parametrize(("opcode", "inputs", "outputs", "attrs", "expected"), BOTH_VERSIONS)
def test_formula(opcode, inputs, outputs, attrs, expected, version):
    assert outputs_of(opcode, inputs, outputs, version=version, **attrs) == expected


SCALES = tile([16, 4, 2], "n; m; 2")
VERSIONS_DIFFER = [
    ("ADD", [FULL, ROWS], OUT, {}, "[n, 64]", "[16, 64]"),
    ("MUL", [tile([16, 8], "n; 1"), tile([16, 8], "m; 7")], OUT, {"brc_operand": [0, 1]}, "[n, 1]", "[n, 7]"),
    ("CAST", [BOTH], ({}, tile([4, 8])), {}, "[n, m] [n, m]", "[n, m] [4, 8]"),
    ("REMS", [BOTH], ({}, tile([2, 64])), {}, "[n, m] [n, m]", "[n, m] [2, 64]"),
    ("WHERE_TS", [COLUMN, BOTH], OUT, {"whereBitMode": 1}, "[n, 8*m]", "[n, m]"),
    ("INDEX_ADD", [ROWS, BOTH], TWO, {}, "[n, 64] [n, 64]", "[n, 64] [1, m]"),
    ("LOGICALNOT", [tile([8], dtype="INT32")], TWO, {}, "[8] [6288]", "[8] [2048]"),
    ("UB_COPY_L1", [ROWS], [tile([16, 128])], {"offset": [0, 64]}, "[n, 64]", "[n, 128]"),
    ("RESHAPE", [ROWS], [tile([1024], "m")], {}, "[1024]", "[m]"),
    ("L1_COPY_IN_A_SCALE", [SCALES], [tile([4, 16, 2], "1; 1; 2")], {"copy_in_mode": 3}, "[m, n, 2]", "[1, 1, 2]"),
    ("L0C_COPY_OUT_CONV", [FULL], [ROWS], {"res_tile_shape": [8, 8]}, "[8, 8]", "[n, 64]"),
    ("RESHAPE_COPY_IN", [BOTH], [ROWS], {}, "[n, 64]", "[n, m]"),
]


@pytest.mark.parametrize(("opcode", "inputs", "outputs", "attrs", "release", "master"), VERSIONS_DIFFER)
def test_the_version_chooses_the_formula(opcode, inputs, outputs, attrs, release, master):
    found = [outputs_of(opcode, inputs, outputs, version=version, **attrs) for version in ("0.2.0", "master")]
    assert found == [release, master]


IMAGE = tile([32, 32, 4, 4], "n; c; 4; 4", dtype="FP16")
SPARE = ({}, tile([8]))
MASTER_ONLY = [
    ("TANH", [BOTH], OUT, {}, "[n, m]"),
    ("TAN", [BOTH], TWO, {}, "[n, m] [7*m]"),
    ("ATANH", [BOTH], TWO, {}, "[n, m] [5*m]"),
    ("ASIN", [BOTH], TWO, {}, "[n, m] [5*m*n]"),
    ("UNIFORM", [], OUT, {"SHAPE": [3, 4]}, "[3, 4]"),
    ("PERMUTE", [SCALES], TWO, {"perm": [2, 0, 1]}, "[2, n, m] [2, n, m]"),
    ("DEINTERLEAVE_SINGLE", [BOTH], TWO, {}, "[n, m / 2] [n, m / 2]"),
    ("PACK", [tile([8], "n", dtype="FP32")], OUT, {}, "[4*n]"),
    ("UNPACK", [tile([32], "n")], [{"dtype": "FP16"}], {}, "[n / 2]"),
    ("NCHW2NC1HWC0", [IMAGE], SPARE, {}, "[n, c / 16, 4, 4, 16] [8]"),
    ("NCHW2Fractal_Z", [IMAGE], SPARE, {}, "[16*(c / 16), n / 16, 16, 16] [8]"),
    ("NC1HWC02NCHW", [FULL], (IMAGE, tile([8])), {}, "[n, c, 4, 4] [8]"),
    ("QUANTIZE_SYM", [BOTH], TWO, {"axis": -2}, "[n, m] [8*((n + 7) / 8), m]"),
    ("QUANT_MX", [ROWS], TWO * 2, {"mx_quant_axis": -1}, "[n, 64] [n, 2] [2*n] [4*n]"),
    ("QUANT_MX", [ROWS], TWO * 2, {"mx_quant_axis": 0}, "[n, 64] [n / 64, 128] [n / 32, 64] [n / 32, 64]"),
    ("ONLINE_SOFTMAX", [BOTH], (*TWO, *TWO, tile([8])), {}, "[n, m] [1, m] [1, m] [n, m] [8]"),
    ("ONLINE_SOFTMAX_UPDATE", [COLUMN, COLUMN, BOTH], (*TWO, *SPARE), {}, "[n, 1] [n, 1] [n, m] [8]"),
    ("RADIX_SELECT", [BOTH], ({}, *SPARE), {"kvalue": 3}, "[n, 3] [n, 3] [8]"),
    ("SHMEM_PUT", [FULL], SPARE, {"valid_shape": ["n", 8]}, "[n, 8] [8]"),
]


@pytest.mark.parametrize(("opcode", "inputs", "outputs", "attrs", "expected"), MASTER_ONLY)
def test_formula_of_master(opcode, inputs, outputs, attrs, expected):
    assert outputs_of(opcode, inputs, outputs, version="master", **attrs) == expected


@pytest.mark.parametrize(
    ("opcode", "lost"),
    [("EXPAND", "valid_shape"), ("RESHAPE", "valid_shape"), ("VEC_DUP", "valid_shape"), ("LOAD2D", "l0_tile_shape")],
)
def test_a_lost_attribute_keeps_the_shape_and_says_why(opcode, lost):
    result = infer_one(opcode, [COLUMN], [BOTH], **{lost: None})
    found = result.shapes["out0"]
    assert (shapes(result)["out0"], found.origin, rule_diagnostics(result)) == ("[n, m]", "kept", [])
    assert f"lost the attribute {lost}" in str(found.reason)


@pytest.mark.parametrize(
    ("opcode", "inputs", "attrs", "cause"),
    [
        ("ROWSUM_SINGLE", [ROWS], {"axis": 2}, "axis is 2, but must be from -2 to 1"),
        ("ROWSUM_SINGLE", [ROWS], {}, "the attribute axis is missing"),
        ("ROWSUM_SINGLE", [ROWS], {"axis": "last"}, "must be an integer"),
        ("ADD", [ROWS, tile([64])], {}, "rank mismatch: input in1 has rank 1, and must have rank 2"),
        ("EXP", [], {}, "it needs 1 input"),
        ("VIEW", [ROWS], {"offset": [0, 0]}, "needs the static shape of tensor out0"),
        ("ASSEMBLE", [ROWS], {"offset": [0]}, "offset has 1 item"),
        ("BRCB", [FULL], {}, "needs the dtype"),
    ],
)
def test_a_bad_operation_names_its_cause(opcode, inputs, attrs, cause):
    (error,) = infer_one(opcode, inputs, **attrs).errors
    assert cause in str(error)
    assert str(error).startswith(f"test.json: function main, operation 0 ({opcode})")


def test_every_listed_opcode_has_a_rule_in_the_versions_that_have_it(shared):
    rules = all_rules()
    with (shared / "cases" / "opcodes.csv").open() as file:
        listed = list(csv.DictReader(file))
    assert len(listed) == 218
    for row in listed:
        columns = {Version.RELEASE: row["in_0_2_0"], Version.MASTER: row["in_master"]}
        versions = {version for rule in rules[row["opcode"]] for version in columns if rule.version in (version, None)}
        assert versions == {version for version, has in columns.items() if has == "yes"}, row["opcode"]
