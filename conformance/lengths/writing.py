"""A design as the source of a module that defines the function `kernel`."""

from collections.abc import Iterable, Iterator

from conformance.lengths.design import BLOCKS_PER_SEQUENCE, Design, Layout, Use, Variant, Walk

_HEAD = "import pypto\nfrom pypto import DT_FP16, DT_FP32, DT_INT32, DYNAMIC, Tensor\n\n\n"
_LOWEST = -1e4


def source_of(design: Design) -> str:
    rows = f"Tensor([DYNAMIC, {design.width}], DT_FP32)"
    integers = "starts" if design.layout is Layout.PACKED else "lengths"
    table = f" table: Tensor([DYNAMIC, {BLOCKS_PER_SEQUENCE}], DT_INT32)," * (design.layout is Layout.PAGED)
    signature = f"def kernel(x: {rows},{table} {integers}: Tensor([DYNAMIC], DT_INT32), y: {rows}):"
    return _HEAD + "\n".join([signature, *_indented(_body(design))]) + "\n"


def _indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" for line in lines]


def _body(design: Design) -> Iterator[str]:
    is_packed, variant = design.layout is Layout.PACKED, design.variant
    sequences = "starts.shape[0] - 1" if is_packed else "lengths.shape[0]"
    if variant is Variant.WHOLE_BLOCKS_STATED:
        length = "(starts[s + 1] - starts[s])" if is_packed else "lengths[s]"
        yield f"# tilescope: requires all({length} % {design.block} == 0 for s in range({sequences}))"
    yield f"pypto.set_vec_tile_shapes({design.block // (1 + design.splits_block)}, {design.width})"
    if design.use is Use.PRODUCT:
        yield f"pypto.set_cube_tile_shapes([32, 32], [{design.block}, {design.block}], [32, 32])"
    count = "starts.shape[0]" if variant is Variant.SEQUENCE_TOO_MANY else sequences
    yield f'for s in pypto.loop({count}, name="sequences", idx_name="s"):'
    length = (
        "starts[s + 1]" + " - starts[s]" * (variant is not Variant.LENGTH_IS_THE_END) if is_packed else "lengths[s]"
    )
    yield from _indented([f"length = {length}", *_sequence(design)])


def _sequence(design: Design) -> Iterator[str]:
    if design.use is Use.MAP:
        write = "pypto.assemble(block - pypto.amax(block, 0, True), [row, 0], y)"
        yield from (*_loop(design), *_indented([*_block(design), write]))
        return
    height = design.width if design.use is Use.PRODUCT else 1
    shape, empty = [height, design.width], {"total": _LOWEST if design.use is Use.MAXIMUM else 0.0}
    empty |= {"top": _LOWEST} if design.use is Use.SOFTMAX else {}
    is_started = design.variant is not Variant.TOTAL_NOT_STARTED
    for name, number in empty.items():
        yield f'{name} = pypto.tensor({shape}, DT_FP32, "{name}")'
        if design.starts_before_loop and is_started:
            yield f"{name}[:] = pypto.full({shape}, {number}, DT_FP32)"
    first, later = _accumulation(design.use)
    if design.variant is Variant.TOTAL_OVERWRITTEN:
        later = first
    if not design.starts_before_loop and is_started:
        later = ["if pypto.is_loop_begin(p):", *_indented(first), "else:", *_indented(later)]
    result = "total * pypto.exp(top)" if design.use is Use.SOFTMAX else "total * 0.5"
    row = "0" if design.variant is Variant.RESULT_STUCK else f"s * {height}" if height > 1 else "s"
    write = f"pypto.assemble({result}, [{row}, 0], y)"
    yield from (*_loop(design), *_indented([*_block(design), *later]))
    yield from [write] if design.starts_before_loop else _indented(["if pypto.is_loop_end(p):", f"    {write}"])


def _loop(design: Design) -> list[str]:
    """It sets `number`, which counts the blocks, and `at`, which counts the rows."""
    block = design.block
    rounds_down = design.variant is Variant.ROUNDED_DOWN or design.variant.has_whole_blocks
    names = 'name="blocks", idx_name="p"' + ", unroll_list=[2, 1]" * (design.walk is Walk.UNROLLED)
    if design.walk is Walk.STRIDED:
        end = f"length // {block} * {block}" if design.variant is Variant.ROUNDED_DOWN else "length"
        return [f"for p in pypto.loop(0, {end}, {block}, {names}):", *_indented([f"number = p // {block}", "at = p"])]
    count = f"length // {block}" if rounds_down else f"(length + {block - 1}) // {block}"
    number = "blocks - 1 - p" if design.walk is Walk.BACKWARDS else "p"
    inside = [f"number = {number}", f"at = number * {block}"]
    return [f"blocks = {count}", f"for p in pypto.loop(blocks, {names}):", *_indented(inside)]


def _block(design: Design) -> Iterator[str]:
    block, variant = design.block, design.variant
    at = {Variant.STRIDE_HALVED: f"number * {block // 2}", Variant.BLOCK_STUCK: "0"}.get(variant, "at")
    page = "0" if variant is Variant.BLOCK_STUCK else "number"
    stride = block // 2 if variant is Variant.STRIDE_HALVED else block
    rows = {
        Layout.PADDED: f"s * {design.room} + {at}",
        Layout.PAGED: f"table[s, {page}] * {stride}",
        Layout.PACKED: f"starts[s] + {at}",
    }
    yield f"row = {rows[design.layout]}"
    tails = {
        Variant.TAIL_WITHOUT_OFFSET: "length",
        Variant.TAIL_TOO_LONG: "(length - at + 1)",
        Variant.TAIL_TOO_SHORT: "(length - at - 1)",
    }
    valid = f", valid_shape=[{tails.get(variant, '(length - at)')}.min({block}), {design.width}]"
    has_tail = variant is not Variant.VALID_SHAPE_DROPPED and not variant.has_whole_blocks
    yield f"block = pypto.view(x, [{block}, {design.width}], [row, 0]{valid * has_tail})"


def _accumulation(use: Use) -> tuple[list[str], list[str]]:
    """The statements for the first block, and for each later one."""
    if use is Use.SOFTMAX:
        first = ["highest = pypto.amax(block, 0, True)", "total[:] = pypto.sum(pypto.exp(block - highest), 0, True)"]
        later = [
            "highest = pypto.maximum(top, pypto.amax(block, 0, True))",
            "total[:] = total * pypto.exp(top - highest) + pypto.sum(pypto.exp(block - highest), 0, True)",
        ]
        return [*first, "top[:] = highest"], [*later, "top[:] = highest"]
    if use is Use.MAXIMUM:
        return ["total[:] = pypto.amax(block, 0, True)"], [
            "total[:] = pypto.maximum(total, pypto.amax(block, 0, True))"
        ]
    before = ["half = pypto.cast(block, DT_FP16)"] if use is Use.PRODUCT else []
    part = "pypto.matmul(half, half, DT_FP32, a_trans=True)" if before else "pypto.sum(block, 0, True)"
    return [*before, f"total[:] = {part}"], [*before, f"total[:] = total + {part}"]
