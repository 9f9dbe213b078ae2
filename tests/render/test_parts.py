import json
import re

import onnx
import pytest

import tilescope
from graphs import SAMPLES, op, run_of, tile
from onnx_models.building import ATTENTION
from tilescope.render.graph.colours import ColourBy
from tilescope.render.graph.export import export
from tilescope.render.graph.painting import paint
from tilescope.render.graph.part import Isolation, Part, Relation
from tilescope.render.graph.scene import Field, Look, NodeKind, Subject
from tilescope.render.table import TensorTable
from tilescope.shapes.inspection import Inspection

PLAIN = Look()


def table_of(run):
    inspection = Inspection(tilescope.infer(run))
    return TensorTable(inspection, inspection.defaults)


def draw(table, part, look=PLAIN):
    return part.scene(table.inspection, table.printer, look)


@pytest.fixture(scope="module")
def three_tiles():
    return table_of(tilescope.load(SAMPLES / "three_tiles.tar.xz"))


def test_every_operation_of_a_folded_graph_can_be_shown():
    table = table_of(tilescope.load(SAMPLES / "wide_layer.json.gz"))
    for operation in table.inspection.function.operations[::7]:
        subject = Subject(NodeKind.OPERATION, operation.id)
        assert subject in draw(table, Part().showing(table.inspection, subject)).nodes


def test_collapsed_subgraphs_keep_their_edges_and_open_for_a_selection(three_tiles):
    part = Part(collapsed=frozenset({0, 1, 2}))
    scene = draw(three_tiles, part)
    assert (len(scene.nodes), len(scene.edges)) == (5, 6)
    assert part.showing(three_tiles.inspection, Subject(NodeKind.TENSOR, 121)).collapsed == {0, 2}


def test_an_empty_isolation_says_so_and_a_stale_one_is_dropped(three_tiles):
    scene = draw(three_tiles, Part(isolation=Isolation(Relation.PRODUCERS, (Subject(NodeKind.TENSOR, 10),))))
    assert ([node.title for node in scene.nodes.values()], scene.remarks[-1]) == (["x #10"], "There are no producers.")
    stale = Part(fold=99, isolation=Isolation(Relation.PRODUCERS, (Subject(NodeKind.OPERATION, 1),)))
    assert stale.within(three_tiles.inspection.function) == Part()


@pytest.mark.parametrize(
    ("by", "legend", "written"),
    [
        (ColourBy.LABEL, ["exp", "halve"], "halve"),
        (ColourBy.MEMORY, ["DDR", "UB"], "UB"),
        (ColourBy.SHARE, ["full", "partial"], "38%"),
    ],
)
def test_what_a_colour_stands_for_is_written_too(three_tiles, by, legend, written):
    look = Look(fields=frozenset(), colour_by=by)
    scene = draw(three_tiles, Part(), look)
    assert [entry.title for entry in paint(scene, three_tiles, by, {}).legend] == legend
    nodes = [line for line in export(scene, three_tiles, look, "dot").decode().splitlines() if " id=n" in line]
    assert any(written in line for line in nodes)
    assert not any("clamp" in line for line in nodes)


def test_nodes_show_the_chosen_fields(three_tiles):
    scene = draw(three_tiles, Part(), Look(fields=frozenset({Field.DTYPE})))
    assert {(node.detail, node.lines) for node in scene.nodes.values()} == {("FP32", ()), ("", ())}


def test_names_stay_text_in_the_html_file():
    name = "</script><img src=x> $style"
    table = table_of(run_of({name: tile([4])}, [op("EXP", "", "y") | {"in": [name], "label": name}]))
    page = export(draw(table, Part()), table, PLAIN, "html").decode()
    assert "<img" not in page
    pictures = json.loads(re.search(r'id="pictures">(.*?)</script>', page)[1])
    assert name in [node["tip"][0] for node in pictures[""]["nodes"].values()]


def test_a_model_is_drawn_without_what_only_tiles_have(tmp_path):
    onnx.save(ATTENTION, tmp_path / "attention.onnx")
    table = table_of(tilescope.load(tmp_path / "attention.onnx"))
    dot = export(draw(table, Part()), table, PLAIN, "dot").decode()
    assert "MatMul" in dot and not re.search(r"onnx::|%|\[-1", dot)
    assert {row.tensor for row in table.rows() if row.role == "constant"} >= {
        t.name for t in ATTENTION.graph.initializer
    }
    assert len(set(table.bound.values())) == len(table.bound) > 1


def test_a_saved_picture_names_its_graph_and_sizes_and_tints_partial_tiles(cli, tmp_path):
    options = ["--bind", "x.shape[0]=20", "--bind", "i=0", "-o", tmp_path / "graph.dot"]
    assert cli("render", SAMPLES / "three_tiles.tar.xz", *options)[0] == 0
    dot = (tmp_path / "graph.dot").read_text("utf-8")
    assert all(told in dot for told in ("three_tiles.tar.xz", "26 InferDynShape, after · blocks", "x.shape[0] = 20"))
    fills = {value: set(re.findall(rf"= {value} × 64.*fillcolor=(\S+)", dot)) for value in (16, 4, 0)}
    assert fills == {16: {"white"}, 4: {'"#fcefbd"'}, 0: {'"#dde0e4"'}}


def test_a_box_gives_its_source_lines(three_tiles):
    operations = three_tiles.inspection.function.operations
    lines = sorted({op.source.line for op in operations if op.source and op.opcode != "COPY_IN"})
    for part in (Part(is_folded=True), Part(collapsed=frozenset({0}))):
        box = next(node for node in draw(three_tiles, part).nodes.values() if len(node.held) > 1)
        assert box.lines[-1] == f"kernels.py:{', '.join(map(str, lines))}"
