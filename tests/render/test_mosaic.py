import json
import re
from itertools import combinations

import pytest

import tilescope
from graphs import SAMPLES, op, run_of, tile
from tilescope.graph.scope import Scope
from tilescope.render.graph.export import export
from tilescope.render.graph.part import Part
from tilescope.render.graph.scene import Look
from tilescope.render.graph.unfolded import unfolded_scene
from tilescope.render.table import TensorTable
from tilescope.render.viewer import layout_data
from tilescope.shapes.inspection import Inspection

WIDE = tilescope.load(SAMPLES / "wide_layer.json.gz")


def boxes(layout):
    sizes = [map(int, re.search(r'width="(\d+)pt" height="(\d+)pt"', svg).groups()) for svg in layout["patterns"]]
    sizes = list(map(tuple, sizes))
    return [(x, y, x + sizes[k][0], y + sizes[k][1]) for k, x, y, *_ in layout["patches"]]


def overlap(a, b):
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]


@pytest.mark.parametrize("top_down", [True, False])
def test_every_operation_and_edge_is_drawn_from_a_few_layouts(top_down):
    scene = unfolded_scene(WIDE.function, Scope())
    layout = layout_data(scene, WIDE.function, None, top_down=top_down)
    copies = [layout["patterns"][k] for k, *_ in layout["patches"]]
    assert sum(svg.count('class="node operation"') for svg in copies) == len(WIDE.function.operations)
    assert sum(svg.count('class="edge"') for svg in copies) + len(layout["links"]) == len(scene.edges)
    assert 5 * len(layout["patterns"]) < len(copies)
    placed = boxes(layout)
    assert not any(overlap(a, b) for a, b in combinations(placed, 2))
    homes = [box for box, patch in zip(placed, scene.patches, strict=True) for _ in range(patch.size)]
    assert all(homes[a][2 + top_down] < homes[b][top_down] for a, b in layout["links"])


def test_pieces_that_feed_each_other_are_set_apart():
    operations = [op("EXP", f"t{k}", f"t{k + 1}") | {"label": "ab"[k % 2]} for k in range(4)]
    function = run_of({"t0": tile([4])}, operations).function
    placed = boxes(layout_data(unfolded_scene(function, Scope()), function, None, top_down=True))
    assert len(placed) >= 2
    assert not any(overlap(a, b) for a, b in combinations(placed, 2))


def test_the_html_file_of_a_folded_graph_holds_every_operation():
    inspection = Inspection(tilescope.infer(WIDE))
    table = TensorTable(inspection, inspection.defaults)
    page = export(Part().scene(inspection, table.printer, Look()), table, Look(), "html").decode()
    nodes = json.loads(re.search(r'id="pictures">(.*?)</script>', page)[1])["whole"]["nodes"].values()
    assert {node["tip"][0] for node in nodes} >= {f"{op.opcode} #{op.id}" for op in WIDE.function.operations}
    assert any(node["fullness"] == "partial" for node in nodes)
