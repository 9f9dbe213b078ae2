"""Chains of the opcodes that tiling makes give what the whole operation gives."""

import numpy as np
import pytest

from numeric_cases import convolve, given, run, run_step, step_of, wanted
from tilescope.rules.tile.numeric.interface import TAG

RNG = np.random.default_rng(0)
C0 = 8
"""Channels of FP32 in one block."""


def passed_on(block):
    source = given(block.data, poison=block.poison)
    source.data = block.data
    return source


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("order", [0, 1])
@pytest.mark.parametrize("width", [100, 65, 40])
def test_sorting_in_tiles_finds_the_best_values_and_their_indices(width, order, exact):
    x, options = RNG.integers(30, size=(2, width)), {"order": order, "kvalue": 5, "exact": exact}
    tiles = []
    for start in (0, 64):
        tile = given(x[:, start : start + 64], shape=(2, 64))
        runs = run("BITSORT", [tile], wanted([2, 128]), offset=start, **options)
        tiles.append(passed_on(run("MRGSORT", [passed_on(runs)], wanted([2, 16]), **options)))
    merged = run("TILEDMRGSORT", [*tiles, tiles[1], tiles[1]], wanted([2, 16]), valid_bit=2, **options)
    merged = passed_on(run("TWOTILEMRGSORT", [passed_on(merged)], wanted([2, 16]), **options))
    values = run("EXTRACT", [merged], wanted([2, 5]), make_mode=0, **options)
    places = run("EXTRACTSINGLE", [merged], wanted([2, 5], "INT32"), make_mode=1, **options)
    best = [sorted(range(width), key=lambda k, row=row: -row[k] if order else row[k])[:5] for row in x]
    assert places.data.tolist() == best
    assert values.data.tolist() == np.take_along_axis(x, np.array(best), 1).tolist()
    assert values.poison is places.poison is None


def test_poison_spreads_only_through_its_own_run_of_a_first_sort():
    tile = given(np.arange(140).reshape(2, 70))
    tile.poison = np.zeros((2, 70), TAG)
    tile.poison[0, 40] = tile.poison[1, 69] = 9
    runs = run("BITSORT", [tile], wanted([2, 140]))
    assert [np.flatnonzero(row).tolist() for row in runs.poison] == [[*range(64, 128)], [*range(128, 140)]]
    assert runs.data[0, ::2].tolist() == [*range(31, -1, -1), *range(63, 31, -1), *range(69, 63, -1)]


IMAGE, WEIGHTS = RNG.normal(size=(1, 10, 4, 5)), RNG.normal(size=(18, 10, 3, 2))
RESULT = convolve(IMAGE, WEIGHTS, (1, 1), (1, 1), [(1, 1), (0, 0)])
WINDOW = {"filter_h": 3, "filter_w": 2, "stride_h": 1, "stride_w": 1, "dilation_h": 1, "dilation_w": 1}
WINDOW |= {"pad_top": 1, "pad_bottom": 1, "pad_left": 0, "pad_right": 0, "post_m": 0}
BLOCKED, FRACTAL = (1, 2, 4, 5, C0), (12, 2, 16, C0)


def _product_in_two_steps(image, weights):
    total = []
    for k in (0, 48):
        rows = run("IMG2COL", [given(image)], wanted([16, 48]), post_k=k, **WINDOW)
        columns = run("LOAD2D", [given(weights)], wanted([48, 32]), post_k=k, post_n=0)
        total = [given(run("A_MUL_B", [given(rows.data), given(columns.data), *total], wanted([16, 32])).data)]
    return total


def _loaded(array, is_fmap, shape, mode=3):
    copy = {"offset": (0,) * array.ndim, "tile": array.shape, "copy_in_mode": mode}
    return run("L1_COPY_IN_CONV", [given(array)], wanted(shape), is_fmap=is_fmap, **copy).data


def test_a_convolution_in_tiles():
    product = _product_in_two_steps(_loaded(IMAGE, True, BLOCKED), _loaded(WEIGHTS, False, FRACTAL))
    copy = {"offset": (0, 0, 0, 0), "tile": (16, 18), "copy_out_mode": 3}
    np.testing.assert_allclose(run("L0C_COPY_OUT_CONV", product, wanted(RESULT.shape), **copy).data, RESULT, atol=1e-4)


