"""onnxruntime's own operators. Each case states its shapes, and onnxruntime confirms those that it runs on a CPU."""

import re

import pytest

from graphs import shapes
from onnx_models.building import clean_shapes, constants, inferred, model_of
from onnx_models.runtime import assert_as_in_runtime
from tilescope.inference.registry import all_rules
from tilescope.inference.result import Origin
from tilescope.shapes.inspection import Inspection

SIZES = {"b": 2, "s": 3, "t": 5, "past": 4, "total": 7}
X = "float[b, s, 32]"
SCALE, ZERO = "float", "uint8"
Q = f"{SCALE}; {ZERO}"
CACHE = "float[b, 4, past, 8]"
SMALL_CACHE = "float[b, 2, past, 8]"
SAME = "[b, s, 32]"
STATISTIC = "[b, s, 1]"
IMAGE = "uint8[b, 3, s, t]"
LAST = "uint8[b, s, t, 3]"

# The operator, its inputs with `;` between them, and its outputs' shapes. An empty place is omitted.
ON_CPU = [
    ("Gelu", X, SAME),
    ("QuickGelu", X, SAME),
    ("FastGelu", f"{X}; float[32]", SAME),
    ("BiasGelu", f"{X}; float[32]", SAME),
    ("SkipLayerNormalization", f"{X}; float[s, 32]; float[32]", f"{SAME}; ; ; {SAME}"),
    ("SkipSimplifiedLayerNormalization", f"{X}; {X}; float[32]", f"{SAME}; ; ; {SAME}"),
    (
        "EmbedLayerNormalization",
        "int32[b, s]; ; float[9, 32]; float[16, 32]; ; float[32]; float[32]",
        f"{SAME}; [b]; {SAME}",
    ),
    (
        "QEmbedLayerNormalization",
        f"int32[b, s]; ; uint8[9, 32]; uint8[16, 32]; ; uint8[32]; uint8[32]; ; float; float; ; float; float; {ZERO};"
        f" {ZERO}; ; {ZERO}; {ZERO}",
        f"{SAME}; [b]",
    ),
    ("Attention<num_heads = 4>", f"{X}; float[32, 48]; float[48]", "[b, s, 16]; [2, b, 4, s, 4]"),
    ("Attention<num_heads = 4, qkv_hidden_sizes = [8, 8, 24]>", f"{X}; float[32, 40]; float[40]", "[b, s, 24]"),
    (
        "Attention<num_heads = 4>",
        f"{X}; float[32, 96]; float[96]; ; float[2, b, 4, past, 8]",
        f"{SAME}; [2, b, 4, past + s, 8]",
    ),
    (
        "QAttention<num_heads = 4>",
        "uint8[b, s, 32]; uint8[32, 96]; float[96]; float; float; ; ; ; float[2, b, 4, past, 8]",
        f"{SAME}; [2, b, 4, past + s, 8]",
    ),
    ("MultiHeadAttention<num_heads = 4>", f"{X}; float[b, t, 32]; float[b, t, 16]", "[b, s, 16]"),
    ("MultiHeadAttention<num_heads = 4>", f"{X}; float[b, 4, t, 8]; float[b, 4, t, 8]", SAME),
    (
        "MultiHeadAttention<num_heads = 4>",
        f"{X}; {X}; {X}; ; ; ; {CACHE}; {CACHE}",
        f"{SAME}; [b, 4, past + s, 8]; [b, 4, past + s, 8]",
    ),
    (
        "DecoderMaskedMultiHeadAttention<num_heads = 4, past_present_share_buffer = 1>",
        f"float[b, 1, 32]; float[b, 1, 32]; float[b, 1, 32]; ; ; {CACHE}; {CACHE}; int32[1]",
        "[b, 1, 32]; [b, 4, past, 8]; [b, 4, past, 8]",
    ),
    ("RotaryEmbedding", f"{X}; int64[b, s]; float[16, 4]; float[16, 4]", SAME),
    ("MatMulNBits<K = 32, N = 6, bits = 4, block_size = 32>", f"{X}; uint8[6, 1, 16]; float[6]", "[b, s, 6]"),
    ("MatMulBnb4<K = 32, N = 6, block_size = 32, quant_type = 1>", f"{X}; uint8[96]; float[6]", "[b, s, 6]"),
    ("DynamicQuantizeMatMul", f"{X}; uint8[32, 6]; {Q}", "[b, s, 6]"),
    ("MatMulIntegerToFloat", "uint8[b, s, 32]; uint8[32, 6]; float; float", "[b, s, 6]"),
    ("MatMulInteger16", "int16[s, 32]; int16[32, 6]", "[s, 6]"),
    ("QGemm<transB = 1>", f"uint8[s, 32]; {Q}; uint8[6, 32]; {Q}", "[s, 6]"),
    ("QGemm<transA = 1>", f"uint8[32, s]; {Q}; uint8[32, 6]; {Q}; int32[6]; {Q}", "[s, 6]"),
    (
        'DynamicQuantizeLSTM<hidden_size = 6, direction = "bidirectional">',
        "float[s, b, 32]; uint8[2, 32, 24]; uint8[2, 6, 24]; ; ; ; ; ; float[2]; uint8[2]; float[2]; uint8[2]",
        "[s, 2, b, 6]; [2, b, 6]; [2, b, 6]",
    ),
    ("GatherBlockQuantized<block_size = 16>", "uint8[9, 16]; int64[b, s]; float[9, 2]", SAME),
    ("GatherBlockQuantized<block_size = 16, bits = 8>", "uint8[9, 32]; int64[b, s]; float[9, 2]", SAME),
    ("FusedMatMul<transB = 1>", f"{X}; float[b, t, 32]", "[b, s, t]"),
    ("FusedMatMul<transBatchA = 1, transA = 1>", "float[32, b, s]; float[b, 32, t]", "[b, s, t]"),
    ("FusedMatMul<transBatchB = 1>", f"{X}; float[32, b, t]", "[b, s, t]"),
    ("TransposeMatMul<transA = 1>", "float[32, s]; float[32, t]", "[s, t]"),
    ('FusedGemm<activation = "Relu">', "float[s, 32]; float[32, 6]; float[6]", "[s, 6]"),
    ('FusedConv<activation = "Relu">', "float[b, 3, s, t]; float[6, 3, 2, 2]", "[b, 6, s - 1, t - 1]"),
    ("QuantizeLinear", f"{X}; {Q}", SAME),
    ("DequantizeLinear", f"uint8[b, s, 32]; {Q}", SAME),
    ("QLinearSigmoid", f"uint8[b, s, 32]; {Q}; {Q}", SAME),
    ("QLinearLeakyRelu", f"uint8[b, s, 32]; {Q}; {Q}", SAME),
    ("QLinearSoftmax<opset = 13>", f"uint8[b, s, 32]; {Q}; {Q}", SAME),
    ("QLinearAdd", f"uint8[b, 1, 32]; {Q}; uint8[s, 1]; {Q}; {Q}", SAME),
    ("QLinearMul", f"uint8[32]; {Q}; uint8[b, s, 1]; {Q}; {Q}", SAME),
    ("QLinearWhere", f"bool[b, 1, 1]; uint8[s, 1]; {Q}; uint8[32]; {Q}; {Q}", SAME),
    ("QLinearConcat<axis = 1>", f"{Q}; uint8[b, s]; {Q}; uint8[b, t]; {Q}", "[b, s + t]"),
    ("QLinearConv<channels_last = 1>", f"{LAST}; {Q}; uint8[6, 3, 2, 2]; {Q}; {Q}", "[b, s - 1, t - 1, 6]"),
    ("QLinearAveragePool<kernel_shape = [2, 2]>", f"{IMAGE}; {Q}; {Q}", "[b, 3, s - 1, t - 1]"),
    ("QLinearGlobalAveragePool<channels_last = 1>", f"{LAST}; {Q}; {Q}", "[b, 1, 1, 3]"),
    ("NhwcMaxPool<kernel_shape = [2, 2]>", LAST, "[b, s - 1, t - 1, 3]"),
]
FROM_THE_SCHEMA = [
    ("BiasAdd", f"{X}; float[32]; {X}", SAME),
    ("BiasSoftmax", f"{X}; float[32]", SAME),
    ("BiasSplitGelu", f"{X}; float[32]", "[b, s, 16]"),
    ("GemmFastGelu", f"{X}; float[32, 6]", "[b, s, 6]"),
    ("FusedMatMulActivation", f"{X}; float[32, 6]", "[b, s, 6]"),
    ("GroupNorm", "float[b, s, t, 32]", "[b, s, t, 32]"),
    ("SkipGroupNorm", "float[b, s, t, 32]", "[b, s, t, 32]; [b, s, t, 32]"),
    ("SkipLayerNormalization", f"{X}; {X}; float[32]", f"{SAME}; {STATISTIC}; {STATISTIC}"),
    ("MultiHeadAttention<num_heads = 4>", f"{X}; float[b, t, 32]; float[b, t, 32]", f"{SAME}; ; ; [b, 4, s, t]"),
    ("MoE", X, SAME),
    ("QMoE", X, SAME),
    ("MRotaryEmbedding", X, SAME),
    ("MultiHeadAttention<num_heads = 4>", "float[b, s, 4, 3, 8]", SAME),
    ("MultiHeadAttention<num_heads = 4>", f"{X}; float[b, t, 4, 2, 8]", f"{SAME}; [b, 4, t, 8]"),
    ("PackedAttention<num_heads = 4>", "float[t, 32]; float[32, 48]; float[48]; int32[b, s]; int32[3]", "[t, 16]"),
    ("PackedMultiHeadAttention<num_heads = 4>", "float[t, 4, 3, 8]", "[t, 32]"),
    ("PackedMultiHeadAttention<num_heads = 4>", "float[t, 32]; float[t, 32]; float[t, 16]", "[t, 16]"),
    (
        "DecoderMaskedSelfAttention<num_heads = 4, past_present_share_buffer = 1>",
        "float[b, 1, 32]; float[32, 96]; float[96]; ; float[2, b, 4, past, 8]",
        "[b, 1, 32]; [2, b, 4, past, 8]",
    ),
    (
        "SparseAttention<num_heads = 4, kv_num_heads = 2>",
        f"float[b, s, 64]; ; ; {SMALL_CACHE}; {SMALL_CACHE}; int32[1, 3]; int32[1, 3]; int32; int32[b]",
        f"{SAME}; [b, 2, past, 8]; [b, 2, past, 8]",
    ),
]


