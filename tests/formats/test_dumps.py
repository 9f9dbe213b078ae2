import gzip
import json

import pytest

import tilescope
from graphs import SAMPLES, operations_of, run_of_dump, sample_dump, shapes
from tilescope.formats.pypto import scalars
from tilescope.formats.pypto.spelling import Spelling
from tilescope.formats.runs import open_bytes
from tilescope.graph.model import LOST, Version
from tilescope.symbolic import ExpressionError, parse, readable

SPELLING = Spelling(Version.RELEASE)
TEXT = (SAMPLES / "dense_relu.json").read_text()


def inferred(data):
    return shapes(tilescope.infer(open_bytes(data, "图.json")["图.json"]))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "the file is empty"),
        (b'{"version": "2.0",\n "functions": [{"funcm', "line 2, column 23: the JSON stops before it is complete"),
        ('{"a"；1}'.encode(), "line 1, column 5: this is not JSON"),
        (b"null", "top level: expected `object`, got `null`"),
        (b'{"name": "package"}', "this JSON is not a graph"),
        (b'{"version": "3.0", "functions": []}', 'format version "3.0" is unknown'),
        (b'{"version": "2.0", "functions": []}', "holds no function"),
        (b'{"version": "2.0", "functions": [{}]}', "functions[0]: object missing required field"),
        (b'{"tilescope": 2}', "format version 2 is unknown"),
        ('{"名": 1}'.encode("gbk"), "not valid UTF-8"),
        (gzip.compress(TEXT.encode())[:500], "cut off"),
        (b'{"version": ' + b"[" * 100_000, "nested more than 32 deep"),
        (b"PK\x03\x04 and no more", "damaged or cut off"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_names_itself_the_place_and_the_cause(data, message):
    with pytest.raises(tilescope.InputError) as caught:
        inferred(data)
    assert str(caught.value).startswith("图.json: ")
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("ioperands", [999], "(RELU): there is no tensor 999"),
        ("ioperands", "oops", "].ioperands: expected `array`, got `str`"),
        ("op_attr", [1], "(RELU): its attributes cannot be read"),
    ],
)
def test_one_bad_operation_leaves_the_others(field, value, message):
    dump = sample_dump()
    operations_of(dump, "RELU")[0][field] = value
    result = tilescope.infer(run_of_dump(dump))
    assert [message in str(error) and str(error).startswith("dump.json") for error in result.errors] == [True]
    assert shapes(result) == inferred(TEXT.encode())


def test_positional_attributes_get_names():
    function = run_of_dump(sample_dump()).function
    load = next(op for op in function.operations if op.opcode == "L1_TO_L0Bt" and op.attributes["offset"][1].constant)
    assert [[size.constant for size in load.attributes[name]] for name in ("offset", "tile")] == [[0, 64], [64, 32]]
    assert (load.attributes["memory"], load.attributes["l1_to_l0_tile"]) == ("L0B", LOST)
    assert str(load.source) == "kernels.py:39"


def as_master(dump):
    for tensor in dump["functions"][0]["tensors"]:
        del tensor["subgraph_boundary"]
        tensor.pop("subgraphid", None)
    for operation in dump["functions"][0]["operations"]:
        operation |= {"itokens": [], "otokens": []}
    return dump


def test_the_fields_choose_the_version_and_so_the_dtypes():
    dump = sample_dump()
    for raw, number in zip(dump["functions"][0]["rawtensors"], (17, 99), strict=False):
        raw["datatype"] = number
    functions = [run_of_dump(dump).function, run_of_dump(as_master(dump)).function]
    assert [function.version for function in functions] == ["0.2.0", "master"]
    assert [{tensor.dtype for tensor in function.tensors.values()} - {"FP16", "FP32"} for function in functions] == [
        {"FP8E5M2", "unknown (99)"},
        {"FP8E4M3", "unknown (99)"},
    ]


def test_an_inserted_expand_asks_for_the_shape_of_the_other_operand():
    dump = json.loads(gzip.decompress((SAMPLES / "wide_layer.json.gz").read_bytes()))
    expected = shapes(tilescope.infer(run_of_dump(dump), "overwrite"))
    expanded = {expand["ooperands"][0] for expand in operations_of(dump, "EXPAND")}
    for tensor in dump["functions"][0]["tensors"]:
        if tensor["magic"] in expanded:
            del tensor["dynvalidshape"]
    result = tilescope.infer(run_of_dump(dump), "overwrite")
    assert shapes(result) == expected
    assert {result.shapes[tensor].origin for tensor in expanded} == {"rule"}


def test_scalars_round_trip():
    tokens = [2, 17, 2, 2, 3, 1, "n", 0, 2**64 - 16, 2, 16, 2, 1, "RUNTIME_F", 2, 1, 1, "i"]
    assert readable(scalars.decode(tokens, SPELLING)) == "min(n - 16, RUNTIME_F(-i))"
    assert scalars.encode(scalars.decode(tokens, SPELLING)) == tokens
    written = scalars.encode(tilescope.simplify(parse("a + b + 2*c*d")))
    assert readable(scalars.decode(written, SPELLING)) == "a + b + 2*c*d"


@pytest.mark.parametrize("tokens", [[], [0], [2, 3, 0, 1], [0, 1, 0, 2], [2, 99, 0, 1], [2, 16, 1, 0, 5], [1, 5]])
def test_a_damaged_scalar_is_refused(tokens):
    with pytest.raises(ExpressionError):
        scalars.decode(tokens, SPELLING)
