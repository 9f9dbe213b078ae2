"""PyPTO 9.1's `atomic_add`, which is laid out in a dump as an ASSEMBLE is."""

import json

import numpy as np
import pytest

import tilescope


def dump(mode):
    shapes = {"x": [2], "y": [4]}
    function = {
        "funcmagic": 1, "func_magicname": "body", "graphtype": 0, "incasts": [[0, [0]]], "outcasts": [[1, [1]]],
        "rawtensors": [
            {"rawmagic": k, "rawshape": shape, "datatype": 7, "symbol": name}
            for k, (name, shape) in enumerate(shapes.items())
        ],
        "tensors": [
            {"magic": k, "rawtensor": k, "shape": shape, "offset": [0], "dynvalidshape": [[0, shape[0]]]}
            for k, shape in enumerate(shapes.values())
        ],
        "operations": [
            {
                "opmagic": 10, "opcode": "ATOMIC_RMW", "ioperands": [0], "ooperands": [1],
                "attr": [23, 1, 1, 1, [0, 1], 0], "op_attr": {"op_attr_rmw_mode": mode},
            }
        ],
    }  # fmt: skip
    return json.dumps({"version": "2.0", "entryhash": "1", "functions": [function]})


def run(tmp_path, mode):
    (tmp_path / "graph.json").write_text(dump(mode))
    return tilescope.run(tilescope.load(tmp_path / "graph.json"), {"x": np.float32([1, 2]), "y": np.full(4, 10)})


def test_it_adds_at_its_offset(tmp_path):
    assert run(tmp_path, 0).outputs["y"].tolist() == [10, 11, 12, 10]


def test_another_mode_is_refused(tmp_path):
    with pytest.raises(tilescope.InputError, match="rmw_mode is 1"):
        run(tmp_path, 1)