def parts(text):
    return [part.strip() for part in text.split(";")]


def named(letter, items):
    return [f"{letter}{k}" if item else '""' for k, item in enumerate(items)]


def one_node(operator, inputs, outputs, domain="com.microsoft."):
    types, names = parts(inputs), named("i", parts(inputs))
    declared = ", ".join(f"{kind} {name}" for kind, name in zip(types, names, strict=True) if kind)
    return model_of(declared, f"{', '.join(named('o', parts(outputs)))} = {domain}{operator}({', '.join(names)})")


@pytest.mark.parametrize(("operator", "inputs", "outputs"), ON_CPU + FROM_THE_SCHEMA)
def test_shapes(operator, inputs, outputs):
    found = clean_shapes(one_node(operator, inputs, outputs))
    assert [found.get(name, "") for name in named("o", parts(outputs))] == parts(outputs)


@pytest.mark.parametrize(("operator", "inputs", "outputs"), ON_CPU)
def test_the_runtime_agrees(operator, inputs, outputs):
    assert_as_in_runtime(one_node(operator, inputs, outputs), SIZES)


def test_the_simplified_normalisation_is_in_the_standard_domain():
    model = one_node("SimplifiedLayerNormalization", f"{X}; float[32]", "y; inverse", domain="")
    assert [clean_shapes(model)[name] for name in ("o0", "o1")] == [SAME, STATISTIC]
    assert_as_in_runtime(model, SIZES)


