import random
from xml.etree import ElementTree

import pytest

from cann.cases import case_of
from tilescope import InputError
from tilescope.cann import Case, CaseTensor, Platform, RefusedError, Split, Tiling, run_tiling, tiling
from tilescope.cann.tilings import TILINGS
from tilescope.render.operator.tiling_picture import FULL, TAIL, split_svg


def test_a_tiling_of_ones_own_sees_platform_shapes_attributes_and_compile_info(monkeypatch):
    monkeypatch.setitem(TILINGS, "LeakyRelu", None)
    seen = []

    @tiling("LeakyRelu", parse=lambda document, platform: document["cores"] + platform.core_count)
    def tile(context):
        seen.append(context)
        return Tiling(context.compile_info, [64], {"rows": context.outputs["y"].original_shape[0]})

    x = CaseTensor([30, 20], dtype="float16", storage_shape=[2, 2, 16, 16], storage_format="fractal_nz")
    case = Case("LeakyRelu", inputs=[x], attrs={"negative_slope": 0.5})
    assert run_tiling(case, Platform("chip", 8, ub_size=1024), '{"cores": 2}') == Tiling(10, [64], {"rows": 30})
    (context,) = seen
    assert context.inputs["x"] == ((30, 20), (2, 2, 16, 16), "float16", "ND", "FRACTAL_NZ")
    assert (context.platform.ub_size, context.op.attribute("negative_slope")) == (1024, 0.5)


def test_outputs_are_shared_in_whole_blocks_with_a_tail():
    result = run_tiling(case_of("ReduceSum", "fp32[100, 300]", "{1}"), Platform(core_count=4))
    assert (result.block_count, result.key, result.workspace_sizes) == (4, 0, [0])
    assert result.data == {"outputs": 100, "reduced_length": 300, "per_core": 32, "tail": 4, "per_load": 304}


def test_a_long_reduction_to_few_outputs_is_itself_shared():
    platform = Platform(core_count=4, ub_size=2048)
    result = run_tiling(case_of("ReduceMax", "fp32[1000]", "{0}"), platform, '{"reserved_bytes": 0}')
    assert (result.key, result.split, result.split.tail) == (1, Split("reduced elements", 1000, 256), 232)
    assert result.workspace_sizes == [4 * 32]


def test_the_pieces_cover_the_work_exactly_on_the_cores_that_there_are():
    rng = random.Random(1)
    for _ in range(200):
        shape, cores = [rng.choice([0, 1, 7, 64, 1000, 70_001]) for _ in range(2)], rng.randint(1, 64)
        result = run_tiling(case_of("ReduceSum", f"fp16{shape}", "{1}"), Platform(core_count=cores))
        split = result.split
        assert 1 <= result.block_count <= cores
        assert max(split.count - 1, 0) * split.piece + split.tail == split.total == shape[result.key]
        assert split.tail <= split.piece
        assert split.piece * 2 % 32 == 0


@pytest.mark.parametrize(
    ("x", "platform", "info", "message"),
    [
        ("fp32[n, 4]", Platform(), "{}", "input x: expected sizes that are all numbers"),
        ("[8, 4]", Platform(), "{}", "expected a dtype of a known width"),
        ("fp32[8, 4]", Platform(core_count=0), "{}", "core_count: expected 1 or more, found 0"),
        ("fp32[8, 4]", Platform(ub_size=100), "{}", "ub_size: expected at least 8256, found 100"),
        ("fp32[8, 4]", Platform(), "{", "the compile info: expected JSON"),
        ("fp32[8, 4]", Platform(), '{"buffers": 0}', "the compile info: expected buffers and reserved_bytes"),
    ],
)
def test_what_cannot_be_tiled_is_refused(x, platform, info, message):
    with pytest.raises(RefusedError, match=message):
        run_tiling(case_of("ReduceSum", x, "{1}"), platform, info)


def test_an_operator_without_a_tiling_says_which_have_one():
    with pytest.raises(InputError, match=r"Relu has no tiling function.*ReduceSum"):
        run_tiling(case_of("Relu", "fp32[8]"))


@pytest.mark.parametrize(
    ("total", "heights"), [(40, [(FULL, "100"), (FULL, "100"), (TAIL, "50")]), (16, [(FULL, "100")])]
)
def test_the_picture_draws_the_tail_shorter(total, heights):
    bars = ElementTree.fromstring(split_svg(Split("rows", total, 16), 8)).findall("{*}rect")
    assert [(bar.get("fill"), bar.get("height")) for bar in bars if bar.get("fill") != "none"] == heights
    assert sum(bar.get("fill") == "none" for bar in bars) == 8
