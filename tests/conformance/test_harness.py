"""The comparison, the mutants and the verdict, with the real engine on a small dump that is written here."""

import json

import pytest

from conformance.__main__ import main
from conformance.compiler import cache_entry
from conformance.generator import generate
from conformance.report import examine
from conformance.subject import Mutation

ROWS = [[1, "n"], [0, 64]]
COLUMN = [[1, "n"], [0, 1]]


def dump(*valid_shapes):
    """An input, its EXP, and the row sums of that."""
    statics = ([16, 64], [16, 64], [16, 1])
    function = {
        "funcmagic": 1,
        "func_magicname": "body",
        "graphtype": 1,
        "incasts": [[0, [0]]],
        "outcasts": [],
        "rawtensors": [{"rawmagic": k, "rawshape": shape, "datatype": 7} for k, shape in enumerate(statics)],
        "tensors": [
            {"magic": k, "rawtensor": k, "shape": shape, "offset": [0, 0], "subgraphid": 0, "dynvalidshape": valid}
            for k, (shape, valid) in enumerate(zip(statics, valid_shapes, strict=True))
        ],
        "operations": [
            {"opmagic": 10, "opcode": "EXP", "ioperands": [0], "ooperands": [1]},
            {
                "opmagic": 11,
                "opcode": "ROWSUM_SINGLE",
                "ioperands": [1],
                "ooperands": [2],
                "op_attr": {"op_attr_AXIS": 1},
            },
        ],
    }
    return json.dumps({"version": "2.0", "entryhash": "1", "functions": [function]})


def cached_run(cache, before, after):
    entry = cache_entry(generate(0).source, cache)
    folder = entry.output / "Pass_26_InferDynShape"
    folder.mkdir(parents=True)
    (folder / "Before_026_InferDynShape_body.json").write_text(dump(*before))
    (folder / "After_026_InferDynShape_body.json").write_text(dump(*after))
    entry.verdict.write_text("")
    return entry


def test_every_wrong_rule_is_caught_and_then_forgotten(tmp_path):
    run = cached_run(tmp_path, (ROWS, ROWS, COLUMN), (ROWS, ROWS, COLUMN))
    for report in (examine([run]), examine([run])):
        caught = {(mutant.opcode, mutant.mutation) for mutant in report.mutants if mutant.caught}
        assert caught == {(opcode, mutation) for opcode in ("EXP", "ROWSUM_SINGLE") for mutation in Mutation}
        assert not list(report.failures(full_size=False))
    assert json.loads(report.evidence()) == {
        "compiler": "0.2.0",
        "kernels": 1,
        "opcodes": {"EXP": 1, "ROWSUM_SINGLE": 1},
    }


def test_whole_tiles_cannot_catch_an_echo_and_a_full_size_run_fails_for_it(tmp_path):
    whole = ([[0, 16], [0, 64]], [[0, 16], [0, 64]], [[0, 16], [0, 1]])
    report = examine([cached_run(tmp_path, whole, whole)])
    assert list(report.failures(full_size=True)) == [
        "fewer than 300 kernels compiled",
        "the kernels use fewer than 90 opcodes",
        "a wrong rule goes unnoticed",
    ]


@pytest.mark.parametrize(("last", "status", "text"), [(COLUMN, 0, "3 of 3"), (ROWS, 1, "tensor 2 (ROWSUM_SINGLE)")])
def test_the_command_fails_on_one_disagreement(tmp_path, capsys, monkeypatch, last, status, text):
    # Two dumps are no whole run. The other two verdicts are tested in test_checking.py and test_values.py.
    monkeypatch.setattr("conformance.values.ValueTally.add", lambda *_: None)
    monkeypatch.setattr("tilescope.check", lambda run, **_: [])
    cached_run(tmp_path, (ROWS, ROWS, COLUMN), (ROWS, ROWS, last))
    assert main(["--kernels", "1", "--cache", str(tmp_path)]) == status
    assert text in capsys.readouterr().out
