"""Dumps of other PyPTO versions. The archive beside this file is `three_tiles` of the samples, compiled with 0.1.3."""

from collections import Counter
from pathlib import Path

import pytest

import tilescope
from formats.old_layout import old_dump
from graphs import SAMPLES, run_of_dump, shapes
from tilescope.graph.model import LOST, GraphKind

RUN_OF_0_1_3 = Path(__file__).with_name("three_tiles_0.1.3.tar.xz")


def test_the_older_layout_opens_and_infers():
    run = run_of_dump(old_dump())
    result = tilescope.infer(run, "derive")
    assert [entry.kind for entry in run.entries] == [GraphKind.CONTROL, GraphKind.TILE]
    assert (result.diagnostics, result.function.version) == ((), "0.2.0")
    assert list(shapes(result).values()) == ["[96, 24]", "[32, 24]", "[32, 24]", "[32, 1]", "[32, 1]"]


def test_the_older_fields_keep_their_meaning():
    run = run_of_dump(old_dump())
    tensors, reduction = run.function.tensors, run.function.operations[2]
    assert [tensor.memory for tensor in tensors.values()] == ["DDR", "", "UB", "UB", "DDR"]
    assert (tensors[4].unpadded, tensors[4].address) == ((48, 1), (0, 64))
    assert (reduction.label, reduction.attributes["mode"]) == ("sum", LOST)
    assert run.choose(function="ENTRY").function.operations[0].attributes["callee"] == run.function.hash


def test_an_older_operation_that_repeats_a_number_gets_a_new_one():
    dump = old_dump()
    operations = dump["functions"][1]["operations"]
    operations.insert(0, {"opcode": "SYNC_SRC", "opmagic": 2, "ioperands": [], "ooperands": [], "semantic_label": []})
    assert [operation.id for operation in run_of_dump(dump).function.operations] == [5, 1, 2, 3, 4]


def test_a_later_copy_has_a_valid_shape_before_its_last_number():
    dump = old_dump()
    body = dump["functions"][1]
    body |= {"graphtype": 1, "operations": body["operations"][1:2]}
    body["operations"][0]["attr"][-1:] = [2, 1, [0, 5], 1, [0, 24], 3]
    assert shapes(tilescope.infer(run_of_dump(dump)))[3] == "[5, 24]"


def test_a_run_of_0_1_3_gives_what_0_2_0_gives():
    old, new = (tilescope.load(path) for path in (RUN_OF_0_1_3, SAMPLES / "three_tiles.tar.xz"))
    results = [tilescope.infer(run, "derive") for run in (old, new)]
    assert Counter(shapes(results[0]).values()) == Counter(shapes(results[1]).values())
    assert [found.code for found in tilescope.check(old)] == [found.code for found in tilescope.check(new)]
    assert not any(entry.load().problems for stage in old.stages for entry in stage.entries)


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        ({"version": "3.0", "functions": [{"id": "main"}]}, 'format version "3.0" is unknown'),
        ({"functions": {"main": {}}, "version": "3.0"}, 'format version "3.0" is unknown'),
        ({"version": 3, "graphs": []}, "format version 3 is unknown"),
        ({"tilescope": 2, "functions": ["main"]}, "format version 2 is unknown"),
        ({"functions": [{"magic": 1}]}, "states no format version"),
    ],
)
def test_an_unknown_version_is_named_whatever_its_fields(graph, message):
    with pytest.raises(tilescope.InputError, match=message):
        run_of_dump(graph)