@pytest.mark.parametrize(
    ("operands", "total", "expected"),
    [
        ("q, k, k", "length", "past + s"),
        ('packed, "", ""', "length", "past + s"),
        ("q, k, k", "of_mask", "max(past, total)"),
    ],
)
def test_grouped_query_attention(operands, total, expected):
    model = model_of(
        f"{X} q, float[b, s, 16] k, float[b, s, 64] packed, {SMALL_CACHE} cache, int32[b] last, int32 length,"
        " int64[b, total] mask",
        constants(one=1) + "shape = Shape(mask)  size = Gather(shape, one)  of_mask = Cast<to = 6>(size)"
        "  y, keys, values = com.microsoft.GroupQueryAttention<num_heads = 4, kv_num_heads = 2>"
        f"({operands}, cache, cache, last, {total})",
    )
    assert [clean_shapes(model)[name] for name in ("y", "keys")] == [SAME, f"[b, 2, {expected}, 8]"]
    assert_as_in_runtime(model, SIZES | {"b": 1}, last=6, length=7)
    if total == "of_mask":
        assert_as_in_runtime(model, SIZES | {"b": 1, "past": 9}, last=6)


def test_every_rule_has_a_case():
    ruled = {opcode.partition("::")[2] for opcode in all_rules() if opcode.startswith("com.microsoft::")}
    assert ruled == {re.sub("<.*", "", case[0]) for case in ON_CPU + FROM_THE_SCHEMA} | {"GroupQueryAttention"}


def test_a_packed_product_needs_its_k():
    operator = "MatMulNBits<K = 32, N = 6, block_size = 32>"
    assert "the inner size of B is 32" in str(inferred(one_node(operator, "float[s, 16]; uint8[6]", "y")).errors[0])
    (needed,) = Inspection(inferred(one_node(operator, "float[s, k]; uint8[6]", "y"))).preconditions
    assert str(needed.holds) == "k == 32"


@pytest.mark.parametrize("operator", ["com.microsoft.Inverse", "custom.Mystery", "TfIdfVectorizer"])
def test_an_operator_with_no_rule_keeps_the_declared_shape_and_is_marked(operator):
    result = inferred(model_of("float[n, 4] x", f"y = {operator}(x)  z = Transpose(y)", outputs="float[n, 7] y"))
    assert [(shapes(result)[name], result.shapes[name].origin) for name in "yz"] == [
        ("[n, 7]", Origin.DECLARED),
        ("[7, n]", Origin.RULE),
    ]


def test_a_stale_declared_shape_does_not_hide_the_rule():
    assert (
        clean_shapes(model_of("float[n, 4] x", "y = com.microsoft.Gelu(x)", outputs="float[1, 4] y"))["y"] == "[n, 4]"
    )