def test_a_convolution_on_blocked_layouts_whole_and_in_tiles():
    image = run("NCHW2NC1HWC0", [given(IMAGE)], wanted(BLOCKED)).data
    weights = run("NCHW2Fractal_Z", [given(WEIGHTS)], wanted(FRACTAL)).data
    assert image[0, 1, 2, 3, 1] == np.float32(IMAGE[0, 9, 2, 3])
    assert weights[6 + 2 * 2 + 1, 1, 1, 0] == np.float32(WEIGHTS[17, 8, 2, 1])
    geometry = {"strides": [1, 1], "dilations": [1, 1], "paddings": [1, 1, 0, 0]}
    shapes, out = {"ori_fmap_shape": IMAGE.shape, "ori_weight_shape": WEIGHTS.shape}, wanted((1, 3, 4, 4, C0))
    whole = run("CONV2D", [given(image), given(weights)], out, **geometry, **shapes)
    product = _product_in_two_steps(_loaded(image, True, BLOCKED, 2), _loaded(weights, False, FRACTAL, 2))
    copy = {"offset": (0,) * 5, "copy_out_mode": 1, "cut_w": 4, "real_cut_w": 4, "l0c_valid_mn": (16, 18)}
    for result in (whole, run("L0C_COPY_OUT_CONV", product, out, **copy)):
        plain = run("NC1HWC02NCHW", [given(result.data)], wanted(RESULT.shape), transdata_offset=(0,) * 12)
        np.testing.assert_allclose(plain.data, RESULT, atol=1e-4)


def test_the_front_end_asks_for_the_same_layouts():
    for opcode, array, shape in (
        ("NCHW2NC1HWC0", IMAGE[:, :7], (1, 1, 4, 5, C0)),
        ("NCHW2Fractal_Z", WEIGHTS, FRACTAL),
    ):
        asked = run("FAKE_TRANS", [given(array)], wanted(shape), fake_trans_out_format=2).data
        assert np.array_equal(asked, run(opcode, [given(array)], wanted(shape)).data)
    image = run("NCHW2NC1HWC0", [given(IMAGE[:, :8])], wanted((1, 1, 4, 5, C0))).data
    back = run("FAKE_TRANS", [given(image)], wanted((1, 8, 4, 5)), fake_trans_out_format=0)
    assert np.array_equal(back.data, IMAGE[:, :8].astype(np.float32))


@pytest.mark.parametrize(
    ("opcode", "shape", "blocked", "axis", "others"),
    [
        ("NCHW2NC1HWC0", (2, 16, 2, 3), (2, 2, 2, 3, C0), 1, (2, 16, 2, 3)),
        ("NCDHW2NDC1HWC0", (1, 2, 16, 2, 3), (1, 2, 2, 2, 3, C0), 2, (1, 2, 16, 2, 3)),
        ("NCHW2Fractal_Z", (32, 8, 2, 3), (12, 1, 16, C0), 0, (0, 2, 16, 8, 2, 3)),
        ("NCDHW2FRACTAL_Z_3D", (32, 16, 2, 2, 3), (48, 1, 16, C0), 0, (0, 2, 16, 16, 2, 2, 3)),
    ],
)
def test_a_layout_made_in_two_tiles_is_the_whole_one(opcode, shape, blocked, axis, others):
    array, pieces = RNG.normal(size=shape), []
    for number, tile in enumerate(np.split(array, 2, axis)):
        corner = [number * tile.shape[axis] * (d == axis) for d in range(len(shape))]
        step = step_of(opcode, [given(tile)], [wanted(blocked), wanted([1])], transdata_offset=(*corner, *others))
        pieces.append(run_step(step)[0].data)
    assert np.array_equal(sum(pieces), run(opcode, [given(array)], wanted(blocked), group=2).data)


def test_each_group_of_channels_is_padded_and_restored():
    array = RNG.normal(size=(1, 2, 6, 2, 3)).astype(np.float32)
    blocked = run("NCDHW2NDC1HWC0", [given(array)], wanted((1, 2, 2, 2, 3, C0)), group=2).data
    assert blocked[0, 1, 1, 0, 0].tolist() == [*array[0, 1, 3:, 0, 0], 0, 0, 0, 0, 0]
    back = run("NDC1HWC02NCDHW", [given(blocked)], wanted(array.shape), group=2, transdata_offset=(0,) * 14)
    assert np.array_equal(back.data, array)


@pytest.mark.parametrize("opcode", ["L1_COPY_IN_A_SCALE", "L1_COPY_IN_B_SCALE", "L1_TO_L0A_SCALE", "L1_TO_L0B_SCALE"])
def test_scales_keep_their_pairs_when_a_copy_turns_them(opcode):
    scales = 2.0 ** np.arange(12).reshape(2, 3, 2)
    for mode, expected in ((1, scales), (3, scales.swapaxes(0, 1))):
        moved = run(opcode, [given(scales, "FP8E8M0")], wanted(expected.shape, "FP8E8M0"), copy_in_mode=mode)
        assert np.array_equal(moved.data.astype(float), expected)
