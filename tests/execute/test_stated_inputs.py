"""Seeded inputs meet the kernel's stated preconditions."""

import json

import numpy as np
import pytest

import tilescope
from blocks import BLOCK
from graphs import op, tile

SOURCE = """\
def kernel(x, y, lengths, table, starts):
    rows = x.shape[0]
    # tilescope: requires {stated}
    copy_blocks()
"""
PACKED = "starts[s + 1] - starts[s]"


def kernel(folder, stated, length="lengths[s]", start="16*table[s]"):
    """It copies the blocks of each sequence from x to y."""
    (folder / "kernel.py").write_text(SOURCE.format(stated=stated))
    at = {"offset": [f"{start} + 16*p", 0]}
    view = op("VIEW", "x", "v", valid_shape=[f"min({length} - 16*p, 16)", 8], **at)
    counted = "starts.shape[0] - 1" if length == PACKED else "lengths.shape[0]"
    graph = {
        "tilescope": 1, "source": "kernel.py", "outputs": ["y"],
        "loops": [{"index": "s", "end": counted}, {"index": "p", "end": f"({length} + 15) / 16"}],
        "tensors": {"x": tile([-1, 8], dtype="FP32"), "y": tile([-1, 8], dtype="FP32"), "v": BLOCK},
        "operations": [view | {"line": 4}, op("ASSEMBLE", "v", "y", **at) | {"line": 4}],
    }  # fmt: skip
    (folder / "graph.json").write_text(json.dumps(graph))
    return folder / "graph.json"


@pytest.mark.parametrize(
    ("stated", "holds"),
    [
        ("rows % 100 == 0 and y.shape[0] == rows", lambda x, y, **_: len(x) % 100 == 0 and len(x) == len(y)),
        ("len(lengths) >= 7", lambda lengths, **_: len(lengths) == 7),
        ("all(lengths % 32 == 0)", lambda lengths, **_: set(lengths) <= {32, 64}),
        ("all(lengths <= 5); all(table >= 40)", lambda lengths, table, **_: lengths.max() <= 5 and table.min() >= 40),
        ("lengths[s] - 16*p >= 16", lambda lengths, **_: not (lengths % 16).any() and lengths.all()),
        ("all(lengths[k] == table[k] + 100)", lambda lengths, table, **_: (lengths == table + 100).all()),
        ("len(lengths) == 200; all(lengths % 2 == 0)", lambda lengths, **_: (lengths % 2 == 0).sum() == 200),
    ],
)
def test_seeded_inputs_meet_what_is_stated(tmp_path, stated, holds):
    assert not holds(**tilescope.run(tilescope.load(kernel(tmp_path, "rows > 0"))).inputs)
    execution = tilescope.run(tilescope.load(kernel(tmp_path, stated)))
    assert holds(**execution.inputs)
    assert not [problem for problem in execution.problems if "outside" in str(problem)]


def test_corrected_offsets_still_ascend(tmp_path):
    stated = "all(starts % 16 == 0); starts[-1] == rows"
    inputs = tilescope.run(tilescope.load(kernel(tmp_path, stated, PACKED, "starts[s]"))).inputs
    assert set(np.diff(inputs["starts"])) <= {16, 32, 48}
    assert inputs["starts"][-1] == len(inputs["x"])


def test_a_bound_value_stays_and_gets_a_warning(tmp_path, cli):
    graph = kernel(tmp_path, "all(lengths % 32 == 0); rows % 100 == 0")
    inputs = tilescope.run(tilescope.load(graph), bind={"lengths[s]": 5}).inputs
    assert (set(inputs["lengths"]), len(inputs["x"]) % 100) == ({5}, 0)
    errors = cli("run", graph, "--bind", "lengths[s]=5")[2]
    assert (
        errors.count("precondition") == errors.count("kernel.py:3: the inputs break the precondition all(lengths") == 1
    )
