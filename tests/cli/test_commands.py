import csv
import io
import json
import socket
import tomllib
from pathlib import Path

import pytest

import tilescope
from graphs import SAMPLES, op, run_of_dump, sample_dump, shapes, tile
from tilescope import language
from tilescope.inference.registry import temporary_rules
from tilescope.rules.tile.common import REQUEST_LOST
from tilescope.ui.server.settings import SETTINGS
from tilescope.ui.server.streamlit_internals import stay_offline

DUMP, THREE = SAMPLES / "dense_relu.json", SAMPLES / "three_tiles.tar.xz"


@pytest.fixture
def write_graph(tmp_path):
    def write(tensors, operations):
        path = tmp_path / "graph.json"
        path.write_text(json.dumps({"tilescope": 1, "tensors": tensors, "operations": operations}))
        return path

    return write


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_the_table_speaks_of_the_kernels_sizes(cli):
    status, out, err = cli("infer", THREE, "--name", "n=x.shape[0]", "--bind", "n=70")
    assert (status, err) == (0, "")
    assert "assuming 0 <= i < (n + 47) / 48" in out
    assert "[clamp(n - 48*i - 16, 0, 16), 64]" in out
    assert "i = 0: 16 × 64; i = 1: 6 × 64" in out
    assert "RUNTIME" not in out


@pytest.mark.parametrize("size", ["x.shape[0]=70", "ｘ.shape［0］＝７０", "RUNTIME_GetInputShapeDim(ARG_x, 0) = 70"])
def test_csv_has_values_and_shares(cli, size):
    table = rows(cli("infer", DUMP, "--bind", size, "--bind", "i=2", "--format", "CSV")[1])
    relu = [(row["value"], row["share"], row["subgraph"]) for row in table if row["producer"].startswith("RELU")]
    assert relu == [("6 × 32", "0.375", "1"), ("0 × 32", "0.0", "2")]


def test_the_table_hides_routine_notes_and_shows_that_of_a_lost_attribute_in_any_language(cli):
    path = SAMPLES / "kept_tail.tar.xz"
    for name in ("en", "zh_CN"):
        with language.speaking(name):
            notes = {row["note"] for row in rows(cli("infer", path, "--format", "csv")[1])} - {""}
            text = cli("infer", path)[1]
            shown = {note for note in notes if note in text}
            assert str(REQUEST_LOST) in shown
            assert shown < notes


def test_an_iteration_outside_the_loop_has_no_value(cli):
    table = rows(cli("infer", THREE, "--bind", "x.shape[0]=70", "--bind", "i=2", "--format", "csv")[1])
    assert {row["value"] for row in table} == {"does not run"}


def test_json_keeps_declared_derived_and_raw_beside_the_result(cli):
    (function,) = json.loads(cli("infer", SAMPLES / "stale_shape.json", "--format", "json")[1])["functions"]
    roots = next(tensor for tensor in function["tensors"] if tensor["id"] == "roots")
    assert (roots["inferred"], roots["derived"], roots["differs"]) == ([16, 64], ["min(n - 16*i, 16)", 64], "yes")
    assert roots["witness"] == {"n": 1, "i": 0}
    assert "RUNTIME_GetViewValidShapeDim(" in cli("infer", DUMP, "--format", "json")[1]


def test_every_call_of_a_leaf_is_printed_unless_one_is_chosen(cli):
    calls = [{row["subgraph"] for row in rows(cli("infer", THREE, "--pass", "block", "--format", "csv", *more)[1])}
             for more in ([], ["--call", "3"])]  # fmt: skip
    assert calls == [{"0", "1", "2"}, {"2"}]


def test_dump_changes_the_valid_shapes_and_nothing_else(cli, tmp_path):
    original, stripped = sample_dump(), sample_dump()
    outputs = {t for operation in original["functions"][0]["operations"] for t in operation["ooperands"]}
    for tensor in stripped["functions"][0]["tensors"]:
        if tensor["magic"] in outputs and tensor["nodetype"] == 0:
            tensor.pop("dynvalidshape", None)
    (tmp_path / "stripped.json").write_text(json.dumps(stripped))
    printed = json.loads(cli("infer", tmp_path / "stripped.json", "--format", "dump")[1])
    assert shapes(tilescope.infer(run_of_dump(printed))) == shapes(tilescope.infer(run_of_dump(original)))
    for dump in (original, printed):
        removed = [tensor.pop("dynvalidshape", None) for tensor in dump["functions"][0]["tensors"]]
    assert printed == original
    assert all(removed)
    assert "GetViewValidShapeDim" not in str(removed)


def test_dump_keeps_a_programs_functions_and_a_leafs_symbols(cli, ragged_folder):
    printed = cli("infer", ragged_folder / "program.json", "--format", "dump", "--policy", "overwrite")[1]
    assert len(json.loads(printed)["functions"]) == len(tilescope.load(ragged_folder / "program.json").entries)
    assert "sym_" in printed


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["infer", "absent.json"], "absent.json: it cannot be read: No such file"),
        (["infer", DUMP, "--bind", "n=3"], "no size or index n. It has: x.shape[0]"),
        (["infer", DUMP, "--bind", "i"], "should look like"),
        (["infer", DUMP, "--bind", "i=two"], "two is not an integer"),
        (["infer", DUMP, "--bind", "i=-1"], "cannot be negative"),
        (["infer", DUMP, "--name", "i=x.shape[0]"], "in use already"),
        (["infer", DUMP, "--call", "2"], "no call 2"),
        (["infer", SAMPLES / "tail_tile.json", "--format", "dump"], "needs a PyPTO dump"),
        (["infer", SAMPLES / "ragged_sums.tar.xz", "--format", "dump"], "--function"),
        (["render", DUMP, "-o", "graph.bmp"], "must end in"),
        (["render", DUMP, "-o", "absent/graph.dot"], "cannot be written"),
        (["render", DUMP, "-o", "graph.dot", "--subgraph", "9"], "no subgraph 9"),
        (["serve", "absent.json"], "No such file"),
        (["rules", "NO_SUCH_THING"], "no opcode"),
    ],
)
def test_bad_input_exits_with_2(cli, arguments, message):
    status, out, err = cli(*arguments)
    assert (status, out) == (2, "")
    assert message in err


