"""Matrix products, Einsum and attention."""

import re
from collections import Counter

from tilescope.inference.context import Output, RuleError
from tilescope.rules.geometry.products import matmul
from tilescope.rules.geometry.sizes import check_count, exact_quotient
from tilescope.rules.onnx.node import Node, Result, operator
from tilescope.symbolic import Shape, integer

_NAMES = ("A", "B")
_ELLIPSIS = "..."
_TERM = r"[a-zA-Z]*(?:\.\.\.[a-zA-Z]*)?"


@operator("MatMul MatMulInteger")
def matrix_product(node: Node) -> Output:
    """out = [*batch, M, N] from [*, M, K] and [*, K, N], as in NumPy"""
    shape = matmul(node.simplify, node.shape(0), node.shape(1), names=_NAMES)
    return Output(shape, "INT32" if node.name == "MatMulInteger" else node.input().dtype)


@operator("QLinearMatMul")
def quantized_product(node: Node) -> Output:
    """out = [*batch, M, N] from [*, M, K] and [*, K, N], as in NumPy"""
    return Output(matmul(node.simplify, node.shape(0), node.shape(3), names=_NAMES), node.input(7).dtype)


@operator("Gemm")
def general_product(node: Node) -> Shape:
    """out = [M, N] from [M, K] and [K, N], each transposed first if transA or transB"""
    a, b, flag = node.shape(0, rank=2 if node.before(29) else None), node.shape(1, rank=2), node.op.flag
    shape = matmul(node.simplify, a, b, transpose_a=flag("transA"), transpose_b=flag("transB"), names=_NAMES)
    node.stretch(2, shape)
    return shape


@operator("Einsum")
def einsum(node: Node) -> Shape:
    """out = the size of each letter after the arrow; with no arrow, of the letters that occur once, in order"""
    equation = str(node.op.attribute("equation")).replace(" ", "")
    if not re.fullmatch(f"{_TERM}(?:,{_TERM})*(?:->{_TERM})?", equation):
        raise RuleError("the equation {equation} cannot be read", equation=equation)
    left, arrow, right = equation.partition("->")
    terms, shapes = left.split(","), node.shapes()
    check_count("the equation", terms, len(shapes))
    sizes: dict[str, Shape] = {}
    for term, shape in zip(terms, shapes, strict=True):
        for label, part in _labelled(term, shape):
            sizes[label] = node.broadcast(sizes.get(label, ()), part)
    if not arrow:
        once = sorted(letter for letter, count in Counter(filter(str.isalpha, left)).items() if count == 1)
        right = _ELLIPSIS + "".join(once)
    if strays := set(filter(str.isalpha, right)) - sizes.keys():
        raise RuleError("the equation's result has {letter}, and no input has", letter=min(strays))
    return tuple(size for label in _labels(right) for size in sizes.get(label, ()))


def _labels(term: str) -> list[str]:
    return re.findall(r"\.\.\.|.", term)


def _labelled(term: str, shape: Shape) -> list[tuple[str, Shape]]:
    labels = _labels(term)
    spare = len(shape) - sum(label != _ELLIPSIS for label in labels)
    if spare < 0 or (spare and _ELLIPSIS not in labels):
        raise RuleError("the equation has {term} for an input of rank {rank}", term=term, rank=len(shape))
    sizes = iter(shape)
    return [(label, tuple(next(sizes) for _ in range(spare if label == _ELLIPSIS else 1))) for label in labels]


def _by_head(node: Node, place: int, heads_attribute: str) -> Shape:
    """[batch, heads, sequence, head size], from that or from [batch, sequence, heads * head size]."""
    if len(node.shape(place)) != 3:
        return node.shape(place, rank=4)
    (batch, sequence, hidden), heads = node.shape(place), node.positive(heads_attribute)
    return batch, integer(heads), sequence, exact_quotient(node.simplify, "the hidden size", hidden, heads)


@operator("Attention")
def attention(node: Node) -> list[Result]:
    """y = Q with V's head size; present = [batch, kv heads, past + sequence, head size]; qk = [batch, heads, q, k]"""
    batch, heads, queries, _ = _by_head(node, 0, "q_num_heads")
    _, shared_heads, keys, key_size = _by_head(node, 1, "kv_num_heads")
    value_size = _by_head(node, 2, "kv_num_heads")[3]
    total = keys + node.shape(4, rank=4)[2] if node.has(4) else keys
    return [
        (batch, queries, heads * value_size) if len(node.shape()) == 3 else (batch, heads, queries, value_size),
        (batch, shared_heads, total, key_size),
        Output((batch, shared_heads, total, value_size), node.input(2).dtype),
        (batch, heads, queries, total),
    ]


@operator("RotaryEmbedding")
def rotary_embedding(node: Node) -> Output:
    """out = x"""
    return Output(node.input().valid)
