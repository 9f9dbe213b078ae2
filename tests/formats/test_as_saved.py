"""Files and text as people really save and type them give what the clean ones give."""

import gzip
import json
import tomllib

import pytest

import tilescope
from graphs import SAMPLES, shapes
from tilescope.cann.case_file import read_cases
from tilescope.cann.notation import read_tensor
from tilescope.formats.io import toml_text
from tilescope.formats.runs import open_graph
from tilescope.shapes.bindings import free_variables, read_names, read_values
from tilescope.symbolic import ExpressionError, parse
from tilescope.what_if.typed import read_attribute, read_sizes

GRAPH = (SAMPLES / "tail_tile.json").read_text("utf-8").replace('"rows"', '"各行，（前）"').replace('"n"', '"行数"')
DUMP = json.dumps(json.loads((SAMPLES / "rms_norm.json").read_bytes()), indent=1).replace("ARG_x", "ARG_输入")
CASES = (
    '{"id": "甲，乙", "op": "Relu", "inputs": [{"shape": [2, "批 + 1"]}]}\n{"op": "Abs", "inputs": [{"shape": [3]}]}\n'
)
SAVINGS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be, no mark": lambda text: text.encode("utf-16-be"),
    "blank lines": lambda text: f"\n \n{text}\n\n".replace("\n", "\n\t\n").encode(),
    "full-width": lambda text: text.replace("[", "【").replace("]", "］").replace(", ", "，\u3000").encode(),
    "curly quotes": lambda text: text.replace('"shape":', "“shape”：").encode(),
}


def result_of(data):
    return tilescope.infer(open_graph(data, "图.json"))


def inferred(data):
    return shapes(result_of(data))


@pytest.mark.parametrize("saved", SAVINGS.values(), ids=SAVINGS)
def test_a_file(saved):
    assert inferred(saved(GRAPH)) == inferred(gzip.compress(saved(GRAPH))) == inferred(GRAPH.encode())
    assert inferred(saved(DUMP)) == inferred(DUMP.encode())
    assert list(read_cases(saved(CASES))) == list(read_cases(CASES.encode()))


def test_names_keep_their_own_punctuation():
    assert inferred(SAVINGS["full-width"](GRAPH))["各行，（前）"] == "[clamp(行数 - 16*i, 0, 16), 64]"
    assert "输入.shape[0]" in "".join(inferred(DUMP.encode()).values())
    assert next(read_cases(SAVINGS["full-width"](CASES))).id == "甲，乙"


def test_another_encoding_is_named_with_its_place():
    with pytest.raises(tilescope.InputError, match=r"图.json: line 6, column \d+: the text is not valid UTF-8"):
        inferred(GRAPH.encode("gbk"))


def test_typed_text():
    result = result_of(GRAPH.encode())
    known = {variable.name: variable for variable in free_variables(result)}
    assert parse("\ufeffｍｉｎ（行数－１６＊ｉ，\u3000１６）\r\n") is parse("min(行数 - 16*i, 16)")
    for text in ("【行数 − 1，６４】", "（行数－1、64）", "行数 - 1，64，"):
        assert read_sizes(result, text, {}) == (parse("行数 - 1"), parse("64"))
    assert read_attribute(result, "axes", "［０，１］", {}) == [0, 1]
    assert read_values(["高＝７０"], known, read_names(["高＝行数"], known)) == {"行数": 70}
    assert read_tensor("float16【批，１…８】", "x") == read_tensor("float16[批, 1..8]", "x")


def test_toml():
    prose = """# 甲's，\na = '''乙，"（'''\nb = \"\"\"丙，\n"丁"：\"\"\"\nc = '戊，'\n"""
    typed = prose + "[sliders.行数]\nshape ＝【“n，m”，\u3000１６］"
    expected = tomllib.loads(prose) | {"sliders": {"行数": {"shape": ["n，m", 16]}}}
    assert tomllib.loads(toml_text.with_plain_punctuation(typed)) == expected


def test_a_power_is_not_taken_for_a_digit():
    with pytest.raises(ExpressionError, match="²"):
        parse("2²")