def test_a_bad_operation_exits_with_2_after_the_rest_is_printed(cli, write_graph):
    status, out, err = cli("infer", write_graph({"x": tile([4])}, [op("EXP", "x", "fine"), op("EXP", "ghost", "y")]))
    assert (status, "fine" in out, "there is no tensor ghost" in err) == (2, True, True)


def test_a_warning_exits_with_0(cli):
    status, _, err = cli("infer", SAMPLES / "no_rule.json")
    assert (status, err.startswith("warning: ")) == (0, True)


def test_names_stay_text_in_a_spreadsheet_and_a_terminal(cli, write_graph):
    path = write_graph({"=1+1": tile([4]), "\x1b[2J": tile([4])}, [])
    assert rows(cli("infer", path, "--format", "csv")[1])[0]["tensor"] == "'=1+1"
    assert "\\x1b[2J" in cli("infer", path)[1]


@pytest.mark.parametrize(("name", "start"), [("a.svg", b"<?xml"), ("图.PNG", b"\x89PNG"), ("a.dot", b"digraph")])
def test_render_needs_no_dot_on_the_path(cli, tmp_path, monkeypatch, name, start):
    monkeypatch.setenv("PATH", "")
    assert cli("render", THREE, "-o", tmp_path / name) == (0, "", "")
    assert [path.read_bytes()[: len(start)] for path in tmp_path.iterdir()] == [start]


def test_render_folds_a_large_graph_unless_told_otherwise(cli, tmp_path):
    def clusters(*options):
        cli("render", SAMPLES / "wide_layer.json.gz", "-o", tmp_path / "a.dot", *options)
        return (tmp_path / "a.dot").read_text().count("subgraph cluster")

    assert [clusters(), clusters("--subgraph", "7", "--top-down"), clusters("--view", "whole")] == [0, 1, 80]


def test_rules_lists_formulas_and_evidence(cli):
    listed = {(row["opcode"], row["version"]): row for row in rows(cli("rules", "--format", "csv")[1])}
    assert listed["ADD", "0.2.0"]["evidence"] == "compared with the compiler"
    assert {row["evidence"] for row in listed.values() if row["version"] == "master"} == {"read from upstream only"}
    assert all(row["formula"] for row in listed.values())
    assert (listed["ADD", "0.2.0"]["runs"], listed["SHMEM_GET_GM2UB", "0.2.0"]["runs"]) == ("True", "False")


def test_a_users_own_rules(cli, tmp_path):
    rules = tmp_path / "rules.py"
    rules.write_text(
        'import tilescope\n\n@tilescope.rule("FUSED_SWISH")\ndef f(op):\n    "out = in"\n    return op.valid(0)\n'
    )
    with temporary_rules():
        status, out, err = cli("infer", SAMPLES / "no_rule.json", "--rules", rules, "--format", "csv")
        assert (status, err, rows(out)[-1]["inferred"]) == (0, "", "[min(n, 16), 1]")
        assert "your own rule" in cli("rules", "swish", "--rules", rules)[1]
    rules.write_text("import tilescope\n\ntilescope.rool\n")
    assert "rules.py: line 3: the rules cannot be loaded: AttributeError" in cli("rules", "--rules", rules)[2]


def test_list_shows_passes_and_functions(cli, ragged_folder):
    defaults = [line.split()[0] for line in cli("list", ragged_folder)[1].splitlines() if line.endswith("default")]
    assert [defaults[0], defaults[1][:13]] == ["After_026_InferDynShape", "TENSOR_chunks"]


def test_serve_names_a_port_that_is_taken(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, _, err = cli("serve", "--no-browser", "--port", taken.getsockname()[1])
    assert (status, "cannot listen there" in err) == (2, True)


def test_both_ways_of_starting_have_the_same_settings():
    def flat(table, prefix=""):
        for key, value in table.items():
            yield from flat(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]

    config = tomllib.loads((Path(__file__).parents[2] / ".streamlit" / "config.toml").read_text())
    assert dict(flat(config)) == SETTINGS
    assert (SETTINGS["server.address"], SETTINGS["browser.gatherUsageStats"]) == ("127.0.0.1", False)


def test_a_foreign_origin_starts_no_look_up(monkeypatch):
    from streamlit import net_util
    from streamlit.web.server.server_util import is_url_from_allowed_origins

    asked = []
    for name in ("get_external_ip", "get_internal_ip"):
        monkeypatch.setattr(net_util, name, lambda: asked.append(True))
    stay_offline()
    assert (is_url_from_allowed_origins("http://elsewhere.example"), asked) == (False, [])


def test_the_table_in_pandas():
    frame = tilescope.table(tilescope.infer(tilescope.load(SAMPLES / "tail_tile.json")), {"n": 20, "i": 1})
    assert frame.loc["sums", ["value", "share", "subgraph", "source"]].tolist() == ["4 × 1", 0.25, 1, "rule"]
