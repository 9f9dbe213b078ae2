from xml.etree import ElementTree

import pytest

import tilescope
from graphs import SAMPLES, op, run_of, tile
from tilescope.graph.folding import MAX_PIECE
from tilescope.render.graph.colours import subgraph_colour
from tilescope.render.graph.dot import to_dot
from tilescope.render.graph.layout import lay_out
from tilescope.render.graph.overview import overview_scene
from tilescope.render.graph.scene import NodeKind, detail_scene, is_large
from tilescope.shapes.inspection import Inspection
from tilescope.symbolic import Printer


def inspect(run):
    return Inspection(tilescope.infer(run))


def scene_of(run, **options):
    inspection = inspect(run)
    return detail_scene(inspection, inspection.result.order, Printer(), **options)


def nodes(scene, kind):
    return [node for node in scene.nodes.values() if node.subject.kind is kind]


def svg_texts(scene):
    svg = lay_out(to_dot(scene, lambda _: "", top_down=True, with_legend=True), "svg")
    return [
        "".join(text.itertext()).replace("\xa0", " ") for text in ElementTree.fromstring(svg).iterfind(".//{*}text")
    ]


def test_operations_are_coloured_and_grouped_by_subgraph():
    scene = scene_of(tilescope.load(SAMPLES / "three_tiles.tar.xz"))
    assert {(node.group, node.colour) for node in nodes(scene, NodeKind.OPERATION)} == {
        (k, subgraph_colour(k)) for k in range(3)
    }
    assert [(entry.title, "halve" in entry.labels) for entry in scene.legend] == [
        (f"subgraph {k}", True) for k in range(3)
    ]


def test_before_partitioning_the_colours_are_the_labels():
    scene = scene_of(tilescope.load(SAMPLES / "rms_norm.json"))
    assert "no subgraph IDs" in scene.remarks[0]
    assert {(node.detail, node.colour) for node in nodes(scene, NodeKind.OPERATION)} == {
        (entry.title, entry.colour) for entry in scene.legend
    }
    assert len({entry.colour for entry in scene.legend}) == 3


def test_without_tensors_the_operations_carry_the_shapes():
    scene = scene_of(tilescope.load(SAMPLES / "tail_tile.json"), with_tensors=False)
    assert [node.title for node in nodes(scene, NodeKind.TENSOR)] == ["x", "y"]
    assert "".join(nodes(scene, NodeKind.OPERATION)[2].lines) == "[min(n - 16*i, 16), 1]"
    assert len(scene.edges) == 5


def test_a_cycle_and_a_missing_tensor_are_still_drawn():
    scene = scene_of(run_of({"p": tile([4])}, [op("ADD", "ghost q", "p"), op("EXP", "p", "q")]))
    assert {"ADD", "EXP", "p", "q", "ghost"} <= set(svg_texts(scene))
    assert {node.title for node in scene.nodes.values() if node.alarm == "error"} == {"ADD", "ghost"}


@pytest.mark.parametrize("name", ['"<b>&amp;</b>', r"a\N\G\l\\", "<<x>>", "均值 ]; a -> b", "&#60;"])
def test_names_stay_text(name):
    operation = {"op": name, "in": [name], "out": [], "label": name}
    texts = [text.strip() for text in svg_texts(scene_of(run_of({name: tile([4])}, [operation])))]
    assert texts.count(name) == 3  # The tensor, the opcode, and the label in the legend.


def test_subgraphs_fold_by_structure():
    inspection = inspect(tilescope.load(SAMPLES / "wide_layer.json.gz"))
    scene = overview_scene(inspection)
    assert is_large(inspection)
    assert [node.title for node in scene.nodes.values()] == ["16 subgraphs: 0, 5, 10, …", "64 subgraphs: 1, 2, 3, …"]
    assert list(scene.edges.values()) == ["32"]


def test_a_large_graph_with_no_subgraphs_comes_in_readable_pieces():
    chain = [op("EXP", f"t{k}", f"t{k + 1}") for k in range(4 * MAX_PIECE + 1)]
    folds = inspect(run_of({"t0": tile([4])}, chain)).structure.folds
    assert sorted(len(piece.operations) for fold in folds for piece in fold) == [1, *[MAX_PIECE] * 4]
    assert len(folds) <= 3


def test_a_slow_layout_is_stopped():
    with pytest.raises(tilescope.InputError, match="did not finish"):
        lay_out("digraph { a -> b }", "svg", timeout=0)
