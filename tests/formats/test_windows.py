"""The offsets of views and assembles that a dump states in a roundabout way."""

import pytest

import tilescope
from graphs import run_of_dump, shapes
from tilescope.symbolic import Printer

ROWS = [1, "n"]


def view_of(outer, inner, start, graphtype=1):
    """A dump in which one VIEW takes 8 rows at `start`."""
    tensors = [
        {"magic": 1, "rawtensor": 1, "shape": [8], "offset": [0], "dynvalidshape": [ROWS], **outer},
        {"magic": 2, "rawtensor": 2, "shape": [8], "offset": [0], **inner},
    ]
    function = {
        "funcmagic": 1, "func_magicname": "F", "graphtype": graphtype, "incasts": [1], "tensors": tensors,
        "rawtensors": [{"rawmagic": magic, "datatype": 7, "rawshape": [16]} for magic in (1, 2)],
        "operations": [{"opmagic": 3, "opcode": "VIEW", "ioperands": [1], "ooperands": [2], "attr": [0, 1, start]}],
    }  # fmt: skip
    return run_of_dump({"version": "2.0", "functions": [function]})


@pytest.mark.parametrize(("base", "start", "valid"), [(8, 8, "[min(n, 8)]"), (0, 2, "[clamp(n - 2, 0, 8)]")])
def test_a_view_of_a_window_counts_from_the_windows_buffer(base, start, valid):
    assert shapes(tilescope.infer(view_of({"offset": [base]}, {}, start), "derive"))[2] == valid


def test_a_view_in_a_leaf_has_the_offset_that_each_call_passes():
    passed = [2, 16, 4, 1, "RUNTIME_COA_GET_PARAM_OFFSET", 0, 1, 0, 6, 0, 0]
    leaf = view_of({}, {"rawtensor": 1, "dynoffset": [passed]}, 8, graphtype=3).function
    assert Printer().shape(leaf.operations[0].expressions("offset")) == "[args[7]]"
