"""The line and the tile shape behind a memory that overflows."""

import json

import pytest

from graphs import op, tile


@pytest.fixture
def graph(tmp_path):
    """The peak is 216 KiB, at the CAST. The small first tile is dead by then."""
    shapes = {"s": (8, "FP32"), "a": (144, "FP32"), "b": (144, "FP16")}
    tensors = {name: tile([rows, 256], dtype=dtype, memory="UB") for name, (rows, dtype) in shapes.items()}
    tensors |= {"x": tile([144, 256], dtype="FP32", memory="DDR")}
    made = [op("VIEW", "x", "s", offset=[0, 0]), op("VIEW", "x", "a", offset=[0, 0]), op("CAST", "a", "b")]
    operations = [operation | {"subgraph": 0, "line": line} for line, operation in enumerate(made, 5)]
    path = tmp_path / "graph.json"
    path.write_text(json.dumps({"tilescope": 1, "source": "k.py", "tensors": tensors, "operations": operations}))
    return path


def test_the_json_lists_what_is_live_at_the_peak(cli, graph):
    (peak,) = json.loads(cli("report", graph, "--format", "json")[1])["memory"]["peaks"]
    found = [(each["source"]["line"], each["shape"], each["dtype"], each["bytes"]) for each in peak["overflow"]]
    assert found == [(6, [144, 256], "FP32", 144 * 1024), (7, [144, 256], "FP16", 72 * 1024)]


def test_the_text_names_the_largest_only_where_the_chip_overflows(cli, graph):
    assert "tiles of [144, 256] FP32 take the most (k.py:6)" in cli("report", graph)[1]
    assert "What overflows" not in cli("report", graph, "--chip", "Ascend950")[1]
