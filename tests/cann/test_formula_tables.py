"""The operators that have a formula of their own, against the tables in formula_cases/.

A row is `Operator changes -> outputs`. The changes replace the words of the same name in the operator's example.
An output is a shape, with a dtype in front where that is checked too. `! text` is a refusal that holds the text.
"""

import re
from pathlib import Path

import pytest
from msgspec.structs import replace

from tilescope.cann.answer import answer_json
from tilescope.cann.draft import example_case
from tilescope.rules.cann.core.registry import OPERATORS
from tilescope.symbolic import parse, simplify

TABLES = sorted((Path(__file__).parent / "formula_cases").glob("*.txt"))
ROWS = [row for table in TABLES for row in table.read_text(encoding="utf-8").splitlines() if row and row[0] != "#"]


def case_of(question):
    name, *changes = question.split()
    operator, changed = OPERATORS[name], {word.partition("=")[0] for word in changes}
    kept = [word for word in operator.example.split() if word.partition("=")[0] not in changed]
    return example_case(operator._replace(example=" ".join(kept + changes)))


def sizes(items):
    return [simplify(parse(str(item))) for item in items if item != ""]


@pytest.mark.parametrize("row", ROWS)
def test_row(row):
    question, expected = row.split(" -> ")
    case = case_of(question)
    answers = [answer_json(replace(case, infer=inference)) for inference in ("shape", "dtype")]
    refusals = [answer["message"] for answer in answers if answer["status"] != "ok"]
    if expected.startswith("! "):
        assert refusals, answers
        assert refusals[0].startswith(f"{case.op}: ")
        assert expected[2:] in refusals[0]
        assert "its rule raised" not in refusals[0]
        return
    assert not refusals
    outputs = re.findall(r"(\w*)\[(.*?)\]", expected)
    shapes, dtypes = (answer["outputs"] for answer in answers)
    assert [sizes(output["shape"]) for output in shapes] == [sizes(shape.split(",")) for _, shape in outputs]
    assert [output["dtype"] if dtype else "" for output, (dtype, _) in zip(dtypes, outputs, strict=True)] == [
        dtype for dtype, _ in outputs
    ]


def test_every_operator_of_these_families_has_a_row():
    families = {table.stem for table in TABLES}
    operators = {
        name for name, operator in OPERATORS.items() if operator.shape_rule.__module__.split(".")[-1] in families
    }
    assert operators == {row.split()[0] for row in ROWS}
