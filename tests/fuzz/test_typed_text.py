"""Damaged text of every kind that a person types."""

import json
from urllib.parse import parse_qs

import pytest

import tilescope
from graphs import SAMPLES, op, run_of
from tests.fuzz.damage import WORDS, damaged_bytes, damaged_tree, mistyped
from tests.fuzz.harness import assert_clear, fuzz, show_table, shown
from tilescope import InputError
from tilescope.cann.answer import answer_json
from tilescope.cann.case_file import read_cases
from tilescope.cann.draft import draft_of, example_case
from tilescope.checks.stating import stated_for
from tilescope.formats.runs import open_path
from tilescope.graph.edits import SetAttribute, SetValidShape
from tilescope.kernel.preconditions.claims import tensor_of
from tilescope.kernel.whole import read_kernel
from tilescope.rules.cann.core.registry import OPERATORS
from tilescope.rules.families import Refusal
from tilescope.shapes.bindings import free_variables, read_names, read_values
from tilescope.symbolic import ExpressionError, parse, readable, simplify
from tilescope.ui.state import lookup, parameters
from tilescope.ui.state.view import Page, View
from tilescope.what_if.draft import first_draft
from tilescope.what_if.typed import read_attribute, read_sizes

EXPRESSIONS = [
    "min(x.shape[0] - 32*i, 32)",
    "clamp(n - 48*i - 16, 0, 16) * (n + 15) / 16 % 4",
    "select(i == 0 && !(n < 3), counts[i, 1], args[8]) + max(1, -n, 行数)",
    "RUNTIME_GetViewValidShapeDim(RUNTIME_GetInputShapeDim(ARG_x, 0), 16 * i, 16)",
    "n if 0 <= i < n // 2 or not n else 1",
]


def one_of(*texts):
    return lambda rng: mistyped(rng.choice(texts), rng)


@pytest.fixture(scope="module")
def tail_tile():
    return tilescope.load(SAMPLES / "tail_tile.json")


def test_expressions():
    def read(text):
        term = parse(text)
        readable(simplify(term))
        shown(run_of({"x": {"shape": [16], "valid": [text]}}, [op("EXP", "x", "y")]), policies=["derive"])

    fuzz(one_of(*EXPRESSIONS), read, (ExpressionError, InputError))


def test_case_lines():
    def make(rng):
        line = example_case(OPERATORS[rng.choice(sorted(OPERATORS))]).line()
        if rng.random() < 0.7:
            return json.dumps(damaged_tree(json.loads(line), rng)).encode()
        return damaged_bytes(line.encode(), rng)

    def read(data):
        for case in read_cases(data):
            if isinstance(case, InputError):
                raise case
            assert_clear(json.dumps(answer_json(case), ensure_ascii=False))

    fuzz(make, read)


def test_typed_tensors_and_attributes():
    def make(rng):
        operator = OPERATORS[rng.choice(sorted(OPERATORS))]
        draft = draft_of(operator, example_case(operator))
        fields = [(texts, 0) for texts in draft.inputs.values()] + [(draft.attributes, n) for n in draft.attributes]
        holder, key = rng.choice([*fields, *fields, (vars(draft), "input_instances")])
        holder[key] = mistyped(rng.choice([holder[key]] * 3 + ["float16[n:1..8, ?, 2*k]@NCHW{0, 2}"]), rng)
        return operator.definition.name, draft

    fuzz(make, lambda typed: assert_clear(answer_json(typed[1].case(OPERATORS[typed[0]].definition))), Refusal)


def test_bindings():
    result = tilescope.infer(tilescope.load(SAMPLES / "ragged_sums.tar.xz", function="PATH2"))
    known = {variable.name: variable for variable in free_variables(result)}

    def read(text):
        option, _, typed = text.partition(" ")
        names = read_names([typed if option == "name" else "n=x.shape[0]"], known)
        show_table(result, read_values([] if option == "name" else [typed], known, names))

    texts = ["name rows=x.shape[0]", "bind n=70", "bind counts[2] = 33", "bind k=1", "bind counts.shape[0]=3"]
    fuzz(lambda rng: (text := rng.choice(texts))[:5] + mistyped(text[5:], rng), read)


def test_assumptions(tail_tile):
    def read(text):
        for finding in tilescope.check(tail_tile, assume=[text]):
            assert_clear(finding.message)

    fuzz(one_of("n % 16 == 0", "1 <= n < 100 && n != 32", "min(n, 64) / 16 > 2"), read)


def test_preconditions_about_elements():
    kernel = read_kernel(tilescope.load(SAMPLES / "ragged_sums.tar.xz"))
    tensor = next(filter(None, map(tensor_of, kernel.elements)))
    texts = ["all(0 < T <= 64)", "T[k] <= T[k + 1] or T[-1] == 3", "all(T[1:] > T[:-1])", "all(n in (1, 2) for n in T)"]
    fuzz(one_of(*(text.replace("T", tensor) for text in texts)), lambda text: stated_for(kernel, [text]))


def test_what_if_text(tail_tile):
    draft, names = first_draft(tilescope.infer(tail_tile)), {"n": "行数"}
    fields = [("shape", "[min(行数 - 16*i, 16), 64]"), ("offset", "[16*i + 1, 0]"), ("axis", "1"), ("axis", "[0, 1]")]

    def read(typed):
        field, text = typed
        if field == "shape":
            edit = SetValidShape("rows", read_sizes(draft.result, text, names))
        else:
            edit = SetAttribute(0 if field == "offset" else 2, field, read_attribute(draft.result, field, text, names))
        show_table(draft.with_edit(edit).result)

    fuzz(lambda rng: ((field := rng.choice(fields))[0], mistyped(field[1], rng)), read)


def test_addresses():
    runs = open_path(SAMPLES / "three_tiles.tar.xz")
    queries = [
        "sample=three_tiles.tar.xz&run=three&pass=26&function=blocks&policy=derive&tensor=119&size=x.shape[0]=70",
        "pass=After_027_SubgraphToFunction&function=leaf&call=2&colour=dtype&size=i=1",
        "pass=26&function=8&operation=10027&size=x.shape[0]=70&size=i=1",
    ]

    def make(rng):
        query = rng.choice(queries)
        return (
            mistyped(query, rng)
            if rng.random() < 0.8
            else f"{query}&{rng.choice(list(parse_qs(query)))}={rng.choice(WORDS)}"
        )

    def read(query):
        view = parameters.read(parse_qs(query, keep_blank_values=True), Page.GRAPH, View(), refuse)
        run = next(iter(runs.values())).choose(view.graph.stage, view.graph.function)
        result = tilescope.infer(run, view.policy, call=view.graph.call)
        lookup.selection(result.function, view.spot), lookup.part(result.function, view.spot)
        sizes = [lookup.size(text, free_variables(result), {}) for text in view.sizes]
        show_table(result, {name: value for size in sizes for name, value in size.items()})

    def refuse(error):
        raise error

    fuzz(make, read)
