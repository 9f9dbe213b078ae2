"""The fused attentions, and the rotary embedding."""

from tilescope.graph.onnx_terms import MICROSOFT
from tilescope.inference.context import Output
from tilescope.rules.geometry.sizes import agree, check_count, exact_quotient, replaced
from tilescope.rules.onnx.node import Node, Result, operator
from tilescope.symbolic import Expr, Shape, integer, maximum


def _head_size(node: Node, hidden: Expr, heads: int) -> Expr:
    return exact_quotient(node.simplify, "the hidden size", hidden, heads)


def _same_batch(node: Node, place: int, axis: int = 0) -> None:
    if node.has(place) and len(shape := node.input(place).valid or ()) > axis:
        name = f"{node.input(place).id}.shape[{axis}]"
        agree(node.simplify, name, shape[axis], "the batch size", node.shape()[0])


def _projected(node: Node, past_place: int, dtype: str) -> list[Result]:
    """Attention that makes its own queries, keys and values, in one product."""
    *front, width = node.shape(rank=2 if node.name == "PackedAttention" else 3)
    taken, merged = node.shape(1, rank=2)
    agree(node.simplify, "the last size of the input", width, "that of the weights", taken)
    if stated := node.op.integers("qkv_hidden_sizes", []):
        check_count("qkv_hidden_sizes", stated, 3)
    hidden = integer(stated[2]) if stated else exact_quotient(node.simplify, "the last size of the weights", merged, 3)
    heads = node.positive("num_heads")
    present = (2, front[0], heads, front[-1], _head_size(node, hidden, heads))
    if not node.has(past_place) or node.name == "PackedAttention":
        return [Output((*front, hidden), dtype), Output(present, dtype)]
    past = node.shape(past_place, rank=5)
    _same_batch(node, past_place, 1)
    total = past[3] if node.op.flag("past_present_share_buffer") else past[3] + front[1]
    return [Output((*front, hidden), dtype), Output(replaced(past, 3, total), dtype)]


@operator("Attention DecoderMaskedSelfAttention PackedAttention", domain=MICROSOFT)
def self_attention(node: Node) -> list[Result]:
    """y = [batch, sequence, V's hidden size]; present = [2, batch, heads, past + sequence, head size]"""
    return _projected(node, 4, node.input().dtype)


@operator("QAttention", domain=MICROSOFT)
def quantized_attention(node: Node) -> list[Result]:
    """y = [batch, sequence, V's hidden size]; present = [2, batch, heads, past + sequence, head size]"""
    return _projected(node, 8, node.input(2).dtype)


def _keys_and_head_sizes(node: Node, heads: int) -> tuple[Expr, Expr, Expr]:
    """The number of new keys, and the head sizes of K and V, from any of the layouts that they can have."""
    query = node.shape(least_rank=3)
    if not node.has(1):
        size = query[4] if len(query) == 5 else _head_size(node, query[2], 3 * heads)
        return query[1], size, size
    key, size = node.shape(1, least_rank=3), _head_size(node, query[2], heads)
    _same_batch(node, 1)
    if len(key) == 5:
        return key[1], size, size
    value = node.shape(2, rank=len(key))
    _same_batch(node, 2)
    axis = 2 if len(key) == 4 else 1
    keys = agree(node.simplify, "the number of values", value[axis], "the number of keys", key[axis])
    return keys, size, value[3] if len(key) == 4 else _head_size(node, value[2], heads)


@operator("MultiHeadAttention DecoderMaskedMultiHeadAttention", domain=MICROSOFT)
def multi_head(node: Node) -> list[Result]:
    """y = Q with V's head size; present = [batch, heads, past + keys, head size]; qk = [batch, heads, q, k]"""
    (batch, queries), heads = node.shape(least_rank=3)[:2], node.positive("num_heads")
    keys, key_size, value_size = _keys_and_head_sizes(node, heads)
    place = 6 if node.name == "MultiHeadAttention" else 5
    room = total = keys
    if node.has(place):
        past = node.shape(place, rank=4)[2]
        _same_batch(node, place)
        # With the past length as an input, the cache is a buffer of fixed size.
        is_buffer = node.has(place + 2)
        total = keys + (node.scalar(place + 2) if is_buffer else past)
        room = past if is_buffer else total
    return [
        (batch, queries, value_size * heads),
        (batch, heads, room, key_size),
        (batch, heads, room, value_size),
        (batch, heads, queries, total),
    ]


@operator("PackedMultiHeadAttention", domain=MICROSOFT)
def packed_multi_head(node: Node) -> Shape:
    """y = [tokens, V's hidden size]"""
    if node.has(2):
        return node.shape(rank=2)[0], node.shape(2, rank=2)[1]
    tokens, heads, _, size = node.shape(rank=4)
    return tokens, heads * size


@operator("GroupQueryAttention SparseAttention", domain=MICROSOFT)
def grouped_query(node: Node) -> list[Result]:
    """y = [batch, sequence, heads * head size]; present = [batch, kv heads, max(past, total length), head size]"""
    batch, queries, width = node.shape(rank=3)
    heads, shared_heads = node.positive("num_heads"), node.positive("kv_num_heads")
    size = _head_size(node, width, heads if node.has(1) else heads + 2 * shared_heads)
    for place in range(1, 5):
        _same_batch(node, place)
    keys = node.shape(1, rank=3)[1] if node.has(1) else queries
    past = node.shape(3, rank=4)[2] if node.has(3) else integer(0)
    is_sparse = node.name == "SparseAttention"
    if (total := node.scalar(7 if is_sparse else 6)).has_unknown:
        total = past + keys
    room = past if is_sparse or node.op.flag("sliding_window_cache") else maximum(past, total)

    def present(place: int) -> Output:
        if not node.has(place):
            return Output((batch, shared_heads, room, size))
        return Output(replaced(node.shape(place, rank=4), 2, room), node.input(place).dtype)

    return [(batch, queries, size * heads), present(3), present(4), (batch, heads, queries, total)]


@operator("RotaryEmbedding MRotaryEmbedding", domain=MICROSOFT)
def rotary_embedding(node: Node) -> Output:
    """out = x"""
    return Output(node.input().valid)
