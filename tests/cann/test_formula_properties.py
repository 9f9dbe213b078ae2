"""What must hold for every operator with a formula of its own, on seeded changes to its example."""

import random
from pathlib import Path

import pytest
from msgspec.structs import replace

from tilescope.cann.answer import answer_json
from tilescope.cann.draft import example_case
from tilescope.rules.cann.core.registry import OPERATORS
from tilescope.symbolic import evaluate, parse

FAMILIES = {table.stem for table in (Path(__file__).parent / "formula_cases").glob("*.txt")}
NAMES = [name for name, operator in OPERATORS.items() if operator.shape_rule.__module__.split(".")[-1] in FAMILIES]
ROUNDS = 20


def changed_numbers(rng, numbers, choices):
    numbers = [rng.choice(choices) if rng.random() < 0.3 else number for number in numbers]
    return rng.choice([numbers, numbers, numbers, numbers[1:], [*numbers, 2], []])


def changed_tensor(rng, tensor):
    if tensor is None or rng.random() < 0.5:
        return tensor
    if tensor.value is None:
        return replace(
            tensor, shape=changed_numbers(rng, tensor.shape, (-1, 0, 1, 2, 7)) if rng.random() < 0.9 else [-2]
        )
    value = changed_numbers(rng, tensor.value, (-9, -2, -1, 0, 1, 3))
    shape = tensor.shape if len(value) == len(tensor.value) else [len(value)]
    return replace(tensor, shape=shape, value=value if rng.random() < 0.8 else None)


def changed_attribute(rng, attribute, value):
    if attribute.type == "ints":
        return changed_numbers(rng, value, (-3, -1, 0, 1, 2, 40))
    return {"int": rng.choice((-3, -1, 0, 1, 2, 40)), "bool": not value}.get(attribute.type, value)


def changed_case(rng, name):
    case, attributes = example_case(OPERATORS[name]), {}
    for key, attribute in OPERATORS[name].definition.attributes.items():
        if (value := case.attrs.get(key, attribute.default)) is not None:
            attributes[key] = changed_attribute(rng, attribute, value) if rng.random() < 0.2 else value
    return replace(
        case, infer="shape", inputs=[changed_tensor(rng, tensor) for tensor in case.inputs], attrs=attributes
    )


@pytest.mark.parametrize("name", NAMES)
def test_odd_input_gives_a_shape_or_a_refusal(name):
    rng = random.Random(name)
    for _ in range(ROUNDS):
        case = changed_case(rng, name)
        answer = answer_json(case)
        assert "its rule raised" not in answer.get("message", ""), case
        for output in answer.get("outputs", []):
            assert output["shape"] == [-2] or min(output["shape"], default=0) >= -1, case


@pytest.mark.parametrize("name", NAMES)
def test_named_sizes_give_formulas_for_the_same_answer(name):
    case = replace(example_case(OPERATORS[name]), infer="shape")
    sizes = {f"n{size}": size for tensor in case.inputs if tensor for size in tensor.shape if size > 1}
    named = [
        replace(tensor, shape=[f"n{size}" if size > 1 else size for size in tensor.shape])
        if tensor and tensor.value is None
        else tensor
        for tensor in case.inputs
    ]
    outputs = zip(answer_json(replace(case, inputs=named))["outputs"], answer_json(case)["outputs"], strict=True)
    for symbolic, plain in outputs:
        assert [evaluate(parse(str(size)), sizes) for size in symbolic["shape"]] == plain["shape"]
