"""Matrix products."""

from tilescope.diagnostics import Message, with_or
from tilescope.rules.cann.core.context import Call
from tilescope.rules.cann.core.operators import Shapes
from tilescope.rules.cann.core.reading import MAX_AXES, dtypes_among, positive, spelled_shape, vector_length
from tilescope.rules.cann.core.registry import operator
from tilescope.rules.families import ONE, broadcast, same_shape
from tilescope.rules.geometry.arrangement import (
    transpose,
)
from tilescope.rules.geometry.products import matmul, rows_and_columns
from tilescope.rules.geometry.sizes import (
    ZERO,
    exact_quotient,
    with_rank,
)
from tilescope.symbolic import Expr, Shape, integer, product


def _product(op: Call, a: Shape, b: Shape, transposes: tuple[str, str]) -> Shape:
    first, second = map(op.flag, transposes)
    return matmul(op.simplify, a, b, transpose_a=first, transpose_b=second, names=(op.input_name(0), op.input_name(1)))


def with_bias(op: Call, columns: Expr) -> Expr:
    """The last size of the product, which the bias may know better."""
    bias = op.input("bias").shape if op.has("bias") else None
    if not bias or product(bias) is ZERO:
        return columns
    return op.equal("the last size of bias", bias[-1], columns, "the columns of x2")


@operator(
    "MatMulV3(x1, x2, bias?, offset_w?; transpose_x1=false, transpose_x2=false, offset_x=0, opImplMode=1,"
    " enable_hf32=false) -> y",
    example="x1=float16[32,64] x2=float16[64,16] bias=float16[16]",
)
def matrix_product(op: Call) -> Shapes:
    """[m, k] × [k, n] = [m, n], after the transposes; one vector operand adds no axis, and x1 = [b, m, k] gives b*m
    rows
    """
    if all(tensor.shape is None for name in ("x1", "x2", "bias") for tensor in op.tensors(name)):
        return None
    a = op.unknowns(2) if op.input("x1").shape is None else op.shape("x1", rank=(1, 2, 3))
    b = op.unknowns(2) if op.input("x2").shape is None else op.shape("x2", rank=(1, 2))
    rows = (a[0] * a[1], a[2]) if len(a) == 3 else with_rank(a, 2)
    m, n = _product(op, rows, (*b, ONE)[:2], ("transpose_x1", "transpose_x2"))
    return _without_vector_axes((m, with_bias(op, n)), a, b)


def _without_vector_axes(sizes: Shape, a: Shape, b: Shape) -> list[Expr]:
    """Two vectors give [1, 1] here, where NumPy gives a scalar."""
    kept = list(sizes)
    if (len(a) == 1) != (len(b) == 1):
        del kept[-2 if len(a) == 1 else -1]
    return kept


def _as_matrices(op: Call) -> tuple[Shape, Shape, Shape]:
    """x1 as [..., m, k], x2 as [..., k, n], and the batch axes of the bias."""
    a, b = (op.shape(name, rank=range(1, MAX_AXES + 1)) for name in ("x1", "x2"))
    left = (*a[:-2], *rows_and_columns(a, transposed=op.flag("adj_x1"))) if len(a) > 1 else (ONE, *a)
    right = (*b[:-2], *rows_and_columns(b, transposed=op.flag("adj_x2"))) if len(b) > 1 else (*b, ONE)
    bias = (op.input("bias").shape or ()) if op.has("bias") else ()
    return left, right, () if product(bias) is ZERO else bias[:-2]


@operator(
    "BatchMatMulV3(x1, x2, bias?, offset_w?; adj_x1=false, adj_x2=false, offset_x=0, enable_hf32=false) -> y",
    example="x1=float16[8,12,32,64] x2=float16[12,48,64] adj_x2=true",
)
def batch_product(op: Call) -> Shapes:
    """[..., m, k] × [..., k, n] = [..., m, n], after the transposes; the batch axes of x1, x2 and bias broadcast"""
    left, right, bias_batch = _as_matrices(op)
    m, n = matmul(op.simplify, left[-2:], right[-2:])
    batch = broadcast([left[:-2], right[:-2], bias_batch], "the batch axes of x1, x2 and bias") or ()
    return _without_vector_axes((*batch, m, with_bias(op, n)), op.shape("x1"), op.shape("x2"))


@operator(
    "GemmV2(a, b, alpha, beta, c; transpose_a=false, transpose_b=false) -> c:float32",
    example="a=float16[6,8] b=float16[8,5] alpha=float16[1] beta=float16[1] c=float32[6,5]",
    dtypes=dtypes_among(a=("float16", "bfloat16"), b=("float16", "bfloat16"), c=("float32",)),
)
def accumulated_product(op: Call) -> Shapes:
    """[m, k] × [k, n] = [m, n], after the transposes, which must be the shape of c"""
    a, b, c = (op.shape_or_unknowns(name, 2) for name in "abc")
    result = _product(op, a, b, ("transpose_a", "transpose_b"))
    return same_shape([result, c], "the product and input c")


