import json

import pytest

from conformance.compare import Mode, Pair, compare
from conformance.dumps import strip, valid_shapes
from conformance.scalars import counterexample

ADD, SUB, MUL, DIV, MOD, EQUAL, MIN, MAX = 3, 4, 5, 6, 7, 8, 14, 15


def encode(term):
    return (0, term % 2**64) if isinstance(term, int) else (1, term) if isinstance(term, str) else term


def apply(operator, a, b):
    return (2, operator, *encode(a), *encode(b))


def call(name, *arguments):
    return (2, 16, len(arguments) + 1, 1, f"RUNTIME_{name}", *(token for term in arguments for token in encode(term)))


ROWS = call("GetInputShapeDim", "ARG_x", 0)
LEFT = apply(SUB, ROWS, apply(MUL, "i", 48))
TAIL = apply(MIN, LEFT, 48)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (call("GetViewValidShapeDim", ROWS, apply(MUL, "i", 48), 48), apply(MAX, TAIL, 0)),
        (apply(ADD, ROWS, -16), apply(SUB, ROWS, 16)),
        (apply(DIV, -7, 2), encode(-3)),
        (apply(MOD, -7, 2), encode(-1)),
        (apply(MAX, ROWS, 0), ROWS),
        (call("GetInputDataInt32Dim1", "ARG_n", apply(MUL, "i", 1)), call("GetInputDataInt32Dim1", "ARG_n", "i")),
    ],
)
def test_equal_values_pass_in_any_form(first, second):
    assert counterexample(first, second) is None


@pytest.mark.parametrize(
    ("first", "second"),
    [
        pytest.param(TAIL, apply(MAX, TAIL, 0), id="only past the loop's end"),
        pytest.param(TAIL, apply(MIN, LEFT, 47), id="only on a whole block"),
        pytest.param(TAIL, apply(ADD, TAIL, apply(EQUAL, LEFT, 17)), id="only at one size"),
        pytest.param(ROWS, call("GetInputShapeDim", "ARG_y", 0), id="another tensor"),
        pytest.param(ROWS, call("GetInputShapeDim", "ARG_x", 1), id="another axis"),
        pytest.param(encode("i"), encode("j"), id="another index"),
    ],
)
def test_a_difference_is_found(first, second):
    assert counterexample(first, second).startswith("the compiler has")


@pytest.mark.parametrize("scalar", [(2, ADD, 0, 1), (0, 1, 0, 2), (2, 99, 0, 1), (0, "x")])
def test_a_malformed_scalar_is_an_error(scalar):
    with pytest.raises(ValueError, match=r"scalar|node"):
        counterexample(encode(1), scalar)


def chain(*steps):
    """A function of one input and a chain of (opcode, valid size of its result, other fields)."""
    sizes = [ROWS, *(size for _, size, _ in steps)]
    tensors = [{"magic": magic, "dynvalidshape": [list(encode(size))]} for magic, size in enumerate(sizes)]
    operations = [
        {"opcode": opcode, "ioperands": [magic], "ooperands": [magic + 1], **fields}
        for magic, (opcode, _, fields) in enumerate(steps)
    ]
    return {"functions": [{"funcmagic": 1, "tensors": tensors, "operations": operations}]}


def copy_in(size):
    return {"attr": [0, 0, 1, 1, [0, 0], 1, [0, 48], 1, [0, 48], 1, 1, list(size)]}


@pytest.mark.parametrize(
    ("opcode", "fields", "erased"),
    [
        ("EXP", {}, True),
        ("COPY_IN", copy_in(TAIL), True),
        ("COPY_IN", copy_in(LEFT), False),
        ("COPY_OUT", {}, False),
        ("RESHAPE", {"op_attr": {"op_attr_validShape": "Unsupported type"}}, False),
        ("RESHAPE", {}, True),
    ],
)
def test_strip_erases_only_what_the_pass_computes_again(opcode, fields, erased):
    assert valid_shapes(strip(chain((opcode, TAIL, fields)))) == {(1, 0): (ROWS,), (1, 1): () if erased else (TAIL,)}


@pytest.fixture
def pair(tmp_path):
    pair = Pair(tmp_path / "before.json", tmp_path / "after.json")
    for file in (pair.before, pair.after):
        file.write_text(json.dumps(chain(("COPY_IN", TAIL, copy_in(TAIL)), ("EXP", TAIL, {}))))
    return pair


def test_an_echo_passes_plain_and_fails_stripped(pair):
    plain, stripped = (compare(pair, mode, lambda dump: dump) for mode in (Mode.PLAIN, Mode.STRIPPED))
    assert (plain.tensors, plain.already_right, plain.disagreements) == (3, 3, [])
    assert (stripped.already_right, [miss.opcode for miss in stripped.disagreements]) == (1, ["COPY_IN", "EXP"])


def test_a_planted_difference_is_named(pair):
    (miss,) = compare(pair, Mode.PLAIN, lambda _: chain(("COPY_IN", TAIL, {}), ("EXP", 48, {}))).disagreements
    assert (miss.tensor, miss.opcode) == (2, "EXP")
    assert miss.reason.startswith("on axis 0 the compiler has 0, we have 48 at")


def test_a_crash_misses_every_tensor(pair):
    assert len(compare(pair, Mode.PLAIN, lambda dump: dump["missing"]).disagreements) == 3
