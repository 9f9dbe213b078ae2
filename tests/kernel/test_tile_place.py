from xml.etree import ElementTree

import tilescope
from graphs import SAMPLES, op, run_of, tile
from tilescope.kernel.tile_place import Span, places_at, places_of, spans_of, unset_in
from tilescope.render.tile_picture import remarks, telling_axes, tile_svg
from tilescope.symbolic import Evaluator, Printer


def described(places):
    return [(place.whole, Printer().shape(place.offset), place.is_read) for place in places]


def boxes(*spans):
    drawing = ElementTree.fromstring(tile_svg(spans, telling_axes(spans), "<x>"))
    found = (box for box in drawing if box.tag.endswith("rect") and box.get("class"))
    return {box.get("class"): [float(box.get(side)) for side in ("y", "height")] for box in found}


def test_a_computed_tile_is_placed_by_its_view_or_its_write():
    result = tilescope.infer(tilescope.load(SAMPLES / "tail_tile.json"))
    assert described(places_of(result, "powers")) == [("x", "[16*i, 0]", True)]
    assert described(places_of(result, "sums")) == [("y", "[16*i, 0]", False)]
    assert [places_of(result, whole)[0].tile for whole in "xy"] == ["rows", "sums"]
    (place,) = places_of(result, "powers")
    assert spans_of(result, place, Evaluator({"n": 38, "i": 2})) == [Span(38, 32, 16, 6), Span(64, 0, 64, 64)]
    assert (spans_of(result, place, Evaluator({"n": 38})), unset_in(result, place, Evaluator({"n": 38}))) == (
        None,
        ["i"],
    )


def test_offsets_add_up_and_follow_a_transpose():
    tensors = {"x": tile([64, 64]), "a": tile([32, 32]), "b": tile([8, 16]), "y": tile([64, 64]), "z": tile([4])}
    operations = [
        op("VIEW", "x", "a", offset=[32, 0]),
        op("VIEW", "a", "b", offset=[8, 16]),
        op("TRANSPOSE_VNCHWCONV", "b", "c", axes=[0, 1]),
        op("ASSEMBLE", "c", "y", offset=[16, 40]),
        op("EXP", "z", "alone"),
    ]
    result = tilescope.infer(run_of(tensors, operations))
    read, written = places_of(result, "c")
    assert described([read, written]) == [("x", "[40, 16]", True), ("y", "[16, 40]", False)]
    assert [span.tile for span in spans_of(result, read, Evaluator({}))] == [8, 16]
    assert places_at(result, result.function.operations[3]) == [written, read]
    assert places_of(result, "alone")[0].move is None


def test_a_tile_is_not_placed_by_a_write_of_only_a_part_of_it():
    tensors = {"x": tile([8, 8]), "part": tile([4, 8]), "y": tile(["n", 8])}
    operations = [op("EXP", "x", "a"), op("VIEW", "a", "part"), op("ASSEMBLE", "part", "y", offset=["4*i", 0])]
    result = tilescope.infer(run_of(tensors, operations))
    assert [place.whole for place in places_of(result, "a")] == ["a"]
    assert [place.whole for place in places_of(result, "part")] == ["x", "y"]


def test_a_matmuls_result_is_placed_through_a_buffer():
    result = tilescope.infer(tilescope.load(SAMPLES / "dense_relu.json"))
    matmul = next(operation for operation in result.order if operation.opcode == "A_MULACC_B")
    assert described(places_at(result, matmul)) == [(result.function.outcasts[0], "[32*i, 0]", False)]


def test_the_picture_shows_data_padding_and_overrun():
    columns = Span(64, 0, 64, 64)
    tail = boxes(Span(40, 32, 16, 8), columns)
    assert set(tail) == {"tensor", "tile", "valid", "padding"} and tail["valid"][1] * 2 == tail["tile"][1]
    assert set(boxes(Span(40, 48, 16, 0), columns)) == {"tensor", "tile", "padding"}
    assert set(boxes(Span(40, 32, 16, 16), columns)) == {"tensor", "tile", "valid", "overrun"}
    assert set(boxes(Span(8, 0, 8, 8, data=3), columns)) == {"tensor", "tile", "valid", "leak"}
    assert remarks([Span(40, 32, 16, 16)], "x") == ["Axis 0: positions 32 to 47 are valid, and x has 40."]
    assert remarks([Span(40, 0, 16, 20)], "x") == ["Axis 0: 20 positions are valid, and the tile has 16."]


def test_a_tile_of_a_huge_tensor_stays_visible_and_the_partial_axis_is_drawn():
    assert "tile" in boxes(Span(2**50, 2**49, 16, 16))
    assert boxes(Span(0, 0, 0, 0), Span(0, 0, 0, 0)) == {}
    assert boxes(Span(2**50, 2**49, 16, 16), Span(8, 0, 8, 8))["tile"][1] > 20
    assert telling_axes([Span(9, 8, 8, 1), Span(2, 0, 2, 2), Span(32, 0, 32, 32)]) == (0, 2)