@operator(
    "GemmV3(a, b, c?; alpha=1.0, beta=1.0, transpose_a=false, transpose_b=false, enable_hf32=false) -> y",
    example="a=float16[6,8] b=float16[8,5] c=float16[5]",
)
def product_plus_addend(op: Call) -> Shapes:
    """[m, k] × [k, n] = [m, n], after the transposes, with one batch axis or none; c must broadcast to that"""
    a = op.shape("a", rank=(2, 3))
    b = op.shape_or_unknowns("b", len(a))
    result = _product(op, a, b, ("transpose_a", "transpose_b"))
    if op.input("c").shape is not None:
        widened = broadcast([result, op.shape("c", rank=range(1, len(a) + 1))], "the product and input c")
        same_shape([result, widened], "the product, alone and broadcast with input c")
    return result


def _permuted(op: Call, name: str, *orders: list[int]) -> Shape:
    order = op.integers(f"perm_{name}")
    op.require(order in orders, Message("attribute perm_{name}", name=name), with_or(map(str, orders)), order)
    return transpose(op.shape_or_unknowns(name, 3), order)


@operator(
    "TransposeBatchMatMul(x1, x2, bias?, scale?; perm_x1=[], perm_x2=[], perm_y=[], enable_hf32=false,"
    " batch_split_factor=1) -> y",
    example="x1=float16[10,4,64] x2=float16[4,64,32] perm_x1=[1,0,2] perm_x2=[0,1,2] perm_y=[1,0,2]",
    dtypes=lambda op: "int8" if op.has("scale") else op.dtype("x1"),
)
def transposed_batch_product(op: Call) -> Shapes:
    """[b, m, k] × [b, k, n] = [m, b, n], after the permutations; [m, 1, b*n] with scale; [f, m, b*n/f] if split by f"""
    a, b = _permuted(op, "x1", [0, 1, 2], [1, 0, 2]), _permuted(op, "x2", [0, 1, 2], [0, 2, 1])
    op.require(op.integers("perm_y") == [1, 0, 2], "attribute perm_y", [1, 0, 2], op.integers("perm_y"))
    batch = op.equal("the batch size of x2", b[0], a[0], "that of x1")
    m, n = matmul(op.simplify, a[1:], b[1:])
    factor = positive(op, "batch_split_factor")
    share = exact_quotient(op.simplify, "the batch size of x1", batch, factor)
    if not op.has("scale"):
        return (m, batch, n) if factor == 1 else (integer(factor), m, share * n)
    op.require(factor == 1, "attribute batch_split_factor", "1 when scale is given", factor)
    for name in ("x1", "x2"):
        op.dtype(name, ["float16"])
    return m, ONE, op.equal("the length of scale", vector_length(op, "scale"), batch * n, "b*n")


@operator(
    "MatmulEmuSplitWeight(x, w_high, w_low; w_low_scale=0.00390625, transpose_x=false, transpose_w=false,"
    " y_dtype:type=0) -> y:float32",
    example="x=bfloat16[4,32] w_high=bfloat16[32,8] w_low=bfloat16[32,8]",
)
def split_weight_product(op: Call) -> Shapes:
    """[m, k] × [k, n] = [m, n], after the transposes; w_high and w_low have one shape"""
    x, weight = op.shape_or_unknowns("x", 2), op.shape_or_unknowns("w_high", 2)
    weight = same_shape([weight, op.input("w_low").shape], "inputs w_high and w_low") or weight
    return _product(op, x, weight, ("transpose_x", "transpose_w"))


@operator("Dot(input_x, input_y) -> output", example="input_x=float32[5] input_y=float32[5]")
def dot(op: Call) -> Shapes:
    """[k] · [k] = []"""
    names = ("input_x", "input_y")
    return matmul(op.simplify, op.shape_or_unknowns(0, 1), op.shape_or_unknowns(1, 1), names=names)


@operator("MulAddn(x1*, x2*; N:int) -> y", example="x1=float16[4,6,1] x2=float16[4,1,8] N=1")
def summed_outer_products(op: Call) -> Shapes:
    """[b, m, 1] × [b, 1, n] = [b, m, n], from the first tensor of each list"""
    return *op.shape_or_unknowns("x1", 3)[:2], op.shape_or_unknowns("x2", 3)[2]


@operator(
    "SparseTensorDenseMatMul(x1_indices, x1_values, x1_shape!, x2; adjoint_a=false, adjoint_b=false) -> y:x1_values",
    example="x1_indices=int64[7,2] x1_values=float32[7] x1_shape={6,8} x2=float32[8,5]",
)
def sparse_product(op: Call) -> Shapes:
    """[m, k], from the elements of x1_shape, × [k, n] = [m, n], after the transposes; one -1 in any input makes
    both sizes -1
    """
    if any(tensor.shape is None or any(size.has_unknown for size in tensor.shape) for tensor in op.inputs):
        return op.unknowns(2)
    (count, columns), dense = op.shape("x1_indices", rank=2), op.shape("x2", rank=2)
    op.equal("axis 1 of x1_indices", columns, 2)
    op.equal("the length of x1_values", op.shape("x1_values", rank=1)[0], count, "the rows of x1_indices")
    op.equal("the length of x1_shape", op.shape("x1_shape", rank=1)[0], 2)
    if op.sizes("x1_shape") is None:
        return op.unknowns(2)
    first, second = op.flag("adjoint_a"), op.flag("adjoint_b")
    return matmul(op.simplify, spelled_shape(op, "x1_shape") or (), dense, transpose_a=first, transpose_b=second)
