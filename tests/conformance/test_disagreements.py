"""Each kind of disagreement with the compiler that the harness has found, cut down to a few operations."""

import tilescope
from graphs import infer_one, op, outputs_of, run_of, shapes, tile

LOST = None


def test_a_copy_out_leaves_the_shape_that_a_view_type_wrote():
    run = run_of(
        {
            "upper": tile([10, 88], "n; 88", dtype="FP32"),
            "lower": tile([6, 352], "m; 352", dtype="INT8"),
            "both": tile([16, 384], dtype="INT8"),
        },
        [op("VIEW_TYPE", "upper", "both"), op("COPY_OUT", "lower", "both", offset=[10, 0])],
    )
    assert shapes(tilescope.infer(run, "overwrite"))["both"] == "[n, 352]"


def test_a_feature_map_whose_tile_is_lost_is_valid_in_full():
    feature_map = tile([1, 1, 3, 16, 16], "1; 1; 1; 48; 16")
    assert (
        outputs_of("L1_COPY_IN_CONV", [tile([1, 16, 6, 16])], [feature_map], l1_tile_shape=LOST) == "[1, 1, 3, 16, 16]"
    )


def test_an_expand_with_neither_request_nor_declared_shape_says_that_it_guesses():
    result = infer_one("EXPAND", [tile([1, 1], "n; 1")], [tile([1, 16])], valid_shape=LOST)
    assert shapes(result)["out0"] == "[n, 16]"
    assert "lost" in str(result.shapes["out0"].reason)
