import random
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from msgspec.structs import replace

import tilescope
from tilescope.cann import CaseTensor, RefusedError, infer_case
from tilescope.cann.answer import answer_json, sizes_json
from tilescope.cann.as_graph import graph_text
from tilescope.cann.case_file import read_cases
from tilescope.cann.draft import draft_of, example_case
from tilescope.formats.runs import open_graph
from tilescope.graph.dtypes import cann_dtype
from tilescope.render.operator.axes_picture import axes_svg
from tilescope.rules.cann.core.registry import OPERATORS

AT_EVERY_CASE = (
    "MatMulV3 BatchMatMulV3 Conv2DV2 Conv3DV2 MaxPoolV3 AvgPoolV2 RmsNorm LayerNormV4 StridedSlice Slice PadV3 "
    "ConcatV2 SplitV Transpose Tile"
)


@pytest.mark.parametrize("name", sorted(OPERATORS))
def test_an_example_works_as_a_form_a_line_a_picture_and_a_graph(name):
    operator = OPERATORS[name]
    case = example_case(operator)
    answer = infer_case(case)
    assert operator.formula
    assert answer.outputs
    assert all(output.dtype for output in answer.outputs)
    assert draft_of(operator, case).case(operator.definition) == case
    assert list(read_cases(case.line().encode())) == [case]
    assert len(ElementTree.fromstring(axes_svg(answer, answer.links())))

    result = tilescope.infer(open_graph(graph_text(case, answer.call).encode(), "case.json"))
    assert not result.diagnostics
    in_graph = [result.shapes[tensor] for tensor in result.function.outcasts]
    assert [(sizes_json(found.valid), cann_dtype(found.dtype)) for found in in_graph] == [
        (sizes_json(output.shape), output.dtype) for output in answer.outputs
    ]


def damaged(case, rng):
    inputs, attrs = list(case.inputs), dict(case.attrs)
    declared = OPERATORS[case.op].definition.attributes
    if declared and rng.random() < 0.4:
        attribute = declared[rng.choice(list(declared))]
        number = rng.choice([0, -1, -9, 2, 99])
        choices = {"int": number, "type": number, "ints": [number] * rng.randrange(6), "str": "?", "bool": True}
        attrs[attribute.name] = choices.get(attribute.type, [])
    elif inputs:
        sizes = [rng.choice([0, 1, -1, "n", 7]) for _ in range(rng.randrange(6))]
        values = [rng.choice([0, -1, -9, 2, 99]) for _ in range(rng.randrange(5))]
        tensors = [CaseTensor([-2]), CaseTensor(sizes), CaseTensor(sizes), CaseTensor(value=values), None]
        inputs[rng.randrange(len(inputs))] = rng.choice(tensors)
    return replace(case, inputs=inputs, attrs=attrs)


def test_odd_inputs_are_answered_or_refused_and_never_break_a_rule():
    broken = []
    for name, operator in OPERATORS.items():
        rng, example = random.Random(name), example_case(operator)
        for case in (damaged(example, rng) for _ in range(8)):
            if "its rule raised" in (message := answer_json(case).get("message", "")):
                broken.append((message, case.line()))
    assert not broken


@pytest.mark.parametrize(
    "thresholds",
    [
        ("--min-operators=300", "--min-agreement=99"),
        ("--min-operators=15", *(f"--only={n}" for n in AT_EVERY_CASE.split())),
    ],
    ids=["overall", "everyday"],
)
def test_agreement_with_canns_own_unit_tests(shared, thresholds):
    scorer, cases = shared / "tools" / "score_cases.py", shared / "cases" / "cann.jsonl"
    command = [sys.executable, scorer, cases, "--command", f"'{sys.executable}' -m tilescope", *thresholds]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def refusal(case):
    try:
        infer_case(case)
    except RefusedError as error:
        return str(error)
    return ""


def test_a_bad_attribute_is_refused_when_the_batch_is_unknown_too():
    compared, accepted = 0, []
    for name, operator in OPERATORS.items():
        case = example_case(operator)
        if not case.inputs or not (first := case.inputs[0]) or not first.shape or first.value is not None:
            continue
        unknown = [replace(first, shape=[-1, *first.shape[1:]]), *case.inputs[1:]]
        for attribute in operator.definition.attributes.values():
            length = len(case.attrs.get(attribute.name, attribute.default) or [0]) if attribute.type == "ints" else 0
            bad = {"int": -9, "ints": [-1] * length, "str": "zz"}.get(attribute.type)
            wrong = replace(case, attrs={**case.attrs, attribute.name: bad})
            if bad and refusal(wrong).startswith(f"{name}: attribute"):
                compared += 1
                accepted += [(name, attribute.name)] * (not refusal(replace(wrong, inputs=unknown)))
    assert compared > 100
    assert accepted == []


@pytest.mark.parametrize(
    ("name", "axes"), [("ReduceStdV2", "dim"), ("ReduceMeanWithCount", "axes"), ("SquareSumV1", "axis")]
)
def test_an_emptied_list_of_axes_is_the_empty_list(name, axes):
    operator = OPERATORS[name]
    draft = draft_of(operator, example_case(operator))
    draft.attributes[axes] = " "
    assert answer_json(draft.case(operator.definition))["outputs"][0]["shape"] == []
